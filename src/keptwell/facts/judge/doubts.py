"""Decide whether two claims that no rule could settle deserve a second look."""

from collections.abc import Sequence

from keptwell.facts.judge.amounts import is_amount, measure
from keptwell.facts.judge.claims import Claim
from keptwell.facts.judge.clauses import COMPONENTS, LABELS, Clause
from keptwell.facts.judge.reversals import QUALIFIERS
from keptwell.facts.judge.vocabulary import ROLES
from keptwell.facts.judge.words import stems
from keptwell.text.products import APPROACHES, JOBS, RIVALS, do_other_jobs

_OWNING = stems("own owner maintain maintainer lead review responsible")
_LOOKING_AFTER = stems("handle manage")
_ROLES = stems(ROLES)
_CONNECTING = stems("depend call import emit expose subscribe integrate")
_APPROACHES = [stems(words) for words in APPROACHES.values()]
_POINTING = frozenset({"my", "your", "their", "this", "that", "these", "those", "a", "an"})
_THE_PROJECT = stems("project repository codebase app team")
# Cosines of all-MiniLM-L6-v2. The less the wording shows, the closer two facts must be.
RELATED = 0.3
_ALTERNATIVES = 0.2
_TURNED_ROUND = 0.25
_SHARING_MUCH = 0.36
_SHARING_A_WORD = 0.42
_SHARING_NOTHING = 0.45
_SELDOM = 0.55
_ONE_WITHIN_THE_OTHER = 0.85
_ROOM_AT_THE_TOP = 3
_CLEAR_OF_THE_CROWD = 0.11


def crowd_level(nearest_first: Sequence[float | None]) -> float:
    """The cosine from which a fact stands out. In a full store, every new fact is near several others by chance."""
    if len(nearest_first) <= _ROOM_AT_THE_TOP:
        return 0.0
    return (nearest_first[_ROOM_AT_THE_TOP] or 0.0) + _CLEAR_OF_THE_CROWD


def doubtful(new: Claim, old: Claim, similarity: float | None) -> bool:
    """Whether the two are about one thing, and each says something of it that the other does not."""
    ours, theirs = new.clause, old.clause
    shared = (ours.keys & theirs.keys) - LABELS
    only_new, only_old = ours.keys - theirs.keys - LABELS, theirs.keys - ours.keys - LABELS
    if _only_add_up(new, old):
        return False
    if not only_new or not only_old:
        return bool(only_new | only_old) and not new.new and (similarity or 0) >= _ONE_WITHIN_THE_OTHER
    if _other_subject(ours, theirs) or (only_new & QUALIFIERS and only_old & QUALIFIERS):
        return False
    our_sorts, their_sorts = _sorts(ours, only_new), _sorts(theirs, only_old)
    sorts = our_sorts & their_sorts
    if sorts & RIVALS.keys() and (shared or not (ours.subject and theirs.subject)):
        return similarity is None or similarity >= _ALTERNATIVES
    if sorts & JOBS and ours.subject == theirs.subject and ours.subject - LABELS and similarity is not None:
        return similarity >= RELATED
    if not new.old and _are_alternatives(ours, theirs, sorts) and (similarity or 0) >= _ALTERNATIVES:
        return True
    if do_other_jobs(our_sorts, their_sorts) or (not sorts & JOBS and _other_attribute(new, old)):
        return False
    # Two orders, an event and a state, or a switch from something else are seldom about one thing.
    are_orders = not (ours.subject or theirs.subject or new.news)
    if not sorts and (are_orders or new.old or ours.past != theirs.past):
        return (similarity or 0) >= _SELDOM
    overlap = len(shared) / (len(shared) + min(len(only_new), len(only_old)))
    if similarity is None:
        return overlap >= 0.5 or (overlap >= 0.3 and bool(sorts or new.news))
    if theirs.subject - LABELS and theirs.subject <= ours.keys - ours.subject:  # the same subject, the other way round
        return similarity >= _TURNED_ROUND
    if shared and (sorts or new.news or overlap >= 0.5 or shared & ours.subject & theirs.subject):
        return similarity >= _SHARING_MUCH
    return similarity >= (_SHARING_A_WORD if sorts or _roots(ours) & _roots(theirs) else _SHARING_NOTHING)


def holds_elsewhere(new: Claim, old: Claim, similarity: float | None) -> bool:
    """Whether the later claim is an exception to the earlier, or a change in another part of the project."""
    ours, theirs = new.clause, old.clause
    subject = theirs.subject - LABELS
    if not subject or not ours.phrases:
        return False
    if new.old or new.ended:
        scope = ours.subject - LABELS - theirs.keys - _ROLES
        is_far = similarity is not None and similarity < _SELDOM
        return is_far and bool(scope) and not {key[:5] for key in subject} & {key[:5] for key in ours.mentions}
    if new.news:
        return False
    first = ours.phrases[0]
    if first.preposition in ("in", "on", "for") and not first.keys & theirs.keys:
        return True
    return new.negative != old.negative and theirs.subject < ours.subject and bool(ours.subject - subject - LABELS)


