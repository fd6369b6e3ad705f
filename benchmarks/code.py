"""How well `ask` and `search` find a repository's files, beside a BM25 control.

    python -m benchmarks.code QUERIES CHECKOUTS [NAME ...]

QUERIES holds a NAME.json for each repository, in the format of civitas-io/prx. CHECKOUTS holds each one's code, in a
folder called NAME. A query is answered at the rank of the first file that is labelled relevant. `search` runs on the
ingested repository, through Python and as the MCP tool with its defaults. It gives five results, and one that is not a
chunk of a relevant file is a miss. Each cell is hit@5 / MRR.

"Passages" checks that favouring code does not hide the rest: each query is six words in a row from a random chunk of
the docs or tests, and is answered by any result of `search` that holds them.
"""

import argparse
import json
import math
import random
import re
import shutil
import time
from collections import Counter
from pathlib import Path
from statistics import mean, median

import anyio
from mcp import Client

from benchmarks.scratch import scratch_memory
from keptwell.mcp.server import KeptwellServer

DEPTH = 10
PASSAGES = 60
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


def quality(ranks):
    """hit@5 and MRR."""
    return mean(rank <= 5 for rank in ranks), mean(1 / rank for rank in ranks)


def first(answers):
    return next((rank for rank, is_right in enumerate(answers, 1) if is_right), math.inf)


def ranks_of(queries, rankings):
    wanted = [{each["file"] for each in query["relevant"]} for query in queries]
    return [first(path in files for path in ranking) for files, ranking in zip(wanted, rankings, strict=True)]


def paths_of(records):
    return [record.meta["path"] if record.form == "chunk" else None for record in records]


async def by_tool(memory, texts):
    async with Client(KeptwellServer(lambda: memory, "core")) as client:
        replies = [(await client.call_tool("search", {"query": text})).content[0].text for text in texts]
    return [paths_of(map(memory.get, re.findall(r"^- \[(\d+)\]", reply, re.MULTILINE))) for reply in replies]


def passages(memory):
    names = [each.name for each in memory.sources.documents() if SIDE_FILES.search(each.name)]
    chunks = [chunk.text for name in names for chunk in memory.sources.chunks(name)]
    runs = [found for text in chunks if (found := re.findall(r"(?:\b[A-Za-z]{2,} ){5}[A-Za-z]{2,}\b", text))]
    chooser = random.Random(0)
    return [chooser.choice(each) for each in chooser.sample(runs, min(PASSAGES, len(runs)))]


def timed(action, texts):
    """What `action` gives for each text, and the median of its times."""
    results, seconds = [], []
    for text in texts:
        start = time.perf_counter()
        results.append(action(text))
        seconds.append(time.perf_counter() - start)
    return results, median(seconds)


def measure(queries, checkout, recall_mode):
    texts, control = [query["query"] for query in queries], Bm25(checkout)
    with scratch_memory(recall_mode=recall_mode) as scratch:
        # A copy, since `ask` writes to the checkout.
        folder = shutil.copytree(checkout, Path(scratch.project.folder, checkout.name), symlinks=True)
        memory = scratch.using(cwd=folder)
        asked, ask_seconds = timed(lambda text: [file.path for file in memory.ask(text, limit=DEPTH)], texts)
        memory.ingest(folder, wait=True)
        searched, search_seconds = timed(lambda text: paths_of(memory.search(text, limit=5)), texts)
        rankings = [asked, searched, anyio.run(by_tool, memory, texts), map(control.rank, texts)]
        quoted = [first(words in hit.text for hit in memory.search(words)) for words in passages(memory)]
    cells = [quality(ranks) for ranks in (*(ranks_of(queries, each) for each in rankings), quoted)]
    return [
        *(f"{hit:.3f} / {mrr:.3f}" for hit, mrr in cells),
        f"{ask_seconds * 1000:.0f}",
        f"{search_seconds * 1000:.0f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--recall-mode", default="hybrid", choices=["hybrid", "lexical"])
    arguments = parser.parse_args()
    print("| Repository | Queries | ask | search | The search tool | BM25 | Passages | ask, ms | search, ms |")
    print("|---" * 9 + "|")
    for name in arguments.names or sorted(path.stem for path in arguments.queries.glob("*.json")):
        queries = json.loads((arguments.queries / f"{name}.json").read_bytes())["queries"]
        row = measure(queries, arguments.checkouts / name, arguments.recall_mode)
        print(f"| {name} | {len(queries)} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
