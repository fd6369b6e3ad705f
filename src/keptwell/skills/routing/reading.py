"""Read a task as one skill would take it: whether it orders the skill's job, and which inputs it states.

The pair model does the reading. Where it cannot be had, only a task in the skill's own words is understood.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, Any, Literal, get_args

from keptwell.skills.gates import python
from keptwell.skills.procedure import Procedure, Shape, walk
from keptwell.skills.routing.values import FILE, QUOTED, VERSION, bare, value_of
from keptwell.text.terms import query_terms

if TYPE_CHECKING:
    from keptwell.models.pairs import PairModel

Kind = Literal["job", "question", "denial", "statement", "step", "larger", "variant", "other"]
KINDS: tuple[Kind, ...] = get_args(Kind)
# The chance that it takes to take a value, and to take a choice that the task names outright.
SURE_OF_VALUE, SURE_OF_NAMED = 0.9, 0.5
MAX_READ = 2000
"""Of a task, in characters."""
MOST_INTENT_WORDS, MOST_DESCRIBING_WORDS = 60, 16
SHORTEST_NAME = 3
COURTESY = {"a", "an", "the", "please", "pls"}
# Before a choice that is not wanted: "dev, not staging", "rather than staging".
REJECTING = {"not", "no", "than", "except", "excluding", "but", "without"}
QUESTION = re.compile(r"(?i)(?:what|why|how|when|where|who|which|is|are|was|were|has|did|does|should)\b|[^?]*\?")
DENIAL = re.compile(r"(?i)(?:don['’]?t|do not|never|no)\b")


@dataclass
class TaskReading:
    kind: Kind = "other"
    """What it most likely is to the skill."""
    chance: float = 0.0
    """That it orders the skill's whole job, now, and nothing more."""
    values: dict[str, Any] = field(default_factory=dict)
    doubtful: set[str] = field(default_factory=set)
    """Inputs that the task may speak of, without giving one clear value."""
    unread: list[str] = field(default_factory=list)
    """Files, versions and quotations that are neither an input's value nor part of the skill."""


def skill_words(signature: str, intent: str, inputs: Mapping[str, Shape]) -> list[str]:
    """A skill as the model reads it, to tell whether a task orders its job."""
    words = f"{signature.replace('_', ' ')}: {intent}".split()[:MOST_INTENT_WORDS]
    return words + [word for name, shape in inputs.items() for word in ("|", *_input_words(name, shape)[0])]


class InputQuestion:
    """One input as the model reads it, to point at its value: one of its `choices`, or else words of the task.

    It points at `LEFT_OUT` if the task says nothing of the input, and at `UNREADABLE` if the task states it in words
    that cannot be copied, as "French" is for `fr`.
    """

    LEFT_OUT, UNREADABLE = 0, 1

    def __init__(self, signature: str, inputs: Mapping[str, Shape], name: str) -> None:
        own, choices = _input_words(name, inputs[name])
        others = " ".join(other for other in inputs if other != name)
        self.words = ["none", "other", *own, *f"| {signature} | {others}".replace("_", " ").split()]
        self.choices = {2 + place: choice for place, choice in choices.items()}

    def answers(self, task_words: int) -> list[int]:
        """The words at which the model may point, counted through the question and the task."""
        in_task = range(len(self.words), len(self.words) + task_words)
        return [self.LEFT_OUT, self.UNREADABLE, *(self.choices or in_task)]


def _input_words(name: str, shape: Shape) -> tuple[list[str], dict[int, Any]]:
    """Its name, choices and description, and where each choice stands among them."""
    words, choices = f"{name.replace('_', ' ')}:".split(), {}
    spelt = {"yes": True, "no": False} if shape.type == "boolean" else {str(each): each for each in shape.enum or ()}
    for spelling, choice in spelt.items():
        choices[len(words)] = choice
        words += f"{spelling.replace('_', ' ')},".split()
    return words + (shape.description or "").split()[:MOST_DESCRIBING_WORDS], choices


