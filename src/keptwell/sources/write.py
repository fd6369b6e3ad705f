"""Store a document: read, redact, tag and cut it, then write it, keeping the chunks and facts that it still holds."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, astuple, dataclass, field, replace
from datetime import datetime
from typing import Any

from keptwell.errors import InvalidInput
from keptwell.facts import write
from keptwell.facts.distil import documents as document_facts
from keptwell.records import GLOBAL, UNFILED, Draft, new_uid
from keptwell.scope.context import Context
from keptwell.sources.chunks import split
from keptwell.sources.readers.formats import read
from keptwell.sources.report import Ingested, IngestOptions
from keptwell.store import checkouts, citations, documents, memories, pods
from keptwell.store.checkouts import StoredCheckout
from keptwell.store.documents import Channel, Document
from keptwell.store.engine import PAUSE_SECONDS, Database
from keptwell.store.erase import erase_again
from keptwell.text.blanking import BLANK
from keptwell.text.clean import shorten
from keptwell.text.keys import digest
from keptwell.text.redact import PRIVATE, REDACTED, left_out, redact
from keptwell.text.tags import CONFIG_LANGS, DATA_LANGS, PROSE_LANGS, domain_of, kind_of, lang_of, layer_of
from keptwell.text.times import now

MAX_TITLE_IN_HEADING = 200
# A larger document is written in several transactions, so that other writers are not kept waiting.
CHUNKS_PER_TRANSACTION = 300

_SOURCE_TYPES = {"docs": PROSE_LANGS, "data": DATA_LANGS, "config": CONFIG_LANGS}
# These are prose, but state no present facts about the project.
_NOT_FACTS = re.compile(
    r"(?:^|/)(?:licen[cs]e|copying|notice|authors|sponsors|code.of.conduct|changelog|changes|history|release.?notes"
    r"|releases/|requirements[^/]*\.txt|cmakelists)",
    re.IGNORECASE,
)


class Empty(InvalidInput):
    """The content holds no text."""


@dataclass(frozen=True, slots=True)
class RawDocument:
    channel: Channel
    name: str
    label: str
    """The name as far as it says something about the content. Chunks are tagged by it and found by it."""
    content: bytes | str
    lang: str
    options: IngestOptions
    modified_at: datetime | None = None
    checkout: StoredCheckout | None = None
    """For a file, the checkout that has it."""
    stamp: str = ""
    """The file's stamp there."""
    charset: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)

    def digest(self) -> str:
        data = self.content if isinstance(self.content, bytes) else self.content.encode(errors="replace")
        return digest(repr((self.lang, *astuple(self.options))).encode() + data, 16)

    def states_facts(self) -> bool:
        # A file with no extension, such as a script, is `txt` too.
        is_named_as_prose = "." in self.label.rpartition("/")[2] or "readme" in self.label.lower()
        is_manual = is_named_as_prose and kind_of(self.label) != "test" and not _NOT_FACTS.search(self.label)
        return self.lang in PROSE_LANGS and (self.channel != "file" or is_manual)


def store(context: Context, source: RawDocument, report: Ingested) -> str:
    """Count the document in `report` and return its uid. If it cannot be read, nothing changes."""
    digest = source.digest()
    return _keep(context, source, digest, report) or _NewVersion(context, source, report).write(digest)


def release(context: Context, checkout: StoredCheckout, name: str) -> None:
    """A checkout no longer has this file. The document goes with the last checkout that had it."""
    with _transaction(context):
        if uid := checkout.viewed(name):
            checkout.drop_view(uid)
            if not checkouts.viewers(context.db, uid):
                _delete(context.db, uid, name)


def remove(context: Context, document: Document) -> None:
    """Delete a document. A file goes in each worktree's version, and is marked so that no refresh brings it back."""
    db, name, project = context.db, document.name, StoredCheckout(context.db, document.workspace, document.project)
    with _transaction(context):
        if document.channel != "file":
            _delete(db, document.uid, name)
            return
        for version in documents.versions(db, document.workspace, document.project, "file", name):
            for folder in checkouts.viewers(db, version.uid):
                project.at(folder).drop_root(name)
            _delete(db, version.uid, name)
        project.set_removed(name, True)


def _delete(db: Database, uid: str, name: str) -> None:
    chunk_ids = [chunk.id for chunk in documents.chunks_of(db, uid)]
    stated = citations.citing(db, chunk_ids)
    _drop_chunks(db, chunk_ids, {})
    for fact in memories.load(db, stated):
        if fact.source == uid:  # its uid is about to name nothing
            memories.change(db, fact.id, meta=fact.meta | {"removed_source": name})
    documents.delete(db, uid)


