"""Search on a PostgreSQL team store: latency for one client and for many at once, and how much the HNSW index misses.

The memories are synthesised from LoCoMo: each joins halves of two real turns, and its vector is the sum of the real
vectors of those halves. The queries are LoCoMo's questions, embedded for real. Each client is a process with a role of
its own under row-level security, and searches without a pause.
"""

import argparse
import json
import multiprocessing
import random
import struct
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import mean, quantiles
from threading import Barrier
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from benchmarks import locomo
from benchmarks.scratch import scratch_memory
from keptwell import Memory
from keptwell.facts.drafts import as_row, prepare
from keptwell.records import Draft, new_uid
from keptwell.scope.team import Team
from keptwell.store import memories
from keptwell.store.engine import Vectors
from keptwell.store.postgres.database import PostgresDatabase
from keptwell.store.postgres.schema import open_database

PERCENT = {"large": 80, "medium": 10, **{f"small-{number}": 1 for number in range(10)}}
MEASURED = ("large", "medium", "small-0")
HALF = ">f2"
"""A `halfvec` travels as its length, two spare bytes, and numbers of this type."""

Span = tuple[float, float]


def build(memory: Memory, turns: list[str], size: int) -> None:
    """Half facts and half chunks, with the projects' rows interleaved. They are copied in, and indexed at the end."""
    embedder = memory.context.models.fetch_embedder()
    split = [turn.split() for turn in turns]
    starts = [" ".join(words[: len(words) // 2 + 1]) for words in split]
    ends = [" ".join(words[len(words) // 2 :]) for words in split]
    first, second = np.random.default_rng(1).integers(len(turns), size=(2, size))
    texts = [f"{starts[start]} {ends[end]}" for start, end in zip(first, second, strict=True)]
    vectors = embedder.embed(starts)[first] + embedder.embed(ends)[second]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    templates = row_templates(memory)
    with closing(open_database(memory.settings, administrator=True)) as server:
        with server.transaction():
            server.script("SET LOCAL maintenance_work_mem = '256MB'; DROP INDEX memories_keywords")
            copy_memories(server, texts, templates)
            copy_vectors(server, embedder.name, vectors)
            server.rows("SELECT keptwell_index_keywords()")
            server.rows("SELECT keptwell_index_vectors(?, ?)", [embedder.name, vectors.shape[1]])
        server.script("VACUUM ANALYZE")


def row_templates(memory: Memory) -> list[dict[str, Any]]:
    """Rows as the write path makes them, with each project in its proportion."""
    rows = []
    for project, percent in PERCENT.items():
        context = memory.using(project=project).context
        with context.db.transaction():
            context.register()
        for form in ("fact", "chunk"):
            row = as_row(context, prepare(context, Draft(text="Text", form=form, type="fact", origin="document")))
            rows += [row | {"tags": json.dumps(row["tags"]), "meta": json.dumps(row["meta"]), "vital": 0}] * percent
    random.Random(1).shuffle(rows)
    return rows


def copy_memories(server: PostgresDatabase, texts: list[str], templates: list[dict[str, Any]]) -> None:
    statement = f"COPY memories ({', '.join(templates[0])}) FROM STDIN"
    with server.connection() as connection, connection.cursor().copy(statement) as copy:
        for number, text in enumerate(texts):
            row = templates[number % len(templates)] | memories.derived(text, [], {})
            copy.write_row(list((row | {"uid": new_uid(row["form"]), "text": text}).values()))


def copy_vectors(server: PostgresDatabase, model: str, vectors: Vectors) -> None:
    ids, header = server.rows("SELECT id FROM memories ORDER BY id"), struct.pack(">hh", vectors.shape[1], 0)
    statement = "COPY vectors (memory_id, model, vector) FROM STDIN (FORMAT BINARY)"
    with server.connection() as connection, connection.cursor().copy(statement) as copy:
        copy.set_types(["int8", "text", "bytea"])
        for (memory_id,), vector in zip(ids, vectors.astype(HALF), strict=True):
            copy.write_row([memory_id, model, header + vector.tobytes()])


@contextmanager
def clients(memory: Memory, count: int) -> Iterator[list[str]]:
    """The URLs of people who are granted every project. Their roles are dropped afterwards."""
    names = [f"{urlsplit(memory.settings.database_url).path[1:]}_client_{number}" for number in range(count)]
    with Team(memory.settings) as team, closing(open_database(memory.settings, administrator=True)) as server:
        urls = [str(team.add(name, list(PERCENT)).database_url) for name in names]
        try:
            yield urls
        finally:
            for name in names:
                team.remove(name)
                server.script(f'DROP ROLE "{name}"')


def search(url: str, questions: list[str], together: Barrier) -> dict[str, list[Span]]:
    """For each project, when each search started and ended."""
    spans: dict[str, list[Span]] = {project: [] for project in MEASURED}
    with scratch_memory(database_url=url) as opened:
        for project in MEASURED:
            memory = opened.using(project=project)
            together.wait(600)
            memory.warm_up()
            together.wait(600)
            for question in questions:
                start = time.time()
                memory.search(question, limit=10)
                spans[project].append((start, time.time()))
    return spans


def measure(urls: list[str], questions: list[str]) -> dict[str, str]:
    processes, count = multiprocessing.get_context("spawn"), len(urls)
    with processes.Manager() as shared, ProcessPoolExecutor(count, processes) as pool:
        together = shared.Barrier(count)
        runs = [pool.submit(search, url, questions[number::count], together) for number, url in enumerate(urls)]
        results = [run.result() for run in runs]
    return {project: summary([span for result in results for span in result[project]]) for project in MEASURED}


def summary(spans: list[Span]) -> str:
    cuts = quantiles([(end - start) * 1000 for start, end in spans], n=20)
    rate = len(spans) / (max(end for _, end in spans) - min(start for start, _ in spans))
    return f"p50 {cuts[9]:6.1f} ms   p95 {cuts[18]:6.1f} ms   {rate:5.1f} searches/s"


def vector_recall(memory: Memory, questions: list[str]) -> float:
    """The share of the 10 truly nearest rows that the index puts in its first 10."""
    context, embedder = memory.context, memory.context.models.fetch_embedder()
    rows = context.db.rows(
        "SELECT id, halfvec_send(vector) FROM memories JOIN vectors ON memory_id = id WHERE project = ?",
        [memory.project.uid],
    )
    matrix = np.array([np.frombuffer(sent, HALF, offset=4) for _, sent in rows], np.float32)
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
    parser.add_argument("--searches", type=int, default=400, help="with all clients; one client makes a fifth as many")
    options = parser.parse_args()
    conversations = list(locomo.read(next(options.data.glob("*.json")) if options.data.is_dir() else options.data))
    asked = [question for each in conversations for question, _ in each.questions]
    questions = random.Random(1).sample(asked, min(options.searches, len(asked)))
    few = questions[: max(len(questions) // 5, 2)]
    with scratch_memory(database_url=options.database_url) as memory:
        if not memory.count(scope="all"):
            start = time.monotonic()
            build(memory, [turn.text for each in conversations for turn in each.turns.values()], options.memories)
            print(f"Loaded in {time.monotonic() - start:.0f} s")
        print(f"{memory.count(scope='all'):,} memories", flush=True)
        with clients(memory, options.clients) as urls:
            alone, together = measure(urls[:1], few), measure(urls, questions)
        for project in MEASURED:
            view = memory.using(project=project)
            print(f"Project of {view.count():,}: vector recall at 10 is {vector_recall(view, few):.3f}")
            print(f"   1 client    {alone[project]}")
            print(f"  {len(urls):2} clients   {together[project]}", flush=True)


if __name__ == "__main__":
    main()
