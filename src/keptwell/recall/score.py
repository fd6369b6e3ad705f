"""The scorer: how well each row matches by keyword and by meaning, then what else speaks for it."""

import math

from keptwell.recall import conversation
from keptwell.recall.gather import TOLD_WITHIN, Pool
from keptwell.recall.query import Reading, named_speakers, understands
from keptwell.recall.scored import RowMatch, Scored, ranked
from keptwell.records import FORMS, STATEMENTS, TRUSTED
from keptwell.scope.context import Context
from keptwell.store import usage
from keptwell.store.engine import Candidate, Matches
from keptwell.text import bm25
from keptwell.text.periods import Period
from keptwell.text.terms import query_terms
from keptwell.text.times import now_micros, to_micros

KEYWORD = 0.7
MEANING = 1.3
PERIOD = 0.5
STATED = 0.15
"""For what a person or an agent chose to save."""
NARRATION = 0.4
"""What is left of the score of an agent's remark between tool calls."""
OF_THE_KIND = 0.85
"""What naming a database is worth, beside saying "database"."""
ACTIVATION = 0.02
USED_TOGETHER = 0.015
LIGHT = frozenset(query_terms("use get make need want know like thing way work tell say go do"))
"""Words that a question needs for its grammar. They seldom say what it is about."""
BEARS = (0.22, 0.31)
"""The relevance below which a row is not offered, in a store of one row and in a large one."""
CLEAR = 0.4
"""The relevance from which a fact keeps its place among turns and chunks."""
_NEARLY = 0.25
_PERIOD_RELEVANCE = 0.15
_DAY = 86_400e6


def score(context: Context, reading: Reading, pool: Pool) -> list[Scored]:
    """The rows of the pool that may be relevant enough to offer, in no order."""
    speakers = named_speakers(reading.text, pool.rows.values())
    terms = reading.terms if reading.by_keyword else []
    # Whose turn it is counts apart. As a keyword, a name mostly finds the turns that address that person.
    names = {term for speaker in speakers for term in query_terms(speaker)}
    spoken = _shares([term for term in terms if term not in names] or terms, pool.raw)
    stated, written = _shares(terms, pool.stated), _shares(terms, pool.raw)
    shares = {form: stated if form in STATEMENTS else written for form in FORMS} | {"turn": spoken}
    meanings = _meanings(context, reading, pool)
    matches = _matches(reading, pool, shares, meanings)
    least = BEARS[0] - (_PERIOD_RELEVANCE if reading.period else 0)
    turns = conversation.Turns([each for each in matches if each.row.form == "turn"], spoken, bool(meanings))
    scored = turns.scored(reading.text, speakers, least)
    for each in matches:
        if each.relevance >= least and each.row.form != "turn":
            why = {"keyword": KEYWORD * each.keyword, "kind": KEYWORD * each.kind, "meaning": MEANING * each.meaning}
            scored.append(Scored(each.row, each.relevance, {k: part for k, part in why.items() if part}, each.matched))
    for one in scored:
        _add_standing(one, reading.period)
    _add_used_together(context, scored)
    return scored


def relevant(scored: list[Scored], pool: Pool) -> list[Scored]:
    """The more rows there are, the likelier it is that one looks related by chance."""
    # Once something clearly bears on the query, the query is about this store, and nearly as good will do.
    highest = _NEARLY if any(each.relevance >= CLEAR for each in scored) else BEARS[1]
    bars = {rows: min(BEARS[0] + 0.02 * math.log(rows or 1), highest) for rows in (pool.stated.rows, pool.raw.rows)}
    return ranked([each for each in scored if each.relevance >= bars[pool.statistics(each.row).rows]])


def _shares(terms: list[str], matches: Matches) -> dict[str, float]:
    """Each term's part of the query. One that no row has counts as the rarest, so a single shared word means little."""
    frequencies = {term: matches.frequencies.get(term, 0) for term in terms}
    weights = {
        term: bm25.weight(n or 1, matches.rows) * (0.3 if term in LIGHT else 1) for term, n in frequencies.items()
    }
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}


