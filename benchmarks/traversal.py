"""How long graph questions take around a hub and on a cycle.

    python -m benchmarks.traversal [--edges N]

The graph is built from remembered sentences: N services use one hub, and a ring of 1,000 depend on each other.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from keptwell import Memory

PER_FACT = 250
RING = 1_000
RUNS = 9


def build(memory: Memory, edges: int) -> None:
    """The chain comes first, so that its relations are the oldest and the hub's bury them."""
    sentences = ["The hub service depends on the core service", "The core service depends on the leaf service"]
    sentences += [f"The r{n} service depends on the r{(n + 1) % RING} service" for n in range(RING)]
    sentences += [f"The s{n} service uses the hub service" for n in range(edges)]
    for start in range(0, len(sentences), PER_FACT):
        memory.remember(". ".join(sentences[start : start + PER_FACT]))


def questions(memory: Memory) -> dict[str, Callable[[], int]]:
    graph = memory.graph

    def walk(start: str, action: str, target: str | None = None) -> int:
        return len(graph.traverse(f"{start} service", action, target=target and f"{target} service", depth=3).steps)

    return {
        "neighbors of the hub": lambda: walk("hub", "neighbors"),
        "related to the hub, depth 3": lambda: walk("hub", "related"),
        "related to a spoke, depth 3": lambda: walk("s0", "related"),
        "path from spoke to spoke": lambda: walk("s0", "path", "s1"),
        "path through the hub, 3 long": lambda: walk("s0", "path", "leaf"),
        "path from the hub, none exists": lambda: walk("hub", "path", "r0"),
        "related on the ring, depth 3": lambda: walk("r0", "related"),
        "path across the ring, too long": lambda: walk("r0", "path", "r500"),
        "context of the hub": lambda: len(graph.entity("hub service").relations),
        "query by part of a name": lambda: len(graph.query(object="hub")),
        "search for an entity": lambda: len(graph.search("s999")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--edges", type=int, default=100_000)
    edges = parser.parse_args().edges
    with tempfile.TemporaryDirectory() as folder:
        (project := Path(folder, "project")).mkdir()
        with Memory.open(Path(folder, "home"), cwd=project) as memory:
            build(memory, edges)
            print(", ".join(f"{count:,} {what}" for what, count in memory.graph.counts().items()))
            print(f"{'':34}{'results':>8}{'median ms':>11}{'CPU ms':>8}")
            for name, ask in questions(memory).items():
                runs = []
                for _ in range(RUNS):
                    wall, cpu = time.perf_counter(), time.process_time()
                    results = ask()
                    runs.append((time.perf_counter() - wall, time.process_time() - cpu))
                wall, cpu = (1000 * statistics.median(each) for each in zip(*runs, strict=True))
                print(f"{name:34}{results:>8}{wall:>11.1f}{cpu:>8.1f}")


if __name__ == "__main__":
    main()
