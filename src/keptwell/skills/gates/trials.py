"""Gates 7 and 8, which use the sandbox: the lowered module type-checks, and the examples pass."""

import ast
from collections.abc import Iterator
from typing import TypeVar

from keptwell.skills.gates import python
from keptwell.skills.ir.lowering import lower
from keptwell.skills.ir.procedure import (
    MAX_EXAMPLES,
    Example,
    Procedure,
    RecordedAnswer,
    RecordedCommand,
)
from keptwell.skills.running.rehearsal import rehearse
from keptwell.skills.running.sandbox import type_errors

MOST_FAILING = 3
OBSERVABLE = {"outputs", "summary", "steps", "ran", "read_text", "exists", "list_files"}

Recording = TypeVar("Recording", bound=RecordedAnswer | RecordedCommand)


def check_types(procedure: Procedure) -> Iterator[str]:
    module = lower(procedure)
    for number, message in type_errors(module.text):
        line = module.line(number)
        where = f"step {line.step}: " if line.step else ""
        shown = line.text.strip().replace("kw_out_", "")[:160]
        yield f"{where}{message}" + (f". Correct `{shown}`." if shown else "")


def check_examples(procedure: Procedure, reached: set[str]) -> Iterator[str]:
    """Adds to `reached` the steps that the examples ran."""
    examples = procedure.examples
    if not any(each.fails is None and any(map(_observes, each.assertions)) for each in examples):
        yield "No example tests a result. Assert something of `outputs` or read_text(path) in one."
    failing = 0
    for number, example in enumerate(examples, 1):
        if failing == MOST_FAILING:  # each may have run to the time limit
            return
        rehearsal = rehearse(procedure, example)
        reached.update(rehearsal.outcome.steps)
        failing += bool(rehearsal.problems)
        yield from (f"{_name(example, number)}: {problem}" for problem in rehearsal.problems)


def inherited_examples(procedure: Procedure, earlier: Procedure) -> list[Example]:
    """Those of the earlier version's examples that the new one does not repeat."""
    missing = (old for old in earlier.examples if not any(_same_test(old, own) for own in procedure.examples))
    return [with_recordings(example, procedure) for example in missing]


def with_recordings(example: Example, procedure: Procedure) -> Example:
    """An earlier version's example, with this version's recordings for the steps and commands that are new."""
    answers = [answer for each in procedure.examples for answer in each.answers]
    commands = [command for each in procedure.examples for command in each.commands]
    update = {
        "answers": _filled(example.answers, answers, "step"),
        "commands": _filled(example.commands, commands, "command"),
    }
    return example.model_copy(update=update)


def check_inherited(procedure: Procedure, inherited: list[Example], reached: set[str]) -> Iterator[str]:
    for number, example in enumerate(inherited, 1):
        rehearsal = rehearse(procedure, example)
        reached.update(rehearsal.outcome.steps)
        for problem in rehearsal.problems:
            yield (
                f"the active version's {_name(example, number)}: {problem}. A new version must "
                "pass it too: keep the step ids, inputs and outputs, and give new inputs a default."
            )


def with_examples(procedure: Procedure, inherited: list[Example]) -> Procedure:
    """The next version will be held to all of them."""
    examples = [*procedure.examples, *inherited][:MAX_EXAMPLES]
    return procedure.model_copy(update={"examples": examples})


def _same_test(one: Example, other: Example) -> bool:
    fields = {"task", "inputs", "files", "assertions", "fails"}
    return one.model_dump(include=fields) == other.model_dump(include=fields)


def _filled(own: list[Recording], others: list[Recording], key: str) -> list[Recording]:
    recorded = {getattr(each, key) for each in own}
    firsts = {getattr(each, key): each for each in reversed(others)}
    return [*own, *(each for name, each in reversed(firsts.items()) if name not in recorded)]


def _observes(assertion: str) -> bool:
    try:
        tree = python.parse_expression(assertion)
    except python.PARSE_ERRORS:
        return True  # Running it reports the error.
    return any(isinstance(node, ast.Name) and node.id in OBSERVABLE for node in ast.walk(tree))


def _name(example: Example, number: int) -> str:
    return f'example "{example.name}"' if example.name else f"example {number}"
