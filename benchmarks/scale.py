"""Hybrid search at 100,000 and 1,000,000 memories, beside mem0 at 1,000.

The first 30,000 are real sentences with real vectors. Each later one joins two of those, and its vector is
synthesised as a blend of their two. One memory in ten is in a second project. Each scope is searched in a
process of its own.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median, quantiles

import numpy as np

from benchmarks import corpus, speed
from keptwell import Memory, Turn
from keptwell.models.embedder import unit_rows
from keptwell.settings import Settings

REAL = 30_000
BATCH = 1_000
TURNS_A_SESSION = 100
SCOPES = {"every project": None, "the project with 90%": "large", "the project with 10%": "small"}


def project_of(batch: int) -> str:
    return "small" if batch % 10 == 9 else "large"


def batches(sentences: list[str], vectors: np.ndarray, size: int) -> Iterator[tuple[list[str], np.ndarray]]:
    chance = np.random.default_rng(0)
    for start in range(0, size, BATCH):
        if start < len(vectors):
            yield sentences[start : start + BATCH], vectors[start : start + BATCH]
        else:
            first, second = chance.integers(len(vectors), size=(2, BATCH))
            share = chance.uniform(0.5, 0.8, (BATCH, 1)).astype(np.float32)
            texts = [f"{sentences[a]} {sentences[b][:60]}" for a, b in zip(first, second, strict=True)]
            yield texts, unit_rows(share * vectors[first] + (1 - share) * vectors[second])


def fill(memory: Memory, sentences: list[str], vectors: np.ndarray, size: int) -> None:
    """Add what the store lacks of `size` memories. The nth has the id n."""
    model, stored = memory.context.models.fetch_embedder().name, memory.count(scope="global", history=True)
    for number, (texts, rows) in enumerate(batches(sentences, vectors, size)):
        if number * BATCH >= stored:
            project, ids = memory.using(project=project_of(number)), []
            with memory.context.db.transaction():
                for start in range(0, BATCH, TURNS_A_SESSION):
                    turns = [Turn("user", text) for text in texts[start : start + TURNS_A_SESSION]]
                    ids += project.add_turns(f"{number}/{start}", turns)
                memory.context.index.put_vectors(model, ids, rows)


def opened(folder: Path, size: int) -> Memory:
    return Memory.open(cwd=folder, settings=Settings.load(folder / str(size), {}))


def measure(folder: Path, size: int, project: str | None, questions: list[str]) -> tuple[list[float], list[set]]:
    """The milliseconds of a first search and then of one for each question, and each question's ten nearest rows."""
    with opened(folder, size) as everything:
        memory = everything.using(project=project) if project else everything
        times = []
        for query in ["The first search loads the model and reads the indexes.", *questions]:
            start = time.perf_counter()
            memory.search(query, limit=10, scope="auto" if project else "global")
            times.append((time.perf_counter() - start) * 1000)
        context, embedder = memory.context, memory.context.models.fetch_embedder()
        where, queries = context.here() if project else context.everywhere(), embedder.embed(questions, query=True)
        return times, [set(context.index.nearest(embedder.name, each, where, 10)) for each in queries]


def share_of_exact(found: list[set], cosines: np.ndarray, project: str | None) -> float:
    """How much of the top 10 by a float32 scan of every vector in the scope was found."""
    ids = np.flatnonzero([project in (None, project_of(row // BATCH)) for row in range(cosines.shape[1])]) + 1
    exact = (ids[np.argpartition(each[ids - 1], -10)[-10:]] for each in cosines)
    return mean(len(ours.intersection(best.tolist())) / 10 for ours, best in zip(found, exact, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    speed.add_arguments(parser)
    parser.add_argument("--size", type=int, default=100_000, help="how many memories: a multiple of 1,000")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores and vectors for the next run")
    options = parser.parse_args()
    texts, size = corpus.read(options), options.size
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.mkdir(exist_ok=True)
        with opened(folder, size) as memory:
            embedder = memory.context.models.fetch_embedder(progress=True)
            if not (saved := folder / "vectors.npy").exists():
                np.save(saved, embedder.embed(texts.sentences[:REAL]))
            vectors, queries = np.load(saved), embedder.embed(texts.questions, query=True)
            fill(memory, texts.sentences, vectors, size)
        cosines = np.concatenate([queries @ rows.T for _, rows in batches(texts.sentences, vectors, size)], axis=1)
        peer = speed.run("mem0", options.mem0, texts, 1_000)["search"]
        print(f"mem0 at 1,000 memories: p50 {peer:.1f} ms\nKeptwell at {size:,} memories:")
        for scope, project in SCOPES.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                (first, *times), found = process.submit(measure, folder, size, project, texts.questions).result()
            p50, p95 = median(times), quantiles(times, n=20)[-1]
            print(
                f"  {scope:22} p50 {p50:5.1f} ms ({p50 / peer:.2f} of mem0's)   p95 {p95:5.1f} ms   "
                f"first {first / 1000:.2f} s   share of the exact top 10 {share_of_exact(found, cosines, project):.3f}"
            )


if __name__ == "__main__":
    main()
