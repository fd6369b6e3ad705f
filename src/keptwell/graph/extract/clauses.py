"""A verb with what stands on either side of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from keptwell.graph.extract import words
from keptwell.graph.extract.found import WE, Claim, Known, Name
from keptwell.graph.extract.phrases import Phrase, Tokens, read, read_list, word_at
from keptwell.graph.extract.technologies import TECHNOLOGIES
from keptwell.text.names import fold

_AFTERTHOUGHTS = words.words(". , ; ! — – - anymore any now at either entirely altogether because since and but")


@dataclass(frozen=True, slots=True)
class Clause:
    subjects: list[Phrase]
    bare: bool
    """Nothing stands before the verb, as in "use pnpm" and "switched to pnpm"."""
    helpers: frozenset[str]
    """The auxiliaries and adverbs before the verb."""
    verb: str
    after: Tokens
    known: Known
    possessor: Name | None = None
    """Billing, in "billing's database is" and "the database for billing is"."""

    @property
    def negated(self) -> bool:
        return bool(self.helpers & words.NEGATIONS) or "no" in self.helpers

    @property
    def passive(self) -> bool:
        return bool(self.helpers & (words.BE | {"was", "were"}))

    @property
    def past(self) -> bool:
        return bool(self.helpers & words.PAST)

    @property
    def future(self) -> bool:
        return bool(self.helpers & {"will", "'ll"})

    @property
    def actors(self) -> list[Name]:
        """The subjects that name something."""
        return [subject.name for subject in self.subjects if not subject.abstract]

    @property
    def ours(self) -> bool:
        return self.bare or self.actors == [WE]

    def objects(self, start: int = 0) -> list[Phrase]:
        found = read_list(self.after, start, self.known)
        return [item for item in found if not item.abstract and word_at(self.after, item.end) != "of"]

    def phrase(self, start: int = 0) -> Phrase | None:
        found = read(self.after, start, self.known)
        return None if found is None or word_at(self.after, found.end) == "'s" else found

    def phrase_of(self, tokens: Tokens) -> Phrase | None:
        return read(tokens, 0, self.known)

    def following(self, start: int, *markers: str) -> Phrase | None:
        """The phrase after one of the markers, if the marker stands at `start`."""
        while word_at(self.after, start) in words.ADVERBS | {"over", "back", "away"}:
            start += 1
        for marker in markers:
            size = len(marker.split())
            if " ".join(self.after[start : start + size]).lower() == marker:
                return self.phrase(start + size)
        return None

    def says_now(self, end: int) -> bool:
        """Whether it puts this in place of what was: "now", but not "now also", and nothing that narrows it."""
        rest = [word.lower() for word in self.after[end:] if word not in (".", "!")]
        now = rest == ["now"] or ("now" in self.helpers and self.ends_at(end) and "too" not in rest)
        return now and not self.negated and "also" not in self.helpers

    def with_companions(self, objects: list[Phrase]) -> list[Phrase]:
        """Add the technologies in "TypeScript with Fastify and Prisma"."""
        if not objects or not objects[-1].technology or word_at(self.after, objects[-1].end) != "with":
            return objects
        return objects + [item for item in self.objects(objects[-1].end + 1) if item.name.type == "technology"]

    def ends_at(self, at: int) -> bool:
        """Whether nothing that would narrow the statement follows."""
        return at >= len(self.after) or word_at(self.after, at) in _AFTERTHOUGHTS

    def claims(self, subjects: Iterable[Name], predicate: str, objects: Iterable[Name], end: int) -> list[Claim]:
        """One claim for each pair. "Does not use Redis for sessions" denies too little to end a relation."""
        if self.negated and (self.past or not self.ends_at(end)):
            return []
        objects = list(objects)
        return [Claim(subject, predicate, target, self.negated) for subject in subjects for target in objects]


def tool(phrase: Phrase) -> Name | None:
    """The phrase as something that software is made with, if it is plainly the name of one."""
    if found := phrase.technology:
        return found
    name = phrase.name
    if name.human or phrase.head in words.CALENDAR or phrase.head in words.TONGUES:
        return None
    if len(phrase.words) == 1 and name.type == "symbol" and name.text[0].isupper() and phrase.words[0][0] != "`":
        return name if "_" in name.text else Name(name.text, "technology")
    if name.type == "concept" and not phrase.definite and (phrase.capitalised or _is_package(phrase)):
        return Name(name.text, "technology")
    return None


def human(phrase: Phrase, *, surely: bool) -> Name | None:
    """The phrase as a person or a team. `surely` means that the verb takes no other kind of subject."""
    name = phrase.name
    if name.human:
        return name
    technology = TECHNOLOGIES.get(fold(name.text))
    if technology and technology.everyday and surely:
        return Name(" ".join(phrase.words), "person")
    if len(phrase.words) == 1 and phrase.head in words.DEPARTMENTS:
        return Name(name.text, "team")
    if name.concrete or phrase.definite or phrase.abstract or len(phrase.words) > 3:
        return None
    if surely and len(phrase.words) == 1 and phrase.head in words.ROLES:
        return None
    return Name(name.text, "person") if phrase.capitalised or (surely and len(phrase.words) < 3) else None


def is_thing(phrase: Phrase) -> bool:
    return phrase.name.concrete or phrase.head not in words.ABSTRACT


def _is_package(phrase: Phrase) -> bool:
    word = phrase.words[0]
    return len(phrase.words) == 1 and word.isascii() and ("-" in word or "." in word) and not word.startswith("/")
