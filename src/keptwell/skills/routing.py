"""Decide whether a task is of a kind that a skill already serves.

A HIT runs a skill and its effects with nobody looking, so it needs more than likeness: each thing that the task
asks for must be something that the skill is known to do. Anything less is left to the small model or the caller.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from keptwell.models.kinds import Embedder
from keptwell.skills.particulars import file_types, generalised
from keptwell.store.engine import Vectors
from keptwell.text.terms import STOP_WORDS, query_terms

Route = Literal["HIT", "PARTIAL", "MISS"]

# Cosines of the default embedder. Without one, the share of the task's terms that the skill knows stands in.
CLEAR = 0.45
RELATED = 0.35
TIE = 0.05
FILLER = frozenset(
    """please kindly want need like let help give get go ahead now thanks thank new another next latest current
    everything file files one use skill project""".split()  # noqa: SIM905
)
# Word vectors cannot stand in for these: they put "repair" as near to "broken" as "tidy" to "clean".
SYNONYMS = (
    "make create generate produce write draft prepare compose build regenerate",
    "find check look search detect list locate verify validate scan audit",
    "remove drop strip delete discard",
    "clean cleanup tidy fix normalize normalise sanitize sanitise standardize standardise",
    "increase increment bump raise",
    "summarize summarise summary report",
    "sort order arrange",
    "convert transform turn",
    "run execute",
    "save store record",
    "blank empty",
    "header heading",
    "row line",
)
_SAME = {term: group.split()[0] for group in SYNONYMS for term in query_terms(group)}
CLAUSE_BREAK = re.compile(r"[,;:.!?\n]|\b(?:and|then|also|plus|while|after|before)\b", re.IGNORECASE)
# These turn a request into something other than the task as it stands.
TWISTS = re.compile(
    r"\b(not|never|don['’]t|no|but|without|except|instead|only|unless|undo|why|how|what|which|when)\b", re.IGNORECASE
)
FILE_LABEL = re.compile(
    r"\b(?:the|this|my|our)(?: (?!(?:and|of|in|on|to|into|from|for|by|with|as)\b)[^\W\d]+){1,3}:? (\S{1,400})",
    re.IGNORECASE,
)
WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Known:
    """What routing knows of a skill."""

    signature: str
    intent: str
    tasks: Sequence[str] = ()
    """Those that it was made for or has done well."""
    details: Sequence[str] = ()
    """The rules that it carries out, and how its source describes it."""


@dataclass(frozen=True)
class Match:
    route: Route
    signature: str | None = None


def match(task: str, library: Sequence[Known], embedder: Embedder | None, floor: float = 0.0) -> Match:
    """PARTIAL means only that the nearest skill may serve the task, may need extending, or may be unrelated.

    `floor` is the cosine that the embedder gives to unrelated texts.
    """
    request = generalised(task)
    ranked = sorted(((_likeness(request, each, embedder, floor), each) for each in library), key=lambda pair: -pair[0])
    if not ranked or ranked[0][0] < RELATED:
        return Match("MISS")
    likeness, nearest = ranked[0]
    rivalled = any(likeness - rival < TIE and _covers(task, each) for rival, each in ranked[1:])
    clear = likeness >= CLEAR and not rivalled and _covers(task, nearest)
    return Match("HIT" if clear else "PARTIAL", nearest.signature)


def _purposes(skill: Known) -> list[str]:
    return [skill.signature.replace("_", " "), *map(generalised, [skill.intent, *skill.tasks])]


def _likeness(request: str, skill: Known, embedder: Embedder | None, floor: float) -> float:
    purposes, wanted = _purposes(skill), set(_terms(request))
    if not wanted:
        return 0.0
    shared = len(wanted & set(_terms(" ".join(purposes)))) / len(wanted)
    if embedder is None:
        return shared
    nearest = float((_vectors(embedder.embed, *purposes) @ _vectors(embedder.embed, request)[0]).max())
    cosine = (nearest - floor) / (1 - floor)
    return max(cosine, (cosine + shared) / 2)


@lru_cache(maxsize=512)
def _vectors(embed: Callable[..., Vectors], *texts: str) -> Vectors:
    return embed(texts, query=True)


def _covers(task: str, skill: Known) -> bool:
    """Whether the task asks for the skill's own work, on its kind of file, in words that the skill knows."""
    request, purposes = generalised(_without_file_labels(task)), _purposes(skill)
    texts = [*purposes, *map(generalised, skill.details)]
    terms, stated, known = _terms(request), set(_terms(" ".join(purposes))), set(_terms(" ".join(texts)))
    if not file_types(" ".join([skill.intent, *skill.tasks, *skill.details])):
        known |= set(_terms(" ".join(file_types(task))))
    if not terms or not set(terms) <= known or _twists(request) - _twists(" ".join(skill.tasks)):
        return False
    if not set(_verbs(request)[1:]) <= {verb for text in texts for verb in _verbs(text)}:
        return False
    # "Delete a.csv" is no job for a skill that deletes blank rows on its way to something else.
    places = {place for purpose in purposes for place, verb in enumerate(_verbs(purpose)) if verb == terms[0]}
    return 0 in places or (bool(places) and len(set(terms) & stated) >= 3)


def _without_file_labels(task: str) -> str:
    """In "the customer export a.csv", the name says all that matters."""
    return FILE_LABEL.sub(lambda match: match[1] if file_types(match[1]) and not _twists(match[0]) else match[0], task)


def _verbs(request: str) -> list[str]:
    """In a request, each clause opens with what is to be done."""
    return [term for clause in CLAUSE_BREAK.split(request) for term in _terms(clause)[:1]]


def _twists(text: str) -> set[str]:
    return {each.lower() for each in TWISTS.findall(text)}


def _terms(text: str) -> list[str]:
    words = [word for word in WORD.findall(text.lower()) if word not in STOP_WORDS and word not in FILLER]
    return [_SAME.get(term, term) for term in query_terms(" ".join(words))]
