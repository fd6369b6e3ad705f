"""Cut stored text into pieces, each with a flag that says whether to highlight it."""

import re
from difflib import SequenceMatcher

from keptwell.text.clean import shorten
from keptwell.text.terms import query_terms

Pieces = list[tuple[str, bool]]
_WORD = re.compile(r"(\w+)")
_LEAD_IN = 60
_COMPARED_CHARS = 600


def excerpt(text: str, query: str, chars: int) -> Pieces:
    """About `chars` characters from around the first match, with the query's words highlighted."""
    terms = set(query_terms(query))
    if not terms:
        return [(shorten(text, chars), False)]

    def matches(word: str) -> bool:
        return not terms.isdisjoint(query_terms(word))

    if len(text) > chars:
        first = next((word.start() for word in _WORD.finditer(text) if matches(word[0])), 0)
        if first > chars - _LEAD_IN:
            text = "…" + text[text.rfind(" ", first - 2 * _LEAD_IN, first - _LEAD_IN) + 1 or first :]
    return [(part, matches(part)) for part in _WORD.split(shorten(text, chars))]


def contrast(text: str, other: str) -> Pieces:
    """The text with what the other lacks highlighted, unless the two are too unlike for that to help."""
    words, others = (shorten(each, _COMPARED_CHARS).split() for each in (text, other))
    ours, theirs = ([word.casefold().strip(".,;:") for word in each] for each in (words, others))
    matcher = SequenceMatcher(None, ours, theirs)
    if matcher.ratio() < 0.4:
        return [(" ".join(words), False)]
    runs = [(" ".join(words[start:end]), change != "equal") for change, start, end, _, _ in matcher.get_opcodes()]
    return [piece for run in runs if run[0] for piece in (run, (" ", False))][:-1]
