"""Store a document: read, redact, tag and cut it, then write it, keeping the chunks and facts that it still holds."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, astuple, dataclass, field, replace
from datetime import datetime
from typing import Any

from keptwell.facts import write
from keptwell.facts.distil.documents import past_status
from keptwell.records import GLOBAL, UNFILED, Draft, new_uid
from keptwell.scope.context import Context
from keptwell.sources.chunks import Chunk, split
from keptwell.sources.readers import Empty, read
from keptwell.sources.report import Ingested, IngestOptions
from keptwell.store import checkouts, citations, documents, memories, pods
from keptwell.store.checkouts import CheckoutKey
from keptwell.store.documents import Channel, Document
from keptwell.store.engine import PAUSE_SECONDS
from keptwell.store.erase import erase_again
from keptwell.text.blanking import BLANK
from keptwell.text.clean import shorten
from keptwell.text.digest import digest
from keptwell.text.redact import PRIVATE, REDACTED, left_out, redact
from keptwell.text.tags import CONFIG_LANGS, DATA_LANGS, PROSE_LANGS, domain_of, kind_of, lang_of, layer_of
from keptwell.text.times import now

# A document on its way in: read, redacted, tagged and cut into chunks, before any write begins.

MAX_TITLE_IN_HEADING = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class RawDocument:
    channel: Channel
    name: str
    label: str
    """The name as far as it says something about the content. Chunks are tagged by it and found by it."""
    content: bytes | str
    lang: str
    options: IngestOptions
    charset: str | None = None
    modified_at: datetime | None = None
    meta: dict[str, Any] = field(default_factory=dict)

    def digest(self) -> str:
        data = self.content if isinstance(self.content, bytes) else self.content.encode(errors="replace")
        return digest(repr((self.lang, *astuple(self.options))).encode() + data, 16)


class PreparedDocument:
    def __init__(self, context: Context, source: RawDocument) -> None:
        def fit(text: str) -> str:
            return erase_again(context.db, context.workspace, context.project.uid, redact(text))

        reading = read(source.content, source.lang, source.charset)
        if not reading.text:
            raise Empty("it holds no text")
        self._context, self.source = context, source
        self.text = fit(reading.text)
        self.left_out = [*reading.left_out, *(left_out(reading.text) if PRIVATE in self.text else ())]
        self.redacted = sum(max(self.text.count(mark) - reading.text.count(mark), 0) for mark in (REDACTED, PRIVATE))
        self.title = fit(source.options.title or reading.title or "")
        if BLANK in self.text and self.title in reading.text and self.title not in self.text:
            self.title = BLANK * len(self.title)  # it is a heading that was purged
        self.past = past_status(self.text) if source.lang in PROSE_LANGS else ""
        """The status of a decision record that no longer holds."""
        self.chunks = split(self.text, source.lang)
        self._domains = [domain_of(f"{source.label} {chunk.text}") for chunk in self.chunks]
        self._domain = next(iter(Counter(filter(None, self._domains)).most_common(1)), (None, 0))[0]
        path = source.label if lang_of(source.label) == source.lang else f"untitled.{source.lang}"
        self._kind, self._layer = kind_of(path), layer_of(path)

    def document(self, uid: str, digest: str) -> Document:
        context, source = self._context, self.source
        return Document(
            uid=uid,
            workspace=context.workspace,
            project=context.project.uid,
            project_name=context.project.name,
            owner=context.db.owner,
            visibility="private" if context.project.uid in (GLOBAL, UNFILED) else "shared",
            channel=source.channel,
            name=source.name,
            title=self.title or source.label,
            source_type=source.options.source_type or _source_type(source.lang),
            lang=source.lang,
            layer=self._layer,
            kind=self._kind,
            domain=self._domain,
            topics=[],
            chunks=len(self.chunks),
            characters=len(self.text),
            digest=digest,
            meta={**source.meta, "options": asdict(source.options)},
            modified_at=source.modified_at or now(),
            ingested_at=now(),
        )

    def drafts(self, uid: str) -> Iterator[Draft]:
        """A chunk's uid follows from its text, so one that has not changed is recognised and kept."""
        seen: Counter[str] = Counter()
        for position, chunk in enumerate(self.chunks):
            heading = self._heading(chunk)
            past = {"past": self.past} if self.past else {}
            seen[identity := _hash(uid, heading, chunk.text)] += 1
            yield Draft(
                uid=f"chunk-{_hash(identity, str(seen[identity]))}",
                text=chunk.text,
                form="chunk",
                origin="document",
                source=uid,
                position=position,
                lang=self.source.lang,
                layer=self._layer,
                kind=self._kind,
                domain=self._domains[position],
                meta={"heading": heading, "path": self.source.name, "line": chunk.line, "end_line": chunk.end_line}
                | past,
            )

    def _heading(self, chunk: Chunk) -> str:
        title = "" if self.title in chunk.section else shorten(self.title, MAX_TITLE_IN_HEADING)
        path = " > ".join(dict.fromkeys(filter(None, [self.source.label, title, chunk.section])))
        return f"Past ({self.past}): {path}" if self.past else path


