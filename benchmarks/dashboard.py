"""How long the dashboard's pages take on a large store, from request to last byte over loopback HTTP.

    python -m benchmarks.dashboard [FOLDER] [--memories N]

The store is generated, all in one project: 20% facts, 70% turns and 10% passages of 2,000 documents. Facts and turns
are bulk-loaded, so facts are linked into the graph but not compared with each other, and conflicts are planted.
Stored vectors are random; queries go through the real model. With FOLDER, the store is kept there for the next run.
"""

import argparse
import random
import socket
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import numpy as np
import uvicorn

from keptwell import Memory, Turn
from keptwell.facts import write
from keptwell.graph.linking import link
from keptwell.records import TYPES, Draft
from keptwell.settings import Settings
from keptwell.store import conflicts, memories
from keptwell.web.app import create_app
from keptwell.web.keys import Keys

RUNS = 9
BATCH = 500
TOOLS = ("PostgreSQL", "Redis", "Kafka", "React", "Docker", "Terraform", "FastAPI", "Stripe", "nginx", "SQLite")
COMMON = "cache deploy test retry queue index schema token build release timeout error query worker config log"
WORDS = [*COMMON.split(), *(f"word{number}" for number in range(5000))]
WEIGHTS = np.cumsum(1 / np.arange(1, len(WORDS) + 1)).tolist()
chance = random.Random(0)


def sentence(words: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=words)).capitalize() + "."


def moment(share: float) -> datetime:
    """From two years ago at 0 to now at 1."""
    return datetime.now(UTC) - timedelta(days=730 * (1 - share))


def fact(share: float) -> Draft:
    relation = f"The s{chance.randrange(2000)} service uses {chance.choice(TOOLS)}"
    text = relation if chance.random() < 0.25 else sentence(14)
    origin = chance.choice(("user", "agent", "assistant"))
    return Draft(text=text, type=chance.choice(TYPES), origin=origin, at=moment(share))  # type: ignore[arg-type]


def build(memory: Memory, size: int) -> None:
    context, facts = memory.context, size // 5
    for start in range(0, facts, BATCH):
        with context.db.transaction():
            ids = write.append(context, [fact(number / facts) for number in range(start, min(start + BATCH, facts))])
            for record in memories.load(context.db, ids):
                link(context, record)
            for older, newer in zip(ids[::20], ids[1::20], strict=False):
                conflicts.flag(context.db, older, newer, "the value differs")
    for number in range(size // 50):
        text = "\n\n".join(f"## Part {part}\n\n{' '.join(sentence(20) for _ in range(7))}" for part in range(5))
        memory.ingest(content=text, name=f"docs/page-{number}.md", skip_facts=True, skip_entities=True)
    turns = size - memory.count()
    for start in range(0, turns, 100):
        at = moment(start / turns)
        said = [Turn(("user", "assistant")[n % 2], sentence(40), at) for n in range(min(100, turns - start))]
        memory.add_turns(f"session-{start}", said)
    embedder, numbers = context.models.fetch_embedder(progress=True), np.random.default_rng(0)
    width = embedder.embed(["width"]).shape[1]
    while ids := context.index.unembedded(embedder.name, 5000):
        vectors = numbers.standard_normal((len(ids), width), dtype=np.float32)
        with context.db.transaction():
            context.index.put_vectors(embedder.name, ids, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def pages(memory: Memory) -> dict[str, str]:
    return {
        "overview": "/",
        "overview, all projects": "/?project=all",
        "memories": "/memories",
        "memories, last page": "/memories?page=999999",
        "memories, filtered": "/memories?form=fact&type=bug&origin=agent",
        "memories, forgotten": "/memories?state=forgotten",
        "search": "/memories?q=retry+timeout+for+the+worker",
        "search, filtered": "/memories?q=retry+timeout+for+the+worker&form=fact&type=decision",
        "a fact": f"/memories/{memory.recent(1, form='fact')[0].id}",
        "a message": f"/memories/{memory.recent(1, form='turn')[0].id}",
        "conflicts": "/review",
        "newly captured": "/review/captured",
        "stale": "/review/stale",
        "graph": "/graph",
        "graph around a hub": "/graph?entity=Redis",
        "sources": "/sources",
        "a source": f"/sources/{memory.sources.documents()[0].uid}",
    }


@contextmanager
def served(memory: Memory) -> Iterator[httpx2.Client]:
    server = uvicorn.Server(uvicorn.Config(create_app(memory, "token"), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://127.0.0.1:{listening.getsockname()[1]}{Keys('token').root}"
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        headers = {"Authorization": "Bearer token"}
        with httpx2.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as client:
            yield client
        server.should_exit = True
        thread.join()


def measure(client: httpx2.Client, name: str, path: str) -> None:
    walls, cpus = [], []
    for _ in range(1 + RUNS):
        wall, cpu = time.perf_counter(), time.process_time()
        size = len(client.get(path).raise_for_status().content)
        walls.append(1000 * (time.perf_counter() - wall))
        cpus.append(1000 * (time.process_time() - cpu))
    figures = walls[0], statistics.median(walls[1:]), statistics.median(cpus[1:]), size / 1000
    print(f"{name:24}" + "".join(f"{figure:>11.0f}" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--memories", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        (folder / "project").mkdir(parents=True, exist_ok=True)
        with Memory.open(cwd=folder / "project", settings=Settings.load(folder / "home", {})) as memory:
            if not memory.count():
                build(memory, arguments.memories)
            memory.warm_up()  # as the daemon does when it starts
            print(", ".join(f"{count:,} {what}" for what, count in memory.status().counts.items() if count))
            print(f"{'':24}{'first ms':>11}{'median ms':>11}{'CPU ms':>11}{'kB':>11}")
            with served(memory) as client:
                for name, path in pages(memory).items():
                    measure(client, name, path)


if __name__ == "__main__":
    main()
