"""Search, write and load times and resident memory, beside mem0 in the same run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import corpus

CONTENDERS = Path(__file__).with_name("contenders.py")
QUIET = {"MEM0_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    corpus.add_arguments(parser)
    parser.add_argument("--mem0", metavar="PYTHON", required=True, help="an interpreter with mem0ai, fastembed, psutil")


def run(name: str, python: str, texts: corpus.Corpus, size: int, method: str = "load") -> dict[str, float]:
    """Have one system load `size` sentences into an empty store, search them, and then save some singly."""
    workload = {
        "method": method,
        "texts": texts.sentences[:size],
        "questions": texts.questions if size <= 1_000 else texts.questions[:30],
        "writes": texts.sentences[size : size + 200],
    }
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [python, "-P", CONTENDERS, name],
            input=json.dumps(workload).encode(),
            env=os.environ | QUIET | {"MEM0_DIR": home},
            capture_output=True,
        )
    if done.returncode:
        sys.exit(done.stderr.decode())
    return json.loads(done.stdout.splitlines()[-1])


def compare(label: str, ours: float, theirs: float, unit: str = "ms") -> None:
    print(
        f"{label:44} Keptwell {ours:9.1f} {unit}   mem0 {theirs:9.1f} {unit}   ratio {theirs / ours:5.1f}", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--memory", action="store_true", help="also compare resident memory at 10,000 memories")
    options = parser.parse_args()
    texts = corpus.read(options)
    theirs = run("mem0", options.mem0, texts, 1_000)
    for form, method in (("turns", "load"), ("facts", "load_facts")):
        ours = run("keptwell", sys.executable, texts, 1_000, method)
        compare(f"Bulk load of 1,000 {form}", ours["load"], theirs["load"])
        compare(f"Search p50 among 1,000 {form}", ours["search"], theirs["search"])
        compare(f"One acknowledged fact, p50, after the {form}", ours["write"], theirs["write"])
    compare("One acknowledged turn, p50", ours["turn"], theirs["turn"])
    if options.memory:
        ours, theirs = run("keptwell", sys.executable, texts, 10_000), run("mem0", options.mem0, texts, 10_000)
        compare("Resident memory at 10,000", ours["memory"], theirs["memory"], "MB")


if __name__ == "__main__":
    main()
