"""What indexing a repository costs, beside an earlier release, and whether it harms the recall of facts.

    python -m benchmarks.ingest CHECKOUT... [--baseline PYTHON] [--files 50 500] [--facts injection.json]

Each CHECKOUT is copied into a new git repository, and ingested into a new store by a process of its own. Times run from
opening the store, so they include loading the model. "Fully indexed" is when every vector, fact and entity is stored.
The baseline's keyword-only pass is its `ingest` with no model and none of the jobs that follow. With --files, each size
is made of copies of the same sample of the checkout's files.
"""

import argparse
import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.scratch import scratch_memory

SUFFIXES = {".py", ".js", ".ts", ".go", ".rs", ".java", ".rb", ".c", ".md", ".rst"}
COLUMNS = {
    "files": "Files",
    "chunks": "Chunks",
    "searchable": "Found by keyword, s",
    "indexed": "Fully indexed, s",
    "indexed_cpu": "Its CPU time, s",
    "ask": "First ask, s",
    "refresh": "Refresh with no change, s",
    "edit": "Chunks after an edit",
    "peak": "Peak MB",
}
BASELINE_COLUMNS = ["Baseline's keyword-only pass, s", "Fully indexed over that", "With the first ask", "In CPU time"]


def copy_sample(checkout, folder, files, sample_size):
    sources = sorted(path for path in checkout.rglob("*") if path.suffix in SUFFIXES and path.stat().st_size)
    sample = random.Random(0).sample(sources, min(sample_size, len(sources)))
    for number in range(files):
        copy, source = divmod(number, len(sample))
        path = folder / f"copy{copy}" / sample[source].relative_to(checkout)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(sample[source].read_bytes())


def keyword_pass(folder):
    start, processor = time.perf_counter(), time.process_time()
    with scratch_memory(recall_mode="lexical") as scratch:
        scratch.using(cwd=folder).ingest(folder)
        return {"seconds": time.perf_counter() - start, "cpu": time.process_time() - processor}


def full_pass(folder):
    start, processor = time.perf_counter(), time.process_time()
    with scratch_memory() as scratch:
        memory = scratch.using(cwd=folder)
        report = memory.ingest(folder)
        costs = {"files": report.added, "chunks": report.chunks, "searchable": time.perf_counter() - start}
        memory.wait()
        costs |= {"indexed": time.perf_counter() - start, "indexed_cpu": time.process_time() - processor}
        costs["ask"] = seconds(lambda: memory.ask("how are errors handled"))
        costs["refresh"] = seconds(memory.sources.refresh, memory.wait)
        edited = max(
            (path for path in folder.rglob("*") if path.suffix in SUFFIXES), key=lambda path: path.stat().st_size
        )
        edited.write_bytes(b'"One more line."\n\n' + edited.read_bytes())
        costs["edit"] = memory.sources.refresh().chunks
    return costs | {
        "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    }


def seconds(*actions):
    start = time.perf_counter()
    for action in actions:
        action()
    return time.perf_counter() - start


def in_process(python, job, folder):
    command = [python, "-m", "benchmarks.ingest", folder, "--job", job]
    return json.loads(subprocess.run(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True).stdout)


def measure(checkout, files, sample_size, baseline):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, checkout.name).resolve()
        if files:
            copy_sample(checkout, folder, files, sample_size)
        else:
            shutil.copytree(checkout, folder, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        for command in (["init", "-q"], ["add", "."]):
            subprocess.run(["git", *command], cwd=folder, check=True)
        before = baseline and in_process(baseline, "keywords", folder)
        costs = in_process(sys.executable, "full", folder)
    row = [costs[name] for name in COLUMNS]
    if before:
        ratios = [each / before["seconds"] for each in (costs["indexed"], costs["indexed"] + costs["ask"])]
        row += [before["seconds"], *ratios, costs["indexed_cpu"] / before["cpu"]]
    return [f"{value:.2f}" if isinstance(value, float) else str(value) for value in row]


def recall(memory, prompts, ids):
    """The shares of prompts whose fact is in the top 5, whose fact is injected, and that rightly get nothing."""
    wanting = [(each["text"], {ids[key] for key in each["relevant"]}) for each in prompts if each["relevant"]]
    others = [each["text"] for each in prompts if not each["relevant"]]
    found = sum(bool(wanted & {hit.id for hit in memory.search(prompt)}) for prompt, wanted in wanting)
    injected = sum(bool(wanted & {hit.id for hit in memory.context_for(prompt)}) for prompt, wanted in wanting)
    silent = sum(not memory.context_for(prompt) for prompt in others)
    return f"{found / len(wanting):.3f} | {injected / len(wanting):.3f} | {silent / len(others):.3f}"


def interference(checkout, labels):
    print("\n| Store | Fact in top 5 | Fact injected | Silent when unrelated |\n|---|---|---|---|")
    with scratch_memory() as memory:
        ids = {each["id"]: memory.remember(each["text"]).id for each in labels["facts"]}
        print(f"| Facts alone | {recall(memory, labels['prompts'], ids)} |", flush=True)
        report = memory.ingest(checkout, wait=True)
        drawn = memory.count(form="fact") - len(ids)
        print(f"| With {report.chunks} chunks and {drawn} of their facts | {recall(memory, labels['prompts'], ids)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--baseline", metavar="PYTHON", help="an interpreter with an earlier Keptwell")
    parser.add_argument("--files", type=int, nargs="+", default=[0], help="sizes to measure, not the whole checkout")
    parser.add_argument("--facts", type=Path, help="facts, and prompts labelled with those that they should bring")
    parser.add_argument("--job", choices=["keywords", "full"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    checkouts = [checkout.resolve() for checkout in arguments.checkouts]
    if arguments.job:
        print(json.dumps((full_pass if arguments.job == "full" else keyword_pass)(checkouts[0])))
        return
    columns = ["Repository", *COLUMNS.values(), *(BASELINE_COLUMNS if arguments.baseline else [])]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for checkout in checkouts:
        for files in arguments.files:
            row = measure(checkout, files, min(arguments.files), arguments.baseline)
            print(f"| {checkout.name} | {' | '.join(row)} |", flush=True)
    if arguments.facts:
        interference(checkouts[0], json.loads(arguments.facts.read_bytes()))


if __name__ == "__main__":
    main()
