"""Tools that search."""

from typing import Annotated, Literal

from keptwell.mcp import replies
from keptwell.mcp.parameters import Range
from keptwell.mcp.scopes import AUTO, PodScope, scope_of
from keptwell.mcp.tool import tool
from keptwell.memory import Memory
from keptwell.recall import render
from keptwell.records import FORMS, Hit
from keptwell.scope.narrow import Narrowing
from keptwell.text.clean import shorten
from keptwell.text.times import day


@tool(read_only=True, cwd=True)
def prime(memory: Memory, limit: Annotated[int, Range(0, 100)] = 12) -> str:
    """Call first in a conversation: standing instructions, vital facts and this project's recent decisions."""
    return memory.prime(limit) or f"Nothing is remembered for project {memory.project.name} yet."


@tool(read_only=True, cwd=True)
def search(
    memory: Memory,
    query: str,
    limit: Annotated[int, Range(1, 100)] = 5,
    offset: Annotated[int, Range(0, 1000)] = 0,
    podScope: PodScope = AUTO,
    project: str | None = None,
    namespaces: Annotated[list[str] | None, "Workspaces to read across"] = None,
    type: Annotated[str | None, "decision, preference, instruction, pattern, bug, finding, ..."] = None,
    lang: Annotated[str | None, "File extension, or conversation"] = None,
    layer: Annotated[str | None, "api, ui, tests, infra, config, docs, ..."] = None,
    kind: Annotated[str | None, "source, test, migration, readme, types"] = None,
    domain: Annotated[str | None, "auth, db, api, testing, ..."] = None,
    minConfidence: Literal["low", "medium", "high"] = "medium",
    includeChunks: Annotated[bool | None, "Document text: true whole, false none, unset previews"] = None,
    useGraph: Annotated[bool, "Add facts about related entities"] = False,
    pointInTime: Annotated[str | None, "ISO 8601: what held then"] = None,
    deep: Annotated[bool, "Slower, more accurate order"] = False,
    format: Literal["full", "compact"] = "full",
) -> str:
    """Search remembered facts, conversations and documents by words and meaning. Current facts only, best first.
    Text ending in … is a preview: get_memories has the rest."""
    filters: Narrowing = {"type": type, "lang": lang, "layer": layer, "kind": kind, "domain": domain}
    filters |= {"scope": scope_of(podScope), "project": project, "workspaces": namespaces, "at": pointInTime}
    filters["min_confidence"] = minConfidence
    filters["form"] = [form for form in FORMS if form != "chunk"] if includeChunks is False else None
    hits = memory.search(query, limit, offset=offset, deep=deep, use_graph=useGraph, **filters)
    if not hits:
        lines = [_nothing(memory, query, filters, offset)]
    elif format == "compact":
        lines = _by_type(hits)
    else:
        lines = _hydrated(memory, hits, offset, whole_chunks=bool(includeChunks))
    lines += replies.model_notice(memory)
    if memory.session and not memory.shown.primed and not pointInTime:
        lines += _hot_context(memory, hits, room=replies.ROOM - sum(map(len, lines)))
    return "\n".join(lines)


@tool(read_only=True, cwd=True)
def recall_memory(memory: Memory, query: str) -> str:
    """Recall the facts, conversations and past skill runs that bear on a query."""
    hits = memory.search(query)
    lines = _hydrated(memory, hits, 0) if hits else [_nothing(memory, query, {}, 0)]
    return "\n".join([*lines, *replies.model_notice(memory)])


@tool(read_only=True)
def neighbors(memory: Memory, id: str, limit: Annotated[int, Range(1, 100)] = 10) -> str:
    """The memories nearest in meaning to one memory, in any project."""
    lines = [f"{render.line(hit, whole=False, project='?')} {hit.score:.2f}" for hit in memory.neighbors(id, limit)]
    return "\n".join([*(lines or ["It has no neighbours."]), *replies.model_notice(memory)])


def _hydrated(memory: Memory, hits: list[Hit], offset: int, *, whole_chunks: bool = False) -> list[str]:
    full = render.hydrated(hits)
    lines = replies.fitting(
        render.line(hit, whole=whole_chunks if hit.form == "chunk" else rank < full, project=memory.project.uid)
        for rank, hit in enumerate(hits)
    )
    return lines + [f"More with offset={offset + len(lines)}."] * (len(lines) < len(hits))


def _by_type(hits: list[Hit]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for hit in hits:
        notes = "".join(f", {note}" for note in render.labels(hit)[3:])
        item = f"[{hit.id}] {shorten(hit.text, render.PREVIEW_CHARS)} ({day(hit.said_at)}{notes})"
        groups.setdefault(hit.type if hit.form == "fact" else hit.form, []).append(item)
    return [render.escape(f"{name}: {'; '.join(items)}") for name, items in groups.items()]


def _nothing(memory: Memory, query: str, filters: Narrowing, offset: int) -> str:
    if offset:
        return "No more results."
    if not filters.get("project") and filters.get("scope") in (["global"], ["all"]):
        return "Nothing found in any project."
    elsewhere = memory.search(query, **(filters | {"scope": "global", "project": None}))
    if not elsewhere:
        return "Nothing found here, nor in other projects."
    names = ", ".join(dict.fromkeys(hit.project_name for hit in elsewhere))
    return render.escape(f'Nothing found here. Other projects have hits ({names}): search with podScope="global".')


def _hot_context(memory: Memory, hits: list[Hit], room: int) -> list[str]:
    """A session's first search brings what `prime` would have."""
    if room < memory.settings.prime_tokens * 4:
        return []
    text = memory.prime(without=[hit.id for hit in hits])
    return ["", "Also, once for this conversation:", text] if text else []
