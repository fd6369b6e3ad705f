"""Give memories their vectors: those of facts while they are saved, and the others from the job queue."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from keptwell import priority
from keptwell.errors import ModelError
from keptwell.models.endpoint import names_a_provider
from keptwell.models.interfaces import Embedder
from keptwell.models.threads import ParallelMap, threads_for
from keptwell.recall.query import floor
from keptwell.records import Draft, Record
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.store.engine import Vectors
from keptwell.text.tags import PROSE_LANGS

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
        context.enqueue("facts.embed", once=True)


def notice_gaps(context: Context) -> None:
    """Queue the embedding of rows that lack a vector from the present model, as all do when it has changed."""
    embedder = context.models.embedder()
    if embedder and context.index.unembedded(embedder.name, 1):
        embed_later(context)


def embed_missing(context: Context, payload: Mapping[str, Any]) -> None:
    if context.settings.recall_mode == "lexical":
        return
    is_first_download = context.models.embedder_problem is not None
    embedder = context.models.fetch_embedder()
    if is_first_download:  # `init` was never run, so the other model is missing too
        context.enqueue("facts.fetch", once=True)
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
    """The vectors of some memories, which are made in parts while the caller goes on.

    Once this exists the store may be locked: a server has answered, and a local model has not long to go.
    """

    def __init__(self, context: Context, new: Sequence[Draft | Record]) -> None:
        embedder = context.models.embedder() if new else None
        self.model = embedder.name if embedder else ""
        self._part: Callable[[int], Vectors] | None = None
        if embedder is None:
            return
        texts = [passage(each) for each in new]
        # A server may hang, and background work may be kept waiting for a core, while others wait for the lock.
        all_first = names_a_provider(context.settings.embed_model) or priority.is_background()
        self._size = len(texts) if all_first else TEXTS_PER_PART
        parts = [texts[at : at + self._size] for at in range(0, len(texts), self._size)]
        if len(parts) == 1 and not all_first:
            started = embedder.start(texts)
            self._part = lambda _: started.result()
            return
        self._part = ParallelMap(embedder.embed, parts, threads_for(len(parts))).result
        if not all_first:
            self._get_ahead(texts)
        elif self.get(0):
            with suppress(ModelError):
                floor(context)  # measured once, by asking the model

    def get(self, number: int) -> Embedded:
        """Wait for the vector of one memory."""
        try:
            return (self.model, self._part(number // self._size)[number % self._size]) if self._part else None
        except ModelError:
            return None

    def _get_ahead(self, texts: list[str]) -> None:
        """Return when, at the pace so far, the rest will take no more than `LOCKED_SECONDS`."""
        began, done, total = time.monotonic(), 0, sum(map(len, texts))
        for number, text in enumerate(texts):
            self.get(number)
            done += len(text)
            if (time.monotonic() - began) * (total - done) < LOCKED_SECONDS * done:
                return
