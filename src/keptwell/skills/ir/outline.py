"""A procedure's steps as lines for a person to read."""

from collections.abc import Iterator, Sequence

from keptwell.skills.ir import steps as kinds
from keptwell.skills.ir.procedure import Procedure
from keptwell.skills.ir.steps import Step
from keptwell.skills.records import StepOutline


def outline(procedure: Procedure) -> list[StepOutline]:
    quotes = {rule.id: rule.quote for rule in procedure.rules}

    def block(steps: Sequence[Step], depth: int, otherwise: bool = False) -> Iterator[StepOutline]:
        for step in steps:
            rules = [quotes[name] for name in step.rules if name in quotes]
            yield StepOutline(
                id=step.id, kind=step.kind, depth=depth, text=_text(step), rules=rules, otherwise=otherwise
            )
            if isinstance(step, kinds.Branch):
                yield from block(step.then, depth + 1)
                yield from block(step.otherwise, depth + 1, otherwise=True)
            elif isinstance(step, kinds.Loop):
                yield from block(step.steps, depth + 1)

    return list(block(procedure.steps, 0))


def _text(step: Step) -> str:
    match step:
        case kinds.Code():
            return step.code
        case kinds.Slot() | kinds.Agent():
            return step.prompt
        case kinds.Check():
            return step.that
        case kinds.Branch():
            return f"if {step.when}"
        case kinds.Loop():
            parts = [step.over and f"for {step.item} in {step.over}", step.until and f"until {step.until}"]
            return ", ".join([*filter(None, parts), f"at most {step.max} rounds"])
        case kinds.Ask():
            return step.question
        case kinds.Call():
            return f"{step.skill}({', '.join(f'{name}={value}' for name, value in step.inputs.items())})"
        case kinds.Return():
            return step.summary
