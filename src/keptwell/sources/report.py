"""What an ingest did, and the lines that the tools and the commands both print."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import Record
from keptwell.store.documents import Document
from keptwell.text.clean import counted, one_line, shorten
from keptwell.text.times import day, local

if TYPE_CHECKING:
    from keptwell.sources.notes import Note

_OUTCOMES = ("added", "updated", "unchanged", "removed")


@dataclass(frozen=True, slots=True, kw_only=True)
class IngestOptions:
    """These are stored with a source, so that a refresh repeats them."""

    title: str | None = None
    source_type: str | None = None
    skip_facts: bool = False
    skip_entities: bool = False


@dataclass(frozen=True, slots=True)
class Failure:
    name: str
    reason: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        """The failure that an error from `ingest` carries. Any other error is raised again."""
        if not isinstance(error.args[0], cls):
            raise error
        return error.args[0]

    def __str__(self) -> str:
        return f"Cannot ingest {self.name}: {self.reason}."


@dataclass(slots=True, kw_only=True)
class Ingested:
    """The counts are of documents, but for `chunks`: how many were new, and so are embedded."""

    project: str
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    chunks: int = 0
    failed: list[Failure] = field(default_factory=list)
    """What could not be read. The version that was stored before stays."""
    left_out: list[str] = field(default_factory=list)
    """A sentence for each part of a document that was not stored, with the cause."""
    redacted: int = 0
    """How many secrets and private spans were taken out."""
    uid: str | None = None
    """The document, if a single one was given."""
    job: int | None = None
    """The job that is to finish the work, if one was queued."""

    def __add__(self, other: "Ingested") -> "Ingested":
        summed = (*_OUTCOMES, "chunks", "failed", "left_out", "redacted")
        totals = {name: getattr(self, name) + getattr(other, name) for name in summed}
        return Ingested(project=other.project, job=other.job or self.job, **totals)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Readers and guards give only the cause. This says of what."""
    try:
        yield
    except (InvalidInput, NotFound, Refused) as error:
        kind = next(each for each in (InvalidInput, NotFound, Refused) if isinstance(error, each))
        raise kind(Failure(name, str(error))) from error


def note_line(note: "Note") -> str:
    when = [f"{local(note.ts):%Y-%m-%d %H:%M}" if note.ts else "undated", f"({note.branch})" if note.branch else ""]
    tag = f"#{note.tag}" if note.tag else ""
    remarks = ", ".join([f"id {note.id}", *note.warnings])
    return one_line(f"- [{' '.join(filter(None, when))}] {note.text} {tag} ({remarks})")


def summary(report: Ingested) -> str:
    """What happened and what was left out, less the failures."""
    counts: dict[str, int] = {name: getattr(report, name) for name in _OUTCOMES}
    new = counted(report.chunks, "new chunk")
    end = f"{new}. Secrets and private spans redacted: {report.redacted:,}." if report.redacted else f"{new}."
    end = "\n".join([end, *report.left_out])
    if report.uid:
        return f"{max(counts, key=counts.__getitem__).capitalize()}: {report.uid} in project {report.project}, {end}"
    parts = [f"{count:,} {name}" for name, count in (counts | {"failed": len(report.failed)}).items() if count]
    return f"Documents in project {report.project}: {', '.join(parts) or 'none found'}; {end}"


def document_line(document: Document) -> str:
    title = f' "{shorten(document.title, 80)}"' if document.title not in document.name else ""
    facts = f"{document.uid}, {document.source_type}, {counted(document.chunks, 'chunk')}, {day(document.ingested_at)}"
    return one_line(f"- {document.name}{title} ({facts})")


def tags_of(document: Document) -> str:
    tags = {name: getattr(document, name) for name in ("lang", "layer", "kind", "domain")}
    tags["topics"] = ", ".join(document.topics)
    return " ".join(f"{name}={value}" for name, value in tags.items() if value)


def chunk_label(chunk: Record) -> str:
    ended = f", {chunk.ended}" if chunk.ended else ""
    lines = f"lines {chunk.meta['line']}-{chunk.meta['end_line']}"
    return f"[{chunk.id}] chunk {chunk.position} ({lines}, {day(chunk.at)}{ended})"
