"""The wording that several tools share, and the limit on a reply's size."""

import json
import math
import shlex
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial

from keptwell import limits
from keptwell.errors import InvalidInput
from keptwell.memory import Memory
from keptwell.recall import render
from keptwell.records import UNFILED, Saved
from keptwell.text.clean import shorten
from keptwell.text.times import day

ROOM = limits.REPLY_CHARS - 1_000
"""What a reply's items may fill, leaving space to say how to go on."""
_DETAILED = 25


def fitting(items: Iterable[str], room: int = ROOM) -> list[str]:
    """The leading items that fit whole. The first is always kept."""
    kept: list[str] = []
    for item in items:
        room -= len(item) + 2
        if room < 0 and kept:
            break
        kept.append(item)
    return kept


def start_of(text: str, room: int, escape: Callable[[str], str]) -> str:
    """As much of a text as still fits once it is escaped."""
    text = text[:room]
    while len(escape(text)) > room:
        text = text[: len(text) * 9 // 10]
    return text


def paged(text: str, page: object, *, repeatable: bool) -> str:
    """The last resort for a reply that its tool did not page itself."""
    if len(text) <= limits.REPLY_CHARS:
        return text
    pages = math.ceil(len(text) / ROOM)
    if str(page) not in map(str, range(1, pages + 1)):
        raise InvalidInput(f"`page` must be from 1 to {pages}.")
    number = int(str(page))
    more = f" Call again with page={number + 1} for more." if repeatable and number < pages else ""
    return f"{text[(number - 1) * ROOM : number * ROOM]}\n[Page {number} of {pages}.{more}]"


def as_json(value: object) -> str:
    time_text = partial(datetime.isoformat, timespec="seconds")
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=time_text)


def saved(memory: Memory, results: Sequence[Saved], settle: str = "remember") -> list[str]:
    """What happened to each fact, and the call that would settle each possible conflict.

    `settle` is the tool for that in the caller's profile, or `command` if it has none.
    """
    lines = [f"Project: {results[0].project}."]
    if memory.get(results[0].id).project == UNFILED:
        remedy = 'Pass cwd, or pod="global".' if settle == "remember" else "Pass cwd, the project's folder."
        lines = [f"Unfiled: this folder is no project, so projects will not see it. {remedy}"]
    for each in results:
        lines += _outcome(memory, each, detailed=len(results) <= _DETAILED)
        for rival in each.conflicts:
            call = render.escape(_settling_call(memory, each, rival, settle))
            lines.append(f"  Possible conflict with {render.mention(memory.get(rival))}")
            lines.append(f"  If that no longer holds: {call}. If both hold, do nothing.")
    shown = fitting(lines)
    if len(shown) < len(lines):
        shown.append(f"All {len(results)} facts were saved; the rest are not listed.")
    return [*shown, *model_notice(memory)]


def model_notice(memory: Memory) -> list[str]:
    return [f"Keyword search only for now. {problem}"] if (problem := memory.model_problem) else []


def _outcome(memory: Memory, result: Saved, *, detailed: bool) -> list[str]:
    replaced = ", ".join(map(str, result.replaced))
    verb = {
        "added": "added",
        "merged": "merged: already known",
        "updated": f"updated: supersedes {replaced}",
        "retracted": f"retracted {replaced}",
    }[result.action]
    outcome = f"[{result.id}] {verb}" + (", secrets redacted" if result.redacted else "")
    if not detailed:
        return [outcome]
    record = memory.get(result.id)
    labels = ", ".join([record.type, day(record.said_at), *render.cautions(record)])
    ended = [f"  Ended {render.mention(memory.get(old))}" for old in result.replaced]
    return [render.escape(f"{outcome}: {shorten(result.text, 120)} ({labels})"), *ended]


def _settling_call(memory: Memory, result: Saved, rival: int, settle: str) -> str:
    elsewhere = memory.workspace != memory.settings.workspace
    if settle == "command":
        command = ["keptwell", "conflicts", "--keep", str(result.id), "--end", str(rival)]
        return f"run `{shlex.join([*command, '--workspace', memory.workspace] if elsewhere else command)}`"
    if settle == "remember":
        text = as_json(result.text) if len(result.text) <= 200 else "<the same text>"
        arguments = [f"facts=[{text}]", f'supersedes=["{rival}"]']
    else:
        arguments = [f'id="{rival}"']
    if elsewhere:
        arguments.append(f"workspace={as_json(memory.workspace)}")
    return f"{settle}({', '.join(arguments)})"