def points_elsewhere(new: Clause, old: Clause) -> bool:
    """Whether the subjects may be two things of one name: "their limit" and "our limit", "this table" and "that"."""
    if not (new.subject and old.subject):
        return False
    ours, theirs = new.phrases[0].determiner, old.phrases[0].determiner
    return ours != theirs and bool({ours, theirs} & _POINTING) and not _is_generic(new, old)


def _is_generic(new: Clause, old: Clause) -> bool:
    """ "A token" may stand for "tokens", and "this project" for the one that the store is about."""
    first = [clause.phrases[0] for clause in (new, old)]
    if {phrase.determiner for phrase in first} <= {"a", "an", "each", "every", "all", ""}:
        return True
    return any(phrase.determiner == "this" and phrase.keys <= _THE_PROJECT for phrase in first)


def _are_alternatives(new: Clause, old: Clause, sorts: set[str]) -> bool:
    """Whether they name different answers to one question of design, in whatever words."""
    if sorts & RIVALS.keys() and not (new.subject - LABELS and old.subject - LABELS):
        return True
    ours, theirs = new.mentions - old.mentions, old.mentions - new.mentions
    return any(ours & words and theirs & words and not new.keys & old.keys & words for words in _APPROACHES)


def _only_add_up(new: Claim, old: Claim) -> bool:
    """Events, bans, fragments and the entries of a list do not contradict others of their kind."""
    ours, theirs = new.clause, old.clause
    if _is_afterthought(ours) or _is_afterthought(theirs) or _are_items(ours, theirs):
        return True
    return (ours.past and theirs.past) or (new.negative and old.negative)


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
    """Another component, or parallel wording: "the free plan allows 5", "the team plan allows 50"."""
    ours, theirs = _component(new), _component(old)
    if ours and theirs and not (ours <= theirs or theirs <= ours):
        return True
    if not new.subject - old.keys or not old.subject - new.keys or new.predicate != old.predicate:
        return False
    if new.subject & old.subject:
        return new.phrases[0].words[-1].key == old.phrases[0].words[-1].key
    return not (new.subject & old.keys or old.subject & new.keys) and bool(new.keys & old.keys)


def _component(clause: Clause) -> frozenset[str]:
    """The name of the component that the clause is about: `billing` in "the billing service uses"."""
    first = clause.phrases[0] if clause.phrases else None
    is_component = first and not first.after_verb and first.words[-1].key in COMPONENTS
    return first.keys - COMPONENTS if first and is_component else frozenset()


def _other_attribute(new: Claim, old: Claim) -> bool:
    """Who owns a thing, what it depends on and how big it is have no bearing on what else is said of it."""
    ours, theirs = new.clause, old.clause
    owned = [_is_about_owning(clause) for clause in (ours, theirs)]
    other = theirs if owned[0] else ours
    may_name_an_owner = any("proper" in word.sorts for word in other.words) or other.mentions & _LOOKING_AFTER
    if owned[0] != owned[1] and not may_name_an_owner:
        return True
    if ours.subject == theirs.subject and not new.news and _measure_other_things(ours, theirs):
        return True
    if ours.predicate == theirs.predicate:
        return False
    if {ours.predicate, theirs.predicate} & _CONNECTING:
        return True
    if new.news:
        return False
    if ours.subject != theirs.subject or "be" in (ours.link, theirs.link) or (ours.link and theirs.link):
        return False
    measures = [{measure(phrase) for phrase in clause.complements} - {""} for clause in (ours, theirs)]
    return any(measures) and not measures[0] & measures[1]


def _measure_other_things(new: Clause, old: Clause) -> bool:
    """ "Has 12 partitions" and "keeps data for 3 days" give amounts of different things."""
    ours, theirs = _measured(new), _measured(old)
    if not (ours and theirs):
        counts_parts = "have" in (new.link if ours else "", old.link if theirs else "")
        return counts_parts and new.predicate != old.predicate
    return not ours & (theirs | old.mentions) and not theirs & new.mentions and "count" not in ours | theirs


def _measured(clause: Clause) -> set[str]:
    """For each amount, the noun that it counts or else its measure."""
    amounts = [phrase for phrase in clause.complements if measure(phrase)]
    found = {
        phrase.words[-1].key if measure(phrase) == "count" and not is_amount(phrase.words[-1]) else measure(phrase)
        for phrase in amounts
    }
    return {"duration" if each == "frequency" else each for each in found}


def _is_about_owning(clause: Clause) -> bool:
    """In "each has its own database" nobody owns anything."""
    return clause.predicate in _OWNING or any(word.key in _OWNING and word.text != "own" for word in clause.words)


def _sorts(clause: Clause, keys: frozenset[str]) -> set[str]:
    return {sort for word in clause.words if word.key in keys for sort in word.sorts} - {"identifier"}
