"""A procedure's steps as lines for a person to read."""

import json
from collections.abc import Iterator, Sequence

from keptwell.skills.ir.procedure import (
    AgentStep,
    AskStep,
    BranchStep,
    CallStep,
    CheckStep,
    CodeStep,
    LoopStep,
    Procedure,
    ReturnStep,
    SlotStep,
    Step,
)
from keptwell.skills.records import StepOutline
from keptwell.text.clean import clean


def outline(procedure: Procedure) -> list[StepOutline]:
    quotes = {rule.id: rule.quote for rule in procedure.rules}

    def block(steps: Sequence[Step], depth: int, otherwise: bool = False) -> Iterator[StepOutline]:
        for step in steps:
            rules = [quotes[name] for name in step.rules if name in quotes]
            yield StepOutline(
                id=step.id, kind=step.kind, depth=depth, text=_text(step), rules=rules, otherwise=otherwise
            )
            if isinstance(step, BranchStep):
                yield from block(step.then, depth + 1)
                yield from block(step.otherwise, depth + 1, otherwise=True)
            elif isinstance(step, LoopStep):
                yield from block(step.steps, depth + 1)

    return list(block(procedure.steps, 0))


def outline_text(procedure: Procedure) -> str:
    """Nothing is cut short. A bar marks the lines that a step holds, so that none can pass for a step."""
    lines = [f"Input {name}: {_json(shape.json_schema())}" for name, shape in procedure.inputs.items()]
    lines += [f"It must write: {_json(procedure.deliverables)}"] if procedure.deliverables else []
    lines.append("Steps:")
    for step in outline(procedure):
        indent = "  " * (step.depth + 1)
        lines.append(f"{indent}{step.id} ({'otherwise, ' * step.otherwise}{step.kind})")
        lines += [f"{indent}| {line}" for line in step.text.split("\n")]
    return clean("\n".join(lines))


def _text(step: Step) -> str:
    parts = [*_parts(step), getattr(step, "writes", None) and f"also writes {', '.join(getattr(step, 'writes', ()))}"]
    return _visible("\n".join(filter(None, parts)))


def _parts(step: Step) -> list[str | None]:
    match step:
        case CodeStep():
            return [step.code]
        case SlotStep():
            return [step.prompt, _answer(step)]
        case AgentStep():
            tools = ", ".join([*step.tools, "the skills that it may call"])
            return [step.prompt, f"may use {tools}, in at most {step.budget} calls", _answer(step)]
        case CheckStep():
            return [step.that, f"or else fail with: {step.message}"]
        case BranchStep():
            return [f"if {step.when}"]
        case LoopStep():
            parts = [step.over and f"for {step.item} in {step.over}", step.until and f"until {step.until}"]
            return [", ".join([*filter(None, parts), f"at most {step.max} rounds"])]
        case AskStep():
            held = f"a no stops {', '.join(step.approves)}" if step.approves else None
            return [
                step.question,
                step.unless and f"NOT ASKED, and taken as a yes, if {step.unless}",
                held,
                _answer(step),
            ]
        case CallStep():
            return [
                f"{step.into} = {step.skill}({', '.join(f'{name}={value}' for name, value in step.inputs.items())})"
            ]
        case ReturnStep():
            outputs = [f"output {name} = {value}" for name, value in step.outputs.items()]
            return [step.summary, *outputs, "ends early, with no files owed" if step.early else None]


def _answer(step: SlotStep | AgentStep | AskStep) -> str:
    return f"the answer becomes {step.into}: {_json(step.shape.json_schema())}"


def _json(value: object) -> str:
    return _visible(json.dumps(value, ensure_ascii=False))


def _visible(text: str) -> str:
    """A character that could hide or reorder text is shown as its escape."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)