def _source_type(lang: str) -> str:
    kinds = {"docs": PROSE_LANGS, "data": DATA_LANGS, "config": CONFIG_LANGS}
    return next((name for name, langs in kinds.items() if lang in langs), "code")


def _hash(*parts: str) -> str:
    return digest("\0".join(parts), 8)


# Store a new version of a document, keeping the chunks and facts that it still holds.

# A larger document is written in several transactions, so that other writers are not kept waiting.
CHUNKS_PER_TRANSACTION = 300

# These are prose, but state no present facts about the project.
_NOT_FACTS = re.compile(
    r"(?:^|/)(?:licen[cs]e|copying|notice|authors|sponsors|code.of.conduct|changelog|changes|history|release.?notes"
    r"|releases/|requirements[^/]*\.txt|cmakelists)",
    re.IGNORECASE,
)

View = tuple[CheckoutKey, str]
"""For a file: the checkout that has it, and its stamp there."""


def store(context: Context, source: RawDocument, report: Ingested, view: View | None = None) -> str:
    """Count the document in `report` and return its uid. If it cannot be read, nothing changes."""
    digest = source.digest()
    if any(each.digest == digest for each in _versions(context, source)):
        with _transaction(context):
            if uid := _keep(context, source, digest, report, view):
                return uid
    incoming = PreparedDocument(context, source)
    before = _current(context, source, view)
    if len(incoming.chunks) > CHUNKS_PER_TRANSACTION:
        with _transaction(context):
            uid = _claim(context, incoming, view).uid
        drafts = list(incoming.drafts(uid))
        for start in range(0, len(drafts), CHUNKS_PER_TRANSACTION):
            time.sleep(PAUSE_SECONDS)
            with _transaction(context):
                _add(context, source, drafts[start : start + CHUNKS_PER_TRANSACTION], report)
    with _transaction(context):
        old = _claim(context, incoming, view)
        _replace_chunks(context, incoming, old, report)
        documents.put(context.db, replace(incoming.document(old.uid, digest), topics=old.topics), incoming.text)
        if view:
            checkouts.put_view(context.db, view[0], old.uid, view[1])
    report.left_out += (f"Left out of {source.label or source.name}: {what}." for what in incoming.left_out)
    report.redacted += incoming.redacted
    report.updated += before is not None
    report.added += before is None
    return old.uid


def release(context: Context, checkout: CheckoutKey, name: str) -> None:
    """A checkout no longer has this file. The document goes with the last checkout that had it."""
    with _transaction(context):
        if uid := checkouts.viewed(context.db, checkout, name):
            checkouts.drop_view(context.db, checkout, uid)
            if not checkouts.viewers(context.db, uid):
                remove(context, uid)


def remove(context: Context, uid: str) -> None:
    with _transaction(context):
        chunk_ids = [place.id for place in documents.places(context.db, uid).values()]
        stated, document = citations.citing(context.db, chunk_ids), documents.find(context.db, context.workspace, uid)
        _drop_chunks(context, chunk_ids, {})
        for fact in memories.load(context.db, stated):
            if document and fact.source == uid:  # its uid is about to name nothing
                memories.change(context.db, fact.id, meta=fact.meta | {"removed_source": document.name})
        documents.delete(context.db, uid)


def _transaction(context: Context) -> AbstractContextManager[None]:
    return context.db.transaction(lock=f"{context.workspace}/{context.project.uid}")


def _versions(context: Context, source: RawDocument) -> list[Document]:
    return documents.versions(context.db, context.workspace, context.project.uid, source.channel, source.name)


def _current(context: Context, source: RawDocument, view: View | None) -> Document | None:
    """The version that the checkout has; else one that no checkout has, as with a URL or an imported file."""
    viewers = [(each, checkouts.viewers(context.db, each.uid)) for each in _versions(context, source)]
    own = (each for each, folders in viewers if view and view[0].folder in folders)
    return next(own, None) or next((each for each, folders in viewers if not folders), None)


