"""Give memories their vectors: at once where that is quick, and otherwise from the job queue."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from keptwell.errors import ModelError
from keptwell.models.kinds import Embedder
from keptwell.records import Draft, Record
from keptwell.scope.context import Context
from keptwell.store import memories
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


def embed_missing(context: Context, payload: Mapping[str, Any]) -> None:
    if context.settings.recall_mode == "lexical":
        return
    embedder = context.models.fetch_embedder()
    while ids := context.index.unembedded(embedder.name, _BATCH):
        embed(context, embedder, memories.load(context.db, ids), estimate=len(ids) >= BULK)


def embed(context: Context, embedder: Embedder, records: Sequence[Record], *, estimate: bool = False) -> None:
    texts = {record.id: passage(record) for record in records}
    passages = list(texts.values())
    vectors = embedder.estimate(passages, list(map(_opening, records))) if estimate else embedder.embed(passages)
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
