"""Search, write and load times and resident memory, beside mem0 and an earlier Keptwell in the same run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from benchmarks import corpus

CONTENDERS = Path(__file__).with_name("contenders.py")
QUIET = {"MEM0_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
CALLS_PER_TURN = 25
PAUSE_SECONDS = 0.1
"""Between turns, so that one system's threads have stopped spinning when the next is timed."""


class Contender:
    """One system with a store of its own, in a process that waits until it is asked to do something."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.megabytes = 0.0

    def time(self, action: str, inputs: Sequence[object]) -> list[float]:
        """Milliseconds for each call."""
        assert self._process.stdin and self._process.stdout
        time.sleep(PAUSE_SECONDS)
        print(json.dumps([action, inputs]), file=self._process.stdin, flush=True)
        times, self.megabytes = json.loads(self._process.stdout.readline() or sys.exit(f"{action} failed."))
        return times

    def load(self, action: str, texts: list[str]) -> float:
        """Milliseconds to load the texts, once the model is in memory."""
        self.time("write", ["The first write loads the model."])
        self.time("search", ["The first search loads the libraries."])
        [took] = self.time(action, [texts])
        self.time("search", ["This search reads the indexes."])
        return took


@contextmanager
def started(name: str, python: str) -> Iterator[Contender]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        command, env = [python, "-P", CONTENDERS, name, folder], os.environ | QUIET | {"MEM0_DIR": folder}
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, text=True) as process:
            yield Contender(process)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    corpus.add_arguments(parser)
    parser.add_argument("--mem0", metavar="PYTHON", required=True, help="an interpreter with mem0ai, fastembed, psutil")


def run(name: str, python: str, texts: corpus.Corpus, size: int) -> dict[str, float]:
    """One system alone, with `size` turns: the median time of a search, and its resident memory afterwards."""
    with started(name, python) as system:
        system.load("load_turns", texts.sentences[:size])
        search = median(system.time("search", texts.questions if size <= 1_000 else texts.questions[:30]))
        return {"search": search, "memory": system.megabytes}


def in_turns(systems: Mapping[str, Contender], action: str, inputs: Sequence[str]) -> dict[str, float]:
    """Each system's median. They take short turns, so that a change in the machine's pace falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in systems}
    for start in range(0, len(inputs), CALLS_PER_TURN):
        for name, system in systems.items():
            times[name] += system.time(action, inputs[start : start + CALLS_PER_TURN])
    return {name: median(each) for name, each in times.items()}


def report(label: str, figures: Mapping[str, float], unit: str = "ms") -> None:
    """Each other system's figure is followed by its ratio to ours."""
    ours = figures["Keptwell"]
    others = (f"{name} {each:8.1f} ({each / ours:4.1f}x)" for name, each in figures.items() if name != "Keptwell")
    print(f"{label + ', ' + unit:42} Keptwell {ours:7.2f}", *others, sep="   ", flush=True)


def compare_times(pythons: Mapping[str, tuple[str, str]], texts: corpus.Corpus, form: str) -> None:
    stored, more = texts.sentences[:1_000], texts.sentences[1_000:1_200]
    with ExitStack() as stack:
        systems = {name: stack.enter_context(started(*each)) for name, each in pythons.items()}
        for system in systems.values():  # so that none is still starting while another is timed
            system.time("search", [])
        report(f"Loading 1,000 {form}", {name: each.load(f"load_{form}", stored) for name, each in systems.items()})
        report(f"Search among {form}, p50", in_turns(systems, "search", texts.questions))
        if form == "facts":
            report("Saving one fact, p50", in_turns(systems, "write", more))
        else:
            report("Saving one turn, p50", in_turns(systems, "write_turn", more))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--baseline", metavar="PYTHON", help="an interpreter with an earlier Keptwell")
    parser.add_argument("--only", choices=("facts", "turns"), help="time one form, and not both")
    parser.add_argument("--memory", action="store_true", help="also compare resident memory at 10,000 memories")
    options = parser.parse_args()
    texts = corpus.read(options)
    pythons = {"Keptwell": ("keptwell", sys.executable), "mem0": ("mem0", options.mem0)}
    if options.baseline:
        pythons["baseline"] = ("keptwell", options.baseline)
    for form in [options.only] if options.only else ["turns", "facts"]:
        compare_times(pythons, texts, form)
    if options.memory:
        resident = {name: run(*each, texts, 10_000)["memory"] for name, each in pythons.items()}
        report("Resident memory at 10,000", resident, "MB")


if __name__ == "__main__":
    main()