def _meanings(context: Context, reading: Reading, pool: Pool) -> dict[int, float]:
    """The cosine above the model's floor, for each row that has a vector which means something."""
    turns = set() if pool.retold is reading else {row.id for row in pool.rows.values() if row.form == "turn"}
    cosines: dict[int, float] = {}
    for read_as, ids in ((pool.retold, turns), (reading, pool.rows.keys() - turns)):
        if ids and (vector := read_as.vector) is not None:
            cosines |= context.index.similarities(reading.model, vector, [*ids])
    return {
        each: (cosine - reading.floor) / (1 - reading.floor)
        for each, cosine in cosines.items()
        if (terms := pool.rows[each].terms).isascii() or understands(reading.model, terms)
    }


def _matches(
    reading: Reading, pool: Pool, by_form: dict[str, dict[str, float]], meanings: dict[int, float]
) -> list[RowMatch]:
    best_meaning = max(meanings.values(), default=0.0)
    matches = []
    for row in pool.rows.values():
        shares, own = by_form[row.form], row.terms.split()
        keyword = kind = coverage = 0.0
        if matched := sorted(shares.keys() & own):
            length = row.length / pool.statistics(row).average_length
            for term in matched:
                keyword += shares[term] * bm25.saturation(own.count(term), length)
                coverage += shares[term]
        if reading.kinds and row.form in STATEMENTS:
            kind = OF_THE_KIND * math.fsum(shares[term] for term in _implied(reading, set(own)) & shares.keys())
            coverage += kind
        relevance = _relevance(coverage, meaning := meanings.get(row.id))
        if meaning is None:  # its vector may be still to come
            meaning = min(coverage, best_meaning)
        matches.append(RowMatch(row, relevance, keyword, meaning, kind, matched))
    # Dividing by the root lifts the best match of a wordy query without making much of a poor one.
    if scale := math.sqrt(max([each.keyword for each in matches], default=0.0)):
        for each in matches:
            each.keyword /= scale
    return matches


def _implied(reading: Reading, own: set[str]) -> set[str]:
    """The query's terms that a statement lacks, but answers by naming a product of that kind."""
    return {term for kind in reading.kinds if kind.is_named_in(own) for term in kind.terms} - own


def _relevance(coverage: float, meaning: float | None) -> float:
    """Either most of the query's words or its meaning is enough; a little of both adds up."""
    if meaning is None:
        return min(1.0, math.sqrt(coverage) * 0.9)
    return min(1.0, max(coverage * 0.65, meaning, meaning * 0.85 + coverage * 0.4))


def _add_standing(scored: Scored, period: Period | None) -> None:
    row = scored.row
    if period and (closeness := _closeness(row, period)):
        scored.why["period"] = PERIOD * closeness
        scored.relevance = max(scored.relevance, min(scored.relevance + _PERIOD_RELEVANCE * closeness, 0.35))
    if row.form in STATEMENTS and row.origin in (*TRUSTED, "notes"):
        scored.why["stated"] = STATED
    if row.uses:
        idle_days = max(now_micros() - (row.used_at or 0), 0) / _DAY
        scored.why["activation"] = ACTIVATION * row.uses / (row.uses + 2) * (1 + math.exp(-idle_days / 30)) / 2
    if row.kind == "narration":
        scored.why["narration"] = (NARRATION - 1) * max(scored.score, 0)


def _closeness(row: Candidate, period: Period) -> float:
    """1 within the period, falling to 0 over the days after it."""
    if row.form == "chunk" or row.valid_from < to_micros(period.start):
        return 0.0
    late = max(row.valid_from - to_micros(period.end), 0)
    return max(0.0, 1 - late / (TOLD_WITHIN.total_seconds() * 1e6))


def _add_used_together(context: Context, scored: list[Scored]) -> None:
    if any(each.row.uses for each in scored) and (leader := max(scored, key=lambda each: each.score)).row.uses:
        times = usage.together(context.db, leader.row.id)
        for each in scored:
            if count := times.get(each.row.id):
                room = leader.score - each.score  # a companion never overtakes what it accompanies
                each.why["used together"] = min(USED_TOGETHER * count / (count + 1), room / 2)
