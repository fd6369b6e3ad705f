"""Recognise an edited copy of a line.

The rules cannot follow a long line or an entry of a list. But most of its words survive an edit, in their order.
"""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from keptwell.english import Clause, Statement
from keptwell.english.words import stem
from keptwell.facts.judge.amounts import measure, numbers_an_item
from keptwell.facts.judge.evidence import QUALIFIERS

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
    if not (new.claims and old.claims) or _is_remark(new) != _is_remark(old):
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


def _is_remark(statement: Statement) -> bool:
    """A wish, an addition or a switch often repeats the words of the fact that it speaks of."""
    return statement.simple and any(claim.unreal or claim.additive or claim.change for claim in statement.claims)


def _are_numbered(clause: Clause, added: frozenset[str], differing: frozenset[str]) -> bool:
    """Entries of one list: the same words around different numbers, which are not versions."""
    if not all(any(map(str.isdigit, key)) for key in differing):
        return False
    if len(clause.keys) < _SHORT:
        return clause.has_verb or not any(word.kind == "number" and "." in word.key for word in clause.words)
    return any(measure(phrase) and phrase.keys & added and numbers_an_item(phrase, clause) for phrase in clause.phrases)
