"""Gates 4 and 5: what must hold on every path through a procedure."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from keptwell.skills.gates import python
from keptwell.skills.ir.lowering import PLACEHOLDER, PRELUDE_MODULES, placeholders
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
    Rule,
    SlotStep,
    Step,
    walk,
)
from keptwell.skills.source import NEVER

# Gate 4: variables are defined and typed on every path, every path returns, loops are bounded.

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
        if isinstance(step, ReturnStep) and not step.early:
            texts += self.procedure.deliverables
        self._require(step, {name for text in texts for name in placeholders(text)}, defined)
        match step:
            case CodeStep():
                names = python.surely_bound(python.parse_code(step).body)
                return None if names is None else defined | names
            case BranchStep():
                ways = [self.follow(way, defined) for way in (step.then, step.otherwise)]
                return python.common(ways)
            case LoopStep():
                return self._after_loop(step, defined)
            case ReturnStep() | CheckStep():
                return None if python.ends_run(step) else defined
        return defined | {step.into}

    def _after_loop(self, step: LoopStep, defined: set[str]) -> set[str] | None:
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
    if isinstance(step, CodeStep):
        return python.free(python.parse_code(step))
    before = (text for field, text in python.expressions(step).items() if field != "until")
    return {name for text in before for name in python.free(python.parse_expression(text))}


def _declared(step: Step) -> tuple[str, str] | None:
    if isinstance(step, SlotStep | AgentStep | AskStep):
        return step.into, step.shape.annotation()
    return (step.into, "dict[str, Any]") if isinstance(step, CallStep) else None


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
    if isinstance(step, LoopStep):
        bound.add(step.item)
    used = bound | {node.id for node in nodes if isinstance(node, ast.Name)}
    for name in sorted(used):
        if name.startswith(RESERVED_PREFIX) or name in bound & FUNCTIONS:
            yield f"the name {name} is Keptwell's own. Use another."


def _check_bounds(step: Step) -> Iterator[str]:
    if any(isinstance(node, ast.While) for node in python.nodes(step)):
        yield "`while` has no bound. Use `for _ in range(limit)` with `break`, or a loop step."


def _check_outputs(step: Step, procedure: Procedure) -> Iterator[str]:
    if not isinstance(step, ReturnStep):
        return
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


def check_obligations(procedure: Procedure) -> Iterator[str]:
    rules = [rule for rule in procedure.rules if not rule.waived]
    for rule in rules:
        yield from _check_named_file(rule, procedure)
        yield from _check_consent(rule, procedure)
    done_before: dict[str, set[str]] = {}
    _follow(procedure.steps, set(), done_before)
    yield from _check_deliverables(procedure, done_before)
    yield from _check_approvals(procedure, done_before)


def _check_deliverables(procedure: Procedure, done_before: dict[str, set[str]]) -> Iterator[str]:
    returns = [s for s in walk(procedure.steps) if isinstance(s, ReturnStep) and not s.early]
    if procedure.deliverables and not returns:
        yield "No path delivers anything. End one with a return step that is not `early`."
    for step in returns:
        for path in procedure.deliverables:
            if step.id in done_before and _wrote(path) not in done_before[step.id]:
                yield (
                    f"step {step.id}: {path} is not written on every path to it. Pass just that to "
                    "write_text earlier, or list it in the `writes` of the step that makes it."
                )


def _check_approvals(procedure: Procedure, done_before: dict[str, set[str]]) -> Iterator[str]:
    for ask in (step for step in walk(procedure.steps) if isinstance(step, AskStep)):
        for name in ask.approves:
            if procedure.step(name) is None:
                yield f"step {ask.id} approves {name}, but no step has that id. Correct it."
            elif name in done_before and ask.id not in done_before[name]:
                yield f"step {name} can run before {ask.id}, which approves it. Always ask first."


def _check_named_file(rule: Rule, procedure: Procedure) -> Iterator[str]:
    match = NAMED_FILE.search(rule.quote)
    if rule.level == "may" or not match or NEVER.search(rule.quote[: match.end()]):
        return
    globs = (PLACEHOLDER.sub("*", _tidy(path)) for path in procedure.deliverables)
    if not any(fnmatchcase(_tidy(match[1]), glob) for glob in globs):
        yield f"rule {rule.id} has {match[1]} written. Add it to `deliverables`."


def _check_consent(rule: Rule, procedure: Procedure) -> Iterator[str]:
    citing = [step for step in walk(procedure.steps) if rule.id in step.rules]
    if rule.level == "may" or not citing or not CONSENT.search(rule.quote):
        return
    asks = [step for step in citing if isinstance(step, AskStep)]
    if not asks:
        yield f"rule {rule.id} needs a person's consent. Cite it in an ask step."
    elif BEFOREHAND.search(rule.quote) and not any(ask.approves for ask in asks):
        yield f"step {asks[0].id}: list in `approves` the steps that rule {rule.id} holds back."


def _follow(steps: Sequence[Step], done: set[str], done_before: dict[str, set[str]]) -> set[str] | None:
    """Note the steps and writes that surely come before each step. None if no path goes on."""
    for step in steps:
        done_before[step.id] = done
        done = done | {step.id} | _writes(step)
        after = None if python.ends_run(step) else done
        if isinstance(step, BranchStep):
            ways = [_follow(way, done, done_before) for way in (step.then, step.otherwise)]
            after = python.common(ways)
        elif isinstance(step, LoopStep):
            inside = _follow(step.steps, done, done_before)
            after = done if step.over else inside
        if after is None:
            return None
        done = after
    return done


def _writes(step: Step) -> set[str]:
    paths = (python.as_template(path) for _, path in python.host_calls(step, "write_text"))
    return {_wrote(path) for path in [*filter(None, paths), *getattr(step, "writes", ())]}


def _wrote(path: str) -> str:
    return f"wrote {_tidy(path)}"


def _tidy(path: str) -> str:
    return PurePosixPath(path).as_posix()
