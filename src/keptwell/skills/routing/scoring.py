"""How sure it is that an order is a skill's whole job and no more: a score for the order, less a cost for each word.

A word that the skill lacks may reword the job ("neglected" pull requests) or change it ("Kotlin" client). Its cost
follows from where it stands, what it could stand in for, and its vector. `benchmarks/fit_routing.py` fits the weights.
"""

import json
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib.resources import files
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np

from keptwell.skills.routing.clauses import CONJUNCTIONS, RELATIVE, TaskClause, has_object
from keptwell.skills.routing.values import TaskReading
from keptwell.skills.routing.vocabulary import LIGHT_VERBS, NEUTRAL, PREPOSITIONS, among, is_verb, parts, senses, stem
from keptwell.store.engine import Vectors

Embed = Callable[[Sequence[str]], Vectors]
Features = dict[str, float]
FITTED_MODEL = "all-MiniLM-L6-v2"
WEIGHTS = "weights.json"
SHOWING = senses("make", "list", "show", "summarize", "find")


@cache
def _weights() -> dict[str, Any]:
    return dict(json.loads(files(__package__).joinpath(WEIGHTS).read_bytes()))


def _weigh(features: Features, weights: Features) -> float:
    return sum(value * weights.get(name, 0) for name, value in features.items())


def _content(said: Sequence[str]) -> list[str]:
    return [word for word in said if word not in NEUTRAL and word not in LIGHT_VERBS]


def _share(said: Sequence[str], other: Sequence[str], *, exactly: bool = False) -> float:
    """Of the words in `said`, those that `other` has too."""
    said = _content(said)
    found = [word for word in said if stem(word) in map(stem, other)] if exactly else among(said, senses(*other))
    return len(found) / max(1, len(said))


def head(said: Sequence[str]) -> str:
    """The last word of a clause's object."""
    after = dropwhile(lambda word: word in NEUTRAL, said[1:])
    noun = list(takewhile(lambda word: word not in NEUTRAL | {"after", "before", "whose"}, after))
    return next((word for word in reversed(noun) if not word.endswith(("ed", "ly", "er"))), "".join(noun[-1:]))


