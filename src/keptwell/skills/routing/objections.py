"""Why an order is not a skill's whole job: it adds an order or a restriction, is one step, or has another verb."""

import re
from collections.abc import Sequence
from itertools import pairwise

from keptwell.skills.routing.clauses import CONJUNCTIONS, TaskClause, has_object
from keptwell.skills.routing.profile import GENTLE, SkillProfile, description
from keptwell.skills.routing.scoring import SHOWING, head
from keptwell.skills.routing.values import TaskReading, takes_path
from keptwell.skills.routing.vocabulary import (
    LIGHT_VERBS,
    NEUTRAL,
    PREPOSITIONS,
    among,
    content,
    is_verb,
    senses,
    stem,
    stems,
    word_set,
    words,
)

MOST_WORDS = 40
"""Of an order that is scored, which takes a vector of the rest for each word."""
TOO_LONG = "it is too long to be sure of"
ONE_STEP = "it asks for only a part of what the skill does"
OTHER_JOB = "it may ask for something other than the skill's job"
DENYING = word_set("not no never don't without only nothing")
# These narrow a job or turn it round, so they count as the skill's only before the same word as in its own text.
TWISTS = DENYING | word_set(
    """except excluding including instead rather just other before skip skipping leave leaving keep keeping ignore
    ignoring"""
)
LESS = word_set("newer younger less fewer smaller shorter faster")
HAVING = word_set("get give need want grab")
RUNNING = word_set("run rerun execute start launch")
# What these order depends on the rest of the clause.
VAGUE_VERBS = word_set("move throw pull break work")
DISPOSABLE = senses("old", "empty", "duplicate", "broken", "temporary")


def objection(reading: TaskReading, given: int = 0) -> str | None:
    """Why an order must not run a skill, however well it would score. `given` inputs came with it."""
    skill, said = reading.skill, words(" ".join(each.text for each in reading.orders))
    if len(said) > MOST_WORDS:
        return TOO_LONG
    own = " ".join(words(". ".join([*skill.wordings, *description(skill.procedure)])))
    for word, following in pairwise([*said, "."]):
        # A job may be to find what is lacking: "keys that are not used".
        describes = word in DENYING and skill.reports and re.search(rf"(that|which|with) .*{word}", " ".join(said))
        is_twist = (word in TWISTS and not describes) or (word in LESS and following == "than")
        if is_twist and f"{word} {following}" not in own and stem(word) not in reading.values:
            return f"the skill says nothing of '{word}'"
    needs_text = any(shape.default is None and shape.type == "string" for shape in reading.unset().values())
    if needs_text and not given and {"all", "every", "each", "whole", "entire", "everything"} & {*said}:
        return "the skill does one at a time"
    if further := _further_order(reading):
        return f"the skill does not {further.text}"
    if item := _further_item(reading):
        return f"the skill says nothing of {item.text}"
    if len(reading.orders) == 1 and _is_step(said, skill):
        return ONE_STEP
    is_its_job = _has_verb(reading) and _has_object(reading, said)
    return None if is_its_job and not _is_wider(reading, said) and not _is_reversed(skill, said) else OTHER_JOB


def _is_step(said: list[str], skill: SkillProfile) -> bool:
    """Whether it is put in the very words of a step, and lacks a word of each wording of the job."""
    rest = {*map(stem, content(" ".join(said[1:])))}
    is_quoted = any(senses(said[0]) & senses(step[0]) and rest <= {*map(stem, step)} for step in skill.steps)
    wordings = ([word for word in content(" ".join(job)) if word not in LIGHT_VERBS] for job in skill.jobs)
    return bool(rest) and is_quoted and not any(each and among(each, senses(*said)) == each for each in wordings)


def is_within(clause: TaskClause, text: Sequence[str]) -> bool:
    said = [word for word in content(clause.text) if word not in LIGHT_VERBS]
    return among(said, senses(*text)) == said


def _further_order(reading: TaskReading) -> TaskClause | None:
    """Of several orders, each must be the skill's job or one of its steps, or ask only to be shown the result."""
    skill, orders = reading.skill, [each for each in reading.orders if _is_imperative(each, reading)]
    has_job = False
    for clause in orders if len(orders) > 1 or (orders and orders[0].joint in CONJUNCTIONS) else ():
        verb = words(clause.text)[0]
        # With only "it" for an object, nothing but the very verb shows that a step is meant.
        meant = senses(verb) if content(clause.text)[1:] else {stem(verb)}
        texts = [[*each, *skill.name] for each in skill.steps if meant & senses(each[0])]
        if any(is_within(clause, [*each, *skill.input_words]) for each in texts) or _is_in_intent(clause, skill):
            continue
        is_job = verb in LIGHT_VERBS or senses(verb) & skill.verbs
        if is_job and not has_job and is_within(clause, [verb, *skill.job_words, *skill.input_words]):
            has_job = True
        elif not (skill.reports and senses(verb) & senses("list", "find")):
            return clause
    return None


def _further_item(reading: TaskReading) -> TaskClause | None:
    """One more noun in a list, as in "into train, validation and test". A list tells synonyms apart, so none counts."""
    own = {*map(stem, [*reading.skill.job_words, *reading.skill.input_words])}
    nouns = (each for each in reading.orders[1:] if len(each.tokens) <= 2 and not is_verb(each.words[0]))
    listed = ((each, stems(each.text)) for each in nouns if "this" not in each.words)
    return next((each for each, said in listed if said and not said & own), None)


