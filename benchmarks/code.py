"""How well `ask` ranks a repository's files, beside a BM25 control.

    python -m benchmarks.code QUERIES CHECKOUTS [NAME ...]

QUERIES holds a NAME.json for each repository, in the format of civitas-io/prx. CHECKOUTS holds each one's code, in a
folder called NAME. A query is answered at the rank of the first file that is labelled relevant.
"""

import argparse
import json
import math
import re
import shutil
import time
from collections import Counter
from pathlib import Path
from statistics import mean, median

from benchmarks.scratch import scratch_memory

DEPTH = 10
SIDE_FILES = re.compile(r"(^|/)(tests?|docs?|examples?)/|[._]test\.|\.(md|rst|txt)$")


class Bm25:
    """The control: whole files with their paths, identifiers split, tests and docs at half weight."""

    def __init__(self, folder):
        self.files = {}
        for path in folder.rglob("*"):
            name = path.relative_to(folder).as_posix()
            if path.is_file() and not name.startswith(".git/") and b"\0" not in (data := path.read_bytes()):
                self.files[name] = Counter(self.words(f"{name} {data.decode(errors='replace')}"))
        self.holders = Counter(word for counts in self.files.values() for word in counts)
        self.lengths = {name: counts.total() for name, counts in self.files.items()}
        self.average = mean(self.lengths.values())

    @staticmethod
    def words(text):
        return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]

    def rank(self, query):
        words = set(self.words(query))
        return sorted(self.files, key=lambda name: -self.score(name, words))[:DEPTH]

    def score(self, name, words):
        counts, damping = self.files[name], 1.2 * (0.25 + 0.75 * self.lengths[name] / self.average)
        total = sum(self.rarity(word) * counts[word] / (counts[word] + damping) for word in words)
        return total / 2 if SIDE_FILES.search(name) else total

    def rarity(self, word):
        return math.log(1 + (len(self.files) - self.holders[word] + 0.5) / (self.holders[word] + 0.5))


def quality(queries, rankings):
    """hit@5 and MRR@10."""
    ranks = []
    for query, ranking in zip(queries, rankings, strict=True):
        relevant = {each["file"] for each in query["relevant"]}
        ranks.append(next((rank for rank, path in enumerate(ranking, 1) if path in relevant), math.inf))
    return mean(rank <= 5 for rank in ranks), mean(1 / rank for rank in ranks)


def measure(queries, checkout, recall_mode):
    control = Bm25(checkout)
    rankings, seconds = [], []
    with scratch_memory(recall_mode=recall_mode) as scratch:
        # A copy, since `ask` writes to the checkout.
        memory = scratch.using(
            cwd=shutil.copytree(checkout, Path(scratch.project.folder, checkout.name), symlinks=True)
        )
        for query in queries:
            start = time.perf_counter()
            rankings.append([file.path for file in memory.ask(query["query"], limit=DEPTH)])
            seconds.append(time.perf_counter() - start)
    controls = [control.rank(query["query"]) for query in queries]
    return [*quality(queries, rankings), *quality(queries, controls), seconds[0], median(seconds[1:] or seconds)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--recall-mode", default="hybrid", choices=["hybrid", "lexical"])
    arguments = parser.parse_args()
    print("| Repository | Queries | hit@5 | MRR | BM25 hit@5 | BM25 MRR | First ask, s | Later asks, s |")
    print("|---" * 8 + "|")
    rows = []
    for name in arguments.names or sorted(path.stem for path in arguments.queries.glob("*.json")):
        queries = json.loads((arguments.queries / f"{name}.json").read_bytes())["queries"]
        rows.append(measure(queries, arguments.checkouts / name, arguments.recall_mode))
        print(f"| {name} | {len(queries)} | {' | '.join(f'{value:.3f}' for value in rows[-1])} |", flush=True)
    print(f"| mean | | {' | '.join(f'{mean(column):.3f}' for column in zip(*rows, strict=True))} |")


if __name__ == "__main__":
    main()
