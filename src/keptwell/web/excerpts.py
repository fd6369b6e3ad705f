"""Cut stored text into pieces, each with a flag that says whether to set it apart."""

import re
from difflib import SequenceMatcher

from keptwell.text.clean import shorten
from keptwell.text.terms import query_terms

Pieces = list[tuple[str, bool]]
_WORD = re.compile(r"(\w+)")
_CODE = re.compile(r"```(?:[\w+-]*\s)?(.+?)(?:\s?```|$)|(?<!`)`([^`\n]+)`(?!`)", re.S)
_LEAD_IN = 60
_COMPARED_CHARS = 600


def excerpt(text: str, query: str, chars: int) -> str:
    """One line of about `chars` characters, from around the first of the query's words."""
    if len(text) > chars and (terms := set(query_terms(query))):
        first = next((word.start() for word in _WORD.finditer(text) if terms & set(query_terms(word[0]))), 0)
        if first > chars - _LEAD_IN:
            text = "…" + text[text.rfind(" ", first - 2 * _LEAD_IN, first - _LEAD_IN) + 1 or first :]
    return shorten(text, chars)


def matching(text: str, query: str) -> Pieces:
    """Flags the query's words, in any of their forms."""
    terms = set(query_terms(query))
    return [(part, bool(terms & set(query_terms(part)))) for part in _WORD.split(text)] if terms else [(text, False)]


def backticked(text: str) -> Pieces:
    """Flags what stands in backticks or a fence, which an excerpt may have left open."""
    return [(part, place % 3 > 0) for place, part in enumerate(_CODE.split(text)) if part]


def contrast(text: str, other: str) -> Pieces:
    """Flags what the other text lacks, unless the two are too unlike for that to help."""
    words, others = (shorten(each, _COMPARED_CHARS).split() for each in (text, other))
    ours, theirs = ([word.casefold().strip(".,;:") for word in each] for each in (words, others))
    matcher = SequenceMatcher(None, ours, theirs)
    if matcher.ratio() < 0.4:
        return [(" ".join(words), False)]
    runs = [(" ".join(words[start:end]), change != "equal") for change, start, end, _, _ in matcher.get_opcodes()]
    return [piece for run in runs if run[0] for piece in (run, (" ", False))][:-1]
