"""Fine-tune an adapter of routing: `routing` tells whether a task orders a skill's job, and `inputs` reads its inputs.

They learn from `labels/routing/training`, and a pass takes about 15 minutes of one core. `routing` reports after each
pass on the tuning sets, which neither learns from. In a training file each skill is a block of lines:

    # signature: intent
    ~ phrasing; phrasing
    - a step
    > input | type or choices | default or - | description
    F a fair request, with {input:its value} or {input=value:other words for it}

A task that must run nothing starts with Q (question), D (denial), T (statement), S (one step), L (larger job),
V (a variant that the skill cannot do) or O (another job). In `siblings-*` each three skills in a row work on
one thing, so that a request for one is a hard case for the other two. In `twins-*` a task that must run nothing is the
request above it with a small edit.
"""

import argparse
import json
import math
import random
import re
from dataclasses import dataclass, field, replace
from itertools import permutations

import torch
from torch.nn.functional import cross_entropy

from benchmarks import fine_tuning
from benchmarks.train_distil import LABELS
from keptwell.skills.procedure import Shape
from keptwell.skills.routing.reading import KINDS, InputQuestion, skill_words
from keptwell.skills.routing.values import value_of

RANK, FAMILY = 8, 3
# The passes and the learning rate, from nothing and when going on from the shipped weights.
SCHEDULES = {False: (6, fine_tuning.RATE), True: (2, 0.7 * fine_tuning.RATE)}
# How often a pass of `routing` reads each skill of these files, on average.
SHARES = {"skills-*": 0.35, "terse-*": 0.5, "hard-*": 1, "siblings-*": 0.8, "twins-*": 1.6}
KIND_OF = dict(zip("FQDTSLVO", KINDS, strict=True))
STATED = re.compile(r"\{(\w+)(?:=([^:{}]*))?:([^{}]*)\}")


@dataclass
class Skill:
    signature: str
    intent: str
    phrasings: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    inputs: dict[str, Shape] = field(default_factory=dict)
    tasks: list[tuple[str, str]] = field(default_factory=list)

    @property
    def requests(self):
        return [task for kind, task in self.tasks if kind == "job"]


def read_skill(block):
    title, *lines = block.strip().splitlines()
    skill = Skill(*title.removeprefix("# ").split(": ", 1))
    for mark, text in (line.split(" ", 1) for line in lines):
        if mark == "~":
            skill.phrasings = text.split("; ")
        elif mark == "-":
            skill.steps.append(text)
        elif mark == ">":
            name, kind, default, description = (each.strip() for each in text.split("|", 3))
            skill.inputs[name] = Shape(
                type=kind if kind in ("integer", "boolean") else "string",
                enum=[each.strip() for each in kind.split(",")] if "," in kind else None,
                default=None if default == "-" else default,
                description=description,
            )
        else:
            skill.tasks.append((KIND_OF[mark], text))
    return skill


def reworded(skill):
    """As other authors write a skill: its intent short, or a list of its steps, and its inputs undescribed."""
    chance, short = random.random(), random.choice(skill.phrasings).capitalize()
    steps = ", ".join(each[0].lower() + each[1:].rstrip(".") for each in skill.steps[:3])
    last = skill.steps[-1][0].lower() + skill.steps[-1][1:]
    others = {0.12: f"{short}: {steps}.", 0.2: f"{short}.", 0.3: f"{skill.intent.rstrip('.')} and {last}"}
    intent = next((each for bound, each in others.items() if chance < bound), skill.intent)
    plain = {name: shape.model_copy(update={"description": None}) for name, shape in skill.inputs.items()}
    return replace(skill, intent=intent, inputs=plain if random.random() < 0.2 else skill.inputs)


def without_a_value(skill, task):
    """The skill less a choice or an input that the task relies on, so that it can no longer do as asked."""
    for name, value, words in STATED.findall(task):
        shape, value = skill.inputs.get(name), value or words
        if shape and shape.enum and len(shape.enum) > 2 and value in shape.enum:
            fewer = shape.model_copy(update={"enum": [each for each in shape.enum if each != value]})
            return replace(skill, inputs=skill.inputs | {name: fewer})
        if shape and shape.default not in (None, value) and random.random() < 0.3:
            return replace(skill, inputs={other: each for other, each in skill.inputs.items() if other != name})
    return None


def libraries(pattern):
    """The skills of each file."""
    files = sorted(LABELS.glob(f"routing/training/{pattern}.txt"))
    return [list(map(read_skill, file.read_text("utf-8").split("\n\n")[1:])) for file in files]


def typed(task):
    """A task's words, now and then turned into a sentence or out of one."""
    plain = STATED.sub(r"\3", task)
    if random.random() < 0.15 and plain.split()[0].isalpha() and task[0] != "{":
        plain = plain[0].swapcase() + plain[1:].rstrip(".") + "." * (plain[0].islower() and plain[-1].isalpha())
    return plain.split()


