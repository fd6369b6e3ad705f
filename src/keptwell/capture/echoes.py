"""Keep what Keptwell or the client put into a conversation from being captured as if someone had said it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from keptwell.text.sentences import sentences
from keptwell.text.terms import index_terms

WRAPPED = re.compile(
    r"<(keptwell-memory|system-reminder|hook_context|hook_prompt|environment_context|ide_opened_file|ide_selection)"
    r"\b.*?(?:</\1>|\Z)",
    re.DOTALL,
)
RECALLED_LINE = re.compile(r"^[ >]*- \[\d+\] (?P<text>.+) \(\w+, \d{4}-\d\d-\d\d, .*$", re.MULTILINE)
ACKNOWLEDGEMENT = re.compile(
    r"(?:(?:ok(?:ay)?|k|y|yes|yep|yeah|no|nope|sure|thanks|thank you|thx|noted|done|got it|understood|great|good|fine"
    r"|nice|perfect|cool|lgtm|sounds good|will do|go ahead|go on|continue|proceed|please|hi|hello|hey)\b\W*){0,4}",
    re.IGNORECASE,
)
# How an agent introduces what it recalls.
RECALLING = frozenset(
    index_terms("according memory memories remember recall noted notes saved earlier previously mentioned said project")
)
OVERLAP = 0.75


def own_words(text: str) -> str:
    """A message without injected text."""
    return RECALLED_LINE.sub("", WRAPPED.sub("", text)).strip()


def is_acknowledgement(text: str) -> bool:
    return len(text) < 80 and bool(ACKNOWLEDGEMENT.fullmatch(text))


class Echoes(NamedTuple):
    """The memories that an agent was shown, to tell when it is only repeating them."""

    shown: frozenset[frozenset[str]] = frozenset()

    def and_also(self, texts: Iterable[str]) -> "Echoes":
        """A copy, since more memories bear only on what is said after them."""
        return Echoes(self.shown | {terms for text in texts if (terms := frozenset(index_terms(text)))})

    def adds_nothing(self, message: str) -> bool:
        said = (part for sentence in sentences(message) for part in sentence.text.split(": "))
        return bool(self.shown) and all(is_acknowledgement(part) or self._is_covered(_terms(part)) for part in said)

    def repeats(self, statement: str) -> bool:
        terms = _terms(statement)
        return self._is_covered(terms) or any(len(terms & shown) >= OVERLAP * len(shown) for shown in self.shown)

    def _is_covered(self, terms: frozenset[str]) -> bool:
        return any(len(terms & shown) >= OVERLAP * len(terms) for shown in self.shown)


def _terms(text: str) -> frozenset[str]:
    return frozenset(index_terms(text)) - RECALLING
