"""The memories: a list to search or browse, one with its sources, and what a purge would erase."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from starlette.responses import RedirectResponse, Response

from keptwell.errors import KeptwellError
from keptwell.memory import Memory
from keptwell.paging import Page
from keptwell.records import FORMS, Citation, Hit, Record
from keptwell.store.documents import Document
from keptwell.web.visit import LONG, SHORT, Visit, end_of_day

STATES = ("vital", "history", "forgotten")
"""Each is a filter that the parameter `state` turns on."""
CHOICES = ("form", "type", "origin", "state")
FURTHER = ("from", "to", "at", "tag", "agent", "deep")
SOURCES_PER_PAGE = 5
NEIGHBOURS = 5
NEAR_ENOUGH = 0.4


def listing(visit: Visit) -> Response:
    page: Page[Record] = visit.sliced([])
    problem = None
    try:
        page = _find(visit, visit.given("q"), _filters(visit))
    except KeptwellError as error:  # shown under the form, so that what was typed can be put right
        problem = str(error)
    is_empty, memory = not page.items and not problem, visit.memory
    unfiltered: dict[str, Any] = {"scope": visit.scope, "forgotten": visit.given("state") == "forgotten"}
    return visit.page(
        "memories.html",
        code=400 if problem else 200,
        page=page,
        problem=problem,
        filtered=any(map(visit.given, CHOICES + FURTHER)),
        further=any(map(visit.given, FURTHER)),
        hidden=_count(visit, unfiltered) if is_empty else 0,
        held=memory.count(**unfiltered) if is_empty else 0,
        elsewhere=0 if problem else visit.elsewhere(page.items, lambda: _count(visit, _filters(visit), "global")),
        left_out=memory.hot_context().left_out if visit.given("state") == "vital" and not visit.everywhere else [],
    )


def left_out(visit: Visit) -> Response:
    memory = visit.memory
    ids = memory.hot_context().left_out
    page = visit.counted(lambda limit, offset: list(map(memory.get, ids[offset : offset + limit])), len(ids))
    return visit.page("left_out.html", page=page)


def _filters(visit: Visit) -> dict[str, Any]:
    return {
        "scope": visit.scope,
        **{name: visit.given(name) or None for name in ("form", "type", "origin", "tag", "agent")},
        **{state: True for state in STATES if state == visit.given("state")},
        "after": visit.given("from") or None,
        "before": end_of_day(visit.given("to"), "last day"),
        "at": end_of_day(visit.given("at"), "day"),
    }


def _count(visit: Visit, filters: dict[str, Any], scope: str | None = None) -> int:
    """With a query, of its first page at most."""
    filters, query = filters | {"scope": scope or visit.scope}, visit.given("q")
    return len(visit.memory.search(query, LONG, **filters)) if query else visit.memory.count(**filters)


def _find(visit: Visit, query: str, filters: dict[str, Any]) -> Page[Record]:
    if query:
        return visit.ranked(partial(visit.memory.search, query, deep=bool(visit.given("deep")), **filters))
    return visit.counted(partial(visit.memory.recent, **filters), visit.memory.count(**filters))


@dataclass
class CitedPlace:
    """A place where a memory was said, with the messages or passages around it if they are stored."""

    citation: Citation
    passages: list[Record] = field(default_factory=list)
    document: Document | None = None


def detail(visit: Visit) -> Response:
    memory = visit.memory
    record = memory.get(visit.request.path_params["id"])
    if record.form == "episode":
        return RedirectResponse(visit.link(record), 303)
    citations, home = _citations(memory, record), visit.at_home(record)
    sources = visit.sliced(citations[::-1], SOURCES_PER_PAGE, "sources")
    citing = memory.citing([each.cited for each in citations if each.cited])
    tied = [each for each in citing if each.form == "episode" or record.form in ("turn", "chunk")]
    in_git = record.form == "fact" and home.project.uid == record.project and home.project.kind == "git"
    shared = home.shared.listed() if in_git else []
    return visit.page(
        "record.html",
        record=record,
        sources=sources,
        places=[_source(memory, each, record) for each in sources.items],
        document=_document(memory, record.source) if record.origin == "document" else None,
        lineage=visit.sliced(memory.lineage(record.id)[::-1], key="versions"),
        rivals=visit.sliced(list(map(memory.get, memory.rivals(record.id))), SHORT, "rivals"),
        tied=visit.sliced([each for each in tied if each.ended != "forgotten"], SHORT, "tied"),
        left_out=record.vital and record.id in home.hot_context().left_out,
        in_git=in_git,
        shared_file=next((each.path for each in shared if each.id == record.id), None),
        about=memory.graph.of_fact(record.id),
        anchors=home.graph.anchors(record.id),
        near=_near(memory, record, citations),
    )


def erase(visit: Visit) -> Response:
    record = visit.memory.get(visit.request.path_params["id"])
    what = "episode" if record.form == "episode" else "memory"
    return erasing(visit, visit.memory.plan_purge(record.id), what, visit.link(record), memory=record.id)


def erasing(visit: Visit, doomed: Sequence[Record], what: str, back: str, **fields: object) -> Response:
    """The page that names all that a purge will take."""
    listed = sorted(doomed, key=lambda each: (each.form == "turn", FORMS.index(each.form), -each.id))
    return visit.page(
        "erase.html",
        what=what,
        back=back,
        page=visit.sliced(listed),
        forms=Counter(each.form for each in listed),
        in_use=sum(each.current for each in doomed),
        fields=fields | {"digest": digest(doomed)},
    )


def digest(doomed: Sequence[Record]) -> str:
    """Changes when one of them is restored or edited, so that a tab which was left open erases nothing unseen."""
    return hashlib.sha256(repr(sorted((each.uid, each.ended or "") for each in doomed)).encode()).hexdigest()


def _citations(memory: Memory, record: Record) -> list[Citation]:
    if record.form not in ("turn", "chunk"):
        return memory.citations(record.id)
    place = {"source": record.source, "session": record.session, "agent": record.agent, "origin": record.origin}
    return [Citation(cited=record.id, start=None, end=None, at=record.at, **place)]


def _source(memory: Memory, citation: Citation, record: Record) -> CitedPlace:
    source = CitedPlace(citation)
    with suppress(KeptwellError):  # what it cites may have been removed, or be a teammate's own
        if citation.cited:
            is_turn = memory.get(citation.cited).form == "turn"
            own = citation.cited == record.id
            source.passages = memory.around(citation.cited, (3 if own else 1) if is_turn else int(own))
    source.document = _document(memory, citation.source) if citation.origin != "git" else None
    return source


def _document(memory: Memory, source: str | None) -> Document | None:
    with suppress(KeptwellError):
        return memory.sources.document(source) if source else None
    return None


def _near(memory: Memory, record: Record, citations: list[Citation]) -> list[Hit]:
    """What it cites is on the page already."""
    cited = {each.cited for each in citations}
    found = memory.neighbors(record.id, 2 * NEIGHBOURS) if record.current else []
    return [each for each in found if each.id not in cited and each.relevance >= NEAR_ENOUGH][:NEIGHBOURS]