def _is_in_intent(clause: TaskClause, skill: SkillProfile) -> bool:
    """As both halves of "issue and install a certificate" may be, verb for verb."""
    intent, verb = words(skill.procedure.intent), stem(words(clause.text)[0])
    verbs = [stem(word) for before, word in pairwise(["and", *intent]) if before in CONJUNCTIONS]
    return verb in verbs and is_within(clause, [*intent, *skill.input_words])


def _is_imperative(clause: TaskClause, reading: TaskReading) -> bool:
    verb, *rest = words(clause.text)
    if clause is reading.orders[0]:  # "go through a.log and ..." only says where to look
        if verb in {"check", *LIGHT_VERBS} and not content(" ".join(rest)):
            return False
    elif (
        clause.joint not in CONJUNCTIONS
        and not has_object(clause)
        and among([verb], senses(*reading.skill.input_words))
    ):
        return False  # "new preview, branch main"
    is_verbal = is_verb(verb) or (has_object(clause) and not verb.endswith("ing")) or clause.joint == "then"
    return is_verbal and verb not in NEUTRAL


def _has_verb(reading: TaskReading) -> bool:
    """False if each verb is known to order something else, as in "disable the cache" or "get me the backup"."""
    skill = reading.skill
    for clause in reading.orders:
        verb, *rest = words(clause.text)
        is_new = {"a", "an", "new", "fresh", "up", "down"} & {*rest} or any(word.endswith("ed") for word in rest)
        if verb in HAVING and "the" in rest[:2] and not (is_new or skill.reports or skill.makes):
            continue
        # "Run the app" deploys nothing.
        is_bare = not (among(rest, skill.verbs) or reading.values or skill.reports or skill.makes)
        if is_bare and verb in RUNNING | VAGUE_VERBS and not (senses(verb) & skill.verbs or verb in skill.job_words):
            continue
        if _is_about_job(verb, rest, skill):
            continue
        if verb in LIGHT_VERBS or senses(verb) & skill.verbs or (skill.reports and senses(verb) & SHOWING):
            return True
        names_it = among(rest, skill.verbs) or len(among(skill.name, senses(verb, *rest[:1]))) > 1
        is_noun = not has_object(clause) and names_it and senses(verb) & skill.vocabulary  # "version bump"
        # With no verb at all, a thing is asked for only if the skill makes one: "major version" orders nothing.
        is_thing = senses(verb) & skill.vocabulary and not is_verb(verb)
        if is_noun or (is_thing and (skill.reports or skill.makes or "this" in rest or among(rest, skill.verbs))):
            return True
        is_unknown = not (is_thing or is_verb(verb) or verb in PREPOSITIONS)
        if (is_unknown or verb in VAGUE_VERBS) and clause is reading.orders[0]:
            return True
    return False


def _is_about_job(verb: str, rest: list[str], skill: SkillProfile) -> bool:
    """Whether it is only about the job, as "prepare for a release" and "do a release review" are, or is a step."""
    own, noun = {stem(job[0]) for job in skill.jobs}, head([verb, *rest])
    if rest[:1] == ["for"] and not skill.reports and verb in ("prepare", "prep", "ready"):
        return True
    if any(
        (word.endswith("ing") and stem(word) in own) or (word == "to" and then in own)
        for word, then in pairwise(rest[:2])
    ):
        return True
    if not noun or senses(noun) & (senses(*skill.name, *map(head, skill.jobs), *skill.input_words) | skill.verbs):
        return False
    before = [verb, *rest][rest.index(noun)]
    if before in skill.name and is_verb(noun.removesuffix("s")) and not skill.reports:
        return True
    is_own = senses(noun) & senses(*skill.job_words)
    return any(
        (senses(verb) & senses(step[0]) and stem(noun) == stem(head(step)))
        or (before not in NEUTRAL and (before, noun) in pairwise(step) and not is_own)
        for step in skill.steps
    )


def _has_object(reading: TaskReading, said: list[str]) -> bool:
    """Whether it names what the job acts on, or else a verb that names the job alone, as "seed" does."""
    skill = reading.skill
    said = [word for each in reading.clauses for word in words(each.text)] if reading.points_back else said
    objects = senses(*skill.name, *map(head, skill.jobs)) - skill.verbs
    # A file can stand for the object, but any file can be checked: "validate a.yaml" names no job.
    is_bare = len(content(" ".join(said))) < 2 and among(said, SHOWING | senses("check"))
    has_file = not is_bare and any(takes_path(name, reading.shapes[name]) for name in reading.values)
    return has_file or bool(among(said, objects | skill.verbs - SHOWING - senses("check", "delete", "clean")))


def _is_wider(reading: TaskReading, said: list[str]) -> bool:
    """Whether it would remove things without what sets the job apart, such as the "merged" of branches."""
    skill = reading.skill
    limits = [word for word in skill.jobs[1][1:] if word.endswith("ed") or senses(word) & DISPOSABLE]
    is_sweeping = not {*map(stem, said)} & GENTLE or bool({"all", "every"} & {*said})
    removes = any(senses(job[0]) & senses("delete", "close") for job in skill.jobs[:2])
    return bool(removes and limits and is_sweeping and not among(limits, senses(*said)) and not reading.values)


def _is_reversed(skill: SkillProfile, said: list[str]) -> bool:
    """As "JSON to CSV" is, of "CSV to JSON"."""
    turns = [(job[job.index("to") - 1], job[job.index("to") + 1 :]) for job in skill.jobs if "to" in job[1:]]
    after = said[said.index("to") :] if "to" in said else []
    return any(source in after and source not in NEUTRAL and not {*target} & {*after} for source, target in turns)
