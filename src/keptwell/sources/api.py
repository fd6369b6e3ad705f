"""`memory.sources`: documents, code and notes."""

import os

from keptwell import worker
from keptwell.arguments import checks_arguments
from keptwell.errors import InvalidInput
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.scope.filters import Scope, checked_count
from keptwell.sources import browse, ingest, notes, repository
from keptwell.sources.ask import Answer, RankedFile, answer
from keptwell.sources.folders import Progress, checkout_of
from keptwell.sources.notes import Note
from keptwell.sources.report import Failure, Ingested, IngestOptions
from keptwell.sources.repository import RepositoryStatus
from keptwell.store import checkouts, citations, documents, memories
from keptwell.store.documents import Document
from keptwell.text.clean import checked_name, shorten
from keptwell.text.plurals import counted
from keptwell.text.redact import redact

MOST = 10_000_000
Location = str | os.PathLike[str]


@checks_arguments
class Sources:
    """Documents, code and notes. A `source` is a document's uid, path, URL, name or title."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def ingest(
        self,
        path: Location | None = None,
        *,
        content: str | None = None,
        url: str | None = None,
        name: str | None = None,
        format: str | None = None,
        title: str | None = None,
        source_type: str | None = None,
        skip_facts: bool = False,
        skip_entities: bool = False,
        wait: bool = False,
        background: bool = False,
        confined: bool = False,
        progress: Progress | None = None,
    ) -> Ingested:
        """Store one file, folder, URL or text. It is found by keyword on return; vectors and facts follow as jobs.

        Args:
            path: A file or a folder. A file that cannot be read raises, but in a folder it is listed under `failed`.
            content: Text, which replaces what had the same `name`.
            url: A page to fetch.
            name: The name of `content`.
            format: The format of `content`, such as "csv" or "code:python". By default by its name, or else Markdown.
            title: In place of the document's own.
            source_type: A word to list it under.
            skip_facts: Draw no facts from it.
            skip_entities: Add nothing from it to the graph.
            wait: Finish the jobs first.
            background: Make reading a folder itself a job.
            confined: Apply the limits that agents have on folders and hosts.
            progress: Called with the name of each file that is about to be read.
        """
        if sum(each is not None for each in (path, content, url)) != 1:
            raise InvalidInput("Give exactly one thing to ingest: a path, content or a URL.")
        if content is None and (name or format):
            raise InvalidInput("A name or a format applies only to inline content. Leave it out for a file or a URL.")
        options = IngestOptions(
            title=redact(checked_name(title, "title")) if title else None,
            source_type=redact(checked_name(source_type, "source type")).lower() if source_type else None,
            skip_facts=bool(skip_facts),
            skip_entities=bool(skip_entities),
        )
        if content is not None:
            report = ingest.from_content(self._context, content, name, format, options)
        elif url is not None:
            report = ingest.from_url(self._context, url, options, confined=confined)
        else:
            place = ingest.resolved(self._context, path, confined=confined)
            report = ingest.from_path(self._context, place, options, progress, background=background and not wait)
        if wait:
            worker.finish(self._context)
            report.job = None
        return report

    def refresh(self, folder: Location | None = None, *, progress: Progress | None = None) -> Ingested:
        """Read again the ingested files that changed, and drop those that are gone: the project's, or a `folder`'s.

        `progress` is called with the name of each file that is about to be read.
        """
        under = None if folder is None else ingest.resolved(self._context, folder)
        return ingest.refresh(self._context, under, progress)

    def refresh_urls(self) -> Ingested:
        """Ask for each URL of the workspace again. A server that says it is unchanged sends nothing."""
        return ingest.refresh_urls(self._context)

    def failures(self) -> list[Failure]:
        """The files that could not be read when their folders were last ingested or refreshed."""
        return browse.failures(self._context)

    def documents(
        self,
        scope: Scope = "auto",
        *,
        project: str | None = None,
        source_type: str | None = None,
        lang: str | None = None,
        layer: str | None = None,
    ) -> list[Document]:
        """The documents in a `scope` or a `project`, by name: all, or those of a `source_type`, `lang` or `layer`."""
        return browse.listing(self._context, scope, project, source_type, lang, layer)

    def document(self, source: str) -> Document:
        """One document, by its uid, path, URL, name or title."""
        return browse.find(self._context, source)

    def text(self, source: str) -> str:
        """A document's whole text, as it was read and redacted."""
        return documents.text_of(self._context.db, self.document(source).uid)

    def chunks(self, source: str, start: int = 0, end: int | None = None) -> list[Record]:
        """A document's chunks from `start` to `end`, counting from 0 and including both."""
        return browse.chunk_range(self._context, self.document(source), start, end)

    def facts(self, source: str) -> list[Record]:
        """The current facts that a document states, whichever source stated them first, in the order of saving."""
        db = self._context.db
        chunk_ids = [place.id for place in documents.places(db, self.document(source).uid).values()]
        return [each for each in memories.load(db, sorted(citations.citing(db, chunk_ids))) if each.current]

    def removed(self) -> list[str]:
        """The names of this project's files that `remove` keeps out."""
        return checkouts.removed(self._context.db, checkout_of(self._context))

    def remove(self, source: str) -> Document:
        """Drop a document with its chunks, until it is ingested by name. The facts that only it stated end."""
        document = self.document(source)
        ingest.remove(self._context, document)
        return document

    def describe(self, scope: str = "root") -> str:
        """A view of a `scope`, with next steps: root, `project:NAME`, `topic:NAME`, `source:PATH` or `chunk:ID`."""
        return browse.describe(self._context, scope)

    def ask(self, query: str, limit: int = 5) -> list[RankedFile]:
        """The `limit` files of the checkout that best answer a `query`. What has changed is indexed first."""
        return self.answer(query, limit).files

    def answer(self, query: str, limit: int = 5) -> Answer:
        """The `limit` files and the notes that bear on a `query`. As text, it is `.context/query-context.md`."""
        return answer(self._context, query, checked_count(limit, "limit"))

    def note(self, text: str, tag: str | None = None) -> Note:
        """Append `text`, with its `tag`, to the checkout's `.context/notes.ndjson`, and make it searchable."""
        return notes.add(self._context, text, tag)

    def notes(self, limit: int = 10) -> list[Note]:
        """The latest `limit` notes of the log, newest first."""
        return notes.with_warnings(self._context, notes.recent(self._context, checked_count(limit, "limit", 0, MOST)))

    def notes_left_out(self, shown: int, option: str = "limit") -> list[str]:
        """What a list of the latest `shown` notes lacks: older ones, which `option` brings, and damaged lines."""
        older, damaged = len(notes.recent(self._context)) - shown, notes.damaged_lines(self._context)
        remarks = [f"{counted(older, 'older note')} not shown: raise {option}."] if older > 0 else []
        lines = shorten(", ".join(map(str, damaged)), 100)
        return [*remarks, f"Damaged lines of .context/notes.ndjson were passed over: {lines}."] if damaged else remarks

    def read_memory(self, limit: int = 10) -> str:
        """The latest `limit` notes, and the last question that was asked with its files, as Markdown."""
        return repository.read_memory(self._context, checked_count(limit, "limit", 0, MOST))

    def repository_status(self) -> RepositoryStatus | None:
        """The checkout's branch, changes, index and notes. None where there is no project folder."""
        return repository.status(self._context)
