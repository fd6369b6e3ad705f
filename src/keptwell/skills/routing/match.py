"""Find the skill whose job a task orders, or else the one that is nearest to it.

A HIT runs a skill and its effects with nobody looking, so likeness is not enough. Rules first turn away what is no
order, what adds a further order or a restriction, and what has another job's verb. What is left must score well.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from keptwell.models.interfaces import Embedder
from keptwell.skills.routing.clauses import mood_of, read_clauses
from keptwell.skills.routing.objections import ONE_STEP, OTHER_JOB, TOO_LONG, is_within, objection
from keptwell.skills.routing.profile import SkillProfile
from keptwell.skills.routing.scoring import FITTED_MODEL, Embed, OrderFeatures
from keptwell.skills.routing.values import MAX_READ, TaskReading
from keptwell.skills.routing.vocabulary import (
    among,
    content,
    senses,
    words,
)
from keptwell.store.engine import Vectors

# Cosines of the default embedder. Without one, the share of the task's words that the skill knows stands in.
RELATED = 0.35
TIE = 0.1
RIVAL = 0.15
NO_ORDER = {
    "question": "it is a question",
    "denial": "it says not to do something",
    "statement": "it gives no order",
    "condition": "it sets a condition, or adds a wish",
}


@dataclass(frozen=True)
class RouteMatch:
    route: Literal["HIT", "PARTIAL", "MISS"]
    signature: str | None = None
    reason: str = ""
    """Why it is no HIT."""
    orders_it: bool = True
    """False if the task orders no whole job, so that nothing is to be compiled or run for it."""
    scored: bool = False
    """Whether each word was weighed, and none found to be a value that was not read."""


def match(
    task: str, library: Sequence[SkillProfile], embedder: Embedder | None, floor: float = 0.0, given: int = 0
) -> RouteMatch:
    """PARTIAL means only that the nearest skill may serve the task, may need extending, or may be unrelated.

    `floor` is the cosine that the embedder gives to unrelated texts, and `given` the number of inputs that came along.
    """
    is_long, task = len(task) > MAX_READ, task[:MAX_READ]
    embed = partial(_vectors, embedder.embed) if embedder else None
    fitted = embed if embedder and embedder.name.startswith(f"{FITTED_MODEL}@") else None
    ranked = sorted(((_likeness(task, each, embed, floor), each) for each in library), key=lambda pair: -pair[0])
    near = [(score, _judge(task, each, fitted, given)) for score, each in ranked if ranked[0][0] - score < RIVAL]
    hits = [(score, found) for score, found in near if found.route == "HIT"]
    if hits and is_long:
        return RouteMatch("PARTIAL", hits[0][1].signature, TOO_LONG)
    if len(hits) > 1 and hits[0][0] - hits[1][0] < TIE:
        return RouteMatch("PARTIAL", hits[0][1].signature, f"the skill {hits[1][1].signature} fits it as well")
    if hits or (near and near[0][0] >= RELATED):
        return (hits or near)[0][1]
    clauses = read_clauses(task)
    mood = mood_of(clauses)
    if mood in ("order", "condition") or (mood == "denial" and any(each.mood == "order" for each in clauses)):
        return RouteMatch("MISS")
    return RouteMatch("MISS", None, NO_ORDER[mood], orders_it=False)


def _likeness(task: str, skill: SkillProfile, embed: Embed | None, floor: float) -> float:
    said, texts = content(task), [*skill.wordings, *skill.tasks]
    shared = len(among(said, senses(*content(". ".join(texts))))) / max(1, len(said))
    if embed is None:
        return shared
    vectors = embed([" ".join(word for word in words(each) if word != "this") for each in [task, *texts]])
    nearest = (float((vectors[1:] @ vectors[0]).max()) - floor) / (1 - floor)
    return max(nearest, (nearest + shared) / 2)


def _vectors(embed: Callable[..., Vectors], texts: Sequence[str]) -> Vectors:
    return np.array([_vector(embed, text) for text in texts])


@lru_cache(maxsize=4096)
def _vector(embed: Callable[..., Vectors], text: str) -> Vectors:
    return np.asarray(embed([text], query=True)[0])


def _judge(task: str, skill: SkillProfile, embed: Embed | None, given: int) -> RouteMatch:
    reading, offer = TaskReading(task, skill), partial(RouteMatch, "PARTIAL", skill.procedure.signature)
    is_known = any(words(task) == words(each) for each in [*skill.wordings, *skill.tasks])
    if reading.mood != "order" and not (is_known and reading.orders and reading.mood != "question"):
        return offer(NO_ORDER[reading.mood], orders_it=reading.mood == "condition")
    if len(reading.unread) > given and not skill.reads_task:
        return offer(f"the skill has no input for {reading.unread[0]}")
    if is_known:
        return RouteMatch("HIT", skill.procedure.signature)
    reason = objection(reading, given)
    if not reason and OrderFeatures(reading, embed).is_enough():
        return RouteMatch("HIT", skill.procedure.signature, scored=embed is not None)
    if all(any(is_within(clause, step) for step in skill.steps) for clause in reading.orders):
        return offer(ONE_STEP, orders_it=False)
    unknown = ", ".join(reading.unknown_words()[:5])
    return offer(reason or (f"the skill says nothing of {unknown}" if unknown else OTHER_JOB))
