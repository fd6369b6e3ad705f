"""Sync between two homes: the first one, and then one with a single change.

Four in five memories are turns and the rest are facts, each made of halves of two real LoCoMo turns. Every sync runs
in a process of its own, which gives its CPU time and peak memory. Vectors are left out: each machine makes its own.
"""

import argparse
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import locomo
from keptwell import Memory
from keptwell.facts.write import as_row, prepare
from keptwell.records import Draft
from keptwell.settings import Settings
from keptwell.store import memories


def opened(home: Path) -> Memory:
    return Memory.open(settings=Settings(home=home, recall_mode="lexical"), cwd=home.parent)


def fill(home: Path, turns: list[str], size: int) -> None:
    chance, split = random.Random(1), [turn.split() for turn in turns]
    with opened(home) as memory:
        for start in range(0, size, 1000):
            context, rows = memory.using(session=f"session-{start}").context, []
            for number in range(start, min(start + 1000, size)):
                first, second = chance.sample(split, 2)
                text = " ".join(first[: len(first) // 2 + 1] + second[len(second) // 2 :])
                rows.append(as_row(context, prepare(context, Draft(text=text, form="turn" if number % 5 else "fact"))))
            with context.db.transaction():
                context.register()
                memories.insert(context.store, rows)


def sync(home: Path, folder: Path, change: str) -> tuple[float, float, float, int]:
    """CPU seconds, wall seconds, peak megabytes, and the bytes written to the folder."""
    before = set(folder.rglob("*.kwsync"))
    with opened(home) as memory:
        if change == "save":
            memory.remember("The API listens on port 8080")
        elif change == "forget":
            memory.forget(1)
        syncing, started = memory.sync, (time.process_time(), time.perf_counter())
        state = syncing.start(folder)
        times = time.process_time() - started[0], time.perf_counter() - started[1]
    assert not state.problems and (state.sent or state.received), state
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return *times, peak, sum(each.stat().st_size for each in set(folder.rglob("*.kwsync")) - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="LoCoMo's JSON file")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    arguments = parser.parse_args()
    turns = [turn.text for each in locomo.read(arguments.locomo) for turn in each.turns.values()]
    print("| Memories | Sync | CPU s | Wall s | Of the first | Peak MB | Written kB |\n|---|---|---|---|---|---|---|")
    for size in arguments.sizes:
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
        with tempfile.TemporaryDirectory() as scratch, pool:
            top, first = Path(scratch), {}
            pool.submit(fill, top / "sender", turns, size).result()
            for change in ("first", "save", "forget"):
                for side in ("sender", "receiver"):
                    done = pool.submit(sync, top / side, top / "folder", change * (side == "sender"))
                    cpu, wall, peak, written = done.result()
                    share = cpu / first.setdefault(side, cpu)
                    cells = f"{cpu:.3f} | {wall:.3f} | {share:.2%} | {peak:.0f} | {written / 1e3:,.1f}"
                    print(f"| {size:,} | {change}, {side} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
