"""Search and save on a PostgreSQL team store: one client beside SQLite, many at once, and the nearest rows missed.

The memories are synthesised from LoCoMo: each joins halves of two real turns, and its vector is the sum of the real
vectors of those halves. The queries are LoCoMo's questions, embedded for real. Each client is a process with a role of
its own under row-level security, and searches without a pause.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import mean, median, quantiles
from threading import Barrier
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import numpy as np
import psutil

from benchmarks import locomo
from benchmarks.scratch import scratch_memory
from keptwell import Memory
from keptwell.facts.write import as_row, prepare
from keptwell.records import Draft, new_uid
from keptwell.scope.team import Team
from keptwell.settings import Settings
from keptwell.store import memories
from keptwell.store.engine import Vectors
from keptwell.store.postgres import index
from keptwell.store.postgres.connection import PostgresConnection
from keptwell.store.postgres.database import PostgresDatabase
from keptwell.store.postgres.schema import open_database

PERCENT = {"large": 80, "medium": 10, **{f"small-{number}": 1 for number in range(10)}}
MEASURED = ("large", "medium", "small-0")
HALF = ">f2"
"""A `halfvec` travels as its length, two spare bytes, and numbers of this type."""

Span = tuple[float, float]


def synthesise(memory: Memory, turns: list[str], size: int) -> tuple[list[str], Vectors]:
    embedder = memory.context.models.fetch_embedder()
    split = [turn.split() for turn in turns]
    starts = [" ".join(words[: len(words) // 2 + 1]) for words in split]
    ends = [" ".join(words[len(words) // 2 :]) for words in split]
    first, second = np.random.default_rng(1).integers(len(turns), size=(2, size))
    texts = [f"{starts[start]} {ends[end]}" for start, end in zip(first, second, strict=True)]
    vectors = embedder.embed(starts)[first] + embedder.embed(ends)[second]
    return texts, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def build(memory: Memory, texts: list[str], vectors: Vectors) -> None:
    """Half facts and half chunks, with the projects' rows interleaved. They are copied in, and indexed at the end."""
    embedder, templates, store = memory.context.models.fetch_embedder(), row_templates(memory), memory.context.store
    if store.db.engine == "sqlite":
        store.index.put_vectors(embedder.name, memories.insert(store, [*rows_of(texts, templates)]), vectors)
        return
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


