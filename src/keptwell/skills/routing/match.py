"""Find the skill whose job a task orders, or else the one that is nearest to it.

A HIT runs a skill and its effects with nobody looking, so likeness only makes the shortlist. Each skill on it then
reads the task, and must be sure.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from keptwell.models.interfaces import Embedder
from keptwell.skills.procedure import Procedure
from keptwell.skills.routing.reading import MAX_READ, Kind, TaskReading, in_words_of, read_task
from keptwell.store.engine import Vectors
from keptwell.text.terms import query_terms

if TYPE_CHECKING:
    from keptwell.models.pairs import PairModel

# Cosines of the default embedder. Without one, the share of the task's words that the skill knows stands in.
RELATED, TIE, RIVAL = 0.35, 0.1, 0.15
SHORTLIST = 3
# The chances that it may take to run a skill unasked, and that at which another skill keeps it from running.
LIKELY, SURE, VERY_SURE, POSSIBLE = 0.7, 0.93, 0.98, 0.45
NO_ORDER: dict[Kind, str] = {
    "question": "it is a question",
    "denial": "it says not to do something",
    "statement": "it gives no order",
    "step": "it asks for only a part of what the skill does",
}
NOT_THE_JOB: dict[Kind, str] = {
    "job": "it is not clearly the skill's job",
    "larger": "it asks for more than the skill does",
    "variant": "it asks for the job in a way, or at a time, that the skill cannot do",
    "other": "it may ask for something other than the skill's job",
}
ANY_JOB = Procedure.model_construct(signature="do_a_job", intent="Does a job.", inputs={}, steps=[])


@dataclass(frozen=True)
class RouteMatch:
    route: Literal["HIT", "PARTIAL", "MISS"]
    signature: str | None = None
    reason: str = ""
    """Why it is no HIT."""
    orders_it: bool = True
    """False if the task orders no whole job, so that nothing is to be compiled or run for it."""
    chance: float = 0.0
    """That the task orders this skill's job. It is 1 for a wording that the skill knows."""
    values: Mapping[str, Any] = field(default_factory=dict)
    """The inputs that the task states."""


@dataclass(frozen=True)
class KnownSkill:
    procedure: Procedure
    tasks: Sequence[str] = ()
    """Those that it was made for or has done well."""

    @property
    def wordings(self) -> list[str]:
        """Of its whole job: its signature, its intent, its phrasings, and the tasks of its examples and its past."""
        procedure = self.procedure
        examples = (each.task for each in procedure.examples if each.fails is None)
        texts = [procedure.signature.replace("_", " "), procedure.intent, *procedure.phrasings, *examples, *self.tasks]
        return [*filter(None, dict.fromkeys(texts))]


def match(
    task: str,
    library: Sequence[KnownSkill],
    model: "PairModel | None",
    embedder: Embedder | None = None,
    floor: float = 0.0,
    given: int = 0,
) -> RouteMatch:
    """PARTIAL means only that the nearest skill may serve the task, may need extending, or may be unrelated.

    `floor` is the cosine that the embedder gives to unrelated texts, and `given` the number of inputs that came along.
    """
    likeness = [(_likeness(task[:MAX_READ], each, embedder, floor), each) for each in library]
    ranked = sorted(likeness, key=lambda pair: -pair[0])[:SHORTLIST]
    near = []
    for score, skill in ranked:
        if ranked[0][0] - score < RIVAL:
            stands_out = score >= RELATED and all(score - other >= TIE for other, each in ranked if each is not skill)
            near.append((score, _judge(task, skill, stands_out, model, given)))
    hits = [(score, found) for score, found in near if found.route == "HIT"]
    if hits:
        # The model can mistake a skill for its sibling, as "create a migration" for "apply the migrations".
        score, best = hits[0]
        least = 1.0 if best.chance == 1.0 else POSSIBLE
        rivals = [found for other, found in near if found is not best and score - other < TIE and found.chance >= least]
        if rivals:
            return replace(best, route="PARTIAL", reason=f"the skill {rivals[0].signature} fits it as well")
        return best
    if near and near[0][0] >= RELATED:
        return near[0][1]
    kind = read_task(task, ANY_JOB, model).kind
    return RouteMatch("MISS") if kind in ("step", *NOT_THE_JOB) else RouteMatch("MISS", None, NO_ORDER[kind], False)


def _likeness(task: str, skill: KnownSkill, embedder: Embedder | None, floor: float) -> float:
    said, own = query_terms(task), query_terms(". ".join(skill.wordings))
    shared = len({*said} & {*own}) / max(1, len(said))
    if embedder is None:
        return shared
    cosine = max(float(_vector(embedder.embed, task) @ _vector(embedder.embed, each)) for each in skill.wordings)
    nearest = (cosine - floor) / (1 - floor)
    return max(nearest, (nearest + shared) / 2)


@lru_cache(maxsize=4096)
def _vector(embed: Callable[..., Vectors], text: str) -> Vectors:
    vector: Vectors = embed([text], query=True)[0]
    return vector


def _judge(task: str, skill: KnownSkill, stands_out: bool, model: "PairModel | None", given: int) -> RouteMatch:
    reading = read_task(task, skill.procedure, model)
    offer = RouteMatch("PARTIAL", skill.procedure.signature, values=reading.values)
    is_known = reading.kind != "question" and in_words_of(task, skill.procedure, skill.wordings) is not None
    if reading.kind in NO_ORDER and not is_known:
        return replace(offer, reason=NO_ORDER[reading.kind], orders_it=False)
    if len(reading.unread) > given:
        return replace(offer, reason=f"the skill has no input for {reading.unread[0]}")
    if is_known or reading.chance >= _chance_needed(task, skill, reading, stands_out):
        return replace(offer, route="HIT", chance=1.0 if is_known else reading.chance)
    return replace(offer, reason=NOT_THE_JOB[reading.kind], chance=reading.chance)


def _chance_needed(task: str, skill: KnownSkill, reading: TaskReading, stands_out: bool) -> float:
    """More unless the skill is near the task and clearly the nearest, and less for a task with no word of its own."""
    if not stands_out:
        return VERY_SURE
    own = query_terms(" ".join([*skill.wordings, *map(str, reading.values.values())]))
    return LIKELY if {*query_terms(task)} <= {*own} else SURE
