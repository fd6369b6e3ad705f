"""Session recall on LongMemEval: questions with any, and with all, evidence sessions among the first five found."""

import argparse
import gzip
import json
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from statistics import mean

from benchmarks.control import Fts5
from benchmarks.scratch import scratch_memory
from keptwell import Memory, Turn

HITS = 100


def read(path: Path) -> list[dict]:
    path = next(path.glob("*.json*")) if path.is_dir() else path
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    return json.loads(text) if text.startswith("[") else [json.loads(line) for line in text.split("\n") if line]


def when(text: str) -> datetime:
    return datetime.strptime(text, "%Y/%m/%d (%a) %H:%M")


def load(memory: Memory, item: dict) -> None:
    # Sessions are numbered afresh: the set's own ids give the evidence away.
    for number, (date, session) in enumerate(zip(item["haystack_dates"], item["haystack_sessions"], strict=True)):
        turns = [Turn(turn["role"], turn["content"], when(date)) for turn in session]
        memory.add_turns(f"{memory.project.name}/{number}", turns)
    memory.wait()


def search(memory: Memory, item: dict) -> list[int]:
    hits = memory.search(item["question"], limit=HITS, asked_at=when(item["question_date"]))
    return [int(hit.session.rpartition("/")[2]) for hit in hits]


def judge(item: dict, sessions: Iterable[int]) -> tuple[bool, bool]:
    found = {item["haystack_session_ids"][number] for number in list(dict.fromkeys(sessions))[:5]}
    return bool(found & set(item["answer_session_ids"])), found >= set(item["answer_session_ids"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the S split as JSON or JSON Lines, or the folder that holds it")
    results: dict[str, list[tuple[bool, bool]]] = {"FTS5 control": [], "Keptwell": []}
    with scratch_memory() as memory:
        for number, item in enumerate(read(parser.parse_args().data)):
            control = Fts5(" ".join(turn["content"] for turn in session) for session in item["haystack_sessions"])
            results["FTS5 control"].append(judge(item, control.search(item["question"], 5)))
            project = memory.using(project=f"question-{number}")
            load(project, item)
            results["Keptwell"].append(judge(item, search(project, item)))
    for name, outcomes in results.items():
        some, every = map(mean, zip(*outcomes, strict=True))
        print(f"{name:16} any {some:.3f}   all {every:.3f}   ({len(outcomes)} questions)")


if __name__ == "__main__":
    main()
