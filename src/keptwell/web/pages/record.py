"""One memory: where it was said, what it replaced, and what it is tied to."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from starlette.responses import Response

from keptwell.errors import KeptwellError
from keptwell.memory import Memory
from keptwell.records import Citation, Hit, Record
from keptwell.web.visit import Visit

if TYPE_CHECKING:
    from keptwell.store.documents import Document

MOST_SOURCES = 5
MOST_VERSIONS = 50
NEIGHBOURS = 5
NEAR_ENOUGH = 0.4


@dataclass
class Source:
    """A place where a memory was said, with the messages or passages around it if they are stored."""

    citation: Citation
    passages: list[Record] = field(default_factory=list)
    document: "Document | None" = None


def show(visit: Visit) -> Response:
    memory = visit.memory
    record = memory.get(visit.request.path_params["id"])
    citations = _citations(memory, record)
    lineage = memory.lineage(record.id)
    return visit.page(
        "record.html",
        record=record,
        sources=[_source(memory, each, record) for each in citations[-MOST_SOURCES:][::-1]],
        times_said=len(citations),
        lineage=lineage[-MOST_VERSIONS:][::-1],
        versions=len(lineage),
        about=memory.graph.of_fact(record.id),
        anchors=_at_home(memory, record).graph.anchors(record.id),
        near=_near(memory, record, citations),
    )


def _citations(memory: Memory, record: Record) -> list[Citation]:
    if record.form not in ("turn", "chunk"):
        return memory.citations(record.id)
    place = {"source": record.source, "session": record.session, "agent": record.agent, "origin": record.origin}
    return [Citation(cited=record.id, start=None, end=None, at=record.at, **place)]


def _source(memory: Memory, citation: Citation, record: Record) -> Source:
    source = Source(citation)
    with suppress(KeptwellError):  # what it cites may have been removed, or be a teammate's own
        if citation.cited:
            is_turn = memory.get(citation.cited).form == "turn"
            own = citation.cited == record.id
            source.passages = memory.around(citation.cited, (3 if own else 1) if is_turn else int(own))
    with suppress(KeptwellError):
        if citation.source and citation.origin != "git":
            source.document = memory.sources.document(citation.source)
    return source


def _near(memory: Memory, record: Record, citations: list[Citation]) -> list[Hit]:
    """What it cites is on the page already."""
    cited = {each.cited for each in citations}
    found = memory.neighbors(record.id, 2 * NEIGHBOURS) if record.current else []
    return [each for each in found if each.id not in cited and each.relevance >= NEAR_ENOUGH][:NEIGHBOURS]


def _at_home(memory: Memory, record: Record) -> Memory:
    """Code is looked for in the checkout of the memory's own project."""
    return memory if record.project in ("", memory.project.uid) else memory.using(project=record.project)
