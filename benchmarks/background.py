"""What the daemon costs when idle, and what a large ingest costs the prompt hook.

    python -m benchmarks.background CODING CHECKOUT [--memories 10000]

The store and the prompts are those of the `hook` benchmark. A copy of CHECKOUT is ingested once by the command and once
through the MCP tool, and prompts are sent ten times a second until its vectors and facts are done.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import psutil

from benchmarks.relay import OPENING, SEARCH, connect
from benchmarks.warm import keptwell, timed, warm_daemon
from keptwell import Memory


def hook_times(prompts: list[str]) -> Iterator[float]:
    for number, prompt in enumerate(cycle(prompts)):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number // 10}", "cwd": str(Path.cwd())}
        time.sleep(0.1)
        yield timed(*keptwell("hook"), stdin=json.dumps(payload | {"prompt": prompt}))[0]


def by_command(folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "keptwell", "ingest", folder], check=True, capture_output=True)


def by_tool(folder: Path) -> None:
    call = {"name": "ingest", "arguments": {"filePath": str(folder)}}
    connect(*OPENING, {"id": 3, "method": "tools/call", "params": call}).communicate()


def ingest_fully(ingest: Callable[[Path], None], folder: Path) -> None:
    ingest(folder)
    with Memory.open() as memory:
        while (jobs := memory.status().jobs)["queued"] or jobs["running"]:
            time.sleep(1)


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def report_idle(daemon: psutil.Process, seconds: int) -> None:
    time.sleep(5)
    before = sum(daemon.cpu_times()[:2])
    time.sleep(seconds)
    used = sum(daemon.cpu_times()[:2]) - before
    print(f"idle for {seconds} s: {1000 * used:.0f} ms of CPU, {daemon.memory_info().rss / 1e6:.0f} MB resident")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkout", type=lambda path: Path(path).resolve())
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--idle-seconds", type=int, default=30)
    arguments = parser.parse_args()
    data = json.loads((arguments.data / "injection.json").read_text(encoding="utf-8"))
    with warm_daemon([each["text"] for each in data["facts"]], arguments.memories) as pid:
        hooks = hook_times([each["text"] for each in data["prompts"]])
        connect(*OPENING, SEARCH).communicate()
        idle = [next(hooks) for _ in range(61)][1:]
        print(f"prompt hook, idle: p50 {statistics.median(idle):.0f} ms, p95 {p95(idle):.0f} ms")
        report_idle(psutil.Process(pid), arguments.idle_seconds)
        for ingest in (by_command, by_tool):
            folder, start = shutil.copytree(arguments.checkout, Path.cwd() / ingest.__name__), time.perf_counter()
            with ThreadPoolExecutor() as pool:
                done, times = pool.submit(ingest_fully, ingest, folder), []
                while not done.done():
                    times.append(next(hooks))
                done.result()
            took = f"{len(times)} prompts in {time.perf_counter() - start:.0f} s"
            print(f"ingest {ingest.__name__}: p50 {statistics.median(times):.0f} ms, p95 {p95(times):.0f} ms", end="")
            print(f", {p95(times) / p95(idle):.2f} times the idle p95 ({took})")
        report_idle(psutil.Process(pid), arguments.idle_seconds)


if __name__ == "__main__":
    main()
