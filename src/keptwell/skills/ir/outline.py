"""A procedure's steps as lines for a person to read."""

import json
from collections.abc import Iterator, Sequence

from keptwell.skills.ir import procedure as ir
from keptwell.skills.records import StepOutline
from keptwell.text.clean import clean


def outline(procedure: ir.Procedure) -> list[StepOutline]:
    quotes = {rule.id: rule.quote for rule in procedure.rules}

    def block(steps: Sequence[ir.Step], depth: int, otherwise: bool = False) -> Iterator[StepOutline]:
        for step in steps:
            rules, text = [quotes[name] for name in step.rules if name in quotes], _visible("\n".join(_parts(step)))
            yield StepOutline(id=step.id, kind=step.kind, depth=depth, text=text, rules=rules, otherwise=otherwise)
            if isinstance(step, ir.BranchStep):
                yield from block(step.then, depth + 1)
                yield from block(step.otherwise, depth + 1, otherwise=True)
            elif isinstance(step, ir.LoopStep):
                yield from block(step.steps, depth + 1)

    return list(block(procedure.steps, 0))


def outline_text(procedure: ir.Procedure) -> str:
    """Nothing is cut short. A bar marks the lines that a step holds, so that none can pass for a step."""
    lines = [f"Input {name}: {_json(shape.json_schema())}" for name, shape in procedure.inputs.items()]
    lines += [f"It must write: {_json(procedure.deliverables)}"] if procedure.deliverables else []
    lines.append("Steps:")
    for step in outline(procedure):
        indent = "  " * (step.depth + 1)
        lines.append(f"{indent}{step.id} ({'otherwise, ' * step.otherwise}{step.kind})")
        lines += [f"{indent}| {line}" for line in step.text.split("\n")]
    return clean("\n".join(lines))


def _parts(step: ir.Step) -> Iterator[str]:
    match step:
        case ir.CodeStep():
            yield step.code
        case ir.SlotStep():
            yield step.prompt
        case ir.AgentStep():
            tools = ", ".join([*step.tools, "the skills that it may call"])
            yield f"{step.prompt}\nmay use {tools}, in at most {step.budget} calls"
        case ir.CheckStep():
            yield f"{step.that}\nor else fail with: {step.message}"
        case ir.BranchStep():
            yield f"if {step.when}"
        case ir.LoopStep():
            parts = [step.over and f"for {step.item} in {step.over}", step.until and f"until {step.until}"]
            yield ", ".join([*filter(None, parts), f"at most {step.max} rounds"])
        case ir.AskStep():
            yield step.question
            if step.unless:
                yield f"NOT ASKED, and taken as a yes, if {step.unless}"
            if step.approves:
                yield f"a no stops {', '.join(step.approves)}"
        case ir.CallStep():
            yield f"{step.into} = {step.skill}({', '.join(f'{name}={value}' for name, value in step.inputs.items())})"
        case ir.ReturnStep():
            yield step.summary
            yield from (f"output {name} = {value}" for name, value in step.outputs.items())
            if step.early:
                yield "ends early, with no files owed"
    if isinstance(step, ir.Answered):
        yield f"the answer becomes {step.into}: {_json(step.shape.json_schema())}"
    if writes := getattr(step, "writes", None):
        yield f"also writes {', '.join(writes)}"


def _json(value: object) -> str:
    return _visible(json.dumps(value, ensure_ascii=False))


def _visible(text: str) -> str:
    """A character that could hide or reorder text is shown as its escape."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)
