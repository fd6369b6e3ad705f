"""Decide whether a statement only repeats another."""

from itertools import combinations

from keptwell.english.claims import Claim, Statement
from keptwell.english.clauses import Clause
from keptwell.english.vocabulary import NEUTRAL_VERBS
from keptwell.english.words import stems
from keptwell.facts.judge.evidence import role

_OPPOSED = "means for|from target|from place|from for|under target|against for"
_OPPOSED_ROLES = [set(pair.split()) for pair in _OPPOSED.split("|")]
# "Can" is not "must", and "or" is not "and".
_MOODS = frozenset({"can", "may", "will", "or", "against"})
# Before an amount these change it: "under 10" is not 10, and "raised by 10" is not "raised to 10".
_BOUNDS = frozenset({"under", "about", "by"})
# Leaving one of these out loses nothing: the whole store is about the project.
_UNDERSTOOD = stems("project repository codebase team")
# Nor does leaving out one of these, if the embedding agrees.
_SORTS_OF_THING = stems("directory file branch port version environment variable channel service library tool code")
_ALIKE = 0.8
_INTERCHANGEABLE = ({"use", "build"}, {"use", "run"}, {"store", "send"}, {"store", "run"}, {"use", "store"})
_NEARLY_IDENTICAL = 0.88
_NEUTRAL_VERBS = stems(NEUTRAL_VERBS)
_LOOSELY_INTERCHANGEABLE = ({"use", "store", "run", "send", "build", "set"}, {"need", "have"})
_LONGEST_REORDERING = 16


def repeats(new: Statement, old: Statement, similarity: float | None) -> bool:
    """Whether the two have the same words in the same roles, give or take grammar."""
    if not (new.complete and old.complete and new.claims and old.claims):
        return False
    if len(new.claims) == len(old.claims):
        if not all(map(_same_stance, new.claims, old.claims)):
            return False
        if len(new.claims) > 1 and not all(
            a.clause.keys == b.clause.keys for a, b in zip(new.claims, old.claims, strict=True)
        ):
            return False
    elif not all(_same_stance(a, b) for a in new.claims for b in old.claims):
        return False
    return _same_words(new.whole, old.whole, similarity) and not roles_differ(new.whole, old.whole)


def _same_stance(new: Claim, old: Claim) -> bool:
    return len({(each.negative, each.unreal, each.hedged, each.old and each.old.keys) for each in (new, old)}) == 1


def _same_words(new: Clause, old: Clause, similarity: float | None) -> bool:
    if not new.keys or new.negated != old.negated or new.past != old.past:
        return False
    moods = (new.grammar ^ old.grammar) & _MOODS
    if moods and not (new.negated and moods <= {"can", "may"}):
        return False
    if _bounds(new) != _bounds(old) or _is_only_a_wish(new, old) or _is_only_a_wish(old, new):
        return False
    only_new, only_old = new.keys - old.mentions, old.keys - new.mentions
    spare = _UNDERSTOOD | _SORTS_OF_THING if (similarity or 0) >= _ALIKE else _UNDERSTOOD
    nearly_identical = (similarity or 0) >= _NEARLY_IDENTICAL
    if nearly_identical:
        spare |= {new.predicate, old.predicate} & _NEUTRAL_VERBS
    if (only_new and only_old) or not (only_new | only_old) <= spare:
        return False
    return _same_verb(new, old, loosely=nearly_identical) and _rates(new) == _rates(old) and _same_limit(new, old)


def _bounds(clause: Clause) -> set[str]:
    amounts = (each for each in clause.phrases if each.words[0].kind == "number" or "weekday" in each.words[0].sorts)
    return {phrase.preposition for phrase in amounts} & _BOUNDS


def _is_only_a_wish(one: Clause, other: Clause) -> bool:
    """What a thing should be, or needs, is not what it is or has."""
    if other.grammar & {"must", "should"} or other.link == "need" or not other.subject:
        return False
    return "should" in one.grammar or (one.link == "need" and other.link == "have")


def _same_limit(new: Clause, old: Clause) -> bool:
    """ "Only admins can invite" is not "admins can only invite"."""
    opens = [clause.order[:1] == ("only",) and bool(clause.subject - {"only"}) for clause in (new, old)]
    return opens[0] == opens[1] or new.passive != old.passive


def _same_verb(new: Clause, old: Clause, *, loosely: bool) -> bool:
    if not (new.verb and old.verb and new.link and old.link) or new.link == old.link:
        return True
    if loosely and any({new.link, old.link} <= group for group in _LOOSELY_INTERCHANGEABLE):
        return True
    return {new.link, old.link} in _INTERCHANGEABLE or new.verb.key in old.keys or old.verb.key in new.keys


def _rates(clause: Clause) -> set[str]:
    """The amounts that say how often: "every 6 hours" is not "for 6 hours"."""
    numbers = (phrase for phrase in clause.phrases if phrase.words[0].kind == "number")
    return {phrase.words[0].key for phrase in numbers if phrase.determiner in ("every", "each")}


def roles_differ(new: Clause, old: Clause) -> bool:
    """Whether shared words have changed places, as in "A calls B" and "B calls A"."""
    ours, theirs = ({key: role(phrase) for phrase in each.phrases for key in phrase.keys} for each in (new, old))
    shared = ours.keys() & theirs.keys()
    if any({ours[key], theirs[key]} in _OPPOSED_ROLES for key in shared):
        return True
    for each in {ours[key] for key in shared} & {theirs[key] for key in shared} - {""}:
        if not any(ours[key] == theirs[key] == each for key in shared):
            return True
    has_agent = any(phrase.preposition == "by" for phrase in (new if new.passive else old).complements)
    if new.passive != old.passive and new.subject and old.subject and has_agent:
        return bool(new.subject & old.subject)
    order = [key for key in new.order if key in old.order]
    places = [old.order.index(key) for key in order]
    if places == sorted(places):
        return False
    one, other = ([word.key for word in clause.words if word.kind == "number"] for clause in (new, old))
    if len(places) > _LONGEST_REORDERING or (one != other and sorted(one) == sorted(other)):
        return True
    # Turning a sentence round is safe only around "is", or with a change of voice.
    pivots = {new.predicate} if new.passive == old.passive and new.subject and old.subject else set()
    pivots |= {phrase.preposition for phrase in new.phrases}
    if new.grammar & {"and", ","}:
        pivots |= set(order)
    return any(
        order[j] in pivots and places[i] > places[j] > places[k] for i, j, k in combinations(range(len(places)), 3)
    )
