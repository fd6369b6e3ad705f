"""The entities that a text names, whether or not it relates them."""

import re
from functools import lru_cache
from itertools import takewhile

from keptwell.english.claims import prose
from keptwell.english.vocabulary import COPULAS, DETERMINERS, FUNCTION_WORDS, word_set
from keptwell.graph import names
from keptwell.graph.names import Known, Name, type_by_shape
from keptwell.text.keys import fold
from keptwell.text.products import LONGEST, TECHNOLOGIES

Tokens = tuple[str, ...]

MOST_MENTIONS = 200

PEOPLE_DO = word_set("""
    said says prefers wants likes hates dislikes thinks asked suggested reviewed reviews approved approves wrote joined
    decided mentioned agreed recommends recommended told knows disagrees
""")
DONE_TO_PEOPLE = word_set("ask asked ping pinged cc tell told thank thanks contact")
NAMED_SERVICES = word_set("service microservice api worker gateway app daemon bot portal pipeline module dashboard")
"""Nouns that make a name with the word before them: the billing service."""
SYMBOL_NOUNS = word_set("class struct interface trait enum component model")

_TOKEN = re.compile(
    r"""`[^`\n]{1,200}` | n't\b | '(?:s|re|ve|ll|m|d)\b | \w+?(?=n't\b) | -+>
    | (?:[@#]|\.{0,2}/|\.(?=[a-z]))? \w (?:[\w+#]|[-./@\\]+(?=\w)|::(?=\w))* (?:\(\)|/(?!\S))? | \S""",
    re.VERBOSE | re.IGNORECASE,
)
_SMALL = FUNCTION_WORDS | word_set("n't 's 're 've 'll 'm 'd")
_FINITE = names.VERBS | COPULAS - {":", "="}
_NOT_NAMES = _SMALL | names.VERBS | names.ADJECTIVES | names.ABSTRACT | names.ROLES
_NOT_PEOPLE = _NOT_NAMES | names.SERVICE_NOUNS | names.DEPARTMENTS | DONE_TO_PEOPLE | {"team"}
_MARKER = re.compile(r"^[ \t]*(?:[-*+•]|#{1,6}|\d{1,3}[.)])[ \t]+", re.MULTILINE)
_GIVEN_NAME = re.compile(r"[^\W\d_]{2,}")
_SENTENCE_ENDS = word_set(". ! ? :")


def tokens_of(text: str) -> Tokens:
    return tuple(_TOKEN.findall(_MARKER.sub(" . ", prose(text).replace("’", "'").replace("**", " "))))


def candidates(tokens: Tokens) -> set[str]:
    """Every folded run of words that could be the name of an entity."""
    return {folded for runs in _runs(tokens) for folded in runs}


def mentions(tokens: Tokens, known: Known, *, english: bool = True) -> list[Name]:
    """In another language, only the spelling of a name can show what it is."""
    found: dict[str, Name] = {}
    at, runs = 0, _runs(tokens)
    while at < len(tokens) and len(found) < MOST_MENTIONS:
        name, size = _listed(tokens, at, runs[at], known, english) or _described(tokens, at, english) or (None, 1)
        if name and (name.type != "symbol" or fold(name.text) not in TECHNOLOGIES):  # it would pass for the technology
            found.setdefault(fold(name.text), name)
        at += size
    return list(found.values())


def code_names(tokens: Tokens) -> list[Name]:
    """What could be a file or a symbol, whatever else has the same name: `render` may be a function."""
    found = (_described(tokens, at) for at in range(len(tokens)))
    names = dict.fromkeys(each[0] for each in found if each and each[0].type in ("file", "symbol"))
    return [name for name in names if (listed := TECHNOLOGIES.get(fold(name.text))) is None or listed.everyday]


@lru_cache(maxsize=1)  # for a text's candidates, and then for its mentions
def _runs(tokens: Tokens) -> list[list[str]]:
    """For each token, the folded runs of words that start at it, shortest first."""
    found: list[list[str]] = []
    longest = 0
    for at in reversed(range(len(tokens))):
        is_word = tokens[at].lower() not in _SMALL and (len(tokens[at]) > 1 or tokens[at].isalpha())
        longest = min(longest + 1, LONGEST) if is_word else 0
        found.append([fold(" ".join(tokens[at : at + size + 1])) for size in range(longest)])
    return found[::-1]


def _listed(tokens: Tokens, at: int, runs: list[str], known: Known, english: bool) -> tuple[Name, int] | None:
    """The longest name here that the vocabulary or the store knows."""
    stands_out = english and tokens[at][0].isupper() and tokens[at][-1] != ")" and not _opens_sentence(tokens, at)
    for size, folded in reversed(list(enumerate(runs, 1))):
        technology = TECHNOLOGIES.get(folded)
        if technology and (not technology.everyday or (stands_out and known.get(folded) != "person")):
            return Name(technology.name, "technology"), size
        if size == 1 and _word_at(tokens, at + 1) in NAMED_SERVICES and _described(tokens, at):
            return None
        kind = known.get(folded)
        if kind and kind != "symbol" and (not technology or kind == "person"):
            return Name(" ".join(tokens[at : at + size]).strip("`"), kind), size
    return None


def _described(tokens: Tokens, at: int, english: bool = True) -> tuple[Name, int] | None:
    """A name that its spelling or its neighbours give away."""
    token = tokens[at]
    if at and tokens[at - 1] == "*":  # the tail of a pattern such as *.test.ts
        return None
    if shape := type_by_shape(token):
        return Name(token.strip("`").removesuffix("()"), shape), 1
    if not english or token.lower() in _NOT_NAMES or not _GIVEN_NAME.match(token):
        return None
    before, after = _word_at(tokens, at - 1), _word_at(tokens, at + 1)
    if before in ("the", "our") or _opens_sentence(tokens, at):
        if after in NAMED_SERVICES and (before or _word_at(tokens, at + 2) in _FINITE):
            return Name(f"{token} {tokens[at + 1]}", "service"), 2
        if after in ("team", "squad"):
            return Name(f"{token} {tokens[at + 1]}", "team"), 2
    if before == "the" and after in ("function", "method") and token.isalpha():
        return Name(token, "symbol"), 1
    if not token.istitle():
        return None
    if before in SYMBOL_NOUNS or (after in SYMBOL_NOUNS and before == "the"):
        return Name(token, "symbol"), 1
    size = len(list(takewhile(_is_given_name, tokens[at : at + 3])))
    if size and before not in DETERMINERS and (_word_at(tokens, at + size) in PEOPLE_DO or before in DONE_TO_PEOPLE):
        return Name(" ".join(tokens[at : at + size]), "person"), size
    return None


def _is_given_name(token: str) -> bool:
    return token.istitle() and _GIVEN_NAME.fullmatch(token) is not None and token.lower() not in _NOT_PEOPLE


def _opens_sentence(tokens: Tokens, at: int) -> bool:
    return at == 0 or tokens[at - 1] in _SENTENCE_ENDS


def _word_at(tokens: Tokens, at: int) -> str:
    return tokens[at].lower() if 0 <= at < len(tokens) else ""
