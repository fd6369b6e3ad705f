"""`memory.sources`: documents, code and notes."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from keptwell import git, worker
from keptwell.arguments import checked_count, checks_arguments
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.scope.filters import Scope, filter_for_scope
from keptwell.scope.paths import real_path
from keptwell.sources import browse, code_index, notes, write
from keptwell.sources.ask import Answer, RankedFile, answer, last_session
from keptwell.sources.files import Location, checkouts_seen, place_of, resolved, stored_checkout
from keptwell.sources.ingest import Ingestion, Progress
from keptwell.sources.notes import Note
from keptwell.sources.report import Failure, Ingested, IngestOptions, RepositoryStatus
from keptwell.store import citations, counts, documents, memories
from keptwell.store.documents import Document
from keptwell.text.clean import checked, checked_name, counted, shorten
from keptwell.text.redact import redact
from keptwell.text.tags import canonical_lang
from keptwell.text.times import from_micros

MOST = 10_000_000
MAX_NAME = 8000
MOST_CHOICES = 8


@checks_arguments
class Sources:
    """Documents, code and notes. A `source` is a document's uid, path, URL, name or title."""

    def __init__(self, context: Context) -> None:
        self._context, self._db = context, context.db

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
        run = Ingestion(self._context, progress)
        if content is not None:
            run.add_content(content, name, format, options)
        elif url is not None:
            run.add_url(url, options, confined=confined)
        elif path is not None:
            run.add_path(resolved(self._context, path, confined=confined), options, background=background and not wait)
        if wait:
            worker.finish(self._context)
            run.report.job = None
        return run.report

    def refresh(self, folder: Location | None = None, *, progress: Progress | None = None) -> Ingested:
        """Read again the ingested files that changed, and drop those that are gone: the project's, or a `folder`'s.

        `progress` is called with the name of each file that is about to be read.
        """
        return Ingestion(self._context, progress).refresh(None if folder is None else resolved(self._context, folder))

    def refresh_urls(self) -> Ingested:
        """Ask for each URL of the workspace again. A server that says it is unchanged sends nothing."""
        return Ingestion(self._context).refresh_urls()

    def failures(self) -> list[Failure]:
        """The files that could not be read when their folders were last ingested or refreshed."""
        roots = (root for checkout in checkouts_seen(self._context) for root in checkout.roots())
        return [Failure(*each) for root in roots for each in root.failed]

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
        where = filter_for_scope(self._context, scope, project)
        is_wider = where.pods or where.sessions or where.ids
        attached = counts.chunks_by_source(self._db, replace(where, projects=())) if is_wider else ()
        source_type, lang = source_type and source_type.lower(), canonical_lang(lang) if lang else None
        equal = {"source_type": source_type, "lang": lang, "layer": layer or None}
        found = documents.listing(self._db, self._context.workspace, None if attached else where.projects, **equal)
        if attached and where.projects is not None:
            found = [each for each in found if each.uid in attached or each.project in where.projects]
        return self._visible(found, attached)

    def document(self, source: str) -> Document:
        """One document, by its uid, path, URL, name or title."""
        context, source = self._context, checked(source, "document's uid or name", MAX_NAME)
        if document := documents.find(self._db, context.workspace, source):
            return document
        names = [source]
        with suppress(InvalidInput):
            names.insert(0, place_of(context, real_path(context, source))[1])
        found = {each.uid: each for name in names for each in documents.named(self._db, context.workspace, name)}

        def distance(document: Document) -> tuple[bool, int]:
            """The caller's project comes before others, and a whole name before an ending."""
            return document.project != context.project.uid, [*names, document.name].index(document.name)

        candidates, asked = sorted(self._visible(found.values()), key=distance), repr(source[:200])
        if not candidates:
            raise NotFound(f"There is no document {asked}. Ingest it first, or list the sources to see their names.")
        rivals = {(each.project, each.name): each for each in candidates if distance(each) == distance(candidates[0])}
        if len(rivals) > 1:
            choices = "; ".join(f"{each.uid} ({each.name})" for each in list(rivals.values())[:MOST_CHOICES])
            raise InvalidInput(f"Several documents match {asked}. Name one by its uid: {choices}.")
        return candidates[0]

    def text(self, source: str) -> str:
        """A document's whole text, as it was read and redacted."""
        return documents.text_of(self._db, self.document(source).uid)

    def chunks(self, source: str, start: int = 0, end: int | None = None) -> list[Record]:
        """A document's chunks from `start` to `end`, counting from 0 and including both."""
        document = self.document(source)
        last = document.chunks - 1
        if not 0 <= start <= last or (end is not None and end < start):
            remedy = "Give a start in that range, and an end not below it."
            raise InvalidInput(f"{document.name} has chunks 0 to {last}. {remedy}")
        found = documents.chunks_of(self._db, document.uid, start, last if end is None else min(end, last))
        return [chunk for chunk in found if chunk.ended != "forgotten"]

    def facts(self, source: str) -> list[Record]:
        """The current facts that a document states, whichever source stated them first, in the order of saving."""
        chunk_ids = [chunk.id for chunk in documents.chunks_of(self._db, self.document(source).uid)]
        return [each for each in memories.load(self._db, sorted(citations.citing(self._db, chunk_ids))) if each.current]

    def removed(self) -> list[str]:
        """The names of this project's files that `remove` keeps out."""
        return stored_checkout(self._context).removed()

    def remove(self, source: str) -> Document:
        """Drop a document with its chunks, until it is ingested by name. The facts that only it stated end."""
        document = self.document(source)
        if document.owner != self._db.owner:
            raise Refused(f"The document {document.uid} belongs to {document.owner} and cannot be removed by you.")
        write.remove(self._context, document)
        return document

    def describe(self, scope: str = "root") -> str:
        """A view of a `scope`, with next steps: root, `project:NAME`, `topic:NAME`, `source:PATH` or `chunk:ID`."""
        return browse.describe(self._context, self, checked(scope, "scope", MAX_NAME))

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
        log = self.notes(limit)
        lines = [f"# Memory of {self._context.project.name}", "", f"## Recent notes ({len(log)})"]
        lines += map(Note.line, log) if log else ["None yet. Leave one with `note`."]
        return "\n".join([*lines, *last_session(self._context)])

    def repository_status(self) -> RepositoryStatus | None:
        """The checkout's branch, changes, index and notes. None where there is no project folder."""
        context, checkout = self._context, self._context.checkout
        if not context.project.folder:
            return None
        log, (indexed_at, files, changed) = notes.recent(context), code_index.freshness(context)
        # The first line, for the branch, tells a clean tree from a git that cannot answer.
        options = "--porcelain", "--branch", "-z", "--no-renames", "--untracked-files=all"
        listing = git.output("status", *options, ".", cwd=context.top) if checkout else b""
        return RepositoryStatus(
            branch=checkout.branch() if checkout else None,
            dirty_files=listing.count(b"\0") - 1 if listing else None,
            indexed_at=from_micros(indexed_at),
            indexed_files=files,
            changed_files=changed,
            stale=changed > 0,
            failed=self.failures(),
            notes=len(log),
            latest_note=log[0].text if log else None,
        )

    def _visible(self, found: Collection[Document], asked_for: Collection[str] = ()) -> list[Document]:
        """Less the versions that are other checkouts', and the spare copies that teammates have ingested."""
        hidden = set(stored_checkout(self._context).hidden_documents())
        hidden.update(documents.spare_copies(self._db, [each.uid for each in found if each.uid not in asked_for]))
        return [document for document in found if document.uid not in hidden]
