"""What Keptwell costs a client: the prompt hook, the start of the MCP server, and memory.

    python -m benchmarks.hook DATA_PATH [--memories 10000]

DATA_PATH is the coding-memory folder. Its facts, and as many more as are needed made from a seeded grammar, are saved
in one project, so that all of them are in the hook's scope. Each figure is a median of whole processes, run in turn
with its baseline.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.scratch import scratch_memory
from keptwell import Memory, link
from keptwell.clients.launcher import Launcher

TEMPLATES = (
    "The {area} {part} retries failed {thing} {number} times before it alerts {person}",
    "{person} owns the {thing} of the {area} {part}, tracked in ticket {number}",
    "In the {area} {part}, {thing} are cached in {tool} for {number} seconds",
    "We moved the {thing} of the {area} {part} to {tool} in release {number}",
    "Tests of the {area} {part} need {tool} on port {number} to check {thing}",
)
WORDS = {
    "area": "billing search checkout catalogue shipping login reporting inventory pricing mobile admin export",
    "part": "service worker gateway page job client schema queue dashboard library",
    "thing": "requests invoices sessions webhooks migrations uploads emails tokens metrics images orders logs",
    "tool": "Redis Postgres Kafka S3 Docker Nginx Celery Terraform Grafana Vite",
    "person": "Ana Ben Chidi Dara Emil Farah Gus Hana",
}
INITIALIZE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
OPENING = [
    {"id": 1, "method": "initialize", "params": INITIALIZE},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]
SEARCH = {"id": 3, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "billing retries"}}}


def filler(count: int) -> Iterator[str]:
    chance = random.Random(0)
    for number in range(count):
        words = {slot: chance.choice(choices.split()) for slot, choices in WORDS.items()}
        yield chance.choice(TEMPLATES).format(number=number + 2, **words)


def fill(memory: Memory, facts: list[str], count: int) -> None:
    memory.remember_all(facts)
    more = filler(10 * count)
    while missing := max(count - memory.count(), 0):
        memory.remember_all([next(more) for _ in range(min(missing, 500))])
    memory.wait()


def keptwell(command: str) -> list[str]:
    """The command as clients run it, through the launcher."""
    return Launcher(Path(link.default_home())).argv(command)


def timed(*command: str, stdin: str = "") -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=True)
    if done.stderr:
        raise SystemExit(done.stderr)
    return 1000 * (time.perf_counter() - start), done.stdout


def measure_hook(prompts: list[str], project: Path) -> None:
    hooks, baselines, served = [], [], 0
    for number, prompt in enumerate(prompts):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number // 10}", "cwd": str(project)}
        elapsed, output = timed(*keptwell("hook"), stdin=json.dumps(payload | {"prompt": prompt}))
        hooks.append(elapsed)
        served += bool(output)
        baselines.append(timed(sys.executable, "-c", "pass")[0])
    compare("prompt hook", hooks, "python -c pass", baselines)
    print(
        f"  p95 {statistics.quantiles(hooks, n=20)[-1]:.1f} ms; {served} of {len(prompts)} prompts were given memories"
    )


def connect(*messages: dict[str, object]) -> subprocess.Popen[str]:
    """Start a server, and see each request answered."""
    relay = subprocess.Popen(keptwell("mcp"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    for message in messages:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=relay.stdin, flush=True)
        if "id" in message and "result" not in json.loads(relay.stdout.readline()):
            raise SystemExit(f"{message['method']} failed")
    return relay


def measure_start() -> None:
    starts, baselines = [], []
    for _ in range(9):
        start = time.perf_counter()
        relay = connect(*OPENING)
        starts.append(1000 * (time.perf_counter() - start))
        relay.communicate()
        baselines.append(timed(sys.executable, "-c", "import mcp")[0])
    compare("spawn to tools/list", starts, 'python -c "import mcp"', baselines)


def measure_memory(daemon: int) -> None:
    relays, totals = [], []
    for _ in range(5):
        relays.append(connect(*OPENING, SEARCH))
        processes = [daemon, *(relay.pid for relay in relays)]
        totals.append(sum(psutil.Process(pid).memory_info().rss for pid in processes) / 2**20)
    for relay in relays:
        relay.communicate()
    print(f"resident, daemon and relays: five clients {totals[-1]:.0f} MB, one {totals[0]:.0f} MB", end="")
    print(f", ratio {totals[-1] / totals[0]:.2f}")


def compare(name: str, times: list[float], baseline_name: str, baselines: list[float]) -> None:
    ours, baseline = statistics.median(times), statistics.median(baselines)
    print(f"{name}: {ours:.1f} ms, {baseline_name} {baseline:.1f} ms, ratio {ours / baseline:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--memories", type=int, default=10_000)
    arguments = parser.parse_args()
    data = json.loads((arguments.data / "injection.json").read_text(encoding="utf-8"))
    with scratch_memory() as memory:
        home, project, origin = memory.settings.home, Path(memory.project.folder), Path.cwd()
        for name in [name for name in os.environ if name.startswith(("KEPTWELL_", "CLAUDE_"))]:
            del os.environ[name]
        os.environ["KEPTWELL_HOME"] = str(home)
        fill(memory, [each["text"] for each in data["facts"]], arguments.memories)
        print(f"{memory.count():,} current facts in one project")
        Launcher(home).install()
        os.chdir(project)
        try:
            daemon = link.ask(str(home), "wake", start=True, timeout=120, ready=True)["pid"]
            measure_hook([each["text"] for each in data["prompts"]], project)
            measure_start()
            measure_memory(daemon)
        finally:
            link.stop(str(home))
            os.chdir(origin)


if __name__ == "__main__":
    main()
