"""`deep` search: a cross-encoder reads the query with each of the best rows."""

import logging

from keptwell.errors import ModelError
from keptwell.models.kinds import Reranker
from keptwell.recall.query import Query
from keptwell.recall.scored import Scored, ranked
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import candidates, memories

DEPTH = 30
# The weights of the reranker's scores: for a row alone, for a turn read after the end of the one before it, for the
# best turn of its session, and for the reply to it.
ALONE, IN_CONTEXT, SESSION, REPLY = 0.04, 0.035, 0.025, 0.015
_NO_REPLY = -8.0
_TURN_SHARE = 0.4
"""How much a turn's own match weighs beside a fact's, which has no neighbours to share with."""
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
    judged = _judged(context, query, reranker, memories.load(context.db, best))
    # The reranker's judgement takes the place of the row's own match.
    parts = {each: judgement - _own_match(best[each]) for each, judgement in judged.items()}
    lowest = min(parts.values(), default=0.0)
    for each, part in parts.items():
        best[each].why["reranker"] = part - lowest
    return ranked(scored)


def _judged(context: Context, query: Query, reranker: Reranker, records: list[Record]) -> dict[int, float]:
    turns = {(each.session, each.position or 0): each.id for each in records if each.form == "turn"}
    leads = _leads(context, query, turns)
    plain = {record.id: _said(record.speaker, record.text) for record in records}
    led = {each: f"{leads[each]} {text}" if each in leads else text for each, text in plain.items()}
    texts = list({*plain.values(), *led.values()})
    logits = dict(zip(texts, reranker.score(query.text, texts), strict=True))
    judged = {}
    for record in records:
        alone = in_session = logits[plain[record.id]]
        reply = _NO_REPLY
        if record.form == "turn":
            in_session = max(logits[plain[each]] for (session, _), each in turns.items() if session == record.session)
            if following := turns.get((record.session, (record.position or 0) + 1)):
                reply = logits[led[following]]
        judged[record.id] = ALONE * alone + IN_CONTEXT * logits[led[record.id]] + SESSION * in_session + REPLY * reply
    return judged


def _own_match(scored: Scored) -> float:
    match = scored.why.get("keyword", 0.0) + scored.why.get("meaning", 0.0)
    return match if scored.row.form == "turn" else match * _TURN_SHARE


def _leads(context: Context, query: Query, turns: dict[tuple[str | None, int], int]) -> dict[int, str]:
    """For each turn, how the one before it ended. `turns` holds their ids by session and position."""
    rows = candidates.around(context.db, [*turns.values()], 1, query.where) if turns else []
    near = memories.load(context.db, [row.id for row in rows])
    following = ((turns.get((each.session, (each.position or 0) + 1)), each) for each in near)
    return {turn: _said(before.speaker, before.text[-_CONTEXT_CHARS:]) for turn, before in following if turn}


def _said(speaker: str | None, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text
