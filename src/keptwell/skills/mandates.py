"""Find what a source demands: its numbered steps, and its sentences that say must or never."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from markdown_it import MarkdownIt

from keptwell.skills.ir.procedure import MAX_QUOTE, Level, Rule
from keptwell.skills.source import body
from keptwell.text.clean import clean

NEVER = re.compile(
    r"\b(never|(must|shall|should|may) not|mustn['’]t|shouldn['’]t|forbidden|prohibited)\b"
    r"|(^|[,;:—] |\b(and|but|please) )(do not|don['’]t)\b(?! (have|know|need|exist|want)\b)"
    r"|^(?-i:NO [A-Z]+ [A-Z]+)",
    re.IGNORECASE,
)
MUST = re.compile(
    r"\b(must|shall|always|mandatory|(is|are) required|(has|have) to)\b"
    r"|^(make sure|be sure|ensure|confirm|verify|only)\b"
    r"|\bask\b.{0,40}\b(consent|approval|permission|confirmation)\b",
    re.IGNORECASE,
)
NUMBERED_HEADING = re.compile(r"^((step|phase|stage) \d+|\d+[a-z]?[.)] )", re.IGNORECASE)
NUMBERED_LINE = re.compile(r"^\s*\d+[.)]\s+(\S.*)")
SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<=[.!?])[*_]*\s+(?=[^a-z\s])")
MARKUP = re.compile(r"[*`]|^\s*>", re.MULTILINE)
EMPHASIS = re.compile(r"(`[^`]*`)|\*\*|^\s*>", re.MULTILINE)
CODE_SPAN = re.compile(r"`[^`]*`")
PROSE_FENCES = ("", "text", "txt", "plain")
PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
MAX_REQUEST_SENTENCES = 12
INTRODUCTION_SENTENCES = 2
AMENDMENT = "\n\n## Amendment\n\n"


@dataclass(frozen=True)
class Mandate:
    rule: Rule
    numbered: bool


def mandates(source: str) -> list[Mandate]:
    """In order, as rules r1, r2 and so on. An amendment leaves the earlier ids as they were."""
    found: dict[str, tuple[Level, bool]] = {}
    for section in body(source).split(AMENDMENT):
        for text, numbered in _demands(list(_pieces(section))):
            quote = " ".join(EMPHASIS.sub(lambda match: match[1] or "", text).split())[:MAX_QUOTE]
            if plain(quote) and (numbered or quote not in found):
                found[quote] = (_level(text) or "must", numbered)
    return [
        Mandate(Rule(id=f"r{number}", level=level, quote=quote), numbered)
        for number, (quote, (level, numbered)) in enumerate(found.items(), 1)
    ]


def amended(source: str, request: str) -> str:
    """The source with a further request, which a new version must cover too."""
    return source if not request or plain(request) in plain(source) else f"{source}{AMENDMENT}{request}"


def introduction(source: str) -> list[str]:
    """The opening sentences, where a source says what it is for."""
    opening = islice(takewhile(lambda piece: not piece[1], _pieces(body(source))), INTRODUCTION_SENTENCES)
    return [text for text, _ in opening if _level(text) != "never"]


def plain(text: str) -> str:
    """Text as quotes are compared: without Markdown emphasis, line breaks or case."""
    return " ".join(MARKUP.sub("", clean(text)).translate(PLAIN_PUNCTUATION).casefold().split())


def _demands(pieces: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """A short request in plain words demands all that it says."""
    if len(pieces) <= MAX_REQUEST_SENTENCES and not any(numbered for _, numbered in pieces):
        return pieces
    marked = [(text, numbered) for text, numbered in pieces if numbered or _level(text)]
    return marked or pieces[:MAX_REQUEST_SENTENCES]


def _level(sentence: str) -> Level | None:
    words = " ".join(MARKUP.sub("", CODE_SPAN.sub("code", sentence)).split())
    if words.endswith("?"):
        return None
    never, must = NEVER.search(words), MUST.search(words)
    if never and not (must and must.end() <= never.start()):
        return "never"
    return "must" if must else None


def _pieces(markdown: str) -> Iterator[tuple[str, bool]]:
    """Each sentence, and whether it opens a numbered step. Tables and code are passed over."""
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    for index, token in enumerate(tokens):
        if token.type == "fence" and token.info.strip() in PROSE_FENCES:
            for line in filter(str.strip, token.content.splitlines()):
                step = NUMBERED_LINE.match(line)
                yield (step[1], True) if step else (line, False)
        elif token.type == "inline" and tokens[index - 1].type == "heading_open":
            if NUMBERED_HEADING.match(plain(token.content)):
                yield token.content, True
        elif token.type == "inline" and tokens[index - 1].type == "paragraph_open":
            item = tokens[index - 2]
            numbered = item.type == "list_item_open" and item.info.isdigit()
            for position, sentence in enumerate(SENTENCE_END.split(token.content)):
                yield sentence, numbered and position == 0
