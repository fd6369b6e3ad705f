"""How long the dashboard's pages take on a large store, from request to last byte over loopback HTTP.

    python -m benchmarks.dashboard [FOLDER] [--memories N] [--beside CHECKOUT]

The store is generated, all in one project: 20% facts, 10% episodes, 60% turns and 10% passages of 2,000 documents.
Facts and turns are bulk-loaded, so facts are linked into the graph but not compared with each other, and conflicts are
planted. Stored vectors are random; queries go through the real model. With FOLDER, the store is kept there for the next
run. With --beside, each request is followed by one for the overview of another version, on a store that it built.
"""

import argparse
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import httpx2
import numpy as np
import uvicorn

from keptwell import Memory, Turn
from keptwell.capture import work
from keptwell.facts import write
from keptwell.graph.linking import link
from keptwell.records import TYPES, Draft, new_uid
from keptwell.scope import injections
from keptwell.settings import Settings
from keptwell.store import conflicts, memories
from keptwell.web.access import Keys
from keptwell.web.app import create_app

RUNS = 9
BATCH = 500
TOOLS = ("PostgreSQL", "Redis", "Kafka", "React", "Docker", "Terraform", "FastAPI", "Stripe", "nginx", "SQLite")
COMMON = "cache deploy test retry queue index schema token build release timeout error query worker config log"
WORDS = [*COMMON.split(), *(f"word{number}" for number in range(5000))]
WEIGHTS = np.cumsum(1 / np.arange(1, len(WORDS) + 1)).tolist()
EPISODE_TURNS, SESSION_TURNS = 6, 60
OTHER_VERSION = """
import sys, time
from pathlib import Path
from benchmarks.dashboard import Memory, Settings, build, served
folder = Path(sys.argv[1])
(folder / "project").mkdir(parents=True, exist_ok=True)
with Memory.open(cwd=folder / "project", settings=Settings.load(folder / "home", {})) as memory:
    memory.count() or build(memory, int(sys.argv[2]))
    memory.warm_up()
    with served(memory) as client:
        for _ in sys.stdin:
            wall, cpu = time.perf_counter(), time.process_time()
            client.get("/").raise_for_status()
            print(1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu), flush=True)
"""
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


def converse(memory: Memory, start: datetime) -> None:
    """One session: its turns, its episodes, and the log of what it was told."""
    context, branch = memory.context, chance.choice(("main", f"topic-{chance.randrange(300)}"))
    said = [Turn(("user", "assistant")[n % 2], sentence(40), start) for n in range(SESSION_TURNS)]
    ids = memory.add_turns(str(memory.session), said)
    with context.db.transaction():
        for first in range(0, SESSION_TURNS, EPISODE_TURNS):
            at = start + timedelta(minutes=first)
            episode = work.Work(uid=new_uid("episode"), started=at, ended=at, turns=ids[first : first + EPISODE_TURNS])
            episode.asked, episode.reply, episode.branch = sentence(20), sentence(70), branch
            episode.edits = {f"src/{word}.py": 1 for word in chance.choices(WORDS, cum_weights=WEIGHTS, k=6)}
            episode.add_commit(work.Commit(f"{chance.getrandbits(160):040x}", sentence(8)))
            episode.add_keywords(sentence(200), 200)
            work.save(context, episode)
    told = memories.load(context.db, chance.sample(range(1, ids[0]), 100))
    injections.log(context, [injections.InjectedItem(each, each.text, "Recent facts") for each in told])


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
    sessions = (size - memory.count()) // (SESSION_TURNS + SESSION_TURNS // EPISODE_TURNS)
    for number in range(sessions):
        client = chance.choice(("claude-code", "codex"))
        converse(memory.using(session=f"session-{number}", agent=client), moment(number / sessions))
    memory.add_turns("rest", [Turn("user", sentence(40)) for _ in range(size - memory.count())])
    embedder, numbers = context.models.fetch_embedder(progress=True), np.random.default_rng(0)
    width = embedder.embed(["width"]).shape[1]
    while ids := context.index.unembedded(embedder.name, 5000):
        vectors = numbers.standard_normal((len(ids), width), dtype=np.float32)
        with context.db.transaction():
            context.index.put_vectors(embedder.name, ids, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def pages(memory: Memory) -> dict[str, str]:
    [episode] = memory.history(limit=1)
    return {
        "overview": "/",
        "overview, all projects": "/?project=all",
        "history": "/history",
        "history, all projects": "/history?project=all",
        "history, last page": "/history?page=999999",
        "history, filtered": "/history?branch=main&agent=codex&file=src",
        "history, search": "/history?q=retry+timeout+for+the+worker",
        "history, search a branch": "/history?q=retry+timeout+for+the+worker&branch=main",
        "an episode": f"/history/{episode.id}",
        "the busiest file": "/history/file?path=src/cache.py",
        "a week": f"/history/week?of={episode.at.date() - timedelta(days=7)}",
        "sessions": "/sessions",
        "a session": f"/sessions/one?session={episode.session}",
        "erasing a session": f"/sessions/erase?session={episode.session}",
        "left out at the start": "/memories/left-out",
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
        "tidy": "/review/tidy",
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


@contextmanager
def other_version(checkout: Path, folder: Path, size: int) -> Iterator[Callable[[], list[float]]]:
    """Gives a function that times one request for the overview of the Keptwell in `checkout`."""
    own = checkout / ".venv" / "bin" / "python"
    command = [own if own.exists() else sys.executable, "-B", "-c", OTHER_VERSION, folder.resolve(), str(size)]
    env = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
    with subprocess.Popen(command, cwd=checkout, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def overview() -> list[float]:
            assert process.stdin and process.stdout
            process.stdin.write(b"\n")
            process.stdin.flush()
            return list(map(float, process.stdout.readline().split()))

        yield overview


def timed(client: httpx2.Client, path: str) -> list[float]:
    wall, cpu = time.perf_counter(), time.process_time()
    size = len(client.get(path).raise_for_status().content)
    return [1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu), size / 1000]


def measure(name: str, requests: list[Callable[[], list[float]]]) -> None:
    first, *runs = ([figure for request in requests for figure in request()] for _ in range(1 + RUNS))
    figures = first[0], *map(statistics.median, zip(*runs, strict=True))
    print(f"{name:26}" + "".join(f"{figure:>11.0f}" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        (folder / "project").mkdir(parents=True, exist_ok=True)
        with Memory.open(cwd=folder / "project", settings=Settings.load(folder / "home", {})) as memory:
            if not memory.count():
                build(memory, arguments.memories)
            memory.warm_up()  # as the daemon does when it starts
            print(", ".join(f"{count:,} {what}" for what, count in memory.status().counts.items() if count))
            columns, others = ["first ms", "median ms", "CPU ms", "kB"], []
            with served(memory) as client, ExitStack() as stack:
                if arguments.beside:
                    columns += ["other ms", "its CPU"]
                    others = [
                        stack.enter_context(other_version(arguments.beside, folder / "other", arguments.memories))
                    ]
                print(" " * 26 + "".join(f"{column:>11}" for column in columns))
                for name, path in pages(memory).items():
                    measure(name, [partial(timed, client, path), *others])


if __name__ == "__main__":
    main()
