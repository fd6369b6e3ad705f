"""Evidence recall on LoCoMo: the mean share of a question's evidence turns in the top 5 and the top 10."""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import mean

from benchmarks.control import Fts5
from benchmarks.scratch import scratch_memory
from keptwell import Memory, Turn

Ranker = Callable[[str], list[str]]


@dataclass
class Conversation:
    name: str
    sessions: dict[str, dict[str, Turn]]
    questions: list[tuple[str, set[str]]]

    @property
    def turns(self) -> dict[str, Turn]:
        return {key: turn for session in self.sessions.values() for key, turn in session.items()}


def read(path: Path) -> Iterator[Conversation]:
    path = next(path.glob("*.json")) if path.is_dir() else path
    for sample in json.loads(path.read_bytes()):
        talk, sessions = sample["conversation"], {}
        for name in (key for key in talk if re.fullmatch(r"session_\d+", key)):
            at = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
            sessions[name] = {turn["dia_id"]: Turn(turn["speaker"], turn["text"], at) for turn in talk[name]}
        asked = [
            (qa["question"], set(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))))
            for qa in sample["qa"]
            if qa["category"] < 5
        ]
        yield Conversation(sample["sample_id"], sessions, [(question, found) for question, found in asked if found])


def load(memory: Memory, conversation: Conversation, *, alone: bool = False) -> dict[int, str]:
    """Store a conversation, and return each memory's turn id."""
    keys = {}
    if alone:
        for key, turn in conversation.turns.items():
            keys[memory.add_turns(f"{conversation.name}/{key}", [Turn(turn.speaker, turn.text)])[0]] = key
    else:
        for name, turns in conversation.sessions.items():
            keys |= zip(memory.add_turns(f"{conversation.name}/{name}", turns.values()), turns, strict=True)
    memory.wait()
    return keys


def recall(conversation: Conversation, ranker: Ranker) -> list[tuple[float, float]]:
    ranked = [(ranker(question), evidence) for question, evidence in conversation.questions]
    return [tuple(len(evidence & set(keys[:top])) / len(evidence) for top in (5, 10)) for keys, evidence in ranked]


def rankers(memory: Memory, conversation: Conversation, options: argparse.Namespace) -> dict[str, Ranker]:
    keys, turns = load(memory, conversation, alone=options.alone), conversation.turns
    order, control = list(turns), Fts5(f"{turn.speaker}: {turn.text}" for turn in turns.values())
    found: dict[str, Ranker] = {
        "FTS5 control": lambda question: [order[place] for place in control.search(question, 10)],
        "Keptwell": lambda question: [keys[hit.id] for hit in memory.search(question, limit=10)],
    }
    if options.deep:
        found["Keptwell, deep"] = lambda question: [
            keys[hit.id] for hit in memory.search(question, limit=10, deep=True)
        ]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="locomo10.json or a part of it, or the folder that holds it")
    parser.add_argument("--deep", action="store_true", help="also measure deep search")
    parser.add_argument("--alone", action="store_true", help="store each turn alone and undated")
    parser.add_argument("--only", nargs="+", metavar="ID", help="only the conversations with these sample ids")
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database to use in place of SQLite")
    options = parser.parse_args()
    results: dict[str, list[tuple[float, float]]] = {}
    with scratch_memory(database_url=options.database_url) as memory:
        for conversation in (each for each in read(options.data) if not options.only or each.name in options.only):
            for name, ranker in rankers(memory.using(project=conversation.name), conversation, options).items():
                results.setdefault(name, []).extend(recall(conversation, ranker))
    for name, shares in results.items():
        top5, top10 = map(mean, zip(*shares, strict=True))
        print(f"{name:16} top 5 {top5:.3f}   top 10 {top10:.3f}   ({len(shares)} questions)")


if __name__ == "__main__":
    main()
