"""What ingest and refresh cost as a repository grows, and whether indexing one harms the recall of facts.

    python -m benchmarks.ingest CHECKOUT [--files 50 500] [--facts injection.json]

Each size is a git repository of copies of the same sample of CHECKOUT's files, ingested in a process of its own.
The first ingest includes its vectors and facts, and the refresh includes waiting for any jobs.
"""

import argparse
import json
import multiprocessing
import random
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.scratch import scratch_memory

SUFFIXES = {".py", ".js", ".ts", ".go", ".rs", ".java", ".rb", ".c", ".md", ".rst"}


def build(checkout, folder, files, sample_size):
    sources = sorted(path for path in checkout.rglob("*") if path.suffix in SUFFIXES and path.stat().st_size)
    sample = random.Random(0).sample(sources, min(sample_size, len(sources)))
    for number in range(files):
        copy, source = divmod(number, len(sample))
        path = folder / f"copy{copy}" / sample[source].relative_to(checkout)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(sample[source].read_bytes())
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return path


def timed(memory, action):
    start = time.perf_counter()
    report = action()
    searchable = time.perf_counter() - start
    memory.wait()
    return report, searchable, time.perf_counter() - start


def cost(checkout, files, sample_size, recall_mode):
    with scratch_memory(recall_mode=recall_mode) as scratch:
        folder = Path(scratch.project.folder)
        last = build(checkout, folder, files, sample_size)
        memory = scratch.using(cwd=folder)
        before = time.process_time()
        report, searchable, first = timed(memory, lambda: memory.ingest(folder))
        processor = time.process_time() - before
        _, _, unchanged = timed(memory, memory.sources.refresh)
        last.write_bytes(b'"One more line."\n\n' + last.read_bytes())
        edit, _, _ = timed(memory, memory.sources.refresh)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    times = f"{searchable:.1f} | {first:.1f} | {processor:.1f} | {unchanged:.3f} | {unchanged / first:.2%}"
    return f"| {report.added} | {report.chunks} | {times} | {edit.chunks} | {peak} |"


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
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--files", type=int, nargs="*", default=[50, 500])
    parser.add_argument("--facts", type=Path, help="facts, and prompts labelled with those that they should bring")
    parser.add_argument("--recall-mode", default="hybrid", choices=["hybrid", "lexical"], help="lexical embeds nothing")
    arguments = parser.parse_args()
    times = "Searchable, s | First ingest, s | Its CPU time, s | Refresh, s | Share"
    print(f"| Files | Chunks | {times} | Chunks after an edit | Peak MB |")
    print("|---" * 9 + "|")
    for files in arguments.files:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            row = process.submit(cost, arguments.checkout.resolve(), files, min(arguments.files), arguments.recall_mode)
            print(row.result(), flush=True)
    if arguments.facts:
        interference(arguments.checkout.resolve(), json.loads(arguments.facts.read_bytes()))


if __name__ == "__main__":
    main()
