"""Choose the rows worth scoring: the best by keyword and by vector, fused by reciprocal rank."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Self

from keptwell.recall.query import ParsedQuery, Query, in_first_person, named_speakers, product_terms
from keptwell.records import FORMS, STATEMENTS
from keptwell.scope.context import Context
from keptwell.store.filters import Filter
from keptwell.store.index import Candidate, Matches

RRF_K = 60
DEPTH = 40
RAW_DEPTH, DEEP_RAW_DEPTH = 24, 100
"""A turn brings its neighbours, so fewer are drawn, unless the search is deep."""
REACH = 2
"""How many turns on each side of a match are scored with it."""
TOLD_WITHIN = timedelta(days=7)
"""How long after a period people still tell of it."""
_LEADING_TURNS = 16
_NOTHING = Matches([], {}, 0, 1.0)


class CandidatePool:
    """The rows that are drawn for a query.

    Statements and raw text are drawn apart, so that no amount of the one hides the other. Making the pool searches
    by keyword, which needs no vector. `fill` does the rest.
    """

    def __init__(self, context: Context, query: Query, parsed: ParsedQuery) -> None:
        self._context, self._parsed = context, parsed
        self.rows: dict[int, Candidate] = {}
        where, wanted = query.where, 2 * (query.offset + query.limit)
        self._depth, self._raw_depth = max(DEPTH, wanted), max(DEEP_RAW_DEPTH if query.deep else RAW_DEPTH, wanted)
        forms = where.forms or FORMS
        self._statements = replace(where, forms=tuple(form for form in forms if form in STATEMENTS))
        self._raw_text = replace(where, forms=tuple(form for form in forms if form not in (*STATEMENTS, "episode")))
        # An old wording can lead to its correction: "package manager is yarn" to "moved to pnpm".
        self._with_history = replace(self._statements, history=True) if where.at is None else self._statements
        self.raw = self._by_keyword(self._raw_text, self._raw_depth)
        self.add(self.raw.ids)
        self.retold = parsed
        """The query as it is read against turns, which differs if it names their speakers."""
        if speakers := named_speakers(query.text, self.rows.values()):
            self.retold = replace(parsed, text=in_first_person(query.text, speakers))
            parsed.vectors.start(self.retold.text)
        self.stated = self._by_keyword(self._with_history, self._depth)

    def fill(self) -> Self:
        if self.stated.rows:
            self._add_statements(self._statements, self._depth)
        if self.raw.rows:
            self._add_raw_text(self._raw_text, self._raw_depth)
        return self

    def add(self, ids: Sequence[int]) -> list[int]:
        """Add these rows, and return the ids of those that still exist."""
        if new := [each for each in ids if each not in self.rows]:
            self.rows |= {row.id: row for row in self._context.index.candidates(new)}
        return [each for each in ids if each in self.rows]

    def statistics(self, row: Candidate) -> Matches:
        """Term frequencies among rows of the same kind, so that indexing a repository changes no fact's score."""
        return self.stated if row.form in STATEMENTS else self.raw

    def _add_statements(self, where: Filter, depth: int) -> None:
        parsed = self._parsed
        ids = self.add(self._fused(parsed, self._with_history, depth, self.stated))
        if self._with_history != where and sum(1 for each in ids if self.rows[each].superseded_by) > depth // 2:
            self.add(self._fused(parsed, where, depth))
        self.add(self._in_period(parsed, where, depth // 4))
        if parsed.kinds and parsed.by_keyword:
            self.add(self._context.index.match(product_terms(parsed.kinds), where, depth // 4).ids)

    def _add_raw_text(self, where: Filter, depth: int) -> None:
        parsed = self.retold
        ids = self.add(self._fused(parsed, where, depth, self.raw) + self._in_period(parsed, where, depth // 4))
        if [row.kind for row in self.rows.values()].count("narration") > depth // 4:
            ids = self.add(self._fused(parsed, replace(where, not_kind="narration"), depth))
        if turns := [each for each in ids if self.rows[each].form == "turn"]:
            leading = turns[: min(depth * 2 // 5, _LEADING_TURNS)]
            self.rows |= {row.id: row for row in self._context.index.around(leading, REACH, where)}

    def _by_keyword(self, where: Filter, depth: int) -> Matches:
        terms = self._parsed.terms if self._parsed.by_keyword else []
        return self._context.index.match(terms, where, depth) if where.forms else _NOTHING

    def _fused(self, parsed: ParsedQuery, where: Filter, depth: int, matches: Matches | None = None) -> list[int]:
        matches = matches or self._by_keyword(where, depth)
        return fuse([matches.ids, parsed.nearest(where, depth)])[: depth + depth // 2]

    def _in_period(self, parsed: ParsedQuery, where: Filter, depth: int) -> list[int]:
        """The best of what was said in the period that the query names, or soon after it."""
        if parsed.period is None:
            return []
        start, end = parsed.period.start, parsed.period.end + TOLD_WITHIN
        during = replace(where, after=max(start, where.after or start), before=min(end, where.before or end))
        return self._fused(parsed, during, depth)


def fuse(rankings: Sequence[Sequence[int]]) -> list[int]:
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, each in enumerate(ranking, 1):
            scores[each] = scores.get(each, 0.0) + 1 / (RRF_K + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)
