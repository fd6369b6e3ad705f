"""Split a clause into words, say what sort of word each is, and give equal amounts one spelling."""

import re
from decimal import Decimal
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from keptwell.english import vocabulary as v
from keptwell.text.keys import fold
from keptwell.text.products import PRODUCTS

Kind = Literal["grammar", "plain", "name", "number", "unit"]


class Word(NamedTuple):
    text: str
    """In lower case."""
    key: str
    """The same for all spellings and inflections."""
    kind: Kind
    sorts: frozenset[str] = frozenset()
    """What it is an example of: a path, a weekday, a database."""
    written: str = ""
    """Its token as typed. Of the words of one token, such as `billing-api`, only the first has it."""
    aside: bool = False
    """It stands in brackets."""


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
LITERAL = re.compile(r'`[^`\n]{1,200}`|(?<!\w)"[^"\n]{1,400}"|“[^”\n]{1,400}”')
"""Code or a quotation. Its words are names, whatever they would mean in prose."""
_GLUE = "\ue000"
"""Stands for a space inside one token, so that no pattern cuts a name, a quotation or code in two."""
_SHAPES = re.compile("|".join(f"(?P<{name}>{shape})" for name, shape in SHAPES.items()))
_NUMBER_SHAPES = re.compile("|".join(f"(?P<{name}>{shape})" for name, shape in NUMBER_SHAPES.items()))
_ANY_PHRASE = re.compile(
    rf"{LITERAL.pattern}|(?<!/)\*\*(?!/)|(?<![\w.-])(?:{'|'.join(v.PHRASES)})(?![\w-])", re.IGNORECASE
)
_USUAL = {spelling: usual for usual, spellings in v.SYNONYMS.items() for spelling in spellings.split()}
_LONG_NAMES = {name.replace("-", " ") for name in (*PRODUCTS, *_USUAL) if re.search("[ -]", name)}
_LONG_NAMES -= {"sign in", "log in"}
_FIRST_WORDS = {name.split()[0] for name in _LONG_NAMES}
_BARE = r"""[^\s"“”`()\[\],;]"""
_TOKEN = re.compile(rf"(?:{LITERAL.pattern})(?:'s)?|{_BARE}+(?:\(\)|(?<=\d),\d{{3}}\b{_BARE}*)*|[,()]")
_NUMBER_AND_UNIT = re.compile(r"(\d+(?:\.\d+)?)-?([a-z%]+)")
_DECIMAL = re.compile(r"\d{1,12}(?:\.\d{1,6})?")
_CLOCK = re.compile(r"(\d\d?)(?::(\d\d))?(?::00)?([ap]m)?")
_GRAMMAR = v.DETERMINERS | v.SPEAKERS | v.AUXILIARIES | v.NEGATIONS | v.FILLERS | v.PREPOSITIONS | v.CONJUNCTIONS
_BEFORE_A_PRODUCT = v.word_set("on off onto from use uses using")
_UNITS = {
    spelling: Word(spelling, unit.split()[0], "unit", frozenset({measure}))
    for measure, units in v.UNITS.items()
    for unit in units.split("|")
    for spelling in unit.split()
}
_SMALLER_UNITS = {larger: (unit, factor) for unit, (larger, factor) in v.LARGER_UNITS.items()}
_SERIES = {word: name for name, words in v.SERIES.items() for word in words.split()}
_IDENTIFIER, PROPER = frozenset({"identifier"}), frozenset({"proper"})


def plain_english(sentence: str) -> str:
    """Spell out contractions, put set phrases in one form, and make one token of a name of several words."""
    tokens = sentence.replace("’", "'").replace("→", "->").replace(_GLUE, " ").split()
    for at in reversed(range(len(tokens) - 1)):
        for size in (3, 2) if tokens[at].lower().lstrip("(") in _FIRST_WORDS else ():
            if " ".join(tokens[at : at + size]).lower().replace(_GLUE, " ").strip("(),.:;!?") in _LONG_NAMES:
                tokens[at : at + size] = [_GLUE.join(tokens[at : at + size])]
                break
    return _ANY_PHRASE.sub(_plain_phrase, " ".join(tokens))


def _plain_phrase(found: re.Match[str]) -> str:
    if found[0][0] in '`"“*':
        return found[0].replace(" ", _GLUE).strip("*")
    for phrase, plain in v.PHRASES.items():
        if (match := compiled(phrase).match(found.string, found.start())) and match.end() == found.end():
            return match.expand(plain)
    return found[0]


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Most patterns are seldom needed, and compiling them all would slow the start of every command."""
    return re.compile(pattern, re.IGNORECASE)


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Drop inflections only. A search stemmer goes too far here: it makes `production` a `product`."""
    word = _USUAL.get(word, word)
    if (product := PRODUCTS.get(word)) and not product.seldom_meant:
        return product.name.lower()
    if not word.isalpha():
        return word
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<=..[^sui])s$|(?<=[^aeiou]{2}[ui])s$|(?<=^pr)s$|(?<=[jlpr]i)s$|(?<=menu)s$", "", word)
    if (root := re.sub(r"(?<!e)ed$|ing$", "", word)) != word and re.search(r"[aeiouy].|.[aeiouy].|..y", root):
        word = re.sub(r"([^aeioulsfz])\1$", r"\1", root)
    return re.sub(r"(?<=...)e$", "", re.sub(r"(?<=...)is(?=e$|ation$|$)", "iz", word))


def stems(words: frozenset[str] | str) -> frozenset[str]:
    """The keys of a set of words, or of words that spaces separate."""
    return frozenset(map(stem, words.split() if isinstance(words, str) else words))


