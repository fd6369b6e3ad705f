"""Search on a PostgreSQL team store: latency for one client and for many at once, and how much the HNSW index misses.

The memories are synthesised from LoCoMo: each joins halves of two real turns, and its vector is the sum of the real
vectors of those halves. The queries are LoCoMo's questions, embedded for real. Each client is a process with a role of
its own under row-level security, and searches without a pause.
"""

import argparse
import multiprocessing
import random
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import mean, quantiles
from threading import Barrier
from urllib.parse import urlsplit

import numpy as np

from benchmarks import locomo
from benchmarks.scratch import scratch_memory
from keptwell import Memory
from keptwell.facts import write
from keptwell.records import Draft
from keptwell.scope.team import Team
from keptwell.store.postgres.index import vector_text
from keptwell.store.postgres.schema import open_database

SHARES = {"large": 0.8, "medium": 0.1, **{f"small-{number}": 0.01 for number in range(10)}}
MEASURED = ("large", "medium", "small-0")
BATCH = 1_000


def build(memory: Memory, turns: list[str], size: int) -> None:
    """Half facts and half chunks, with the projects' rows interleaved. The HNSW index is built once, at the end."""
    embedder = memory.context.models.fetch_embedder()
    split = [turn.split() for turn in turns]
    starts = [" ".join(words[: len(words) // 2 + 1]) for words in split]
    ends = [" ".join(words[len(words) // 2 :]) for words in split]
    start_vectors, end_vectors = embedder.embed(starts), embedder.embed(ends)
    chance, db = random.Random(1), memory.context.db
    keyword_only = Memory(replace(memory.context, settings=replace(memory.settings, recall_mode="lexical")))
    for _ in range(size // BATCH):
        for project, share in SHARES.items():
            pairs = [chance.sample(range(len(turns)), 2) for _ in range(round(BATCH * share))]
            drafts = [
                Draft(text=f"{starts[a]} {ends[b]}", form=("fact", "chunk")[n % 2], type="fact", origin="document")
                for n, (a, b) in enumerate(pairs)
            ]
            ids = write.append(keyword_only.using(project=project).context, drafts)
            sums = [start_vectors[a] + end_vectors[b] for a, b in pairs]
            db.execute_many(
                "INSERT INTO vectors (memory_id, model, vector) VALUES (?, ?, ?)",
                [(i, embedder.name, vector_text(v / np.linalg.norm(v))) for i, v in zip(ids, sums, strict=True)],
            )
    with closing(open_database(memory.settings, administrator=True)) as server:
        with server.transaction():
            server.script("SET LOCAL maintenance_work_mem = '512MB'")
            server.rows("SELECT keptwell_index_vectors(?, ?)", [embedder.name, start_vectors.shape[1]])
        server.script("VACUUM ANALYZE")


@contextmanager
def clients(memory: Memory, count: int) -> Iterator[list[str]]:
    """The URLs of people who are granted every project. Their roles are dropped afterwards."""
    names = [f"{urlsplit(memory.settings.database_url).path[1:]}_client_{number}" for number in range(count)]
    with Team(memory.settings) as team, closing(open_database(memory.settings, administrator=True)) as server:
        urls = [str(team.add(name, list(SHARES)).database_url) for name in names]
        try:
            yield urls
        finally:
            for name in names:
                team.remove(name)
                server.script(f'DROP ROLE "{name}"')


def search(url: str, project: str, questions: list[str], together: Barrier) -> list[tuple[float, float]]:
    """When each search started and ended."""
    with scratch_memory(database_url=url) as opened:
        memory, spans = opened.using(project=project), []
        memory.warm_up()
        together.wait(600)
        for question in questions:
            start = time.time()
            memory.search(question, limit=10)
            spans.append((start, time.time()))
    return spans


def measure(urls: list[str], project: str, questions: list[str]) -> str:
    processes, count = multiprocessing.get_context("spawn"), len(urls)
    with processes.Manager() as shared, ProcessPoolExecutor(count, processes) as pool:
        together = shared.Barrier(count)
        runs = [pool.submit(search, url, project, questions[n::count], together) for n, url in enumerate(urls)]
        spans = [span for run in runs for span in run.result()]
    cuts = quantiles([(end - start) * 1000 for start, end in spans], n=20)
    rate = len(spans) / (max(end for _, end in spans) - min(start for start, _ in spans))
    return f"p50 {cuts[9]:6.1f} ms   p95 {cuts[18]:6.1f} ms   {rate:5.1f} searches/s"


def vector_recall(memory: Memory, questions: list[str]) -> float:
    """The share of the 10 truly nearest rows that the index puts in its first 10."""
    context, embedder = memory.context, memory.context.models.fetch_embedder()
    rows = context.db.rows(
        "SELECT id, vector::text FROM memories JOIN vectors ON memory_id = id WHERE project = ?", [memory.project.uid]
    )
    matrix = np.array([np.fromstring(text[1:-1], np.float32, sep=",") for _, text in rows])
    shares = []
    for vector in embedder.embed(questions, query=True):
        truth = {rows[place][0] for place in np.argsort(-(matrix @ vector))[:10]}
        shares.append(len(truth & set(context.index.nearest(embedder.name, vector, context.here(), 40)[:10])) / 10)
    return mean(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="locomo10.json, or the folder that holds it")
    parser.add_argument("database_url", help="a database for this benchmark alone; its memories are kept for next time")
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--searches", type=int, default=600, help="with all clients; one client makes a fifth as many")
    options = parser.parse_args()
    conversations = list(locomo.read(next(options.data.glob("*.json")) if options.data.is_dir() else options.data))
    asked = [question for each in conversations for question, _ in each.questions]
    questions = random.Random(1).sample(asked, options.searches)
    few = questions[: options.searches // 5]
    with scratch_memory(database_url=options.database_url) as memory:
        if not memory.count(scope="all"):
            build(memory, [turn.text for each in conversations for turn in each.turns.values()], options.memories)
        print(f"{memory.count(scope='all'):,} memories", flush=True)
        with clients(memory, options.clients) as urls:
            for project in MEASURED:
                view = memory.using(project=project)
                print(f"Project of {view.count():,}: vector recall at 10 is {vector_recall(view, few):.3f}")
                print(f"   1 client    {measure(urls[:1], project, few)}")
                print(f"  {len(urls):2} clients   {measure(urls, project, questions)}", flush=True)


if __name__ == "__main__":
    main()