def _keep(context: Context, source: RawDocument, digest: str, report: Ingested) -> str | None:
    """Use the stored document that has this very content, which may be another worktree's."""
    if not any(each.digest == digest for each in _versions(context, source)):
        return None
    with _transaction(context):
        if not (same := next((each for each in _versions(context, source) if each.digest == digest), None)):
            return None
        if (current := _current(context, source)) is None:
            report.added += 1
        elif current.uid == same.uid:
            report.unchanged += 1
        else:
            report.updated += 1
            if source.checkout:
                release(context, source.checkout, source.name)
        if source.checkout:
            source.checkout.put_view(same.uid, source.stamp)
        else:
            documents.change(context.db, same.uid, meta=same.meta | source.meta)
        return same.uid


class _NewVersion:
    """A document is read, redacted, tagged and cut into chunks before any write begins."""

    def __init__(self, context: Context, source: RawDocument, report: Ingested) -> None:
        def fit(text: str) -> str:
            return erase_again(context.db, context.workspace, context.project.uid, redact(text))

        self.context, self.db, self.source, self.report = context, context.db, source, report
        reading = read(source.content, source.lang, source.charset)
        if not reading.text:
            raise Empty("it holds no text")
        self.text, self.title = fit(reading.text), fit(source.options.title or reading.title or "")
        self.left_out = [*reading.left_out, *(left_out(reading.text) if PRIVATE in self.text else ())]
        self.redacted = sum(max(self.text.count(mark) - reading.text.count(mark), 0) for mark in (REDACTED, PRIVATE))
        if BLANK in self.text and self.title in reading.text and self.title not in self.text:
            self.title = BLANK * len(self.title)  # it is a heading that was purged
        self.past = document_facts.past_status(self.text) if source.lang in PROSE_LANGS else ""
        """The status of a decision record that no longer holds."""
        self.chunks = split(self.text, source.lang)
        self.domains = [domain_of(f"{source.label} {chunk.text}") for chunk in self.chunks]
        path = source.label if lang_of(source.label) == source.lang else f"untitled.{source.lang}"
        self.tags: dict[str, Any] = {"lang": source.lang, "layer": layer_of(path), "kind": kind_of(path)}

    def write(self, digest: str) -> str:
        source, report = self.source, self.report
        before = _current(self.context, source)
        if len(self.chunks) > CHUNKS_PER_TRANSACTION:
            with _transaction(self.context):
                uid = self._claim().uid
            drafts = list(self._drafts(uid))
            for start in range(0, len(drafts), CHUNKS_PER_TRANSACTION):
                time.sleep(PAUSE_SECONDS)
                with _transaction(self.context):
                    self._add(drafts[start : start + CHUNKS_PER_TRANSACTION])
        with _transaction(self.context):
            old = self._claim()
            self._replace_chunks(old)
            documents.put(self.db, replace(self._document(old.uid), digest=digest, topics=old.topics), self.text)
            if source.checkout:
                source.checkout.put_view(old.uid, source.stamp)
        report.left_out += (f"Left out of {source.label or source.name}: {what}." for what in self.left_out)
        report.redacted += self.redacted
        report.updated += before is not None
        report.added += before is None
        return old.uid

    def _document(self, uid: str) -> Document:
        source, project = self.source, self.context.project
        by_format = (name for name, langs in _SOURCE_TYPES.items() if source.lang in langs)
        return Document(
            uid=uid,
            workspace=self.context.workspace,
            project=project.uid,
            project_name=project.name,
            owner=self.db.owner,
            visibility="private" if project.uid in (GLOBAL, UNFILED) else "shared",
            channel=source.channel,
            name=source.name,
            title=self.title or source.label,
            source_type=source.options.source_type or next(by_format, "code"),
            domain=next(iter(Counter(filter(None, self.domains)).most_common(1)), (None, 0))[0],
            topics=[],
            chunks=len(self.chunks),
            characters=len(self.text),
            digest="",
            meta={**source.meta, "options": asdict(source.options)},
            modified_at=source.modified_at or now(),
            ingested_at=now(),
            **self.tags,
        )

    def _drafts(self, uid: str) -> Iterator[Draft]:
        """A chunk's uid follows from its text, so one that has not changed is recognised and kept."""
        seen: Counter[str] = Counter()
        for position, chunk in enumerate(self.chunks):
            title = "" if self.title in chunk.section else shorten(self.title, MAX_TITLE_IN_HEADING)
            heading = " > ".join(dict.fromkeys(filter(None, [self.source.label, title, chunk.section])))
            meta = {"heading": heading, "path": self.source.name, "line": chunk.line, "end_line": chunk.end_line}
            if self.past:
                meta |= {"heading": f"Past ({self.past}): {heading}", "past": self.past}
            seen[identity := digest(f"{uid}\0{meta['heading']}\0{chunk.text}", 8)] += 1
            yield Draft(
                uid="chunk-" + digest(f"{identity}\0{seen[identity]}", 8),
                text=chunk.text,
                form="chunk",
                origin="document",
                source=uid,
                position=position,
                domain=self.domains[position],
                meta=meta,
                **self.tags,
            )

    def _claim(self) -> Document:
        """The document to write to: the present one, unless another worktree still has that version.

        It is marked as unread, so that the next refresh finishes a write that was cut short.
        """
        self.context.register()
        document, checkout = _current(self.context, self.source), self.source.checkout
        if document and checkout and set(checkouts.viewers(self.db, document.uid)) - {checkout.folder}:
            release(self.context, checkout, document.name)
            document = None
        if document:
            documents.change(self.db, document.uid, digest="")
        else:
            document = self._document(new_uid("doc"))
            documents.put(self.db, document, "")
        if checkout:
            checkout.put_view(document.uid, "unread")
        return document

    def _replace_chunks(self, old: Document) -> None:
        stored = documents.chunks_of(self.db, old.uid)
        drafts = {str(draft.uid): draft for draft in self._drafts(old.uid)}
        kept = {chunk.uid: chunk for chunk in stored if chunk.uid in drafts}
        ids = self._add([draft for uid, draft in drafts.items() if uid not in kept])
        for pod in documents.pods_holding(self.db, [chunk.id for chunk in stored]):
            pods.attach(self.db, pod, list(ids.values()))
        for uid, chunk in kept.items():
            ids[uid], draft = chunk.id, drafts[uid]
            meta = chunk.meta | {name: draft.meta[name] for name in ("line", "end_line")}
            if (chunk.position, chunk.meta) != (draft.position, meta):
                memories.change(self.db, chunk.id, position=draft.position, meta=meta)
        gone = [chunk.id for chunk in stored if chunk.uid not in drafts]
        _drop_chunks(self.db, gone, {} if self.past else {ids[uid]: draft.text for uid, draft in drafts.items()})
        if kept and old.meta["options"] != asdict(self.source.options):
            self._queue_jobs(old.uid, [chunk.id for chunk in kept.values()])

    def _add(self, drafts: Sequence[Draft]) -> dict[str, int]:
        """Store the drafts that are new, and give their ids by uid."""
        known = memories.ids_of(self.db, [str(draft.uid) for draft in drafts])
        new = [draft for draft in drafts if draft.uid not in known]
        ids = write.append(self.context, new, redacted=True)
        if new:
            self.report.chunks += len(new)
            self._queue_jobs(str(new[0].source), ids)
        return {str(draft.uid): each for draft, each in zip(new, ids, strict=True)}

    def _queue_jobs(self, uid: str, chunk_ids: list[int]) -> None:
        """Queue the work on new chunks, in their transaction. The report names the last job."""
        context, source, report = self.context, self.source, self.report
        if context.settings.small_model and source.lang in PROSE_LANGS:
            report.job = context.enqueue("sources.topics", {"document": uid})
        if not source.options.skip_entities and source.lang in PROSE_LANGS:
            report.job = context.enqueue("sources.entities", {"chunks": chunk_ids})
        if not source.options.skip_facts and source.states_facts():
            payload = {"chunks": chunk_ids, "entities": not source.options.skip_entities}
            report.job = context.enqueue("sources.facts", payload)
            if context.settings.small_model:
                report.job = context.enqueue("sources.facts", payload | {"model": True})


def _transaction(context: Context) -> AbstractContextManager[None]:
    return context.db.transaction(lock=f"{context.workspace}/{context.project.uid}")


def _versions(context: Context, source: RawDocument) -> list[Document]:
    return documents.versions(context.db, context.workspace, context.project.uid, source.channel, source.name)


def _current(context: Context, source: RawDocument) -> Document | None:
    """The version that the checkout has; else one that no checkout has, as with a URL or an imported file."""
    viewers = [(each, checkouts.viewers(context.db, each.uid)) for each in _versions(context, source)]
    own = (each for each, folders in viewers if source.checkout and source.checkout.folder in folders)
    return next(own, None) or next((each for each, folders in viewers if not folders), None)


def _drop_chunks(db: Database, chunk_ids: list[int], remaining: dict[int, str]) -> None:
    if chunk_ids:
        citations.follow_words(db, chunk_ids, remaining)
        memories.delete(db, chunk_ids)
