"""Give memories their vectors: those of facts while they are saved, and the others from the job queue."""

import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeAlias

from keptwell import priority
from keptwell.errors import ModelError
from keptwell.models.endpoint import names_a_provider
from keptwell.models.interfaces import Embedder
from keptwell.models.threads import MAX_THREADS, on_another_thread, usable_cores
from keptwell.recall.query import floor
from keptwell.records import Draft, Record
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.store.engine import Vectors
from keptwell.text.tags import PROSE_LANGS

JOB = "facts.embed"
_BATCH = 256
BULK = 100
"""From this many waiting memories on, the vectors of those that come in floods are estimated."""
_WHOLE = 512


def passage(memory: Draft | Record) -> str:
    """The text that stands for a memory."""
    lead = memory.speaker or memory.meta.get("heading")
    return f"{lead}: {memory.text}" if lead else memory.text


def renew(context: Context, record: Record) -> None:
    """Replace the vector of a memory whose text has changed."""
    with suppress(ModelError):
        if embedder := context.models.embedder():
            return embed(context, embedder, [record])
    context.index.drop_vectors([record.id])
    return embed_later(context)


def embed_later(context: Context) -> None:
    if context.settings.recall_mode != "lexical":
        context.enqueue(JOB, once=True)


def notice_gaps(context: Context) -> None:
    """Queue the embedding of rows that lack a vector from the present model, as all do when it has changed."""
    embedder = context.models.embedder()
    if embedder and context.index.unembedded(embedder.name, 1):
        embed_later(context)


def fetch_pair_model_later(context: Context) -> None:
    if context.models.pair_model_problem:
        context.enqueue("facts.fetch", once=True)


def fetch_pair_model(context: Context, payload: Mapping[str, Any]) -> None:
    """The job. It does not fail, since all works without the model and `doctor` says what is lost."""
    context.models.pair_model(fetch=True)


def embed_missing(context: Context, payload: Mapping[str, Any]) -> None:
    if context.settings.recall_mode == "lexical":
        return
    is_first_download = context.models.embedder_problem is not None
    embedder = context.models.fetch_embedder()
    if is_first_download:
        fetch_pair_model_later(context)
    while ids := context.index.unembedded(embedder.name, _BATCH):
        embed(context, embedder, memories.load(context.db, ids), estimate=len(ids) >= BULK)


def embed(context: Context, embedder: Embedder, records: Sequence[Record], *, estimate: bool = False) -> None:
    texts = {record.id: passage(record) for record in records}
    passages, openings = list(texts.values()), list(map(_opening, records)) if estimate else []
    vectors = embedder.estimate(passages, openings) if set(openings) - {_WHOLE} else embedder.embed(passages)
    with context.db.transaction():
        # A purge may have changed a text while the model was running.
        same = {each.id for each in memories.load(context.db, texts) if passage(each) == texts[each.id]}
        kept = [each in same for each in texts]
        context.index.put_vectors(embedder.name, [each for each in texts if each in same], vectors[kept])


def _opening(record: Record) -> int | str:
    """How many tokens the transformer reads in bulk. Episodes are read whole: with less, the hook serves fewer."""
    if record.form == "chunk":  # it opens with its path and its heading
        if record.kind == "test":
            return 0
        return 32 if record.lang in PROSE_LANGS else str(record.meta.get("path", ""))  # code and data: once a file
    if record.form == "turn" and record.agent:  # of a coding session, whose episodes hold what its agent concluded
        return 0 if record.origin == "assistant" else 24
    return _WHOLE


# The vectors of the facts being saved, which the model makes while the store is read and written.

Embedded: TypeAlias = "tuple[str, Vectors] | None"
"""The model's name and a fact's vector, if a model is at hand."""
TEXTS_PER_PART = 4
LOCKED_SECONDS = 2.0
"""About the longest that a save waits for the model with the store locked."""


class Embeddings:
    """The vectors of some drafts, made in parts on the other cores, and on the caller's whenever it has to wait.

    Once this exists the store may be locked: a server has answered, and a local model has not long to go.
    """

    def __init__(self, context: Context, drafts: Sequence[Draft]) -> None:
        self._embedder = embedder = context.models.embedder() if drafts else None
        self.model = embedder.name if embedder else ""
        self._parts: list[Future[Vectors]] = []
        self._unclaimed: deque[tuple[Future[Vectors], list[str]]] = deque()
        if embedder is None:
            return
        texts = [passage(draft) for draft in drafts]
        # A server may hang, and background work may be kept waiting for a core, while others wait for the lock.
        all_first = names_a_provider(context.settings.embed_model) or priority.is_background()
        self._size = len(texts) if all_first else TEXTS_PER_PART
        if len(texts) <= self._size and not all_first:
            self._parts = [embedder.start(texts)]
            return
        self._unclaimed += [(Future(), texts[at : at + self._size]) for at in range(0, len(texts), self._size)]
        self._parts = [part for part, _ in self._unclaimed]
        if all_first:
            self._embed_parts()
            if not self._parts[0].exception():
                with suppress(ModelError):
                    floor(context)  # measured once, by asking the model
        else:
            self._get_ahead(texts)

    def is_ready(self, number: int) -> bool:
        return not self._parts or self._parts[number // self._size].done()

    def get(self, number: int) -> Embedded:
        """Wait for the vector of one draft."""
        if not self._parts:
            return None
        self._embed_parts(until=(part := self._parts[number // self._size]))
        try:
            return self.model, part.result()[number % self._size]
        except ModelError:
            return None

    def _get_ahead(self, texts: list[str]) -> None:
        """Start the threads, and return when at the pace so far the rest will take no more than `LOCKED_SECONDS`."""
        began, done, total = time.monotonic(), 0, sum(map(len, texts))
        for _ in range(min(MAX_THREADS, usable_cores(), len(self._parts)) - 1):
            on_another_thread(self._embed_parts)
        for number, text in enumerate(texts):
            self.get(number)
            done += len(text)
            if (time.monotonic() - began) * (total - done) < LOCKED_SECONDS * done:
                return

    def _embed_parts(self, until: "Future[Vectors] | None" = None) -> None:
        while self._embedder and not (until and until.done()):
            try:
                part, texts = self._unclaimed.popleft()
            except IndexError:
                return
            try:
                part.set_result(self._embedder.embed(texts))
            except Exception as error:
                part.set_exception(error)
