"""The sentences of a text, and which of them assert something."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

LONGEST = 4_000
"""A longer run without a full stop is data and not prose."""

_FENCED = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_MARKUP = re.compile(r"^[ \t]*(?:[-*+•]|#{1,6}|\d{1,3}[.)])[ \t]+|\*\*|^[ \t]*>.*", re.MULTILINE)
_WRAPPED = re.compile(r"[^\n]{60}(?<=[\w,])\n(?=[a-z])")
_BREAK = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|\n")
_CODE = re.compile(r"`[^`\n]{1,200}`")
_ASIDE = re.compile(r"`[^`]{1,200}`|(?<!\w)\([^()]{1,200}\)|\"[^\"]{1,400}\"|“[^”]{1,400}”")

_QUESTION = re.compile(r"\W*(?:does|did|is|are|was|were|why|how|what|which|who|whether|can|do (?:we|you|they))\b")
DOUBTS = r"""
    maybe|perhaps|possibly|probably|apparently|supposedly|allegedly|hopefully|ideally|someday|eventually\ will|if|unless
    |not\ sure|unsure|unclear|i\ (?:think|guess|believe)|next\ (?:week|month|quarter|year|sprint)|tomorrow|tbd
    |in\ (?:the\ )?future|in\ theory|hypothetical\w*|nothing\ decided|not\ (?:yet\ )?decided|undecided|not\ true
    |is\ (?:wrong|false|a\ myth)|(?:rolled|moved|switched|went)\ back\b(?!\ (?:to|from))|reverted
"""
"""Anywhere in a sentence, these make all of it uncertain."""
PREFACES = r"""
    (?<!\bin\ )(?<!\bsince\ )(?<!\bof\ )(?<!\blast\ )may(?!\ \d)
    |might|could|would|should|whether|suppose|assum(?:e|ing)|imagine|pretend|consider\w*|think\w*|thought|wonder\w*
    |want\w*|wish\w*|hop(?:e|es|ing)|plan(?:s|ned|ning)?(?=\ to|\ is|\ on|:)|propos\w+|suggest\w*|evaluat\w+|try|trying
    |tried|going\ to|intend\w*|todo|rfc|idea(?=:)|option(?:\ \w+)?(?=:)|alternative\w*|example|e\.g|rumou?r\w*|rejected
    |previously|formerly|originally|used\ to|back\ (?:then|in)|once|when|whenever|until|before|in\ case|myth|false|wrong
    |goal(?=:|\ is)|old(?=:)|either|otherwise
"""
"""These make uncertain what follows them."""
_DOUBT = re.compile(rf"(?<![\w./-])(?:{DOUBTS})(?![\w/-])", re.VERBOSE)
_PREFACE = re.compile(rf"(?<![\w./-])(?:{PREFACES})(?![\w/-])", re.VERBOSE)


@dataclass(frozen=True, slots=True)
class Sentence:
    start: int
    """Its offset in the text. The three strings below are as long as the original, so offsets hold in each."""
    written: str
    text: str
    """Without asides and quotations."""
    plain: str
    """Also in lower case and with code masked: the string that cues are matched in."""

    @property
    def asserted(self) -> int:
        """How many of its characters state something, as opposed to asking, wishing or supposing."""
        if self.plain.rstrip(" )\"'").endswith("?") or _QUESTION.match(self.plain) or _DOUBT.search(self.plain):
            return 0
        preface = _PREFACE.search(self.plain)
        return preface.start() if preface else len(self.plain)


def prose(text: str) -> str:
    """The text with code blocks, quoted lines and list markers blanked, and wrapped lines joined."""
    text = _WRAPPED.sub(lambda line: line[0][:-1] + " ", _FENCED.sub(_blank, text.replace("’", "'")))
    return _MARKUP.sub(lambda mark: " " * len(mark[0]), text)


def sentences(text: str) -> Iterator[Sentence]:
    text = prose(text)
    start = 0
    for end, following in [*(gap.span() for gap in _BREAK.finditer(text)), (len(text), 0)]:
        written = text[start:end].strip()
        if 0 < len(written) <= LONGEST:
            bare = _ASIDE.sub(_hide, written)
            plain = _lower(_CODE.sub(lambda code: "x" * len(code[0]), bare))
            yield Sentence(text.index(written, start), written, bare, plain)
        start = following


def _blank(found: re.Match[str]) -> str:
    return "\n" * len(found[0])


def _hide(aside: re.Match[str]) -> str:
    """A sentence reads on across brackets, but a quotation fills a place in it. One quoted word is a name."""
    text = aside[0]
    if text[0] == "`":
        return text
    if text[0] == "(":
        return " " * len(text)
    return '"' * len(text) if " " in text else f" {text[1:-1]} "


def _lower(text: str) -> str:
    lowered = text.lower()
    return lowered if len(lowered) == len(text) else "".join(letter.lower()[0] for letter in text)
