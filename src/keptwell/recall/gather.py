"""Choose the rows worth scoring: the best by keyword and by vector, fused by reciprocal rank."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from keptwell.recall.kinds import product_terms
from keptwell.recall.query import Query, Reading
from keptwell.records import FORMS
from keptwell.scope.context import Context
from keptwell.store import candidates
from keptwell.store.candidates import Candidate
from keptwell.store.engine import Matches
from keptwell.store.filters import Filter

RRF_K = 60
DEPTH = 40
REACH = 2
"""How many turns on each side of a match are scored with it."""
TOLD_WITHIN = timedelta(days=7)
"""How long after a period people still tell of it."""
STATEMENTS = ("fact", "note")
_LEADING_TURNS = 16
_NOTHING = Matches([], {}, 0, 1.0)


@dataclass
class Pool:
    rows: dict[int, Candidate] = field(default_factory=dict)
    stated: Matches = _NOTHING
    raw: Matches = _NOTHING

    def statistics(self, row: Candidate) -> Matches:
        """Term frequencies among rows of the same kind, so that indexing a repository changes no fact's score."""
        return self.stated if row.form in STATEMENTS else self.raw

    @property
    def frequencies(self) -> Counter[str]:
        return Counter(self.stated.frequencies)

    @property
    def searched(self) -> int:
        return self.stated.rows


def gather(context: Context, query: Query, reading: Reading) -> Pool:
    """Statements and raw text are drawn apart, so that no amount of the one hides the other."""
    pool, depth = Pool(), max(DEPTH, 2 * (query.offset + query.limit))
    forms = query.where.forms or FORMS
    for stated in (True, False):
        if not (wanted := tuple(form for form in forms if (form in STATEMENTS) == stated)):
            continue
        where = replace(query.where, forms=wanted)
        # An old wording can lead to its correction: "package manager is yarn" to "moved to pnpm".
        with_history = stated and where.at is None and not where.history
        ids, matches = _fused(context, reading, replace(where, history=True) if with_history else where, depth)
        pool.stated, pool.raw = (matches, pool.raw) if stated else (pool.stated, matches)
        if ids and reading.period:
            ids += _fused(context, reading, _during(where, reading), depth // 4)[0]
        if stated and matches.rows and reading.kinds and reading.by_keyword:
            ids += context.index.match(product_terms(reading.kinds), where, depth // 4).ids
        _load(context, pool, ids)
        if with_history and sum(1 for each in ids if each in pool.rows and pool.rows[each].superseded_by) > depth // 2:
            _load(context, pool, _fused(context, reading, where, depth)[0])
        turns = [each for each in ids if each in pool.rows and pool.rows[each].form == "turn"]
        if turns:
            _load(context, pool, candidates.around(context.db, turns[:_LEADING_TURNS], REACH, where))
    return pool


def fuse(rankings: Sequence[Sequence[int]]) -> list[int]:
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, each in enumerate(ranking, 1):
            scores[each] = scores.get(each, 0.0) + 1 / (RRF_K + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _fused(context: Context, reading: Reading, where: Filter, depth: int) -> tuple[list[int], Matches]:
    matches = context.index.match(reading.terms if reading.by_keyword else [], where, depth)
    if not matches.rows:
        return [], matches
    nearest = [] if reading.vector is None else context.index.nearest(reading.model, reading.vector, where, depth)
    return fuse([matches.ids, nearest])[: depth + depth // 2], matches


def _during(where: Filter, reading: Reading) -> Filter:
    assert reading.period
    start, end = reading.period.start, reading.period.end + TOLD_WITHIN
    return replace(where, after=max(start, where.after or start), before=min(end, where.before or end))


def _load(context: Context, pool: Pool, ids: Sequence[int]) -> None:
    if new := [each for each in ids if each not in pool.rows]:
        pool.rows |= {row.id: row for row in candidates.load(context.db, new)}
