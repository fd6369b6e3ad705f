"""Decide whether two facts that no rule could settle may conflict: rival values, or an edited copy of a line."""

import re
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

from keptwell.english import Claim, Clause, Phrase, Statement, stems
from keptwell.english.clauses import LABELS
from keptwell.english.vocabulary import FACETS
from keptwell.english.words import stem
from keptwell.facts.judge.amounts import bound_differently, measure, numbers_an_item
from keptwell.facts.judge.evidence import OPPOSITES, QUALIFIERS, VAGUE, Evidence, role, roots
from keptwell.text.products import APPROACHES, JOBS, RIVALS, do_other_jobs

# The less the wording shows, the closer in meaning two facts must be.
_SAME_SUBJECT, _SAME_TOPIC, _SAME_PART = 0.3, 0.45, 0.55
_APPROACHES = [stems(words) for words in APPROACHES.values()]
_FACETS = {verb: facet for facet, verbs in FACETS.items() for verb in stems(verbs)}
_POINTING = frozenset({"my", "your", "their", "this", "that", "these", "those", "a", "an"})
_THE_PROJECT = stems("project repository codebase app team")


def rivals(new: Claim, old: Claim, similarity: float | None, *, simple: bool) -> Evidence:
    """Unless both facts are `simple`, the reading is too unsure for anything but a choice between known answers."""
    ours, theirs = new.clause, old.clause
    only_new, only_old = ours.keys - theirs.mentions - LABELS, theirs.keys - ours.mentions - LABELS
    if ours.mentions ^ theirs.mentions in OPPOSITES and new.negative == old.negative:
        return Evidence.WEAK
    if not (only_new and only_old) or new.additive or new.old or new.negative or old.negative or theirs.past:
        return Evidence.NONE
    if _other_subject(ours, theirs) or (only_new & QUALIFIERS and only_old & QUALIFIERS):
        return Evidence.NONE
    if similarity is None:
        similarity = _SAME_TOPIC if ours.subject == theirs.subject else _SAME_SUBJECT
    same_subject = ours.has_verb and theirs.has_verb and _same_subject(ours, theirs)
    found = (simple or same_subject) and _are_alternatives(ours, theirs)
    if not found and simple and same_subject and old.certain and similarity >= _SAME_SUBJECT:
        found = _same_attribute(ours, theirs, is_close=similarity >= _SAME_TOPIC)
    return Evidence.WEAK if found else Evidence.NONE


def _are_alternatives(new: Clause, old: Clause) -> bool:
    """Whether they name rival products, or different answers to one question of design."""
    ours, theirs = new.keys - old.mentions, old.keys - new.mentions
    if _sorts(new, ours) & _sorts(old, theirs) & RIVALS.keys():
        return not new.past and bool(roots(new.mentions) & roots(old.mentions) or not (new.subject and old.subject))
    ours, theirs = ours - new.subject, theirs - old.subject  # "webhook handlers retry" does not choose webhooks
    return not new.past and any(
        ours & each and theirs & each and not new.keys & old.keys & each for each in _APPROACHES
    )


def _same_subject(new: Clause, old: Clause) -> bool:
    """Whether one names all that the other is about. "We deploy" is about deploying."""
    ours, theirs = (roots(each.subject - VAGUE or each.subject or _deed(each)) for each in (new, old))
    covered = bool(ours) and ours <= roots(old.mentions), bool(theirs) and theirs <= roots(new.mentions)
    if not (new.subject and old.subject):
        return all(covered) or (any(covered) and bool(new.pronoun or old.pronoun))
    return any(covered) or bool(ours & theirs & roots([_head(old)]))


def _deed(clause: Clause) -> set[str]:
    return {clause.verb.key} if clause.verb and clause.link != "use" else set()


def _head(clause: Clause) -> str:
    return clause.phrases[0].words[-1].key


def _other_subject(new: Clause, old: Clause) -> bool:
    """Another file or item, or parallel wording: "the free plan allows 5", "the team plan allows 50"."""
    ours, theirs = new.subject - old.keys, old.subject - new.keys
    if not ours or not theirs:
        return False
    code = {word.key for word in (*new.words, *old.words) if word.sorts - JOBS - {"proper"}}
    if ours & code and theirs & code:
        return True
    if new.predicate != old.predicate:
        return False
    if new.subject & old.subject:
        return _head(new) == _head(old)
    return not (new.subject & old.keys or old.subject & new.keys) and bool(new.mentions & old.mentions)


