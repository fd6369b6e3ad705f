"""A document on its way in: read, redacted, tagged and cut into chunks, before any write begins."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, field
from datetime import datetime
from typing import Any

from keptwell.facts.distil.written import past_status
from keptwell.records import GLOBAL, UNFILED, Draft
from keptwell.scope.context import Context
from keptwell.sources.chunking import Chunk, split
from keptwell.sources.outcome import Options
from keptwell.sources.readers import Empty, read
from keptwell.store.documents import Channel, Document
from keptwell.store.erasures import erase_again
from keptwell.text.blanking import BLANK
from keptwell.text.clean import shorten
from keptwell.text.digest import digest
from keptwell.text.redact import PRIVATE, REDACTED, left_out, redact
from keptwell.text.tags import CONFIG_LANGS, DATA_LANGS, PROSE_LANGS, domain_of, kind_of, lang_of, layer_of
from keptwell.text.times import now

MAX_TITLE_IN_HEADING = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    channel: Channel
    name: str
    label: str
    """The name as far as it says something about the content. Chunks are tagged by it and found by it."""
    content: bytes | str
    lang: str
    options: Options
    charset: str | None = None
    modified_at: datetime | None = None
    meta: dict[str, Any] = field(default_factory=dict)

    def digest(self) -> str:
        data = self.content if isinstance(self.content, bytes) else self.content.encode(errors="replace")
        return digest(repr((self.lang, *astuple(self.options))).encode() + data, 16)


class Incoming:
    def __init__(self, context: Context, source: Source) -> None:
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
