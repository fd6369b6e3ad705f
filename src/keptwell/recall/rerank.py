"""`deep` search: a cross-encoder reads the query with each of the best rows.

It was trained on questions and passages of prose, so a turn is given to it as near to a passage as can be, in two ways:
by itself, and as the reply to the turn before it.
"""

import logging
import math
import re
from collections.abc import Mapping

from keptwell.errors import ModelError
from keptwell.models.interfaces import Reranker
from keptwell.recall.query import Query, in_first_person, named_speakers
from keptwell.recall.score import ScoredRow, ranked
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.text.sentences import sentences
from keptwell.text.terms import index_terms

DEPTH = 50
# These weights were fitted on four of LoCoMo's conversations.
ALONE, AS_REPLY, SESSION = 0.023, 0.03, 0.025
"""For the reranker's score of a row alone, of a turn read as a reply, and of the best turn of its session."""
TURN_MATCH, OTHER_MATCH = 1.33, 0.53
"""How much of a row's own match the reranker replaces. A turn shares its match with its neighbours and its session."""
REPEATS, OUTDONE, HANDS_OVER = 0.43, 0.06, 0.08
"""Against a turn that repeats the one before, that has better ones in its session, or that ends by asking the other."""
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
    logits, parts = _logits(reranker, pairs), dict[int, float]()
    for record in records:
        row, (alone, as_reply) = best[record.id], logits[record.id]
        match = row.why.get("keyword", 0.0) + row.why.get("meaning", 0.0)
        part = ALONE * alone + AS_REPLY * as_reply
        if record.form == "turn":
            session = [logits[each.id] for each in records if each.form == "turn" and each.session == record.session]
            part += SESSION * max(each for each, _ in session) - TURN_MATCH * match
            part -= OUTDONE * math.log1p(sum(sum(each) > alone + as_reply for each in session))
            part -= REPEATS * _repeated(row, before.get(record.id)) + row.why.get("brevity", 0.0)
            part -= HANDS_OVER * bool(speakers and record.text.rstrip().endswith("?"))
        else:
            part += SESSION * alone - OTHER_MATCH * match
        parts[record.id] = part
    lowest = min(parts.values(), default=0.0)
    for each, part in parts.items():
        best[each].why["reranker"] = part - lowest
    return ranked(scored)


def _turns_before(context: Context, query: Query, records: list[Record]) -> dict[int, Record]:
    """By the id of each turn, the one that it follows."""
    turns = {(each.session, each.position): each.id for each in records if each.form == "turn"}
    near = context.index.around([*turns.values()], 1, query.where) if turns else []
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


def _repeated(turn: ScoredRow, before: Record | None) -> float:
    """The share of a turn's terms that are not new. One more is counted, so that very few terms say little."""
    own = set(turn.row.terms.split())
    return 1 - len(own.difference(index_terms(before.text) if before else ())) / (len(own) + 1)


def _sentences(text: str, *, questions: bool) -> str:
    return " ".join(each.text for each in sentences(text) if each.text.endswith("?") == questions)


def _said(speaker: str | None, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text