def _same_attribute(new: Clause, old: Clause, *, is_close: bool) -> bool:
    facets = {_facet(new), _facet(old)}
    if bound_differently(new, old) or "connection" in facets or (len(facets) > 1 and "" not in facets):
        return False
    if (new.past and "" in facets) or (new.link == old.link and new.link in ("use", "need", "have")):
        return False
    ours, theirs = (
        [each for each in a.phrases if each.keys - b.mentions - LABELS] for a, b in ((new, old), (old, new))
    )
    return any(_fill_one_place(new, one, old, other, is_close=is_close) for one, other in product(ours, theirs))


def _fill_one_place(new: Clause, ours: Phrase, old: Clause, theirs: Phrase, *, is_close: bool) -> bool:
    """Values of one sort do. Other values do under verbs that agree, or if the facts are close in meaning."""
    is_one_facet, is_general = _facet(new) == _facet(old), bool(new.link or old.link)
    if measure(ours) or measure(theirs):
        is_alike = {measure(ours), measure(theirs)} in ({measure(ours)}, {"frequency", "duration"})
        counted = {each.words[-1].key for each in (ours, theirs) if each.words[-1].kind == "plain"}
        return is_alike and (is_one_facet or is_general) and (measure(ours) != "count" or len(counted) < 2)
    one, other = _sorts(new, ours.keys - old.keys), _sorts(old, theirs.keys - new.keys)
    if do_other_jobs(one, other) or (one and other and not one & other and not (one | other) & {"proper", "path"}):
        return False
    roles = {role(ours), role(theirs)}
    if one & other & JOBS or (is_one_facet and one & other and len(roles - {""}) <= 1):
        return True
    if not is_one_facet:  # "is stored in plain text" and "is hashed with argon2"; "works at Acme" and "is at Globex"
        is_placed = "be" in (new.link, old.link) and bool(one & other) and len(roles) == 1
        return is_close and is_general and (is_placed or not (one if _facet(old) else other))
    if new.verb and (new.predicate == old.predicate or _facet(new)) and len(roles) == 1 and "" not in roles:
        return True
    return is_close and bool(new.subject and old.subject) and (len(roles - {""}) <= 1 or not (one and other))


def _facet(clause: Clause) -> str:
    is_adjective = clause.passive and clause.complements and not clause.complements[0].preposition  # "signed cookies"
    return "" if is_adjective else _FACETS.get(clause.predicate, "")


def _sorts(clause: Clause, keys: frozenset[str]) -> set[str]:
    return {sort for word in clause.words if word.key in keys for sort in word.sorts} - {"identifier"}


def holds_elsewhere(new: Claim, old: Claim, similarity: float | None) -> bool:
    """Whether the later claim is an exception to the earlier, or a change in another part of the project."""
    ours, theirs = new.clause, old.clause
    subject = theirs.subject - LABELS
    if not subject or not ours.phrases:
        return False
    if new.old or new.ended:
        is_far = similarity is not None and similarity < _SAME_PART
        return is_far and bool(ours.subject - VAGUE - theirs.keys) and not roots(subject) & roots(ours.mentions)
    if new.news:  # a move says nothing of what a thing depends on, or of how it is tested
        return bool(new.new and _facet(theirs)) and not _sorts(ours, ours.keys) & _sorts(theirs, theirs.keys)
    first = ours.phrases[0]
    if first.preposition in ("in", "on", "for") and not first.keys & theirs.keys:
        return True
    return new.negative != old.negative and theirs.subject < ours.subject and bool(ours.subject - subject - LABELS)


def may_be_namesakes(new: Clause, old: Clause) -> bool:
    """Whether the subjects may be two things of one name: "their limit" and "our limit", "this table" and "that"."""
    if not (new.subject and old.subject):
        return False
    first = [clause.phrases[0] for clause in (new, old)]
    determiners = {phrase.determiner for phrase in first}
    # "A token" may stand for "tokens", and "this project" for the one that the store is about.
    is_generic = determiners <= {"a", "an", "each", "every", "all", ""}
    is_the_project = any(phrase.determiner == "this" and phrase.keys <= _THE_PROJECT for phrase in first)
    return len(determiners) > 1 and bool(determiners & _POINTING) and not (is_generic or is_the_project)