def split_words(clause: str, *, opens_sentence: bool = True, is_value: bool = False) -> list[Word]:
    words: list[Word] = []
    depth = 0
    for token in _TOKEN.findall(clause):
        if token in "()":
            depth = max(0, depth + (1 if token == "(" else -1))
            continue
        before = words[-1] if words else None
        if before and before.kind == "number" and (unit := _unit(token.lower().rstrip(".:!?"))):
            found: tuple[Word, ...] = (unit._replace(written=token),)
        else:
            suits_a_product = before.text in _BEFORE_A_PRODUCT if before else is_value
            found = _read(token, opens_sentence and not before, suits_a_product)
        words += [word._replace(aside=True) for word in found] if depth else found
        if found and len(words) > 1 and words[-1].kind == "unit":
            number, larger = _in_largest_unit(words[-2].key, words[-1].key)
            words[-2:] = words[-2]._replace(key=number), words[-1]._replace(key=larger)
        if token.endswith(":"):
            words.append(Word(":", ":", "grammar", aside=bool(depth)))
    return words


@lru_cache(maxsize=8192)
def _read(token: str, opens_sentence: bool, suits_a_product: bool) -> tuple[Word, ...]:
    written = token.replace(_GLUE, " ").rstrip(".:!?").strip("'")
    bare = written.removesuffix("'s")
    if bare[:1] == "`" or (bare[:1] in '"“' and " " in bare):
        tokens = re.findall(f"{_BARE}+", bare)
        inner = [part for each in tokens for part in _sort(each.rstrip(".:") or each, True, True)]
        kept = ("name", "number", "unit") if bare.strip("`")[:1].isdigit() else ("name",)
        words = [word if word.kind in kept else Word(word.text, word.key, "name", _IDENTIFIER) for word in inner]
    else:
        bare, written = bare.strip('"“”').removesuffix("()"), written.strip('"“”')
        words = _sort(bare, opens_sentence, suits_a_product) if bare.strip("-–—") else []
    return (words[0]._replace(written=written), *words[1:]) if words else ()


def _sort(token: str, opens_sentence: bool, suits_a_product: bool) -> list[Word]:
    text = token.lower()
    if number := _number(text):
        return number
    is_capitalised = token != text and not opens_sentence and token != "I"
    product = None if text[0] in "@-" else PRODUCTS.get(fold(text))
    if product and (not product.seldom_meant or is_capitalised or suits_a_product):
        name = product.name.lower()
        is_variant = text.startswith(name) and any(map(str.isdigit, text))  # argon2i is not argon2id
        return [Word(text, text if is_variant else name, "name", product.jobs or PROPER)]
    if text in _GRAMMAR and not (is_capitalised and token in ("A", "US", "IT")):
        return [Word(text, text, "grammar")]
    if series := _SERIES.get(text) or _SERIES.get(text.removesuffix("s")):
        return [Word(text, _time_of_day(text) if series == "clock" else stem(text), "name", frozenset({series}))]
    if (hyphenated := text.replace(" ", "-")) in _USUAL:
        return [Word(text, stem(hyphenated), "plain")]
    if shape := _SHAPES.fullmatch(token[:200]):
        key = token if shape.lastgroup == "flag" else text.removeprefix("./").rstrip("/") or text
        return [Word(text, key, "name", frozenset({str(shape.lastgroup)}))]
    if "-" in text.strip("-"):
        parts = (part for part in text.split("-") if part and part != "of")
        return [Word(part, v.NUMBER_WORDS.get(part) or stem(part), "name", _IDENTIFIER) for part in parts]
    return [Word(text, stem(text), "name", PROPER) if is_capitalised else Word(text, stem(text), "plain")]


def _unit(text: str) -> Word | None:
    return _UNITS.get(text) or _UNITS.get(text.removesuffix("s")) or _UNITS.get(text.replace("ies", "y"))


def _number(text: str) -> list[Word]:
    digits = v.NUMBER_WORDS.get(text) or {"twice": "2x", "once": "1x"}.get(text) or text.replace(",", "")
    if shape := _NUMBER_SHAPES.fullmatch(digits):
        # `10k` is 10000. Zeros after a point stay, since version 3.10 is not 3.1.
        key = _time_of_day(digits) if shape.lastgroup == "clock" else re.sub(r"^(\d+)k$", r"\g<1>000", digits)
        return [Word(text, key.removeprefix("v"), "number", frozenset({str(shape.lastgroup)}))]
    if (joined := _NUMBER_AND_UNIT.fullmatch(digits)) and (unit := _unit(joined[2])):
        return [Word(joined[1], joined[1], "number", frozenset({"count"})), unit]
    return []


def _in_largest_unit(number: str, unit: str) -> tuple[str, str]:
    """The same amount in the largest unit of which it is a whole number, so that 60 minutes are 1 hour."""
    if not _DECIMAL.fullmatch(number) or not (amount := Decimal(number)):
        return number, unit
    if amount % 1 and unit in _SMALLER_UNITS:
        unit, factor = _SMALLER_UNITS[unit]
        amount *= factor
    while unit in v.LARGER_UNITS and not amount % v.LARGER_UNITS[unit][1]:
        unit, factor = v.LARGER_UNITS[unit]
        amount /= factor
    return f"{amount.normalize():f}", unit


def _time_of_day(text: str) -> str:
    """On the 24-hour clock."""
    if not (time := _CLOCK.fullmatch(text)):
        return {"midnight": "0:00", "noon": "12:00"}.get(text, text)
    hour = int(time[1]) % 12 + 12 * (time[3] == "pm") if time[3] else int(time[1])
    return f"{hour}:{time[2] or '00'}"
