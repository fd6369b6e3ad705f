"""`deep` search: a cross-encoder reads the query with each of the best rows.

It was trained on questions and passages of prose, so a turn is given to it as near to a passage as can be, in two ways:
by itself, and as the reply to the turn before it.
"""

import logging
import re
from collections.abc import Mapping

from keptwell.errors import ModelError
from keptwell.models.interfaces import Reranker
from keptwell.recall.query import Query, in_first_person, named_speakers
from keptwell.recall.score import ScoredRow, ranked
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import candidates, memories
from keptwell.text.sentences import sentences

DEPTH = 50
# The weights of the reranker's scores: for a row alone, for a turn read as a reply, for the best turn of its session,
# and for the reply to it.
ALONE, AS_REPLY, SESSION, REPLY = 0.035, 0.045, 0.025, 0.015
_NO_REPLY = -8.0
_TURN_SHARE = 0.4
"""How much a turn's own match weighs beside a fact's, which has no neighbours to share with."""
_CONTEXT_CHARS = 200
_FIRST_PERSON = re.compile(r"\b(?:I(?:['’](?:m|ve|ll|d))?|[Mm][ye]|mine)\b")
_AFTER_THE_NAME = {"i'm": " is", "i've": " has", "i'll": " will", "i'd": " would", "my": "'s", "mine": "'s"}

Pair = tuple[str, str]
"""A query and a passage."""
log = logging.getLogger(__name__)


def rerank(context: Context, query: Query, scored: list[ScoredRow]) -> list[ScoredRow]:
    if len(scored) < 2:
        return scored
    try:
        reranker = context.models.fetch_reranker()
    except ModelError as error:
        log.warning("Searching without the reranker. %s", error)
        return scored
    best = {each.row.id: each for each in scored[:DEPTH]}
    speakers = named_speakers(query.text, [each.row for each in best.values()])
    records = memories.load(context.db, best)
    before = _turns_before(context, query, records)
    pairs = {each.id: _pairs(query.text, speakers, each, before.get(each.id)) for each in records}
    judged = _judged(records, before, _logits(reranker, pairs))
    # The reranker's judgement takes the place of the row's own match.
    parts = {each: judgement - _own_match(best[each]) for each, judgement in judged.items()}
    lowest = min(parts.values(), default=0.0)
    for each, part in parts.items():
        best[each].why["reranker"] = part - lowest
    return ranked(scored)


def _turns_before(context: Context, query: Query, records: list[Record]) -> dict[int, Record]:
    """By the id of each turn, the one that it follows."""
    turns = {(each.session, each.position): each.id for each in records if each.form == "turn"}
    near = candidates.around(context.db, [*turns.values()], 1, query.where) if turns else []
    following = {row.id: turn for row in near if (turn := turns.get((row.session, (row.position or 0) + 1)))}
    return {following[each.id]: each for each in memories.load(context.db, following)}


def _pairs(query: str, speakers: set[str], record: Record, before: Record | None) -> tuple[Pair, Pair]:
    """How the reranker reads a row: alone, and as a reply."""
    if speakers and record.form == "turn" and (name := record.speaker):
        # The query is about a person. What they ask the other says nothing of them, but what they are asked may.
        told = _sentences(record.text, questions=False) or record.text
        asked = _sentences(before.text, questions=True)[-_CONTEXT_CHARS:] if before else ""
        named = _FIRST_PERSON.sub(lambda me: name + _AFTER_THE_NAME.get(me[0].lower().replace("’", "'"), ""), told)
        return (query, _said(name, named)), (in_first_person(query, speakers), f"{asked} {told}".strip())
    said = _said(record.speaker, record.text)
    return (query, said), (query, f"{_said(before.speaker, before.text[-_CONTEXT_CHARS:])} {said}" if before else said)


def _logits(reranker: Reranker, pairs: Mapping[int, tuple[Pair, Pair]]) -> dict[int, tuple[float, float]]:
    distinct = {pair for both in pairs.values() for pair in both}
    logits: dict[Pair, float] = {}
    for query in {query for query, _ in distinct}:
        texts = [text for asked, text in distinct if asked == query]
        logits |= {(query, text): logit for text, logit in zip(texts, reranker.score(query, texts), strict=True)}
    return {each: (logits[alone], logits[as_reply]) for each, (alone, as_reply) in pairs.items()}


def _judged(
    records: list[Record], before: Mapping[int, Record], logits: Mapping[int, tuple[float, float]]
) -> dict[int, float]:
    replies = {earlier.id: logits[each][1] for each, earlier in before.items()}
    turns = [each for each in records if each.form == "turn"]
    judged = {}
    for record in records:
        alone, as_reply = logits[record.id]
        session = [each for each in turns if each.session == record.session] if record.form == "turn" else [record]
        in_session, reply = max(logits[each.id][0] for each in session), replies.get(record.id, _NO_REPLY)
        judged[record.id] = ALONE * alone + AS_REPLY * as_reply + SESSION * in_session + REPLY * reply
    return judged


def _own_match(scored: ScoredRow) -> float:
    match = scored.why.get("keyword", 0.0) + scored.why.get("meaning", 0.0)
    return match if scored.row.form == "turn" else match * _TURN_SHARE


def _sentences(text: str, *, questions: bool) -> str:
    return " ".join(each.text for each in sentences(text) if each.text.endswith("?") == questions)


def _said(speaker: str | None, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text
