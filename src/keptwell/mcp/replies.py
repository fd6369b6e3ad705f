"""The wording that several tools share, and the limit on a reply's size."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from keptwell import limits
from keptwell.errors import InvalidInput
from keptwell.memory import Memory
from keptwell.recall import render
from keptwell.records import UNFILED, Saved
from keptwell.text.clean import shorten

ROOM = limits.REPLY_CHARS - 1_000
"""What a reply's items may fill, leaving space to say how to go on."""
_DETAILED = 25


def fitting(items: Iterable[str], room: int = ROOM) -> list[str]:
    """The leading items that fit whole. The first is always kept."""
    kept: list[str] = []
    for item in items:
        if (room := room - len(item) - 2) < 0 and kept:
            break
        kept.append(item)
    return kept


def paged(text: str, page: object, *, repeatable: bool) -> str:
    """The last resort for a reply that its tool did not page itself."""
    if len(text) <= limits.REPLY_CHARS:
        return text
    pages = -(-len(text) // ROOM)
    if str(page) not in map(str, range(1, pages + 1)):
        raise InvalidInput(f"`page` must be from 1 to {pages}.")
    number = int(str(page))
    more = f" Call again with page={number + 1} for more." if repeatable and number < pages else ""
    return f"{text[(number - 1) * ROOM : number * ROOM]}\n[Page {number} of {pages}.{more}]"


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)


def saved(memory: Memory, results: Sequence[Saved], settle: str = "remember") -> str:
    """What happened to each fact, and the call that would settle each possible conflict."""
    lines = [f"Project: {results[0].project}."]
    if results[0].project == "unfiled" and memory.project.uid == UNFILED:
        lines = ['Unfiled: this folder is no project, so projects will not see it. Pass cwd, or pod="global".']
    for each in results:
        lines += _outcome(memory, each, settle, detailed=len(results) <= _DETAILED)
    shown = fitting(lines)
    rest = [f"All {len(results)} facts were saved; the rest are not listed."] if len(shown) < len(lines) else []
    return "\n".join([*shown, *rest, *model_notice(memory)])


def model_notice(memory: Memory) -> list[str]:
    return [f"Keyword search only for now. {problem}"] if (problem := memory.model_problem) else []


def _outcome(memory: Memory, result: Saved, settle: str, *, detailed: bool) -> list[str]:
    replaced = ", ".join(map(str, result.replaced))
    verb = {
        "added": "added",
        "merged": "merged: already known",
        "updated": f"updated: supersedes {replaced}",
        "retracted": f"retracted {replaced}",
    }[result.action]
    record = memory.get(result.id)
    lines = [f"[{result.id}] {verb}" + (", secrets redacted" if result.redacted else "")]
    if detailed:
        lines[0] += render.escape(f": {shorten(result.text, 120)} ({', '.join(render.labels(record)[:2])})")
        lines += [f"  Ended {render.line(memory.get(old), whole=False)[2:]}" for old in result.replaced]
    for rival in result.conflicts:
        lines.append(f"  Possible conflict with {render.line(memory.get(rival), whole=False)[2:]}")
        same = as_json(result.text) if len(result.text) <= 200 else "<the same text>"
        call = (
            f'remember(facts=[{same}], supersedes=["{rival}"])' if settle == "remember" else f'{settle}(id="{rival}")'
        )
        lines.append(render.escape(f"  If that no longer holds: {call}. If both hold, do nothing."))
    return lines


def _plain(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    raise TypeError(type(value))
