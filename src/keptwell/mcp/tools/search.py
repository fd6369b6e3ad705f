"""Tools that search, or describe one fact or the whole store."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from keptwell import limits, paging
from keptwell.arguments import choice
from keptwell.errors import InvalidInput
from keptwell.graph import results
from keptwell.mcp import replies
from keptwell.mcp.tool import AUTO, Lines, NumberOrUid, PodScope, between, scope_of, tool
from keptwell.memory import Memory
from keptwell.recall import render
from keptwell.records import Hit
from keptwell.scope.filters import Filters
from keptwell.text.clean import shorten
from keptwell.text.times import day

SHOWN = 20


@tool(read_only=True, cwd=True)
def prime(memory: Memory, limit: Annotated[int, between(0, 100)] = 12) -> str:
    """Call first in a conversation: standing instructions, vital facts, recent decisions and where work stopped."""
    text = memory.prime(limit) or f"Nothing is remembered for project {memory.project.name} yet."
    return "\n".join([text, *_rename_hint(memory)])


@tool(read_only=True, cwd=True)
def search(
    memory: Memory,
    query: str,
    limit: Annotated[int, between(1, 100)] = 5,
    offset: Annotated[int, between(0, 1000)] = 0,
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
    """Search remembered facts, past work, conversations and documents by words and meaning.
    Current facts only, best first. Text ending in … is a preview: get_memories has the rest."""
    filters = Filters(
        scope=scope_of(podScope),
        project=project,
        workspaces=namespaces,
        type=choice(type),
        lang=lang,
        layer=layer,
        kind=kind,
        domain=domain,
        min_confidence=minConfidence,
        include_chunks=includeChunks,
        at=pointInTime,
    )
    find = partial(memory.search, query, deep=deep, use_graph=useGraph, **filters)
    page = paging.listed(find, limit, offset)
    hits = page.items
    if not hits:
        lines = [_nothing(memory, query, filters, offset), *_rename_hint(memory)]
    elif format == "compact":
        lines = _by_type(memory, hits) + page.last_line()
    else:
        lines = _hydrated(memory, hits, whole_chunks=bool(includeChunks))
        lines += page.last_line(shown=len(lines))
    lines += replies.model_notice(memory)
    if memory.session and not memory.shown.primed and not pointInTime:
        lines += _hot_context(memory, hits, room=replies.ROOM - sum(map(len, lines)))
    return "\n".join(lines)


@tool(read_only=True, cwd=True)
def history(
    memory: Memory,
    file: Annotated[str | None, "A file or folder"] = None,
    after: Annotated[str | None, "ISO 8601"] = None,
    before: str | None = None,
    limit: Annotated[int, between(1, 100)] = 20,
    offset: Annotated[int, between(0, 100_000)] = 0,
) -> Lines:
    """Past work in any client, newest first: what was asked, done and left open. Use it for why a file is as it is,
    what was tried, or what was done in a period."""
    page = paging.listed(partial(memory.history, file, after, before), limit, offset)
    shown = replies.fitting(render.line(each, whole=offset + rank < 2) for rank, each in enumerate(page.items))
    narrowed = bool(file or after or before or offset)
    return [*shown, *page.last_line(shown=len(shown))] or [memory.capture.why_no_history(narrowed=narrowed)]


@tool(read_only=True, cwd=True)
def recall_memory(memory: Memory, query: str) -> Lines:
    """Recall the facts, conversations and past skill runs that bear on a query."""
    hits = memory.search(query)
    lines = _hydrated(memory, hits) if hits else [_nothing(memory, query, {}, 0), *_rename_hint(memory)]
    return [*lines, *replies.model_notice(memory)]


@tool(read_only=True)
def neighbors(memory: Memory, id: str, limit: Annotated[int, between(1, 100)] = 10) -> Lines:
    """The memories nearest in meaning to one memory, in any project."""
    hits = memory.neighbors(id, limit)
    lines = (f"{render.line(hit, whole=False, project=memory.project.uid)} {hit.score:.2f}" for hit in hits)
    return [*(replies.fitting(lines) or ["It has no neighbours."]), *replies.model_notice(memory)]


def _hydrated(memory: Memory, hits: Sequence[Hit], *, whole_chunks: bool = False) -> list[str]:
    """The surer the best hit is, the fewer need to be given whole."""
    best = 1 if hits[0].relevance >= 0.6 else 2 if hits[0].relevance >= 0.35 else 3
    lines = []
    for rank, hit in enumerate(hits):
        whole = whole_chunks if hit.form == "chunk" else rank < best and len(hit.text) <= limits.TEXT_CHARS
        lines.append(render.line(hit, whole=whole, project=memory.project.uid) + _workspace_of(memory, hit))
    return replies.fitting(lines)


def _by_type(memory: Memory, hits: Sequence[Hit]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for hit in hits:
        labels = ", ".join([day(hit.said_at), *render.cautions(hit, memory.project.uid)])
        item = f"[{hit.id}] {shorten(hit.text, render.PREVIEW_CHARS)} ({labels}){_workspace_of(memory, hit)}"
        groups.setdefault(render.sort_of(hit), []).append(item)
    return [render.escape(f"{name}: {'; '.join(items)}") for name, items in groups.items()]


def _workspace_of(memory: Memory, hit: Hit) -> str:
    """Its id works only with its workspace, so the reader must be told."""
    return "" if hit.workspace == memory.workspace else render.escape(f" in workspace {hit.workspace}")


def _nothing(memory: Memory, query: str, filters: Filters, offset: int) -> str:
    if offset:
        return "No more results."
    everywhere = not filters.get("project") and filters.get("scope") in (["global"], ["all"])
    if not everywhere and (hits := memory.search(query, **(filters | {"scope": "global", "project": None}))):
        names = ", ".join(dict.fromkeys(hit.project_name for hit in hits))
        remedy = 'podScope="global" and no project' if filters.get("project") else 'podScope="global"'
        return render.escape(f"Nothing found here. Other projects have hits ({names}): search with {remedy}.")
    nothing = "Nothing found in any project." if everywhere else "Nothing found here, nor in other projects."
    if narrowed := [name for name in ("type", "lang", "layer", "kind", "domain") if filters.get(name)]:
        return f"{nothing} Try without {' and '.join(narrowed)}."
    return nothing


def _rename_hint(memory: Memory) -> list[str]:
    return [render.escape(hint)] if (hint := memory.pods.rename_hint()) else []


def _hot_context(memory: Memory, hits: Sequence[Hit], room: int) -> list[str]:
    """A session's first search brings what `prime` would have."""
    if room < limits.HOOK_CHARS:
        return []
    text = memory.prime(without=[hit.id for hit in hits])
    return ["", "Also, once for this conversation:", text] if text else []