def _keep(context: Context, source: RawDocument, digest: str, report: Ingested, view: View | None) -> str | None:
    """Use the stored document that has this very content, which may be another worktree's."""
    same = next((each for each in _versions(context, source) if each.digest == digest), None)
    if same is None:
        return None
    current = _current(context, source, view)
    if current is None:
        report.added += 1
    elif current.uid == same.uid:
        report.unchanged += 1
    else:
        report.updated += 1
    if view:
        if current and current.uid != same.uid:
            release(context, view[0], source.name)
        checkouts.put_view(context.db, view[0], same.uid, view[1])
    else:
        documents.change(context.db, same.uid, meta=same.meta | source.meta)
    return same.uid


def _claim(context: Context, incoming: PreparedDocument, view: View | None) -> Document:
    """The document to write to: the present one, unless another worktree still has that version.

    It is marked as unread, so that the next refresh finishes a write that was cut short.
    """
    context.register()
    document = _current(context, incoming.source, view)
    if document and view and set(checkouts.viewers(context.db, document.uid)) - {view[0].folder}:
        release(context, view[0], document.name)
        document = None
    if document:
        documents.change(context.db, document.uid, digest="")
    else:
        document = incoming.document(new_uid("doc"), digest="")
        documents.put(context.db, document, "")
    if view:
        checkouts.put_view(context.db, view[0], document.uid, "unread")
    return document


def _replace_chunks(context: Context, incoming: PreparedDocument, old: Document, report: Ingested) -> None:
    stored = documents.places(context.db, old.uid)
    drafts = {str(draft.uid): draft for draft in incoming.drafts(old.uid)}
    kept = {uid: place for uid, place in stored.items() if uid in drafts}
    ids = _add(context, incoming.source, [draft for uid, draft in drafts.items() if uid not in kept], report)
    for pod in documents.pods_holding(context.db, [place.id for place in stored.values()]):
        pods.attach(context.db, pod, list(ids.values()))
    for uid, place in kept.items():
        draft = drafts[uid]
        lines = {name: draft.meta[name] for name in ("line", "end_line")}
        if (place.position, place.meta) != (draft.position, place.meta | lines):
            memories.change(context.db, place.id, position=draft.position, meta=place.meta | lines)
    ids |= {uid: place.id for uid, place in kept.items()}
    gone = [place.id for uid, place in stored.items() if uid not in drafts]
    _drop_chunks(context, gone, {} if incoming.past else {ids[uid]: draft.text for uid, draft in drafts.items()})
    if kept and old.meta["options"] != asdict(incoming.source.options):
        report.job = _queue_jobs(context, incoming.source, old.uid, [place.id for place in kept.values()]) or report.job


def _add(context: Context, source: RawDocument, drafts: Sequence[Draft], report: Ingested) -> dict[str, int]:
    """Store the drafts that are new, and give their ids by uid."""
    known = memories.ids_of(context.db, [str(draft.uid) for draft in drafts])
    new = [draft for draft in drafts if draft.uid not in known]
    ids = write.append(context, new, redacted=True)
    if new:
        report.chunks += len(new)
        report.job = _queue_jobs(context, source, str(new[0].source), ids) or report.job
    return {str(draft.uid): each for draft, each in zip(new, ids, strict=True)}


def _drop_chunks(context: Context, chunk_ids: list[int], remaining: dict[int, str]) -> None:
    """A fact follows its words into the chunk that now holds them, or loses this source."""
    if not chunk_ids:
        return
    for quote in citations.quotes(context.db, chunk_ids):
        if home := next((each for each, text in remaining.items() if quote.text in text), None):
            citations.move_quote(context.db, quote, home, remaining[home].index(quote.text))
            citations.refresh_cited(context.db, quote.fact)
        else:
            citations.withdraw_quote(context.db, quote)
    memories.delete(context.db, chunk_ids)


def _queue_jobs(context: Context, source: RawDocument, uid: str, chunk_ids: list[int]) -> int | None:
    """Queue the work on new chunks, in their transaction, and return the last job."""
    job = None
    if context.settings.small_model and source.lang in PROSE_LANGS:
        job = context.enqueue("sources.topics", {"document": uid})
    if not source.options.skip_entities and source.lang in PROSE_LANGS:
        job = context.enqueue("sources.entities", {"chunks": chunk_ids})
    if not source.options.skip_facts and _states_facts(source):
        payload = {"chunks": chunk_ids, "entities": not source.options.skip_entities}
        job = context.enqueue("sources.facts", payload)
        if context.settings.small_model:
            job = context.enqueue("sources.facts", payload | {"model": True})
    return job


def _states_facts(source: RawDocument) -> bool:
    if source.channel != "file":
        return source.lang in PROSE_LANGS
    # A file with no extension, such as a script, is `txt` too.
    is_prose = source.lang in PROSE_LANGS and (
        "." in source.label.rpartition("/")[2] or "readme" in source.label.lower()
    )
    return is_prose and kind_of(source.label) != "test" and not _NOT_FACTS.search(source.label)
