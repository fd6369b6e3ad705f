"""What routing knows of a skill: the wordings of its job, its steps, and the words that it uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from keptwell.skills.gates import python
from keptwell.skills.ir.procedure import Procedure, walk
from keptwell.skills.routing.clauses import has_object, read_clauses
from keptwell.skills.routing.vocabulary import LIGHT_VERBS, Senses, among, content, is_verb, senses, stem, stems, words

# What a skill leaves alone is nothing that a task may ask it for.
EXCLUSION = re.compile(
    r"\b(?:leaves? out|skips?|ignores?|except|excluding|without|unless|never)\b[^,;.]*|\bnon-\w+", re.IGNORECASE
)
USAGE = re.compile(r"^use (?:this |it )?(?:skill )?to ", re.IGNORECASE)
GENTLE = stems("clean cleanup tidy prune sweep trim")
NARROWER = {
    "delete": GENTLE,
    "make": stems("regenerate regen redo retake rebuild refresh recreate update"),
    "regenerate": stems("make create generate produce write build"),
    "create": stems("cut"),
    "adjust": stems("increase decrease raise lower bump reduce"),
}
REPORTING = senses("list", "summarize", "find", "check", "measure", "compare")


def description(procedure: Procedure) -> list[str]:
    """What a skill says of its own work: its intent, and the rules that its steps carry out."""
    cited = {name for step in walk(procedure.steps) for name in step.rules}
    return [procedure.intent, *(rule.quote for rule in procedure.rules if rule.id in cited and rule.level != "never")]


@dataclass(frozen=True)
class SkillProfile:
    procedure: Procedure
    tasks: Sequence[str] = ()
    """Those that it was made for or has done well. Their words may have been values, so each counts only as a whole."""
    introduction: Sequence[str] = ()
    """How its source describes it."""

    @cached_property
    def name(self) -> list[str]:
        """The words of its signature."""
        return words(self.procedure.signature.replace("_", " "))

    @cached_property
    def wordings(self) -> list[str]:
        """Of its whole job: its signature, its intent, its phrasings and the tasks of its examples."""
        procedure = self.procedure
        tasks = [*procedure.phrasings, *(each.task for each in procedure.examples if each.fails is None)]
        return [" ".join(self.name), USAGE.sub("", procedure.intent), *filter(None, dict.fromkeys(tasks))]

    @cached_property
    def jobs(self) -> list[list[str]]:
        """The clause of each wording that is nearest to the signature. Its other clauses are steps."""

        def nearness(clause: list[str]) -> int:
            return len(among(self.name, senses(*clause))) + len({*map(stem, self.name)} & {*map(stem, clause)})

        return [max(_clauses(text) or [["run"]], key=nearness) for text in self.wordings]

    @cached_property
    def steps(self) -> list[list[str]]:
        """Its rules, and their clauses and the intent's where these have several."""
        intent, *rules = description(self.procedure)
        clauses = [each for text in [intent, *rules] for each in _clauses(text) if len(each) > 1]
        found = [*filter(None, map(words, rules)), *clauses]
        return [list(each) for each in dict.fromkeys(map(tuple, found)) if list(each) not in self.jobs]

    @cached_property
    def job_words(self) -> list[str]:
        return _said(*self.wordings)

    @cached_property
    def step_words(self) -> list[str]:
        return _said(*description(self.procedure), *self.introduction)

    @cached_property
    def input_words(self) -> list[str]:
        inputs = self.procedure.inputs.items()
        choices = (str(choice) for _, each in inputs for choice in each.enum or [each.default or ""])
        texts = (f"{name} {each.description or ''}" for name, each in inputs)
        return _said(*(text.replace("_", " ") for text in [*texts, *choices]))

    @cached_property
    def vocabulary(self) -> Senses:
        return senses(*self.job_words, *self.step_words, *self.input_words)

    @cached_property
    def verbs(self) -> Senses:
        """Those that order its job. "Clean up the branches" can mean to delete some, but never the other way round."""
        own = senses(*(job[0] for job in self.jobs if job[0] not in LIGHT_VERBS - {"make"}))
        own |= stems("turn convert") if self.makes else set()  # "turn the spec into a client"
        return own.union(*(narrower for verb, narrower in NARROWER.items() if senses(verb) & own))

    @cached_property
    def reports(self) -> bool:
        """Whether its job is to find something out."""
        found = [bool(senses(job[0]) & REPORTING) for job in self.jobs]
        return any(found[:2]) or 2 * sum(found) >= len(found) or bool({"report", "check"} & {*self.name})

    @cached_property
    def makes(self) -> bool:
        """Whether its job is to write a file."""
        found = [bool(senses(job[0]) & senses("write")) for job in self.jobs]
        return any(found[:2]) or 2 * sum(found) >= len(found)

    @cached_property
    def reads_task(self) -> bool:
        """Whether its own code takes what it needs from the task."""
        code = ([getattr(s, "code", ""), *python.expressions(s).values()] for s in walk(self.procedure.steps))
        return any(re.search(r"(?<![\w'\"])task(?![\w'\"])", text) for texts in code for text in texts)


def _said(*texts: str) -> list[str]:
    return list(dict.fromkeys(word for text in texts for word in content(EXCLUSION.sub("", text))))


def _clauses(text: str) -> list[list[str]]:
    """Each begins with a verb, so "PNG and JPEG files" is not split."""
    found: list[list[str]] = []
    for clause in read_clauses(text):
        if said := words(clause.text):
            if found and not (is_verb(said[0]) or is_verb(said[0].removesuffix("s")) or has_object(clause)):
                found[-1] += ["and", *said]
            else:
                found.append(said)
    return found
