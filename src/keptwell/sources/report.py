"""What an ingest did and how a checkout stands, with the lines that the tools and the commands both print."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import Record
from keptwell.store.documents import Document
from keptwell.text.clean import counted, one_line, shorten
from keptwell.text.times import day, now

SHOWN_FAILURES = 5
_UNITS = (("d", 86400), ("h", 3600), ("m", 60))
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

    def summary(self) -> str:
        """What happened and what was left out, less the failures."""
        counts: dict[str, int] = {name: getattr(self, name) for name in _OUTCOMES}
        redacted = f" Secrets and private spans redacted: {self.redacted:,}." if self.redacted else ""
        end = "\n".join([f"{counted(self.chunks, 'new chunk')}.{redacted}", *self.left_out])
        if self.uid:
            return f"{max(counts, key=counts.__getitem__).capitalize()}: {self.uid} in project {self.project}, {end}"
        parts = [f"{count:,} {name}" for name, count in (counts | {"failed": len(self.failed)}).items() if count]
        return f"Documents in project {self.project}: {', '.join(parts) or 'none found'}; {end}"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Readers and guards give only the cause. This says of what."""
    try:
        yield
    except (InvalidInput, NotFound, Refused) as error:
        kind = next(each for each in (InvalidInput, NotFound, Refused) if isinstance(error, each))
        raise kind(Failure(name, str(error))) from error


@dataclass(frozen=True, slots=True)
class RepositoryStatus:
    branch: str | None
    dirty_files: int | None
    """None outside git."""
    indexed_at: datetime | None
    indexed_files: int
    changed_files: int
    """How many were changed, added or deleted since they were indexed."""
    stale: bool
    failed: list[Failure]
    """The files that could not be ingested."""
    notes: int
    latest_note: str | None

    def lines(self) -> list[str]:
        indexed = "never; run `keptwell ingest .` or `keptwell ask`"
        if self.indexed_at:
            indexed = f"{_age(self.indexed_at)} ({counted(self.indexed_files, 'file')})"
            indexed += f", STALE: {counted(self.changed_files, 'file')} changed since" if self.stale else ", up to date"
        elif self.changed_files:
            indexed = f"not finished: {counted(self.indexed_files, 'file')} read, {self.changed_files:,} to go"
        tree = f"{counted(self.dirty_files, 'file')} changed" if self.dirty_files else "clean"
        in_git = [f"Branch: {self.branch or 'none (detached HEAD)'}", f"Working tree: {tree}"]
        lines = [*(in_git if self.dirty_files is not None else []), f"Last index: {indexed}"]
        lines += [f"Not ingested: {each.name}: {each.reason}" for each in self.failed[:SHOWN_FAILURES]]
        if (more_failed := len(self.failed) - SHOWN_FAILURES) > 0:
            lines.append(f"Not ingested: {more_failed:,} more; `keptwell refresh` lists them")
        latest = f" (latest: {shorten(self.latest_note, 100)})" if self.latest_note else ""
        return [*lines, f"Notes: {self.notes}{latest}"]


def _age(then: datetime) -> str:
    seconds = (now() - then).total_seconds()
    return next((f"{seconds // size:.0f}{unit} ago" for unit, size in _UNITS if seconds >= size), "just now")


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
