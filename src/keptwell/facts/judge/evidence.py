"""How sure a rule is that one claim ends another, and the measures of words that all rules share."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache

from keptwell.english import Phrase, Word, stems
from keptwell.english import vocabulary as v
from keptwell.english.clauses import LABELS
from keptwell.text.products import JOBS

ATTRIBUTES = stems(v.ATTRIBUTES)
OPPOSITES = {stems(pair) for pair in v.OPPOSITES.split("|")}
QUALIFIERS = stems(v.QUALIFIERS)
VAGUE = LABELS | stems(v.ROLES)
"""Words that single nothing out."""
# Prepositions that give a word the same role.
_ROLES = {"place": "in on at inside across", "target": "to into onto", "means": "with via through by"}
_ROLE_OF = {preposition: role for role, prepositions in _ROLES.items() for preposition in prepositions.split()}
_ENDING = re.compile(r"(?<=...)(?:er|or|ion|ment)$")


class Evidence(IntEnum):
    APART = -1
    """The two are about different things, so no other rule need look."""
    NONE = 0
    WEAK = 1
    """Enough to flag a possible conflict."""
    LIKELY = 2
    """Enough to retire a fact, unless it fits another just as well."""
    STRONG = 3


def role(phrase: Phrase) -> str:
    return _ROLE_OF.get(phrase.preposition, phrase.preposition)


def same_role(ours: Phrase, theirs: Phrase) -> bool:
    """A job that runs "at 6" may also run "for 20 minutes"."""
    roles = {role(ours), role(theirs)} - {""}
    return len(roles) <= 1 or roles in ({"place", "target"}, {"place", "under"})


def roots(keys: Iterable[str]) -> set[str]:
    """Enough of each word to match `scheduler` with `scheduled`."""
    return set(map(root, keys))


@lru_cache(maxsize=8192)
def root(key: str) -> str:
    return _ENDING.sub("", key)[:5] if key.isalpha() else key


def job_in_words(products: Iterable[Word]) -> frozenset[str]:
    """What goes without saying beside these products: "cache" beside Redis."""
    return stems(" ".join(sort.lower() for word in products for sort in word.sorts & JOBS))
