"""`deep` search: a cross-encoder reads the query with each of the best rows."""

import logging

from keptwell.errors import ModelError
from keptwell.recall.order import ranked
from keptwell.recall.query import Query
from keptwell.recall.scored import Scored
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import candidates, memories

DEPTH = 30
ALONE = 0.025
IN_CONTEXT = 0.035
"""The weights of a turn as read alone, and after the end of the turn before it. Other rows are read once."""
_CONTEXT_CHARS = 200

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
    alone = {record.id: _said(record.speaker, record.text) for record in records}
    leads = _leads(context, query, records)
    in_context = {each: f"{leads[each]} {text}" if each in leads else text for each, text in alone.items()}
    texts = list({*alone.values(), *in_context.values()})
    logits = dict(zip(texts, reranker.score(query.text, texts), strict=True))
    parts = {each: ALONE * logits[alone[each]] + IN_CONTEXT * logits[in_context[each]] for each in alone}
    lowest = min(parts.values(), default=0.0)
    for each, part in parts.items():
        best[each].why["reranker"] = part - lowest
    return ranked(scored)


def _leads(context: Context, query: Query, records: list[Record]) -> dict[int, str]:
    """For each turn, how the one before it ended."""
    turns = {(each.session, each.position): each.id for each in records if each.form == "turn"}
    near = memories.load(context.db, candidates.around(context.db, [*turns.values()], 1, query.where)) if turns else []
    following = ((turns.get((each.session, (each.position or 0) + 1)), each) for each in near)
    return {turn: _said(before.speaker, before.text[-_CONTEXT_CHARS:]) for turn, before in following if turn}


def _said(speaker: str | None, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text
