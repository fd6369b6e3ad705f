"""The hot context: what an agent should know before it is asked anything, within a budget."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from keptwell import limits
from keptwell.graph.anchors import warnings_for
from keptwell.known_clients.table import CLIENTS
from keptwell.recall import handoff, render
from keptwell.records import STANDING, STATEMENTS, TRUSTED, Hit, Record
from keptwell.scope import branches
from keptwell.scope.context import Context
from keptwell.scope.injections import InjectedItem
from keptwell.store import conflicts, jobs, memories
from keptwell.store.filters import Filter
from keptwell.text.clean import count_tokens, shorten
from keptwell.text.terms import index_terms

DECISIONS = ("decision", "architecture")
_PEOPLE = (*TRUSTED, "git", "notes")
_MOST_STANDING = 200
_ALL = 2**31 - 1
_MOST_TOKENS = limits.HOOK_CHARS // 4 - 30  # a hook's limit, less its wrapper
_FRAME_TOKENS = 70
"""Held back from the items, for the title, the count of what is left out, and the notices."""
_NOTICE_TOKENS = 35
_HAND_OFF_SHARE = 0.5
_CONFLICTS = 3
_ANCHOR_SECONDS = 0.5


@dataclass
class HotContext:
    text: str = ""
    items: list[InjectedItem] = field(default_factory=list)
    left_out: list[int] = field(default_factory=list)
    """The ids of the vital memories and standing instructions that it does not hold."""


def prime(
    context: Context, limit: int, tokens: int, without: tuple[int, ...] = (), *, hand_off: bool = True
) -> HotContext:
    """Whole items only. `limit` bounds those after the standing instructions and vital facts."""
    where = replace(context.here(), sessions=(), hidden=without)
    room = min(tokens, _MOST_TOKENS) - _FRAME_TOKENS
    news = replace(where, hidden=(*without, *_already_loaded(context, where)))
    if room <= 0:
        return HotContext(left_out=_always(context, news))
    work = handoff.hand_off(context, int(4 * room * _HAND_OFF_SHARE), without) if hand_off else handoff.Excerpt()
    room -= count_tokens("\n".join(work.lines)) + len(work.lines)
    lines: list[str] = []
    shown: dict[int, InjectedItem] = {}
    for heading, records, always in _sections(context, news, limit):
        section: list[str] = []
        for record in _annotated(context, [each for each in records if each.id not in shown]):
            text = render.line(record, project=context.project.uid)
            cost = count_tokens(text) + 1 + (0 if section else count_tokens(heading) + 1)
            # One long note must not take the room of many short facts.
            if cost > room or (not always and (limit == 0 or cost > tokens // 4)):
                continue
            section.append(text)
            shown[record.id] = InjectedItem(record, text, heading.rstrip(":"))
            room -= cost
            if not always:
                limit -= 1
        if section:
            lines += [heading, *section]
    lines += work.lines
    room += _NOTICE_TOKENS
    for notice in _notices(context, where):
        room -= count_tokens(notice) + 1
        if room >= 0:
            lines.append(notice)
    stated = sum(each.record.form in STATEMENTS for each in shown.values())  # a turn or an episode can be vital too
    if left := memories.count(context.db, replace(where, forms=STATEMENTS)) - stated:
        lines.append(f"{left:,} {'more ' if shown else ''}not shown; search finds them.")
    title = render.escape(f"Memory for project {shorten(context.project.name, 40)}.")
    told = {*shown, *(each.record.id for each in work.items)}
    left_out = [each for each in _always(context, news) if each not in told]
    return HotContext("\n".join([title, *lines]) if lines else "", [*shown.values(), *work.items], left_out)


def _always(context: Context, where: Filter) -> list[int]:
    """The ids of what every session should be told: what is vital, then the standing instructions."""
    rules = replace(where, forms=("fact",), types=STANDING, origins=_rule_origins(context))
    vital = memories.newest_ids(context.db, replace(where, vital=True), _ALL)
    return list(dict.fromkeys(vital + memories.newest_ids(context.db, rules, _ALL, own=True)))


def _rule_origins(context: Context) -> tuple[str, ...]:
    return ("user",) if context.settings.confirm_instructions else TRUSTED


def _sections(context: Context, where: Filter, limit: int) -> Iterator[tuple[str, list[Record], bool]]:
    def newest(count: int, **conditions: Any) -> list[Record]:
        return memories.newest(context.db, replace(where, **conditions), count)

    origins = _rule_origins(context)
    rules = newest(_MOST_STANDING, forms=("fact",), types=STANDING, origins=origins)
    rules = [each for each in rules if each.origin in origins]  # on reading, a teammate's "user" becomes "teammate"
    rules.sort(key=lambda each: (not each.vital, each.origin != "user"))
    yield "Standing instructions:", rules, True

    def plain(records: list[Record]) -> list[Record]:
        return [each for each in records if each.form != "fact" or each.type not in STANDING]

    yield "Vital facts:", plain(newest(_MOST_STANDING, vital=True)), True
    yield "Decisions:", newest((limit + 1) // 2, forms=("fact",), types=DECISIONS, origins=_PEOPLE), False
    yield "Recent notes:", newest(max(limit // 4, 1), forms=("note",)), False
    yield "Recent facts:", plain(newest(2 * limit, forms=("fact",), origins=_PEOPLE)), False


def _annotated(context: Context, records: list[Record]) -> list[Hit]:
    rivals = branches.rivals(context, [each.id for each in records])
    warnings = warnings_for(context, records, _ANCHOR_SECONDS)
    return [
        Hit(**each.as_dict(), score=0.0, conflicts=rivals.get(each.id, []), warnings=warnings.get(each.id, []))
        for each in records
    ]


def _notices(context: Context, where: Filter) -> Iterator[str]:
    if failed := jobs.failed(context.db, 1):
        cause = render.escape(shorten(failed[0].error or "", 80))
        yield f"Warning: background work failed and will be retried ({cause}). `keptwell status` has more."
    if pairs := conflicts.open_pairs(context.db, where, _CONFLICTS):
        listed = "; ".join(f"{first} and {second}" for first, second, _ in pairs)
        yield f"Open conflicts ({conflicts.count_open(context.db, where)}): {listed}."


# The instruction files that a client loads by itself. What was imported from them need not be said again.

_OTHER_CLIENT = (("AGENTS.md",),)
_NO_CLIENT: tuple[tuple[str, ...], ...] = (("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md"))
_INCLUDE = re.compile(r"^@(?:\./)?([\w.-]+\.md)\s*$", re.MULTILINE)
_MOST_FACTS = 1000
_MOST_BYTES = 32_768
"""Codex reads no more of them."""


def _already_loaded(context: Context, where: Filter) -> tuple[int, ...]:
    """The facts that came from such a file and that it still states."""
    found = []
    for file, text in _loaded(context):
        for name in {file.name, file.resolve().name}:
            imported = memories.newest(context.db, replace(where, forms=("fact",), source=name), _MOST_FACTS)
            terms = set(index_terms(text)) if imported else set()
            found += [each.id for each in imported if terms.issuperset(index_terms(each.text))]
    return tuple(dict.fromkeys(found))


def _loaded(context: Context) -> Iterator[tuple[Path, str]]:
    groups = _NO_CLIENT
    if context.agent:  # over MCP a client's name may go on, as in `codex-mcp-client`
        groups = next((each.loads for each in CLIENTS if context.agent.startswith(each.name)), _OTHER_CLIENT)
    for folder in (each for each in (context.cwd, *context.cwd.parents) if each.is_relative_to(context.top)):
        for group in groups:
            for file, text in [found for name in group for found in _read(folder / name)][:1]:
                yield file, text
                for name in _INCLUDE.findall(text) if file.name in ("CLAUDE.md", "GEMINI.md") else ():
                    yield from _read(file.with_name(name))


def _read(file: Path) -> Iterator[tuple[Path, str]]:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                yield file, opened.read(_MOST_BYTES).decode(errors="replace")  # as the client reads it
