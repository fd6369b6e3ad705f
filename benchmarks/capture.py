"""Which of a user's messages become facts, with no LLM? The control keeps any message with a tell-tale word."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from benchmarks.scratch import scratch_memory
from benchmarks.updates import HALVES
from keptwell.facts.distil import distil

CONTROL = re.compile(r"\b(?:remember|always|never|prefer|decided|must|we use|from now on|going forward)\b", re.I)


def precision_and_recall(rows: list[dict[str, Any]], facts: list[list[str]]) -> tuple[float, float]:
    """A message counts as caught only if one of its facts holds its key word."""
    caught = sum(
        row["durable"] and any(row["key"].lower() in fact.lower() for fact in found)
        for row, found in zip(rows, facts, strict=True)
    )
    return caught / max(sum(map(bool, facts)), 1), caught / sum(row["durable"] for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="capture.jsonl, or the folder that holds it")
    parser.add_argument("--rows", choices=HALVES, default="all")
    parser.add_argument("--recall-mode", default="hybrid", help="lexical measures it with no embedding model")
    options = parser.parse_args()
    lines = (options.data / "capture.jsonl" if options.data.is_dir() else options.data).read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines[HALVES[options.rows]]]
    with scratch_memory(recall_mode=options.recall_mode) as memory:
        kept = [[fact.text for fact in distil(memory.context, row["message"], origin="user")] for row in rows]
    control = [[row["message"]] if CONTROL.search(row["message"]) else [] for row in rows]
    for name, facts in ("Keyword control", control), ("Keptwell", kept):
        precision, recall = precision_and_recall(rows, facts)
        print(f"{name:16} precision {precision:.2f}   recall {recall:.2f}   ({len(rows)} messages)")


if __name__ == "__main__":
    main()