def read_task(task: str, procedure: Procedure, model: "PairModel | None") -> TaskReading:
    if (plain := plain_values(task, procedure)) is not None:
        return TaskReading("job", 1.0, plain)
    words, skill = task.split(), skill_words(procedure.signature, procedure.intent, procedure.inputs)
    read = model and model.read("routing", skill, words) if words else None
    phrased = in_words_of(task, procedure, procedure.phrasings)
    if not (model and read):
        if phrased is not None:
            return TaskReading("job", 1.0, phrased)
        kind: Kind = "question" if QUESTION.match(task) else "denial" if DENIAL.match(task) else "other"
        return TaskReading(kind, doubtful=set(procedure.inputs))
    chances = dict(zip(KINDS, read.chances(), strict=True))
    reading = TaskReading(max(KINDS, key=chances.__getitem__), chances["job"])
    if phrased is not None:  # its values are read all the same, since a phrasing may state one
        reading = TaskReading("job", 1.0)
    _read_inputs(reading, words, procedure, model)
    return reading


def _read_inputs(reading: TaskReading, words: list[str], procedure: Procedure, model: "PairModel") -> None:
    """Each input is read by itself, so a word that two of them claim is in doubt for both."""
    taken = {name: _read_input(reading, words, procedure, name, model) for name in procedure.inputs}
    choices = {str(each).lower() for shape in procedure.inputs.values() for each in shape.enum or ()}
    reading.doubtful |= {name for name, span in taken.items() if span and bare(words[span[0]]).lower() in choices}
    for one, other in combinations(taken, 2):
        if set(taken[one]) & set(taken[other]):
            reading.doubtful |= {one, other}
    left = [word for place, word in enumerate(words) if not any(place in each for each in taken.values())]
    _read_literals(reading, left, procedure)
    if any(bare(word).isdigit() for word in left):  # it may be meant for a number that seems to be left out
        numbers = {name for name, shape in procedure.inputs.items() if shape.type in ("integer", "number")}
        reading.doubtful |= numbers - reading.values.keys()
    paths = {name for name, shape in procedure.inputs.items() if shape.format == "path"}
    if reading.unread or reading.doubtful & paths:  # one file in the wrong place casts doubt on the others
        reading.doubtful |= paths & reading.values.keys()
    reading.values = {name: value for name, value in reading.values.items() if name not in reading.doubtful}


def _read_input(reading: TaskReading, words: list[str], procedure: Procedure, name: str, model: "PairModel") -> range:
    """Give the reading an input's value, or a doubt of it. Returns the places of the words that state it."""
    shape, question = procedure.inputs[name], InputQuestion(procedure.signature, procedure.inputs, name)
    if not (read := model.read("inputs", question.words, words)):
        reading.doubtful.add(name)
        return range(0)
    firsts, lasts = read.point(question.answers(len(words)))
    first, last = max(firsts, key=firsts.__getitem__), max(lasts, key=lasts.__getitem__)
    start, chance = first - len(question.words), min(firsts[first], lasts[last])
    span = range(start, start + last - first + 1) if start >= 0 else range(0)
    value = value_of(words, slice(span.start, span.stop), name, shape) if span else question.choices.get(first)
    is_left_out = first == last == question.LEFT_OUT
    meant = shape.default if is_left_out else value
    if question.choices and meant == shape.default:  # whether it states the default or leaves it out is all one
        chance = firsts[question.LEFT_OUT] + sum(firsts[at] for at, each in question.choices.items() if each == meant)
    needed = SURE_OF_NAMED if shape.enum and str(meant) in map(bare, words) else SURE_OF_VALUE
    # A word of the skill's own is no name: "move it up in uv.lock" names no package.
    is_name = isinstance(value, str) and span and shape.format != "path" and value != shape.default
    is_own_word = is_name and str(value).lower() in map(bare, " ".join(description(procedure)).lower().split())
    is_unclear = is_own_word or (value is None and not is_left_out)
    if chance < needed or is_unclear or not _bears_out(words, name, shape, meant):
        reading.doubtful.add(name)
    elif not is_left_out:
        reading.values[name] = value
    return span


