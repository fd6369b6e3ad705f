"""Gates 4 and 5: what must hold on every path through a procedure."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product
from pathlib import PurePosixPath

from keptwell.skills.gates import python
from keptwell.skills.ir import procedure as ir
from keptwell.skills.ir.lowering import PLACEHOLDER, PRELUDE_MODULES, placeholders
from keptwell.skills.source import NEVER

FUNCTIONS = {"read_text", "write_text", "exists", "list_files", "run", "parse_csv", "format_csv"}
GIVEN = {"task", "facts"}
ALWAYS_THERE = {*dir(builtins), *FUNCTIONS, *PRELUDE_MODULES, "Any"}
LOWERED_BUILTINS = {"list", "dict", "str", "int", "float", "bool", "len", "range", "Any"}
RESERVED_PREFIX = "kw_"


class _Paths:
    """Follows every path, and notes what surely holds: a variable's name, `ran ID` or `wrote PATH`."""

    def __init__(self, procedure: ir.Procedure) -> None:
        self._deliverables = {name for path in procedure.deliverables for name in placeholders(path)}
        self.before: dict[str, set[str]] = {}
        """For each step that can run."""
        self.problems: list[str] = []
        if self._follow(procedure.steps, {*procedure.inputs, *GIVEN}) is not None:
            self.problems.append("A path reaches the end with no return step. Add one.")

    def _follow(self, steps: Sequence[ir.Step], known: set[str] | None) -> set[str] | None:
        """What holds after these steps; None if no path goes on from them."""
        for step in steps:
            if known is None:
                self.problems.append(f"step {step.id} can never run. Remove it, or move it up.")
                break
            self.before[step.id] = known
            known = self._after(step, known | {f"ran {step.id}", *_writes(step)})
        return known

    def _after(self, step: ir.Step, known: set[str]) -> set[str] | None:
        trees = python.trees(step)
        until = trees.pop("until", None)
        self._require(step, {name for tree in trees.values() for name in python.free(tree)}, known | ALWAYS_THERE)
        delivers = isinstance(step, ir.ReturnStep) and not step.early
        self._require(step, python.inserted(step) | (self._deliverables if delivers else set()), known)
        match step:
            case ir.CodeStep():
                names = python.surely_bound(trees["code"])
                return None if names is None else known | names
            case ir.BranchStep():
                return python.common([self._follow(way, known) for way in (step.then, step.otherwise)])
            case ir.LoopStep():
                after = self._follow(step.steps, known | {step.item} if step.over else known)
                if until and after is not None:
                    self._require(step, python.free(until), after | ALWAYS_THERE)
                return known if step.over else after  # with `over`, there may be no round at all
            case ir.ReturnStep() | ir.CheckStep():
                return None if python.ends_run(step) else known
        return known | {step.into}

    def _require(self, step: ir.Step, names: set[str], known: set[str]) -> None:
        self.problems += [
            f"step {step.id}: {name} is not defined on every path to it. Set it in an earlier "
            "step, outside any branch or loop that may not run."
            for name in sorted(names - known)
            if not name.startswith(RESERVED_PREFIX)
        ]


def _writes(step: ir.Step) -> list[str]:
    paths = (python.as_template(path) for _, path in python.host_calls(step, "write_text"))
    return [f"wrote {_tidy(path)}" for path in [*filter(None, paths), *getattr(step, "writes", ())]]


def _tidy(path: str) -> str:
    return PurePosixPath(path).as_posix()


# Gate 4: variables are defined and typed on every path, every path returns, loops are bounded.


def check_flow(procedure: ir.Procedure) -> Iterator[str]:
    yield from _Paths(procedure).problems
    types = {name: shape.annotation() for name, shape in procedure.inputs.items()}
    for step in ir.walk(procedure.steps):
        if isinstance(step, ir.Answered | ir.CallStep):
            kind = "dict[str, Any]" if isinstance(step, ir.CallStep) else step.shape.annotation()
            if types.setdefault(step.into, kind) != kind:
                yield f"{step.into} is both {types[step.into]} and {kind}. Give each value its own name."
    for name in types:
        if name in {*FUNCTIONS, *PRELUDE_MODULES, *GIVEN, *LOWERED_BUILTINS} or name.startswith(RESERVED_PREFIX):
            yield f"The name {name} is taken by a function or module. Use another."
    for step in ir.walk(procedure.steps):
        yield from (f"step {step.id}: {problem}" for problem in _check_step(step, procedure))


