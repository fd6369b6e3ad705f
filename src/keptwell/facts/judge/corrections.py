"""Decide whether a remark in loose speech ends an earlier fact.

Speech spreads one change over fragments and asides, and what looks like a correction is often about a neighbouring
thing. Rules cannot follow that, so the pair model weighs it. Without the model, only a change that is told in one
plain clause retires a fact.
"""

from collections.abc import Callable

from keptwell.english import Statement
from keptwell.facts.judge.amounts import is_amount
from keptwell.facts.judge.evidence import VAGUE, Evidence, roots
from keptwell.text.products import JOBS

Weigh = Callable[[], float | None]
"""Gives the chance that the remark makes the fact untrue, if the model can tell."""

# The chance that it takes to retire a fact, to let the rules do so on one clause, and to flag it.
SURE, CONFIRMING, DOUBTFUL = 0.992, 0.3, 0.5
# How close in meaning the two must be for the model to read them: brief news beside a fact of one claim, and any other
# remark; and to be flagged unread.
_NEAR, _NEARER, _CLOSE = 0.15, 0.3, 0.4
_MOST_WORDS = 45
"""Of a remark that retires a fact. The model has learnt from none that is longer."""


def corrected(new: Statement, old: Statement, similarity: float | None, by_clauses: Evidence, weigh: Weigh) -> Evidence:
    """How surely a remark ends the earlier fact, given what its clauses show one by one."""
    by_rules = by_clauses > Evidence.WEAK
    needed = _NEAR if new.tells_news and new.is_brief and old.single else _NEARER
    is_far = similarity is not None and similarity < needed
    if not by_rules and (is_far or old.prose.endswith("?") or not old.claims):
        return by_clauses
    if (chance := weigh()) is None:
        return _without_a_model(new, old, similarity, by_clauses)
    if by_rules and _is_plain(new) and chance >= CONFIRMING:
        return by_clauses
    is_told = not all(claim.unreal for claim in new.claims) and new.prose.count(" ") < _MOST_WORDS
    if chance >= SURE and is_told:
        return max(by_clauses, Evidence.LIKELY)
    return Evidence.WEAK if chance >= DOUBTFUL else min(by_clauses, Evidence.WEAK)


def _is_plain(remark: Statement) -> bool:
    """Whether the rules can read all of it. News in several clauses often confines the change in one of them."""
    return len(remark.claims) == 1 or not remark.tells_news


def _without_a_model(new: Statement, old: Statement, similarity: float | None, by_clauses: Evidence) -> Evidence:
    first = new.claims[0]
    # In "the canary bakes for 30 minutes now, not 5", the 5 may be any number of the canary's.
    is_bare_number = first.change == "contrast" and first.old and all(map(is_amount, first.old.words))
    # In "dropped Fastly for DNS", what follows "for" may be a job and no successor, unless it is of the same sort.
    came, went = (
        {sort for word in each.words for sort in word.sorts} & JOBS if each else set()
        for each in (first.new, first.old)
    )
    may_name_a_job = first.change == "replacement" and " for " in new.prose and went and not came & went
    if _is_plain(new) and (first.old or by_clauses != Evidence.NONE) and not (is_bare_number or may_name_a_job):
        return by_clauses
    shared = roots(new.whole.keys - VAGUE) & roots(old.whole.keys)
    is_close = len(shared) > 1 if similarity is None else similarity >= _CLOSE
    is_news = new.tells_news and new.is_brief and not all(each.unreal or each.additive for each in new.claims)
    return Evidence.WEAK if is_close and is_news else min(by_clauses, Evidence.WEAK)