def plain_values(task: str, procedure: Procedure) -> dict[str, Any] | None:
    """The inputs of a task that is the skill's name or intent, and so needs no model. None for any other task."""
    return in_words_of(task, procedure, [procedure.signature.replace("_", " "), procedure.intent])


def in_words_of(task: str, procedure: Procedure, wordings: Iterable[str]) -> dict[str, Any] | None:
    """If a task is one of these wordings, give or take its choices and the one file that the skill needs: those."""
    own, values = _without_values(task, procedure)
    is_worded_so = own and any(own == _without_values(each, procedure)[0] for each in wordings)
    return dict(values) if is_worded_so and len(dict(values)) == len(values) else None


def _without_values(text: str, procedure: Procedure) -> tuple[list[str], list[tuple[str, Any]]]:
    inputs, rest, values = procedure.inputs.items(), list[str](), list[tuple[str, Any]]()
    needed = [name for name, shape in inputs if (shape.type, shape.format, shape.default) == ("string", "path", None)]
    for word in filter(None, map(bare, text.split())):
        takers = [(name, each) for name, shape in inputs for each in shape.enum or () if str(each) == word.lower()]
        takers += [(name, word) for name in needed if FILE.fullmatch(word) and word not in procedure.intent]
        if len(takers) == 1:
            values += takers
        elif word.lower() not in COURTESY:
            rest.append(word.lower())
    return [*rest, *"?" * ("?" in text)], values


def _bears_out(words: list[str], name: str, shape: Shape, choice: Any) -> bool:
    """Whatever the model makes of a task, it must name no other choice, and name this one unless it is the default.

    To turn a switch, it must have a word of the switch's name or description.
    """
    if shape.type == "boolean" and shape.default not in (None, choice):
        return bool({*query_terms(" ".join(words))} & {*query_terms(f"{name} {shape.description or ''}")})
    text = " ".join(words).lower().replace("instead of", "not").replace("=", " ")
    said = [each for word in text.split() if (each := bare(word)) not in COURTESY]
    wanted = [word for before, word in pairwise(["", *said]) if before not in REJECTING]
    if any(str(each).lower() in wanted for each in shape.enum or () if each != choice):
        return False
    opening = re.split("[ _-]", str(choice).lower())[0][:SHORTEST_NAME]  # as in "prod"
    return not shape.enum or choice == shape.default or bool(re.search(rf"\b{re.escape(opening)}", " ".join(wanted)))


def _read_literals(reading: TaskReading, words: list[str], procedure: Procedure) -> None:
    """The model gives an input one value. A further literal belongs to a list of files, to the skill, or to nothing."""
    own = " ".join([*description(procedure), *procedure.deliverables, *map(str, procedure.inputs.values())])
    found = [word for word in map(bare, words) if FILE.fullmatch(word) or VERSION.fullmatch(word)]
    found += (bare(quoted[0]) for quoted in QUOTED.finditer(" ".join(words)))
    literals = [each for each in dict.fromkeys(found) if each not in own and each not in reading.values.values()]
    lists = [each for each in reading.values.values() if isinstance(each, list) and FILE.fullmatch(str(each[0]))]
    if len(lists) == 1:
        lists[0] += filter(FILE.fullmatch, literals)
    elif not _reads_task(procedure):
        reading.unread = literals


def description(procedure: Procedure) -> list[str]:
    """What a skill says of its own work: its intent, and the rules that its steps carry out."""
    cited = {name for step in walk(procedure.steps) for name in step.rules}
    return [procedure.intent, *(rule.quote for rule in procedure.rules if rule.id in cited and rule.level != "never")]


def _reads_task(procedure: Procedure) -> bool:
    """Whether its own code takes what it needs from the task."""
    code = ([getattr(step, "code", ""), *python.expressions(step).values()] for step in walk(procedure.steps))
    return any(re.search(r"(?<![\w'\"])task(?![\w'\"])", text) for texts in code for text in texts)
