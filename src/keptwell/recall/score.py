"""The scorer: how well each row matches by keyword and by meaning, then what else speaks for it."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field

from keptwell.recall.pool import TOLD_WITHIN, CandidatePool
from keptwell.recall.query import ParsedQuery, Query, named_speakers, understands
from keptwell.records import FORMS, STATEMENTS, TRUSTED
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.store.index import Candidate, Matches
from keptwell.text import bm25
from keptwell.text.periods import DAYS_IN, MONTHS, WEEKDAYS, Period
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

# For turns. Pairs are weights of the keyword and the meaning score. They sum to about 1, as a fact's own do.
OWN = (0.27, 0.5)
NEIGHBOURS = {-2: (0.035, 0.11), -1: (0.1, 0.28), 1: (0.07, 0.09), 2: (0.035, 0.02)}
BEST_IN_SESSION = (0.28, 0.14)
SESSION_COVERAGE = 0.28
SPEAKER = 0.33
SUBSTANCE = 0.11
"""For each factor of e in length, up to `_FULL_TERMS`: a few words are seldom the answer."""
TELLS_WHEN, TELLS_OF_AN_EVENT = 0.37, 0.08
"""For a turn that gives a time, if the query asks for one and if it does not."""

_BORROWED = 0.7
_FULL_TERMS = 30
_UNSCORED_MEANING = 0.2
"""What a neighbour that was not drawn is taken to have."""
_ASKS_WHEN = re.compile(r"\W*(?:when|how long|since when|(?:on |in )?(?:what|which) (?:date|day|month|year))\b", re.I)
_TIME_TERMS = frozenset(
    query_terms(" ".join(["yesterday today tomorrow tonight ago last next recently", *DAYS_IN, *WEEKDAYS, *MONTHS]))
) - {"may", "day"}


@dataclass(slots=True, eq=False)
class RowMatch:
    """How well a row matches by itself."""

    row: Candidate
    relevance: float
    keyword: float
    meaning: float
    kind: float
    """For naming a product of a kind that the query asks for."""
    matched: list[str]


@dataclass(slots=True, eq=False)
class ScoredRow:
    """The score is the sum of named parts, which is what `--why` prints."""

    row: Candidate
    relevance: float
    why: dict[str, float] = field(default_factory=dict)
    matched: list[str] = field(default_factory=list)
    """The query's terms that it holds."""

    @property
    def score(self) -> float:
        return sum(self.why.values())


def ranked(scored: list[ScoredRow]) -> list[ScoredRow]:
    return sorted(scored, key=lambda each: (each.score, each.row.valid_from, each.row.id), reverse=True)


def without_zeros(why: dict[str, float]) -> dict[str, float]:
    return {name: part for name, part in why.items() if part}


def score(
    context: Context, query: Query, parsed: ParsedQuery, pool: CandidatePool, work: list[ScoredRow]
) -> list[ScoredRow]:
    """The rows of the pool and the episodes in `work` that are relevant enough to offer, best first."""
    speakers = named_speakers(parsed.text, pool.rows.values())
    terms = parsed.terms if parsed.by_keyword else []
    # Whose turn it is counts apart. As a keyword, a name mostly finds the turns that address that person.
    names = {term for speaker in speakers for term in query_terms(speaker)}
    spoken = _shares([term for term in terms if term not in names] or terms, pool.raw)
    stated, written = _shares(terms, pool.stated), _shares(terms, pool.raw)
    shares = {form: stated if form in STATEMENTS else written for form in FORMS} | {"turn": spoken}
    meanings = _meanings(parsed, pool)
    matches = _matches(parsed, pool, shares, meanings)
    least = BEARS[0] - (_PERIOD_RELEVANCE if parsed.period else 0)
    turns = TurnScorer([each for each in matches if each.row.form == "turn"], spoken, bool(meanings))
    # The reranker may see what a person's turn has to do with the query, where words and vectors do not.
    unsifted = speakers if query.deep else set()
    scored = turns.scored(parsed.text, speakers, 0.0 if unsifted else least)
    for each in matches:
        if each.relevance >= least and each.row.form != "turn":
            why = {"keyword": KEYWORD * each.keyword, "kind": KEYWORD * each.kind, "meaning": MEANING * each.meaning}
            scored.append(ScoredRow(each.row, each.relevance, without_zeros(why), each.matched))
    for one in scored:
        _add_standing(one, parsed.period)
    _add_used_together(context, scored)
    found = _relevant(scored + work, pool)
    return ranked(list({*found, *(each for each in scored if found and each.row.speaker in unsifted)}))


def _relevant(scored: list[ScoredRow], pool: CandidatePool) -> list[ScoredRow]:
    """The more rows there are, the likelier it is that one looks related by chance."""
    # Once something clearly bears on the query, the query is about this store, and nearly as good will do.
    highest = _NEARLY if any(each.relevance >= CLEAR for each in scored) else BEARS[1]
    bars = {rows: min(BEARS[0] + 0.02 * math.log(rows or 1), highest) for rows in (pool.stated.rows, pool.raw.rows)}
    return [each for each in scored if each.relevance >= bars[pool.statistics(each.row).rows]]


