"""Where sentences begin and end. Every part of Keptwell that needs sentences gets them here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_NARROWEST_WRAP = 55
# Code, quotations and abbreviations are matched only to be stepped over.
_STOP = re.compile(
    r"""(?=[`"“.!?。！？।؟\n]|(?i:\b[a-z]{1,6}\.))  # tried at every character, so it must fail fast
    (?: `[^`\n]{1,200}+` | (?<!\w)"[^"\n]{1,400}?(?<![.!?])" | “[^”\n]{1,400}?(?<![.!?])”
    | (?<![\w.])(?i:e\.g|i\.e|vs|cf|approx|incl|mrs?|dr)\. | \betc\.(?=\ [a-z])
    | (?<!\w)["“][^"”\n]{1,400}+["”] (?P<quoted>(?=[ ]+[^a-z\s]))?
    | (?P<stop>(?<![.!?])[.!?]++[*_)\]"'”’]*+(?=\s|$) | [。！？।؟]++[」』）]*+)
    | (?P<line>\n) )""",
    re.VERBOSE,
)
_ITEM_NUMBER = re.compile(r"\s*\d{1,3}\.")
_RUNS_ON = re.compile(r"[ \t]*[a-z`(]")


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    """Exactly `source[start:end]`, with no space at either end."""
    start: int
    end: int


def sentences(text: str, start: int = 0, end: int | None = None, *, paragraph: bool = False) -> Iterator[Sentence]:
    """The sentences of `text[start:end]`, in any script, with their offsets in `text`. The time taken is linear.

    A full stop inside a code span, a quotation, a name or an abbreviation ends nothing. A line break ends a sentence
    unless the line looks hard-wrapped; with `paragraph`, the text is known to be one paragraph, and none does.
    """
    end = len(text) if end is None else end
    line_start = start
    for found in _STOP.finditer(text, start, end):
        if found.lastgroup == "line":
            is_full = found.start() - line_start >= _NARROWEST_WRAP and text[found.start() - 1] != ":"
            line_start = found.end()
            if paragraph or (is_full and _RUNS_ON.match(text, line_start, end)):
                continue
        elif found.lastgroup is None or _ITEM_NUMBER.fullmatch(text, start, found.end()):
            continue
        yield from _trimmed(text, start, found.end())
        start = found.end()
    yield from _trimmed(text, start, end)


def _trimmed(text: str, start: int, end: int) -> Iterator[Sentence]:
    written = text[start:end].lstrip()
    if bare := written.rstrip():
        yield Sentence(bare, end - len(written), end - len(written) + len(bare))
