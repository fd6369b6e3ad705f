"""Rebuild what is derived from the memories. Each step replaces in place, so a kill at any point loses nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from keptwell import settings
from keptwell.errors import ModelError
from keptwell.facts import vectors
from keptwell.graph.api import Graph
from keptwell.models.registry import Models
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import memories, sessions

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

    def go_over(stage: str, rebuild: Callable[[list[Record]], object]) -> None:
        done = 0
        for records in memories.own_pages(context.db, _BATCH):
            rebuild(records)
            progress(stage, done := done + len(records), total)

    go_over("Keywords", partial(_refresh_terms, context))
    for workspace in sessions.workspaces(context.db):
        Graph(replace(context, workspace=workspace)).rebuild()
    try:
        embedder = context.models.fetch_embedder(progress=True)
    except ModelError as error:
        return Reindexed(total, context.settings.embed_model, str(error))
    go_over("Vectors", partial(vectors.embed, context, embedder))
    vectors.embed_missing(context, {})
    # Searches use the old model's vectors until this moment.
    if model:
        settings.change(context.settings.home, "embed_model", model)
    context.index.drop_other_models(embedder.name)
    return Reindexed(total, context.settings.embed_model, None)


def _refresh_terms(context: Context, records: list[Record]) -> None:
    def derived(record: Record) -> dict[str, Any]:
        return memories.derived(record.text, record.tags, record.meta)

    stored = memories.terms_of(context.db, [record.id for record in records])
    if stale := [each.id for each in records if derived(each)["terms"] != stored.get(each.id)]:
        with context.db.transaction():
            for record in memories.load(context.db, stale):
                memories.change(context.db, record.id, **derived(record))