def _check_step(step: ir.Step, procedure: ir.Procedure) -> Iterator[str]:
    nodes = python.nodes(step)
    bound = python.bound(nodes) | ({step.item} if isinstance(step, ir.LoopStep) else set())
    for name in sorted(bound | {node.id for node in nodes if isinstance(node, ast.Name)}):
        if name.startswith(RESERVED_PREFIX) or name in bound & FUNCTIONS:
            yield f"the name {name} is Keptwell's own. Use another."
    if any(isinstance(node, ast.While) for node in nodes):
        yield "`while` has no bound. Use `for _ in range(limit)` with `break`, or a loop step."
    if isinstance(step, ir.ReturnStep):
        for name, shape in procedure.outputs.items():
            if name not in step.outputs and shape.default is None:
                yield f"it does not return the output {name}. Add it to the step's `outputs`."
        for name in step.outputs:
            if name not in procedure.outputs:
                yield f"the output {name} is not declared. Add its type to the top-level `outputs`."


# Gate 5: deliverables are written on every path, and approvals come before their effects.

NAMED_FILE = re.compile(
    r"\b(?:writ\w+|sav\w+)\b[^.;]{0,60}?\b(?:to|as|into|in) [`\"']?([\w./-]*\w\.[a-z]{2,5})\b",
    re.IGNORECASE,
)
CONSENT = re.compile(
    r"\b(ask|get|obtain|wait|need|require|without)\w*\b.{0,40}"
    r"\b(consent|approval|permission|sign-?off|go-ahead)\b"
    r"|\b(ask|confirm with|check with) (the |your )?(user|human|person|maintainer)\b.{0,60}"
    r"\b(before|first)\b",
    re.IGNORECASE,
)
BEFOREHAND = re.compile(r"\b(before|first|without|until)\b", re.IGNORECASE)


def check_obligations(procedure: ir.Procedure) -> Iterator[str]:
    for rule in procedure.rules:
        if not rule.waived and rule.level != "may":
            yield from _check_rule(rule, procedure)
    before, steps = _Paths(procedure).before, list(ir.walk(procedure.steps))
    returns = [step.id for step in steps if isinstance(step, ir.ReturnStep) and not step.early]
    if procedure.deliverables and not returns:
        yield "No path delivers anything. End one with a return step that is not `early`."
    for name, path in product(returns, procedure.deliverables):
        if name in before and f"wrote {_tidy(path)}" not in before[name]:
            yield (
                f"step {name}: {path} is not written on every path to it. Pass just that to "
                "write_text earlier, or list it in the `writes` of the step that makes it."
            )
    for ask in (step for step in steps if isinstance(step, ir.AskStep)):
        for name in ask.approves:
            if procedure.step(name) is None:
                yield f"step {ask.id} approves {name}, but no step has that id. Correct it."
            elif name in before and f"ran {ask.id}" not in before[name]:
                yield f"step {name} can run before {ask.id}, which approves it. Always ask first."


def _check_rule(rule: ir.Rule, procedure: ir.Procedure) -> Iterator[str]:
    """A file that it says to write is a deliverable, and a consent that it demands is asked for."""
    if (named := NAMED_FILE.search(rule.quote)) and not NEVER.search(rule.quote[: named.end()]):
        globs = (PLACEHOLDER.sub("*", _tidy(path)) for path in procedure.deliverables)
        if not any(fnmatchcase(_tidy(named[1]), glob) for glob in globs):
            yield f"rule {rule.id} has {named[1]} written. Add it to `deliverables`."
    if (citing := procedure.citing(rule)) and CONSENT.search(rule.quote):
        asks = [step for step in citing if isinstance(step, ir.AskStep)]
        if not asks:
            yield f"rule {rule.id} needs a person's consent. Cite it in an ask step."
        elif BEFOREHAND.search(rule.quote) and not any(ask.approves for ask in asks):
            yield f"step {asks[0].id}: list in `approves` the steps that rule {rule.id} holds back."
