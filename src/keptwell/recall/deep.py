"""`deep` search: a cross-encoder reads the query with each of the best rows."""

import logging

from keptwell.errors import ModelError
from keptwell.recall.order import ranked
from keptwell.recall.query import Query
from keptwell.recall.scored import Scored
from keptwell.scope.context import Context
from keptwell.store import memories

DEPTH = 30
WEIGHT = 0.04

log = logging.getLogger(__name__)


def reread(context: Context, query: Query, scored: list[Scored]) -> list[Scored]:
    if len(scored) < 2:
        return scored
    try:
        reranker = context.models.fetch_reranker()
    except ModelError as error:
        log.warning("Searching without the reranker. %s", error)
        return scored
    best = {each.row.id: each for each in scored[:DEPTH]}
    records = memories.load(context.db, best)
    logits = reranker.score(query.text, [f"{r.speaker}: {r.text}" if r.speaker else r.text for r in records])
    lowest = min(logits, default=0.0)
    for record, logit in zip(records, logits, strict=True):
        best[record.id].why["reranker"] = WEIGHT * (logit - lowest)
    return ranked(scored)
