"""Reading names from a run of tokens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from keptwell.graph.extract import words
from keptwell.graph.extract.found import WE, Known, Name
from keptwell.graph.extract.shapes import type_by_shape
from keptwell.graph.extract.technologies import LONGEST, TECHNOLOGIES, Technology
from keptwell.text.names import fold

Tokens = Sequence[str]

MOST_WORDS = 4
_VERSION = re.compile(r"v?\d+(?:\.[\dx]+)*\+?")
_WORD = re.compile(r"`[\w@./][^\s`<>=]*(?: [\w.-]+){0,2}`|[@#./_]*[^\W\d_].*|\d+[^\W\d]{3,}.*|\d+-[^\W\d].*")
_NOT_IN_NAMES = words.FUNCTION_WORDS | words.VERBS
_ADVERB = re.compile(r"[a-z]{3,}(?<![pb])(?<!fami)(?<!anoma)ly")
_STARTS_A_CLAUSE = words.AUXILIARIES | words.VERBS | words.DETERMINERS | words.PRONOUNS
_CLOSES_A_LIST = words.words("only just both now too exclusively internally directly")
_JOINS = words.words(", and + & plus")


@dataclass(frozen=True, slots=True)
class Phrase:
    name: Name
    words: tuple[str, ...]
    """As written, without determiners and versions."""
    determiner: str
    end: int

    @property
    def definite(self) -> bool:
        """It came with a determiner, so it is a thing and not a given name."""
        return bool(self.determiner)

    @property
    def head(self) -> str:
        return self.words[-1].lower()

    @property
    def capitalised(self) -> bool:
        return all(word[0].isupper() for word in self.words)

    @property
    def plural(self) -> bool:
        return self.head.endswith("s") and not self.head.endswith(("ss", "us", "is", "os"))

    @property
    def abstract(self) -> bool:
        return not self.name.concrete and self.head in words.ABSTRACT and len(self.words) == 1

    @property
    def technology(self) -> Name | None:
        """The technology that it is or begins with: Stripe, in "stripe payment intents"."""
        if self.name.type == "technology":
            return self.name
        if self.name.type != "concept":
            return None
        for size in range(min(LONGEST, len(self.words) - 1), 0, -1):
            found = TECHNOLOGIES.get(fold(" ".join(self.words[:size])))
            if found and (not found.everyday or self.words[0][0].isupper()):
                return Name(found.name, "technology")
        return None


def read(tokens: Tokens, start: int, known: Known) -> Phrase | None:
    """The noun phrase that begins at `start`."""
    at = start
    while at < len(tokens) and tokens[at].lower() in words.DETERMINERS:
        at += 1
    determiner = word_at(tokens, at - 1) if at > start else ""
    found: list[str] = []
    while at < len(tokens):
        if found and _VERSION.fullmatch(tokens[at]) and not _is_quantity(tokens, at):
            at += 1
            break
        if not _continues(found, tokens, at):
            break
        found.append(tokens[at])
        at += 1
    if len(found) > 1 and found[0].lower() in words.FILLERS and _technology(found[1:]):
        del found[0]
    if word_at(tokens, at) in ("same", "own", "other"):
        return None
    if not 0 < len(found) <= MOST_WORDS or all(word.lower() in words.FILLERS for word in found):
        return None
    return Phrase(_name(found, bool(determiner), known), tuple(found), determiner, at)


def read_list(tokens: Tokens, start: int, known: Known) -> list[Phrase]:
    """The phrases of "A, B and C". An item that is really the subject of the next clause is left out."""
    found: list[Phrase] = []
    while (phrase := read(tokens, start, known)) and word_at(tokens, phrase.end) != "'s":
        if found and not _belongs(phrase, found[0], tokens):
            break
        found.append(phrase)
        start = after_purpose = _skip_purpose(tokens, phrase.end, known)
        while word_at(tokens, start) in _JOINS:
            start += 1
        if start == after_purpose:
            break
    return [] if found and word_at(tokens, found[-1].end) == "or" else found


def read_whole(tokens: Tokens, known: Known) -> list[Phrase]:
    """The phrases that the tokens consist of, or none if anything else is among them."""
    if " ".join(tokens).lower() in words.SPEAKERS:
        return [Phrase(WE, ("we",), "", len(tokens))]
    found: list[Phrase] = []
    start = 0
    while phrase := read(tokens, start, known):
        found.append(phrase)
        if phrase.end == len(tokens):
            return found
        start = phrase.end
        while word_at(tokens, start) in _JOINS:
            start += 1
        if start == phrase.end:
            break
    return []


def name_of(text: str, known: Known) -> Name:
    """A name that was given outright, with its type and, for a technology, its usual spelling."""
    found = text.split()
    definite = len(found) > 1 and found[0].lower() in ("the", "our")
    return _name(found[definite:], definite, known)


def word_at(tokens: Tokens, at: int) -> str:
    return tokens[at].lower() if at < len(tokens) else ""


def _continues(found: list[str], tokens: Tokens, at: int) -> bool:
    token, word = tokens[at], tokens[at].lower()
    if not _WORD.fullmatch(token):
        return False
    if word in _NOT_IN_NAMES:
        plural = word in words.VERBS and word.endswith("s") and word_at(tokens, at - 1) in ("the", "our")
        return not found and (plural or word in words.NOUN_TOO) and word_at(tokens, at + 1) in words.SERVICE_NOUNS
    if not token.islower() or word in TECHNOLOGIES:
        return True
    if _ADVERB.fullmatch(word):
        return not found and word_at(tokens, at + 1) not in _NOT_IN_NAMES and at + 1 < len(tokens)
    participle = len(word) > 4 and word.endswith("ed") and not word.endswith("eed") and "-" not in word
    return not (found and participle)


def _is_quantity(tokens: Tokens, at: int) -> bool:
    return word_at(tokens, at + 1) in words.CALENDAR or word_at(tokens, at + 1) in ("%", "times")


def _belongs(item: Phrase, first: Phrase, tokens: Tokens) -> bool:
    following = word_at(tokens, item.end)
    if following in _STARTS_A_CLAUSE and following not in _CLOSES_A_LIST:
        return False
    if len(item.words) > 1 and item.name.type == "concept" and not item.capitalised:
        # "Redis and retries failed jobs" and "Redis and Kafka stores events" end in a clause, not a name.
        return item.definite and not item.head.endswith("s") and not item.technology
    if item.name.concrete or item.definite or item.capitalised:
        return True
    is_last = following in ("", ".", ",", ";", "and", "for")
    return is_last and (not first.name.concrete or not item.head.endswith(("s", "ed", "ing")))


def _skip_purpose(tokens: Tokens, at: int, known: Known) -> int:
    """Step over "for caching" in "Redis for caching and Kafka for events"."""
    purpose = read(tokens, at + 1, known) if word_at(tokens, at) in ("for", "as") else None
    if purpose is None:
        return at
    start = purpose.end
    while word_at(tokens, start) in _JOINS:
        start += 1
    following = read(tokens, start, known)
    return purpose.end if following and word_at(tokens, following.end) in ("for", "as") else at


def _technology(found: list[str]) -> Technology | None:
    """Redis, for "redis" and for "Redis cache"."""
    technology = TECHNOLOGIES.get(fold(" ".join(word.strip("`") for word in found)))
    if technology is None and len(found) > 1 and found[-1].lower() in words.PRODUCT_NOUNS:
        return TECHNOLOGIES.get(fold(" ".join(found[:-1])))
    return technology


def _name(found: list[str], definite: bool, known: Known) -> Name:
    text = " ".join(word.strip("`") for word in found)
    folded, head = fold(text), found[-1].lower()
    if known.get(folded) in ("person", "team", "project", "service") and folded not in TECHNOLOGIES:
        return Name(text, known[folded])
    technology = _technology(found)
    if technology and not (technology.everyday and ((definite and text.islower()) or text.endswith("()"))):
        return Name(technology.name, "technology")
    if len(found) == 1 and (shape := type_by_shape(found[0])):
        return Name(text.removesuffix("()"), shape)
    if len(found) > 1 and (head in words.TEAM_NOUNS or found[0].lower() == "team"):
        return Name(text, "team")
    if head in words.SERVICE_NOUNS:
        return Name(text, "service")
    return Name(text, known.get(folded, "concept"))