@tool(read_only=True)
def get_fact_context(memory: Memory, factId: NumberOrUid | None = None, uid: str | None = None) -> Lines:
    """Everything about one fact, by factId or uid: its text, sources, other versions, entities and relations."""
    if (factId is None) == (uid is None):
        raise InvalidInput("Give either `factId` or `uid`, from a search result.")
    record = memory.get(uid or str(factId))
    memory.mark_used([record])
    yield render.line(record)
    yield f"{record.uid}, project {record.project_name}" + (f", tags {', '.join(record.tags)}" if record.tags else "")
    yield from results.fact_lines(memory.graph.of_fact(record.id), record.project_name)
    yield from (f"Code: {tie.warning or f'{tie.name} is in {tie.path}'}" for tie in memory.graph.anchors(record.id))
    sources = [f"- {render.cited(cite)}" for cite in memory.citations(record.id)]
    versions = [render.line(each, whole=False) for each in memory.lineage(record.id) if each.id != record.id]
    for title, items in (("Sources", sources), ("Other versions", versions)):
        if items:
            yield f"{title} (the latest {SHOWN} of {len(items):,}):" if len(items) > SHOWN else f"{title}:"
            yield from items[-SHOWN:]


@tool(read_only=True, cwd=True, namespace=True)
def status(memory: Memory) -> Lines:
    """What the memory holds, by project, and the health of its model and jobs."""
    return memory.status().lines()
