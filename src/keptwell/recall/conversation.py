"""A turn is understood by what surrounds it: "Yes, last Friday" answers a question that it does not repeat."""

import math
import re
from collections import defaultdict

from keptwell.recall.scored import RowMatch, Scored
from keptwell.store.engine import Candidate
from keptwell.text.periods import DAYS_IN, MONTHS, WEEKDAYS
from keptwell.text.terms import query_terms

# Pairs are weights of the keyword and the meaning score. A turn's sum to about 1, as a fact's or a chunk's own do.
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


class Turns:
    """The turns of a pool. `shares` weighs the query's terms."""

    def __init__(self, turns: list[RowMatch], shares: dict[str, float], have_meanings: bool) -> None:
        self._shares, self._unscored = shares, _UNSCORED_MEANING if have_meanings else 0.0
        self._turns = turns
        self._sessions: dict[str | None, dict[int, RowMatch]] = defaultdict(dict)
        for each in turns:
            self._sessions[each.row.session][each.row.position or 0] = each

    def scored(self, query: str, speakers: set[str], least: float) -> list[Scored]:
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
            scored.append(Scored(row, max(each.relevance, borrowed.get(each, 0.0)), why, each.matched))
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