def rows_of(texts: list[str], templates: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for number, text in enumerate(texts):
        row = templates[number % len(templates)] | memories.derived(text, [], {})
        yield row | {"uid": new_uid(row["form"]), "text": text}


def copy_memories(server: PostgresDatabase, texts: list[str], templates: list[dict[str, Any]]) -> None:
    statement = f"COPY memories ({', '.join(templates[0])}) FROM STDIN"
    with server.connection() as connection, connection.cursor().copy(statement) as copy:
        for row in rows_of(texts, templates):
            copy.write_row(list(row.values()))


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


def measure(urls: list[str], questions: list[str]) -> dict[str, list[Span]]:
    processes, count = multiprocessing.get_context("spawn"), len(urls)
    with processes.Manager() as shared, ProcessPoolExecutor(count, processes) as pool:
        together = shared.Barrier(count)
        runs = [pool.submit(search, url, questions[number::count], together) for number, url in enumerate(urls)]
        results = [run.result() for run in runs]
    return {project: [span for result in results for span in result[project]] for project in MEASURED}


def rate(spans: list[Span]) -> float:
    return len(spans) / (max(end for _, end in spans) - min(start for start, _ in spans))


def summary(spans: list[Span]) -> str:
    cuts = quantiles([(end - start) * 1000 for start, end in spans], n=20)
    return f"p50 {cuts[9]:6.1f} ms   p95 {cuts[18]:6.1f} ms"


def compare(label: str, team: Memory, local: Memory, act: Callable[[Memory, str], object], texts: list[str]) -> None:
    """One client on each engine, taking turns. The server's CPU time is known only if it runs on this machine."""
    spans: tuple[list[Span], list[Span]] = ([], [])
    server = team.context.db.value("SELECT pg_backend_pid()")
    before, trips, wait = cpu_seconds(server), [], PostgresConnection.wait
    with patch.object(PostgresConnection, "wait", lambda *given, **more: trips.append(1) or wait(*given, **more)):
        for text in texts:
            for memory, own in zip((team, local), spans, strict=True):
                start = time.time()
                act(memory, text)
                own.append((start, time.time()))
    ours, theirs = (median(end - start for start, end in own) for own in spans)
    print(
        f"  {label:24}{summary(spans[0])}   {ours / theirs:4.1f} times SQLite's {theirs * 1000:4.1f} ms   "
        f"{len(trips) / len(texts):.0f} round trips   "
        f"{(cpu_seconds(server) - before) * 1000 / len(texts):.1f} ms of the server's CPU",
        flush=True,
    )


def cpu_seconds(pid: int) -> float:
    try:
        process = psutil.Process(pid)
        return sum(process.cpu_times()[:2]) if process.name() == "postgres" else float("nan")
    except psutil.Error:
        return float("nan")


def alone(url: str, local: Memory, project: str, questions: list[str], facts: list[str]) -> None:
    def ask(memory: Memory, question: str) -> None:
        memory.search(question, limit=10)

    def save(memory: Memory, text: str) -> None:
        memory.remember(text)

    with scratch_memory(database_url=url) as opened:
        team, local = opened.using(project=project), local.using(project=project)
        local.warm_up()
        print(f"Project of {team.count():,}")
        with patch.object(index, "CALLS_BEFORE_COPYING", sys.maxsize):
            compare("Search, not yet copied", team, local, ask, questions[:40])
            served = vector_recall(team, questions[:40])
    with scratch_memory(database_url=url) as opened:
        team = opened.using(project=project)
        start = time.time()
        team.warm_up()
        print(f"  Copied in {time.time() - start:.1f} s")
        compare("Search", team, local, ask, questions)
        print(f"  Share of the exact top 10: {vector_recall(team, questions):.3f}; not yet copied, {served:.3f}")
        lasts = [(each.context.db, each.context.db.value("SELECT max(id) FROM memories")) for each in (team, local)]
        try:
            compare("Save", team, local, save, facts)
        finally:
            for db, last in lasts:
                db.execute("DELETE FROM memories WHERE id > ?", [last])


def baseline_rates(checkout: Path, url: str, options: argparse.Namespace) -> list[float]:
    """The searches a second that another version's own benchmark reports, with as many clients."""
    command = [sys.executable, "-m", "benchmarks.postgres", str(options.data.resolve()), url]
    command += [f"--{name}={getattr(options, name)}" for name in ("memories", "clients", "searches")]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
    output = subprocess.run(
        command, cwd=checkout, env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    print(f"Baseline:\n{output}")
    return [float(found) for found in re.findall(r"clients .*?([\d.]+) searches/s", output)]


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
    parser.add_argument("--keep", type=Path, help="a folder that keeps the SQLite store for next time")
    parser.add_argument("--baseline", nargs=2, metavar=("CHECKOUT", "URL"), help="another version, and its database")
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--searches", type=int, default=400, help="with all clients; one client makes half as many")
    options = parser.parse_args()
    conversations = list(locomo.read(options.data))
    turns = [turn.text for each in conversations for turn in each.turns.values()]
    asked = [question for each in conversations for question, _ in each.questions]
    questions = random.Random(1).sample(asked, min(options.searches, len(asked)))
    facts = [f"Ticket {number} says: {turn}" for number, turn in enumerate(random.Random(1).sample(turns, 40))]
    with (
        scratch_memory(database_url=options.database_url) as memory,
        Memory.open(cwd=memory.context.cwd, settings=Settings.load(options.keep or memory.settings.home, {})) as local,
    ):
        if empty := [each for each in (memory, local) if not each.count(scope="all")]:
            synthesised = synthesise(memory, turns, options.memories)
            for each in empty:
                build(each, *synthesised)
        print(f"{memory.count(scope='all'):,} memories", flush=True)
        with clients(memory, options.clients) as urls:
            for project in MEASURED:
                alone(urls[0], local, project, questions[: max(len(questions) // 2, 2)], facts)
            together = measure(urls, questions)
    before = baseline_rates(Path(options.baseline[0]), options.baseline[1], options) if options.baseline else []
    for number, (project, spans) in enumerate(together.items()):
        gain = f"   {rate(spans) / before[number]:.1f} times the baseline" if before else ""
        print(f"{project:8}{options.clients} clients   {summary(spans)}   {rate(spans):5.1f} searches/s{gain}")


if __name__ == "__main__":
    main()
