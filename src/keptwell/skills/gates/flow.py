"""Gate 4: variables are defined and typed on every path, every path returns, loops are bounded."""

import ast
import builtins
from collections.abc import Iterator, Sequence

from keptwell.skills.gates import python
from keptwell.skills.ir import steps as kinds
from keptwell.skills.ir.lowering import PRELUDE_MODULES
from keptwell.skills.ir.procedure import Procedure
from keptwell.skills.ir.steps import Step, walk
from keptwell.skills.ir.templates import placeholders

FUNCTIONS = {"read_text", "write_text", "exists", "list_files", "run", "parse_csv", "format_csv"}
GIVEN = {"task", "facts"}
ALWAYS_THERE = {*dir(builtins), *FUNCTIONS, *PRELUDE_MODULES, "Any"}
LOWERED_BUILTINS = {"list", "dict", "str", "int", "float", "bool", "len", "range", "Any"}
RESERVED_PREFIX = "kw_"


def check_flow(procedure: Procedure) -> Iterator[str]:
    paths = _Paths(procedure)
    if paths.follow(procedure.steps, {*procedure.inputs, *GIVEN}) is not None:
        paths.problems.append("A path reaches the end with no return step. Add one.")
    yield from paths.problems
    yield from _check_declared_types(procedure)
    for step in walk(procedure.steps):
        problems = [*_check_names(step), *_check_bounds(step), *_check_outputs(step, procedure)]
        yield from (f"step {step.id}: {problem}" for problem in problems)


class _Paths:
    def __init__(self, procedure: Procedure) -> None:
        self.procedure = procedure
        self.problems: list[str] = []

    def follow(self, steps: Sequence[Step], defined: set[str]) -> set[str] | None:
        """What is surely defined after these steps; None if no path goes on from them."""
        known: set[str] | None = defined
        for step in steps:
            if known is None:
                self.problems.append(f"step {step.id} can never run. Remove it, or move it up.")
                break
            known = self._after(step, known)
        return known

    def _after(self, step: Step, defined: set[str]) -> set[str] | None:
        self._require(step, _reads(step), defined | ALWAYS_THERE)
        texts = list(python.templates(step).values())
        if isinstance(step, kinds.Return) and not step.early:
            texts += self.procedure.deliverables
        self._require(step, {name for text in texts for name in placeholders(text)}, defined)
        match step:
            case kinds.Code():
                names = python.surely_bound(python.parse_code(step).body)
                return None if names is None else defined | names
            case kinds.Branch():
                ways = [self.follow(way, defined) for way in (step.then, step.otherwise)]
                return python.common(ways)
            case kinds.Loop():
                return self._after_loop(step, defined)
            case kinds.Return() | kinds.Check():
                return None if python.ends_run(step) else defined
        return defined | {step.into}

    def _after_loop(self, step: kinds.Loop, defined: set[str]) -> set[str] | None:
        after = self.follow(step.steps, defined | {step.item} if step.over else defined)
        if step.until and after is not None:
            self._require(step, python.free(python.parse_expression(step.until)), after | ALWAYS_THERE)
        # With `over`, there may be no round at all.
        return defined if step.over else after

    def _require(self, step: Step, names: set[str], defined: set[str]) -> None:
        self.problems += [
            f"step {step.id}: {name} is not defined on every path to it. Set it in an earlier "
            "step, outside any branch or loop that may not run."
            for name in sorted(names - defined)
            if not name.startswith(RESERVED_PREFIX)
        ]


def _reads(step: Step) -> set[str]:
    if isinstance(step, kinds.Code):
        return python.free(python.parse_code(step))
    before = (text for field, text in python.expressions(step).items() if field != "until")
    return {name for text in before for name in python.free(python.parse_expression(text))}


def _declared(step: Step) -> tuple[str, str] | None:
    if isinstance(step, kinds.Slot | kinds.Agent | kinds.Ask):
        return step.into, step.shape.annotation()
    return (step.into, "dict[str, Any]") if isinstance(step, kinds.Call) else None


def _check_declared_types(procedure: Procedure) -> Iterator[str]:
    types = {name: shape.annotation() for name, shape in procedure.inputs.items()}
    for name, kind in filter(None, map(_declared, walk(procedure.steps))):
        if types.setdefault(name, kind) != kind:
            yield f"{name} is both {types[name]} and {kind}. Give each value its own name."
    for name in types:
        if name in {*FUNCTIONS, *PRELUDE_MODULES, *GIVEN, *LOWERED_BUILTINS} or name.startswith(RESERVED_PREFIX):
            yield f"The name {name} is taken by a function or module. Use another."


def _check_names(step: Step) -> Iterator[str]:
    nodes = list(python.nodes(step))
    bound = {name for node in nodes if (name := python.binding(node))}
    if isinstance(step, kinds.Loop):
        bound.add(step.item)
    used = bound | {node.id for node in nodes if isinstance(node, ast.Name)}
    for name in sorted(used):
        if name.startswith(RESERVED_PREFIX) or name in bound & FUNCTIONS:
            yield f"the name {name} is Keptwell's own. Use another."


def _check_bounds(step: Step) -> Iterator[str]:
    if any(isinstance(node, ast.While) for node in python.nodes(step)):
        yield "`while` has no bound. Use `for _ in range(limit)` with `break`, or a loop step."


def _check_outputs(step: Step, procedure: Procedure) -> Iterator[str]:
    if not isinstance(step, kinds.Return):
        return
    for name, shape in procedure.outputs.items():
        if name not in step.outputs and shape.default is None:
            yield f"it does not return the output {name}. Add it to the step's `outputs`."
    for name in step.outputs:
        if name not in procedure.outputs:
            yield f"the output {name} is not declared. Add its type to the top-level `outputs`."
