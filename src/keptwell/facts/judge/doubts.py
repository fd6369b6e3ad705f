"""Decide whether two claims that no rule could settle deserve a second look."""

from keptwell.facts.judge.amounts import measure
from keptwell.facts.judge.claims import Claim
from keptwell.facts.judge.clauses import LABELS, Clause
from keptwell.facts.judge.reversals import QUALIFIERS
from keptwell.facts.judge.words import stems
from keptwell.text.products import JOBS, RIVALS

_OWNING = stems("own owner maintain maintainer lead review responsible")
# Cosines of all-MiniLM-L6-v2. The less the wording shows, the closer two facts must be.
RELATED = 0.3
_SHARING_MUCH = 0.38
_SHARING_A_WORD = 0.44
_SHARING_NOTHING = 0.5
_TWO_ORDERS = 0.65
_ONE_WITHIN_THE_OTHER = 0.85


def doubtful(new: Claim, old: Claim, similarity: float | None) -> bool:
    """Whether the two are about one thing, and each says something of it that the other does not."""
    ours, theirs = new.clause, old.clause
    shared = (ours.keys & theirs.keys) - LABELS
    only_new, only_old = ours.keys - theirs.keys - LABELS, theirs.keys - ours.keys - LABELS
    if _are_items(ours, theirs) or _is_afterthought(ours) or _is_afterthought(theirs):
        return False
    if (ours.past and theirs.past) or (new.negative and old.negative):  # events and bans only add up
        return False
    if not only_new or not only_old:
        return bool(only_new | only_old) and not new.new and (similarity or 0) >= _ONE_WITHIN_THE_OTHER
    if _other_subject(ours, theirs) or (only_new & QUALIFIERS and only_old & QUALIFIERS):
        return False
    sorts = _sorts(ours, only_new) & _sorts(theirs, only_old)
    if sorts & RIVALS.keys() and (shared or not (ours.subject and theirs.subject)):
        return True
    if _owner_and_makeup(ours, theirs) or _owner_and_makeup(theirs, ours):
        return False
    if not new.news and _other_attribute(ours, theirs):
        return False
    if not (ours.subject or theirs.subject or sorts or new.news):  # two orders are seldom about one thing
        return (similarity or 0) >= _TWO_ORDERS
    overlap = len(shared) / (len(shared) + min(len(only_new), len(only_old)))
    if similarity is None:
        return overlap >= 0.5 or (overlap >= 0.3 and bool(sorts or new.news))
    if shared and (sorts or new.news or overlap >= 0.5):
        return similarity >= _SHARING_MUCH
    return similarity >= (_SHARING_A_WORD if sorts or _roots(ours) & _roots(theirs) else _SHARING_NOTHING)


def _is_afterthought(clause: Clause) -> bool:
    return not clause.has_verb and len(clause.keys) < 3


def _roots(clause: Clause) -> set[str]:
    """Enough of each word to match `scheduler` with `scheduled`."""
    return {key[:6] for key in clause.keys}


def _are_items(new: Clause, old: Clause) -> bool:
    """Entries of one list: the same words around different numbers, or labels with no verb."""
    if not new.has_verb and not old.has_verb:
        return True
    numbered = [{key for key in one.subject - other.keys if _has_digit(key)} for one, other in ((new, old), (old, new))]
    return all(numbered)


def _has_digit(key: str) -> bool:
    return any(map(str.isdigit, key))


def _other_subject(new: Clause, old: Clause) -> bool:
    """Parallel wording with another subject: "the free plan allows 5", "the team plan allows 50"."""
    if not new.subject - old.keys or not old.subject - new.keys or new.predicate != old.predicate:
        return False
    if new.subject & old.subject:
        return new.phrases[0].words[-1].key == old.phrases[0].words[-1].key
    return not (new.subject & old.keys or old.subject & new.keys) and bool(new.keys & old.keys)


def _other_attribute(new: Clause, old: Clause) -> bool:
    """One subject, another verb, and an amount that the other claim has nothing to set against."""
    if new.subject != old.subject or new.predicate == old.predicate or "be" in (new.link, old.link):
        return False
    ours, theirs = ({measure(phrase) for phrase in clause.complements} - {""} for clause in (new, old))
    return bool(ours or theirs) and not ours & theirs and not (new.link and old.link)


def _owner_and_makeup(one: Clause, other: Clause) -> bool:
    """Who looks after a thing has no bearing on what it is made of."""
    names_a_product = any(word.sorts & JOBS for word in other.words if word.key not in one.keys)
    return names_a_product and bool((one.keys - other.keys) & _OWNING)


def _sorts(clause: Clause, keys: frozenset[str]) -> set[str]:
    return {sort for word in clause.words if word.key in keys for sort in word.sorts} - {"identifier"}
