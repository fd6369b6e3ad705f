"""Which of a user's messages become facts, with no LLM? The control keeps any message with a tell-tale word."""

import json
import os
import re
import uuid
from typing import Any

from benchmarks.labelled import HALVES, parser_for
from benchmarks.scratch import scratch_memory
from keptwell import Memory
from keptwell.hooks import payloads, respond

CONTROL = re.compile(r"\b(?:remember|always|never|prefer|decided|must|we use|from now on|going forward)\b", re.I)


def precision_and_recall(rows: list[dict[str, Any]], facts: list[list[str]]) -> tuple[float, float]:
    """A message counts as caught only if one of its facts holds its key word."""
    caught = sum(
        row["durable"] and any(row["key"].lower() in fact.lower() for fact in found)
        for row, found in zip(rows, facts, strict=True)
    )
    return caught / max(sum(map(bool, facts)), 1), caught / sum(row["durable"] for row in rows)


def captured(memory: Memory, message: str) -> list[str]:
    """The facts that come of a Claude Code conversation with this one message, once its Stop hook has fired."""
    session, cwd = str(uuid.uuid4()), memory.context.cwd
    transcript = cwd.parent / f"{session}.jsonl"
    row = {"type": "user", "uuid": session, "sessionId": session, "cwd": str(cwd)}
    transcript.write_text(json.dumps(row | {"message": {"role": "user", "content": message}}) + "\n", "utf-8")
    payload = {"hook_event_name": "Stop", "session_id": session, "cwd": str(cwd), "transcript_path": str(transcript)}
    before = {fact.id for fact in memory.recent(limit=10_000, form="fact")}
    respond.observe(memory.settings, payloads.read(json.dumps(payload), "claude-code", None), os.getpid())
    memory.capture.drain()
    return [fact.text for fact in memory.recent(limit=10_000, form="fact") if fact.id not in before]


def main() -> None:
    options = parser_for("capture.jsonl", __doc__).parse_args()
    lines = options.data.read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines[HALVES[options.rows]]]
    with scratch_memory(recall_mode=options.recall_mode) as memory:
        kept = [captured(memory, row["message"]) for row in rows]
    control = [[row["message"]] if CONTROL.search(row["message"]) else [] for row in rows]
    for name, facts in ("Keyword control", control), ("Keptwell", kept):
        precision, recall = precision_and_recall(rows, facts)
        print(f"{name:16} precision {precision:.2f}   recall {recall:.2f}   ({len(rows)} messages)")


if __name__ == "__main__":
    main()