# Recognise an edited copy of a line.
#
# The rules cannot follow a long line or an entry of a list. But most of its words survive an edit, in their order.

_WORD = re.compile(r"\w+")
_CODE = re.compile(r"[`/_]|\w\.\w")
_SHORT = 8
_MOST_WORDS = 200


class _Overlap(NamedTuple):
    kept: int
    """How many words two texts have in common, in order."""
    share: float
    opening: int
    """How many words they both start with."""
    only_grew: bool
    """One holds next to all of the other."""


def is_edited_copy(new: Statement, old: Statement, *, apart: bool) -> bool:
    """`apart` says that a rule has found the two to be about different things."""
    if not (new.claims and old.claims) or _speaks_of_a_fact(new) != _speaks_of_a_fact(old):
        return False
    ours, theirs = new.whole, old.whole
    added, removed = ours.mentions - theirs.mentions, theirs.mentions - ours.mentions
    shared, has_code = len(ours.mentions - added), "`" in new.prose + old.prose
    are_events = ours.past and theirs.past and len(theirs.keys) < _SHORT and not has_code
    are_parts = new.simple and added & QUALIFIERS and removed & QUALIFIERS
    if not shared or are_events or are_parts or _are_numbered(ours, added, added | removed):
        return False
    if new.label and old.label:
        return _is_edited_entry(new, old)
    if 2 * shared < min(len(ours.mentions), len(theirs.mentions)):
        return False
    same = _overlap(new.prose, old.prose)
    if same.kept < 4 or not (same.only_grew or same.share >= (0.55 if same.opening >= 3 else 0.66)):
        return False
    if not (new.simple and old.simple and theirs.has_verb) or (has_code and same.kept >= 5):
        return same.opening > 0 or same.only_grew or same.share >= 0.85
    # The rules have read these two, and found no conflict. That stands, but for a name changed.
    if ours.subject != theirs.subject or ours.negated != theirs.negated or not (added and removed):
        return False
    sorts = {sort for word in (*ours.words, *theirs.words) if word.key in added | removed for sort in word.sorts}
    is_order = not (ours.subject or ours.pronoun or ours.negated)
    if is_order:  # "run prek before a PR" may well stand for "run pre-commit before a PR"
        return sorts == {"identifier"} or not (sorts or apart)
    return "identifier" in sorts and not (apart or ours.negated)


def _is_edited_entry(new: Statement, old: Statement) -> bool:
    told = _overlap(new.prose[len(new.label) :], old.prose[len(old.label) :])
    labels = [_WORD.findall(each.label.partition("=")[0].lower()) for each in (new, old)]
    if labels[0] != labels[1]:  # a command or a file that has a new name
        return told.kept >= 3 and (told.share == 1 or (told.only_grew and _overlap(new.label, old.label).kept > 1))
    # A file or a function is described once, but a field such as "Output:" comes again in every section.
    is_alike = told.share >= 0.3 if _CODE.search(old.label) else _overlap(new.prose, old.prose).share >= 0.62
    return is_alike or told.only_grew


def _overlap(one: str, other: str) -> _Overlap:
    ours, theirs = ([stem(word) for word in _WORD.findall(text.lower())[:_MOST_WORDS]] for text in (one, other))
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    first, *_ = blocks = matcher.get_matching_blocks()
    kept = sum(block.size for block in blocks)
    only_grew = kept >= max(2, 0.9 * min(len(ours), len(theirs)))
    return _Overlap(kept, matcher.ratio(), first.size if first.a == first.b == 0 else 0, only_grew)


def _speaks_of_a_fact(statement: Statement) -> bool:
    """A wish, an addition or a switch often repeats the words of the fact that it speaks of."""
    return statement.simple and any(claim.unreal or claim.additive or claim.change for claim in statement.claims)


def _are_numbered(clause: Clause, added: frozenset[str], differing: frozenset[str]) -> bool:
    """Entries of one list: the same words around different numbers, which are not versions."""
    if not all(any(map(str.isdigit, key)) for key in differing):
        return False
    if len(clause.keys) < _SHORT:
        return clause.has_verb or not any(word.kind == "number" and "." in word.key for word in clause.words)
    return any(measure(phrase) and phrase.keys & added and numbers_an_item(phrase, clause) for phrase in clause.phrases)
