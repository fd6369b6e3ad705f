"""Hybrid search at 100,000 and 1,000,000 memories, beside mem0 at 1,000.

The first 30,000 are real sentences with real vectors. Each later one joins two of those, and its vector is
synthesised as a blend of their two. One memory in ten is in a second project.
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from statistics import mean, median, quantiles

import numpy as np

from benchmarks import corpus, speed
from benchmarks.contenders import timed
from keptwell import Memory, Turn
from keptwell.models.vectors import unit_rows
from keptwell.settings import Settings
from keptwell.store.filters import Filter

REAL = 30_000
BATCH = 1_000
TURNS_A_SESSION = 100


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
            project, ids = memory.using(project="small" if number % 10 == 9 else "large"), []
            with memory.context.db.transaction():
                for start in range(0, BATCH, TURNS_A_SESSION):
                    turns = [Turn("user", text) for text in texts[start : start + TURNS_A_SESSION]]
                    ids += project.add_turns(f"{number}/{start}", turns)
                memory.context.index.put_vectors(model, ids, rows)


def share_of_exact(memory: Memory, texts: corpus.Corpus, vectors: np.ndarray, size: int) -> float:
    """How much of the top 10 by a float32 scan of every vector is in the index's top 10."""
    embedder = memory.context.models.fetch_embedder()
    queries = embedder.embed(texts.questions, query=True)
    cosines = np.concatenate([rows @ queries.T for _, rows in batches(texts.sentences, vectors, size)])
    everything, shares = Filter(workspaces=(memory.workspace,)), []
    for number, query in enumerate(queries):
        exact = np.argpartition(cosines[:, number], -10)[-10:] + 1
        found = memory.context.index.nearest(embedder.name, query, everything, 10)
        shares.append(len(set(exact.tolist()) & set(found)) / 10)
    return mean(shares)


def report(memory: Memory, questions: list[str], peer: float) -> None:
    searches = {
        "every project": lambda query: memory.search(query, limit=10, scope="global"),
        "the project with 90%": lambda query: memory.using(project="large").search(query, limit=10),
        "the project with 10%": lambda query: memory.using(project="small").search(query, limit=10),
    }
    for scope, search in searches.items():
        search("The first search reads the indexes.")
        times = timed(search, questions)
        p50, p95 = median(times), quantiles(times, n=20)[-1]
        print(f"  {scope:22} p50 {p50:6.1f} ms ({p50 / peer:.2f} of mem0's)   p95 {p95:6.1f} ms ({p95 / peer:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    speed.add_arguments(parser)
    parser.add_argument("--size", type=int, default=100_000, help="how many memories: a multiple of 1,000")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores and vectors for the next run")
    options = parser.parse_args()
    texts = corpus.read(options)
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.mkdir(exist_ok=True)
        with Memory.open(cwd=folder, settings=Settings.load(folder / str(options.size), {})) as memory:
            if not (saved := folder / "vectors.npy").exists():
                np.save(saved, memory.context.models.fetch_embedder(progress=True).embed(texts.sentences[:REAL]))
            vectors = np.load(saved)
            fill(memory, texts.sentences, vectors, options.size)
            peer = speed.run("mem0", options.mem0, texts, 1_000)["search"]
            print(f"mem0 at 1,000 memories: p50 {peer:.1f} ms\nKeptwell at {options.size:,} memories:")
            report(memory, texts.questions, peer)
            print(f"  share of the exact top 10: {share_of_exact(memory, texts, vectors, options.size):.3f}")


if __name__ == "__main__":
    main()