def _shares(terms: list[str], matches: Matches) -> dict[str, float]:
    """Each term's part of the query. One that no row has counts as the rarest, so a single shared word means little."""
    frequencies = {term: matches.frequencies.get(term, 0) for term in terms}
    weights = {
        term: bm25.weight(n or 1, matches.rows) * (0.3 if term in LIGHT else 1) for term, n in frequencies.items()
    }
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}


def _meanings(parsed: ParsedQuery, pool: CandidatePool) -> dict[int, float]:
    """The cosine above the model's floor, for each row that has a vector which means something."""
    turns = set() if pool.retold is parsed else {row.id for row in pool.rows.values() if row.form == "turn"}
    return {
        each: meaning
        for each, meaning in (pool.retold.meanings(turns) | parsed.meanings(pool.rows.keys() - turns)).items()
        if (terms := pool.rows[each].terms).isascii() or understands(parsed.vectors.model, terms)
    }


def _matches(
    parsed: ParsedQuery, pool: CandidatePool, by_form: dict[str, dict[str, float]], meanings: dict[int, float]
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
        if parsed.kinds and row.form in STATEMENTS:
            kind = OF_THE_KIND * math.fsum(shares[term] for term in _implied(parsed, set(own)) & shares.keys())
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


def _implied(parsed: ParsedQuery, own: set[str]) -> set[str]:
    """The query's terms that a statement lacks, but answers by naming a product of that kind."""
    return {term for kind in parsed.kinds if kind.is_named_in(own) for term in kind.terms} - own


def _relevance(coverage: float, meaning: float | None) -> float:
    """Either most of the query's words or its meaning is enough; a little of both adds up."""
    if meaning is None:
        return min(1.0, math.sqrt(coverage) * 0.9)
    return min(1.0, max(coverage * 0.65, meaning, meaning * 0.85 + coverage * 0.4))


def _add_standing(scored: ScoredRow, period: Period | None) -> None:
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


def _add_used_together(context: Context, scored: list[ScoredRow]) -> None:
    if any(each.row.uses for each in scored) and (leader := max(scored, key=lambda each: each.score)).row.uses:
        times = memories.used_together(context.db, leader.row.id)
        for each in scored:
            if count := times.get(each.row.id):
                room = leader.score - each.score  # a companion never overtakes what it accompanies
                each.why["used together"] = min(USED_TOGETHER * count / (count + 1), room / 2)


class TurnScorer:
    """A turn is understood by what surrounds it: "Yes, last Friday" answers a question that it does not repeat.

    `shares` weighs the query's terms.
    """

    def __init__(self, turns: list[RowMatch], shares: dict[str, float], have_meanings: bool) -> None:
        self._shares, self._unscored = shares, _UNSCORED_MEANING if have_meanings else 0.0
        self._turns = turns
        self._sessions: dict[str | None, dict[int, RowMatch]] = defaultdict(dict)
        for each in turns:
            self._sessions[each.row.session][each.row.position or 0] = each

    def scored(self, query: str, speakers: set[str], least: float) -> list[ScoredRow]:
        """Those that reach the `least` relevance, each with its own match, its neighbours' and its session's."""
        borrowed = self._borrowed_relevance(least)
        kept = [each for each in self._turns if each.relevance >= least or each in borrowed]
        sessions = {session: self._session_score(session) for session in {each.row.session for each in kept}}
        tells_when = TELLS_WHEN if _ASKS_WHEN.match(query) else TELLS_OF_AN_EVENT
        scored = []
        for each in kept:
            row = each.row
            why = {"keyword": OWN[0] * each.keyword} if each.keyword else {}
            if each.meaning:
                why["meaning"] = OWN[1] * each.meaning
            why["neighbours"], why["session"] = self._neighbours_score(row), sessions[row.session]
            if row.length < _FULL_TERMS:
                why["brevity"] = SUBSTANCE * math.log((row.length + 1) / (_FULL_TERMS + 1))
            if row.speaker in speakers:
                why["speaker"] = SPEAKER
            if not _TIME_TERMS.isdisjoint(row.terms.split()):
                why["tells when"] = tells_when
            scored.append(ScoredRow(row, max(each.relevance, borrowed.get(each, 0.0)), why, each.matched))
        return scored

    def _borrowed_relevance(self, least: float) -> dict[RowMatch, float]:
        """A turn is nearly as relevant as the best of its neighbours."""
        borrowed: dict[RowMatch, float] = {}
        for each in self._turns:
            if (lent := each.relevance * _BORROWED) >= least:
                session, position = self._sessions[each.row.session], each.row.position or 0
                for step in NEIGHBOURS:
                    if (near := session.get(position - step)) and lent > borrowed.get(near, 0.0):
                        borrowed[near] = lent
        return borrowed

    def _neighbours_score(self, row: Candidate) -> float:
        session, position, total = self._sessions[row.session], row.position or 0, 0.0
        for step, (by_keyword, by_meaning) in NEIGHBOURS.items():
            near = session.get(position + step)
            total += by_keyword * near.keyword + by_meaning * near.meaning if near else by_meaning * self._unscored
        return total

    def _session_score(self, session: str | None) -> float:
        members = self._sessions[session].values()
        covered = math.fsum(self._shares[term] for term in {term for each in members for term in each.matched})
        return (
            BEST_IN_SESSION[0] * max([each.keyword for each in members])
            + BEST_IN_SESSION[1] * max([each.meaning for each in members])
            + SESSION_COVERAGE * covered
        )
