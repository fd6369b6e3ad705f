"""Rebuild what is derived from the memories. Each step replaces in place, so a kill at any point loses nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from keptwell import settings
from keptwell.errors import ModelError
from keptwell.facts import vectors
from keptwell.graph.api import Graph
from keptwell.models.registry import Models
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import memories, sessions, tables

Progress = Callable[[str, int, int], None]
_BATCH = 256


@dataclass(frozen=True, slots=True)
class Reindexed:
    memories: int
    model: str
    model_problem: str | None
    """Why the vectors were left as they were."""


def reindex(context: Context, model: str | None, progress: Progress) -> Reindexed:
    if model:  # a model that cannot be had must fail before anything is touched
        chosen = replace(context.settings, embed_model=model)
        context = replace(context, settings=chosen, models=Models(chosen))
        context.models.fetch_embedder(progress=True)
    total = context.index.rebuild()
    for done, records in _batches(context):
        _refresh_terms(context, records)
        progress("Keywords", done, total)
    for workspace in sessions.workspaces(context.db):
        Graph(replace(context, workspace=workspace)).rebuild()
    try:
        embedder = context.models.fetch_embedder(progress=True)
    except ModelError as error:
        return Reindexed(total, context.settings.embed_model, str(error))
    for done, records in _batches(context):
        vectors.embed(context, embedder, records)
        progress("Vectors", done, total)
    vectors.embed_missing(context, {})
    # Searches use the old model's vectors until this moment.
    if model:
        settings.change(context.settings.home, "embed_model", model)
    context.index.drop_other_models(embedder.name)
    return Reindexed(total, context.settings.embed_model, None)


def _batches(context: Context) -> Iterator[tuple[int, list[Record]]]:
    done, last = 0, 0
    while ids := tables.own_ids(context.db, last, _BATCH):
        done, last = done + len(ids), ids[-1]
        yield done, memories.load(context.db, ids)


def _refresh_terms(context: Context, records: list[Record]) -> None:
    stored = tables.terms_of(context.db, [record.id for record in records])
    stale = [
        each.id for each in records if memories.derived(each.text, each.tags, each.meta)["terms"] != stored.get(each.id)
    ]
    if stale:
        with context.db.transaction():
            for record in memories.load(context.db, stale):
                memories.change(context.db, record.id, **memories.derived(record.text, record.tags, record.meta))