class OrderFeatures:
    """What speaks for and against one order being one skill's job."""

    def __init__(self, reading: TaskReading, embed: Embed | None) -> None:
        self.reading, self.skill, self.embed = reading, reading.skill, embed
        self.places = [
            (clause, index, word)
            for clause in reading.orders
            for index, token in enumerate(clause.tokens)
            for word in parts(token.word)
        ]
        self.said = [word for _, _, word in self.places]
        self.costly = [place for place, word in enumerate(self.said) if word not in NEUTRAL]

    def is_enough(self) -> bool:
        weights = _weights()["vectors" if self.embed else "words"]
        return bool(self.likelihood(weights) >= weights["least"])

    def likelihood(self, weights: dict[str, Any]) -> float:
        """That the order is the job, and that no word changes it. So no score can make up for one costly word."""
        costs = np.array([_weigh(each, weights["word"]) for each in self.of_words])
        if self.embed:
            costs = costs + self.vectors() @ weights["vector"]
        elif any("unknown" in each and "shows its report" not in each for each in self.of_words):
            return 0.0  # without vectors, nothing speaks for a word that the skill lacks
        return float(np.exp(-np.logaddexp(0, -_weigh(self.of_order, weights["order"])) - np.logaddexp(0, costs).sum()))

    def cosines(self, texts: Sequence[Sequence[str]], others: Sequence[Sequence[str]]) -> list[float]:
        """Of each text with the nearest of the others."""
        if not (self.embed and texts and others):
            return [0.0] * len(texts)
        these, those = (
            [" ".join(word for word in text if word != "this") for text in each] for each in (texts, others)
        )
        return [float(each) for each in (self.embed(these) @ self.embed(those).T).max(axis=1)]

    @cached_property
    def of_order(self) -> Features:
        skill, said, jobs, steps = self.skill, self.said, self.skill.jobs, self.skill.steps or [[""]]
        everything = (
            [word for each in self.reading.clauses for word in each.words] if self.reading.points_back else said
        )
        as_job, with_talk = self.cosines([said, everything], jobs)
        as_step = self.cosines([said], steps)[0]
        verbs = [parts(clause.words[0])[0] for clause in self.reading.orders]
        job_verbs, step_verbs = {stem(job[0]) for job in jobs}, {stem(step[0]) for step in steps}
        is_own = any(stem(verb) in job_verbs for verb in verbs)
        name = _content(skill.name)
        return {
            "bias": 1,
            "near the job": as_job,
            "near the job, with its talk": with_talk,
            "near a step": as_step,
            "nearer to a step": max(0, as_step - as_job),
            "says a wording": max(_share(job, said) for job in jobs),
            "says a wording's object": max(_share(job[1:], said) for job in jobs),
            "says the name": _share(name, said),
            "says the name, with its talk": _share(name, everything),
            "says the name's object": _share(name[1:], everything),
            "near the name's words": min(self.cosines([[word] for word in name], [[word] for word in said]), default=0),
            "acts on the job's object": stem(head(said)) in {*(stem(head(job)) for job in jobs), *map(stem, name)},
            "says a step": max(_share(step, said, exactly=True) for step in steps),
            "within a step": max(_share(said, step, exactly=True) for step in steps),
            "within a wording": max(_share(said, job, exactly=True) for job in jobs),
            "the job's verb": is_own,
            "a verb like the job's": bool(among(verbs, skill.verbs)),
            "the job's verb anywhere": bool(among(said, skill.verbs)),
            "a step's verb": stem(verbs[0]) in step_verbs and not is_own,
            "a light verb": verbs[0] in LIGHT_VERBS,
            "asks for its report": skill.reports and (verbs[0] in LIGHT_VERBS or bool(senses(verbs[0]) & SHOWING)),
            "asks to be shown an action": not skill.reports
            and bool(senses(verbs[0]) & senses("list", "check", "read")),
            "lacks an input": any(shape.default is None for shape in self.reading.unset().values()),
            "no verb": not is_verb(verbs[0]),
            "states an input": bool(self.reading.values),
            "states an option": any(self.reading.shapes[name].default is not None for name in self.reading.values),
            "has talk": len(self.reading.clauses) > len(self.reading.orders),
            "has one word": len(_content(said)) < 2,
        }

    @cached_property
    def of_words(self) -> list[Features]:
        skill, said = self.skill, self.said
        alone = [[said[place]] for place in self.costly]
        unsaid = [[word] for word in skill.job_words if not senses(word) & senses(*said)]
        choices = [[str(each)] for shape in self.reading.shapes.values() for each in shape.enum or ()]
        whole, *without = self.cosines([said, *([*said[:p], *said[p + 1 :]] for p in self.costly)], skill.jobs)
        others = ([[word] for word in skill.job_words], unsaid, [job[:1] for job in skill.jobs], choices)
        columns = zip(self.costly, without, *(self.cosines(alone, each) for each in others), strict=True)
        return [self._of_word(place, whole - rest, *near) for place, rest, *near in columns]

    def _of_word(self, place: int, gain: float, near: float, unsaid: float, verb: float, choice: float) -> Features:
        skill, (clause, index, word) = self.skill, self.places[place]
        role = _role(clause, index, clause is self.places[0][0])
        if role == "verb" and (word in LIGHT_VERBS or senses(word) & skill.verbs):
            return {"the job's word": 1}
        if senses(word) & senses(*skill.job_words):
            return {
                "the job's word": 1,
                f"the job's word as {role}": 1,
                "a synonym": stem(word) not in map(stem, skill.job_words),
            }
        if senses(word) & senses(*skill.input_words):
            return {"an input's word": 1, f"an input's word as {role}": 1}
        kind = "a step's word" if senses(word) & skill.vocabulary else "unknown"
        is_missing = _share(skill.name, self.said) < 1
        return {
            **({"shows its report": 1} if skill.reports and role.endswith("verb") and senses(word) & SHOWING else {}),
            kind: 1,
            f"{role} where the name is {'lacking' if is_missing else 'whole'}": 1,
            f"{role} near a word that is left out": unsaid,
            f"{kind} as {role}": 1,
            "brings it nearer": 5 * gain,
            "near a word of the job": near,
            "near a word that is left out": unsaid,
            "a verb near the job's": verb * (role == "verb"),
            "near a choice": choice,
            "another job's verb": role in ("verb", "further verb") and is_verb(word),
            "a name": bool(index) and not clause.tokens[index].text.islower(),
            "heads the job's object": role == "object"
            and bool(among(self.said[place - 1 : place], senses(*skill.name))),
            "abbreviates": len(word) > 2 and any(each.startswith(word) for each in skill.job_words),
            "describes": word.endswith(("ed", "ly", "est", "er", "ing")),
            "the job's verb follows": role == "verb" and bool(among(clause.words[1:], skill.verbs)),
        }

    def vectors(self) -> Vectors:
        """Of each word that is not the skill's own; zero for the others."""
        assert self.embed
        is_other = np.array(["near a choice" in each for each in self.of_words], dtype=np.float32)
        return self.embed([self.said[place] for place in self.costly] or [""])[: len(self.costly)] * is_other[:, None]


def _role(clause: TaskClause, index: int, is_first: bool) -> str:
    before = clause.words[:index]
    if not before:
        return (
            "verb" if is_first else "further verb" if clause.joint in CONJUNCTIONS or has_object(clause) else "addition"
        )
    if RELATIVE.search(" ".join(before)):
        return "description"
    if placed := [word for word in before if word in PREPOSITIONS]:
        return "purpose" if placed[-1] == "for" else "place"
    following = [*clause.words, ""][index + 1]
    return "modifier" if following and following not in NEUTRAL else "object"
