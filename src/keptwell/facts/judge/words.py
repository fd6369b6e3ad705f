"""Split a clause into words, and say what sort of word each is."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from keptwell.facts.judge import vocabulary as v
from keptwell.facts.judge.quantities import in_largest_unit, plain_number, time_of_day
from keptwell.text.products import FAMILIES

Kind = Literal["grammar", "plain", "name", "number", "unit"]


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """As written, in lower case."""
    key: str
    """The same for all spellings and inflections."""
    kind: Kind
    sorts: frozenset[str] = frozenset()
    """What it is an example of: a path, a weekday, a database."""


SHAPES = {
    "url": r"\w+://.+|(?:[\w-]+\.)+(?:com|org|net|io|dev|app|internal|local|cloud|co)(?:[:/].*)?",
    "email": r"[\w.+-]+@[\w.-]+",
    "channel": r"#[a-z][\w-]*",
    "handle": r"@[\w/-]+",
    "flag": r"--?[A-Za-z].*",
    "region": r"(?:us|eu|ap|sa|ca|me|af|europe|asia)-[a-z]+-?\d[a-z]?",
    "path": r".*[/\\].*|.*\.(?:json|ya?ml|toml|ini|cfg|conf|env|md|txt|py|[jt]sx?|go|rs|rb|sh|sql|xml|lock)",
    "variable": r"\$?[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+",
    "identifier": r".*(?:[\d_.:+#=<>*$@]|[a-z][A-Z]).*",
}
NUMBER_SHAPES = {
    "date": r"\d{4}-\d\d-\d\d|\d\d?(?:st|nd|rd|th)",
    "clock": r"\d\d?:\d\d(?::\d\d)?(?:[ap]m)?|\d\d?[ap]m",
    "money": r"[$€£]\d[\d.]*k?",
    "count": r"[~^#]?[-v]?\d+(?:\.(?:\d+|x))*[k+]?",
}
_SHAPES = re.compile("|".join(f"(?P<{name}>{shape})" for name, shape in SHAPES.items()))
_NUMBER_SHAPES = re.compile("|".join(f"(?P<{name}>{shape})" for name, shape in NUMBER_SHAPES.items()))
_PHRASES = [(re.compile(phrase, re.IGNORECASE), plain) for phrase, plain in v.PHRASES.items()]
_ANY_PHRASE = re.compile(rf"\b(?:{'|'.join(v.PHRASES)})(?![\w-])", re.IGNORECASE)
_TWO_WORD_PRODUCT = re.compile(
    rf"\b(?:{'|'.join(name.replace('-', ' ') for name in FAMILIES if '-' in name)})\b", re.IGNORECASE
)
_TOKEN = re.compile(r"""[^\s"“”`()\[\],;]+(?:(?<=\d),\d{3}\b[^\s"“”`()\[\],;]*)*|,""")
_NUMBER_AND_UNIT = re.compile(r"(\d+(?:\.\d+)?)-?([a-z%]+)")
_GRAMMAR = v.DETERMINERS | v.SPEAKERS | v.AUXILIARIES | v.NEGATIONS | v.FILLERS | v.PREPOSITIONS | v.CONJUNCTIONS
_USUAL = {spelling: usual for usual, spellings in v.SYNONYMS.items() for spelling in spellings.split()}
_UNITS = {
    spelling: Word(spelling, unit.split()[0], "unit", frozenset({measure}))
    for measure, units in v.UNITS.items()
    for unit in units.split("|")
    for spelling in unit.split()
}
_SERIES = {word: name for name, words in v.SERIES.items() for word in words.split()}


def plain_english(text: str) -> str:
    """Spell out contractions, and put set phrases in one form."""
    text = _TWO_WORD_PRODUCT.sub(lambda name: name[0].replace(" ", "-"), text.replace("’", "'"))
    return _ANY_PHRASE.sub(_plain_phrase, text)


def _plain_phrase(found: re.Match[str]) -> str:
    for phrase, plain in _PHRASES:
        if (match := phrase.match(found.string, found.start())) and match.end() == found.end():
            return match.expand(plain)
    return found[0]


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Drop inflections only. A search stemmer goes too far here: it makes `production` a `product`."""
    word = _USUAL.get(word, word)
    if word in FAMILIES or not word.isalpha():
        return word
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<=..[^sui])s$|(?<=[^aeiou]{2}[ui])s$|(?<=^pr)s$|(?<=[jlpr]i)s$|(?<=menu)s$", "", word)
    if (root := re.sub(r"(?<!e)ed$|ing$", "", word)) != word and re.search(r"[aeiouy].|.[aeiouy].|..y", root):
        word = re.sub(r"([^aeioulsfz])\1$", r"\1", root)
    return re.sub(r"(?<=...)e$", "", re.sub(r"(?<=...)is(?=e$|ation$|$)", "iz", word))


def stems(words: frozenset[str] | str) -> frozenset[str]:
    return frozenset(map(stem, words.split() if isinstance(words, str) else words))


def split_words(clause: str, *, opens_sentence: bool = True) -> list[Word]:
    words: list[Word] = []
    for token in _TOKEN.findall(clause):
        bare = token.rstrip(".:!?").strip("'").removesuffix("'s")
        if bare.startswith("**"):
            bare = bare.strip("*")
        unit = _unit(bare.lower()) if words and words[-1].kind == "number" else None
        if bare and bare not in "-–—":
            words += [unit] if unit else _read(bare, opens_sentence and not words)
            if len(words) > 1 and words[-1].kind == "unit":
                number, larger = in_largest_unit(words[-2].key, words[-1].key)
                words[-2:] = replace(words[-2], key=number), replace(words[-1], key=larger)
        if token.endswith(":"):
            words.append(Word(":", ":", "grammar"))
    return words


def _unit(text: str) -> Word | None:
    return _UNITS.get(text) or _UNITS.get(text.removesuffix("s")) or _UNITS.get(text.replace("ies", "y"))


@lru_cache(maxsize=8192)
def _read(token: str, opens_clause: bool) -> tuple[Word, ...]:
    text = token.lower()
    if number := _number(text):
        return number
    is_capitalised = token != text and not opens_clause and token != "I"
    usual = "golang" if token == "Go" and is_capitalised else _USUAL.get(text, text)
    if usual in FAMILIES:
        return (Word(text, usual, "name", FAMILIES[usual]),)
    if text in _GRAMMAR and not (is_capitalised and token in ("A", "US", "IT")):
        return (Word(text, text, "grammar"),)
    if series := _SERIES.get(text) or _SERIES.get(text.removesuffix("s")):
        return (Word(text, time_of_day(text) if series == "clock" else stem(text), "name", frozenset({series})),)
    if usual == text and (shape := _SHAPES.fullmatch(token[:200])):
        key = token if shape.lastgroup == "flag" else text.removeprefix("./").rstrip("/") or text
        return (Word(text, key, "name", frozenset({str(shape.lastgroup)})),)
    if "-" in text.strip("-"):
        return tuple(_part_of_compound(part) for part in text.split("-") if part and part != "of")
    if is_capitalised and usual == text:
        return (Word(text, stem(text), "name", frozenset({"proper"})),)
    return (Word(text, stem(text), "plain"),)


def _part_of_compound(part: str) -> Word:
    return Word(part, v.NUMBER_WORDS.get(part) or stem(part), "name", frozenset({"identifier"}))


def _number(text: str) -> tuple[Word, ...]:
    digits = v.NUMBER_WORDS.get(text) or {"twice": "2x", "once": "1x"}.get(text) or text.replace(",", "")
    if shape := _NUMBER_SHAPES.fullmatch(digits):
        key = time_of_day(digits) if shape.lastgroup == "clock" else plain_number(digits)
        return (Word(text, key, "number", frozenset({str(shape.lastgroup)})),)
    if (joined := _NUMBER_AND_UNIT.fullmatch(digits)) and (unit := _unit(joined[2])):
        return Word(joined[1], joined[1], "number", frozenset({"count"})), unit
    return ()