def routed_tasks():
    """Each skill with a task, and what that is to it."""
    for pattern, share in SHARES.items():
        for library in libraries(pattern):
            for skill in random.sample(library * math.ceil(share), round(share * len(library))):
                for kind, task in skill.tasks:
                    yield reworded(skill), task, kind
                    if kind == "job" and random.random() < 0.5 and (lesser := without_a_value(skill, task)):
                        yield lesser, task, "variant"
                yield reworded(skill), random.choice(skill.phrasings), "job"
                for other in random.sample([each for each in library if each is not skill], 2):
                    yield skill, random.choice(other.requests), "other"
    for library in libraries("siblings-*"):
        for start in range(0, len(library), FAMILY):
            for skill, sibling in permutations(library[start : start + FAMILY], 2):
                for task in [*random.sample(sibling.requests, 6), random.choice(sibling.phrasings)]:
                    yield reworded(skill), task, "other"


def tuning_tasks():
    for file in sorted(LABELS.glob("routing/tuning-*.json")):
        labels = json.loads(file.read_bytes())
        for case in labels["tasks"]:
            skill = labels["skills"][case["skill"]]
            inputs = {name: Shape.model_validate(shape) for name, shape in skill.get("inputs", {}).items()}
            yield skill_words(case["skill"], skill["intent"], inputs), case["task"].split(), case["kind"] == "fair"


def train_routing(resume):
    def examples():
        for skill, task, kind in routed_tasks():
            yield encode(skill_words(skill.signature, skill.intent, skill.inputs), typed(task)), KINDS.index(kind)

    def loss(network, tokens, kinds):
        """Telling the job from all else counts for more than telling a step from a variant."""
        logits, kinds = network.whole(*network(tokens)), torch.tensor(kinds)
        job_or_not = torch.stack([logits[:, 0], logits[:, 1:].logsumexp(1)], 1)
        return cross_entropy(job_or_not, kinds.clamp(max=1)) + cross_entropy(logits, kinds, label_smoothing=0.005) / 3

    network, encode = fine_tuning.start({"whole": len(KINDS)}, RANK, resume and "routing")
    tuning = [(encode(skill, task), is_fair) for skill, task, is_fair in tuning_tasks()]
    for _ in fine_tuning.fit(network, examples, loss, *SCHEDULES[resume]):
        fine_tuning.report(network, tuning)
        network.save("routing")


def answer(question, task, words, name, shape):
    """The first and the last word at which the model should point."""
    found = next((each for each in STATED.finditer(task) if each[1] == name), None)
    if found is None:
        return question.LEFT_OUT, question.LEFT_OUT
    before, wanted = STATED.sub(r"\3", task[: found.start()]), (found[2] or found[3]).lower().strip("\"'`“”")
    span = slice(len(f"{before}x".split()) - 1, len((before + found[3]).split()))
    # Words that give no value are safe to point at. Those that give another are not.
    if not question.choices and str(value_of(words, span, name, shape)).lower() in (wanted, "none"):
        return len(question.words) + span.start, len(question.words) + span.stop - 1
    place = next((at for at, each in question.choices.items() if str(each).lower() == wanted), question.UNREADABLE)
    return place, place


def train_inputs(resume):
    skills = [each for library in libraries("*") for each in library]
    optional = (each for skill in skills for each in skill.inputs.items() if each[1].default is not None)
    strangers = [(name, shape) for name, shape in optional if shape.enum or shape.type == "boolean"]

    def examples():
        for skill in skills:
            # A phrasing leaves out even what has no default, unless it happens to name a choice.
            is_plain = not any(shape.enum or shape.type == "boolean" for shape in skill.inputs.values())
            for task in [*skill.requests, *skill.phrasings * is_plain]:
                inputs, words = reworded(skill).inputs, typed(task)
                asked = dict(skill.inputs)
                if random.random() < 0.15:  # another skill's switch or option, of which the task says nothing
                    name, shape = random.choice(strangers)
                    if not {*name.split("_")} & {*re.findall("[a-z]+", f"{task} {skill.inputs}".lower())}:
                        asked[name], inputs = shape, inputs | {name: shape}
                for name, shape in asked.items():
                    question = InputQuestion(skill.signature, inputs, name)
                    tokens = encode(question.words, words)
                    places = question.answers(len(words)), answer(question, task, words, name, shape)
                    yield tokens, [[tokens.starts[word] for word in each] for each in places]

    def loss(network, tokens, labels):
        logits = network.head("span", network(tokens)[0])
        ruled_out = torch.full_like(logits, -1e4)
        for row, (possible, _) in enumerate(labels):
            ruled_out[row, possible] = 0
        return cross_entropy(logits + ruled_out, torch.tensor([right for _, right in labels]))

    network, encode = fine_tuning.start({"span": 2}, RANK, resume and "inputs")
    for _ in fine_tuning.fit(network, examples, loss, *SCHEDULES[resume]):
        network.save("inputs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("adapter", choices=["routing", "inputs"])
    parser.add_argument("--resume", action="store_true", help="go on from the shipped weights, for two passes")
    options = parser.parse_args()
    (train_routing if options.adapter == "routing" else train_inputs)(options.resume)
