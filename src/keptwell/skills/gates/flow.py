"""Gates 4 to 6, which follow a procedure without running it: its variables, its obligations and its effects."""

import ast
import builtins
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product
from pathlib import PurePosixPath, PureWindowsPath

from keptwell.skills import procedure as ir
from keptwell.skills.gates import python
from keptwell.skills.gates.examples import ExampleRuns
from keptwell.skills.lowering import PLACEHOLDER, PRELUDE_MODULES, placeholders
from keptwell.skills.sandbox import MODULES
from keptwell.skills.source import NEVER
from keptwell.skills.standalone.effects import command_matches, in_git_folder, path_matches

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


# Gate 6: the effects that can be seen in the IR fit its capabilities. The host checks the rest.

FIELD_FOR = {"read_text": "read", "exists": "read", "list_files": "read", "write_text": "write", "run": "commands"}
# The sandbox lacks these, or they would hide from the gates what the code does.
OPAQUE = {"open", "eval", "exec", "compile", "globals", "locals", "vars", "input", "__import__"}


def check_effects(procedure: ir.Procedure) -> Iterator[str]:
    allowed = procedure.capabilities
    yield from _check_capabilities(allowed)
    for path in procedure.deliverables:
        by_program = allowed.commands or allowed.skills
        if not (by_program or placeholders(path) or _within(path, allowed.write)):
            yield f"The deliverable {path} cannot be written. Add it to capabilities.write."
    for step in ir.walk(procedure.steps):
        problems = [*_check_calls(step, allowed), *_check_code(step)]
        if isinstance(step, ir.CallStep) and step.skill == procedure.signature:
            problems.append("a skill cannot call itself. Use a loop step.")
        elif isinstance(step, ir.CallStep) and not any(fnmatchcase(step.skill, glob) for glob in allowed.skills):
            problems.append(f"it calls {step.skill}. Add that to capabilities.skills.")
        yield from (f"step {step.id}: {problem}" for problem in dict.fromkeys(problems))


def _check_capabilities(allowed: ir.Capabilities) -> Iterator[str]:
    for glob in [*allowed.read, *allowed.write]:
        path = PureWindowsPath(glob)
        if path.anchor or ".." in path.parts or "\\" in glob or glob.startswith("~"):
            yield f"The glob {glob} must be relative to the working folder, with / between names."
    for glob in filter(in_git_folder, allowed.write):
        yield f"No skill may write to .git. Remove {glob} from capabilities.write."
    for pattern in allowed.commands:
        if set(shlex.split(pattern)[0]) & set("*?["):
            yield f"The command `{pattern}` must begin with a program's name. List each program."


def _check_calls(step: ir.Step, allowed: ir.Capabilities) -> Iterator[str]:
    tools = step.tools if isinstance(step, ir.AgentStep) else []
    calls = [*python.host_calls(step, *FIELD_FOR), *((tool, None) for tool in tools)]
    for name, argument in calls:
        field = FIELD_FOR[name]
        granted = [*getattr(allowed, field), *(allowed.write if field == "read" else ())]
        if name == "run":
            yield from _check_command(argument, granted)
        elif (path := python.literal(argument)) and name != "list_files":
            if not _within(path, granted):
                yield f"it uses {name} on {path}. Add that to capabilities.{field}."
        elif not granted:
            yield f"it uses {name}. Say on which files in capabilities.{field}."


def _check_command(argument: ast.expr | None, patterns: list[str]) -> Iterator[str]:
    words = [python.literal(each) for each in getattr(argument, "elts", [None])]
    known = [word for word in words[: [*words, None].index(None)] if word is not None]
    if not (is_whole := len(known) == len(words)):  # it is enough that a pattern could begin so
        patterns = [shlex.join(shlex.split(pattern)[: len(known)]) for pattern in patterns]
    if not any(command_matches(known, pattern) for pattern in patterns):
        command = shlex.join(known) + ("" if is_whole else " *")
        what = f"`{command}`. Add that" if known else "a program. Name it in a pattern, and add that"
        yield f"it runs {what} to capabilities.commands."


def _check_code(step: ir.Step) -> Iterator[str]:
    for name, _ in python.host_calls(step, *OPAQUE):
        yield f"a skill cannot use {name}(). Files go through read_text and write_text."
    for node in python.nodes(step):
        if isinstance(node, ast.alias) and node.name == "*":
            yield "`import *` hides which names it defines. Import each by name."
        modules = [each.name for each in node.names] if isinstance(node, ast.Import) else []
        for module in [node.module or "."] if isinstance(node, ast.ImportFrom) else modules:
            if module.split(".")[0] not in MODULES:
                yield f"the sandbox has no module {module}. It has {', '.join(MODULES)}."


def _within(path: str, globs: list[str]) -> bool:
    return any(path_matches(_tidy(path), glob) for glob in globs)


# Find a skill, or a step of one, that does nothing. Citing a rule is not carrying it out.

EFFECTS = {"write_text", "run"}
SENSES = {"read_text", "exists", "list_files", "task", "facts", "datetime", "time", "random"}


def check_work(procedure: ir.Procedure, runs: ExampleRuns) -> Iterator[str]:
    """The examples must show an effect, or the result must depend on something; and each rule needs a working step."""
    steps = list(ir.walk(procedure.steps))
    typical = [(example, outcome) for example, outcome in runs if example.fails is None]
    reached = [step for step in steps if any(step.id in outcome.steps for _, outcome in typical)]
    acted = any(
        outcome.commands or any(text.strip() and text != example.files.get(at) for at, text in outcome.produced.items())
        for example, outcome in typical
    ) or any(isinstance(step, ir.AgentStep | ir.CallStep) for step in reached)
    if not acted and any(python.reads(step) & EFFECTS for step in steps):
        yield "In no example does it write anything new or run a command."
    elif not acted and not _depends_on_anything(procedure, reached):
        yield "It writes nothing and runs nothing, and its result is always the same."
    yield from idle_rules(procedure)


def idle_rules(procedure: ir.Procedure) -> Iterator[str]:
    """The must rules that are cited only by steps that do nothing."""
    working = _working(procedure)
    for rule in procedure.rules:
        citing = [step.id for step in procedure.citing(rule)]
        if rule.level == "must" and citing and not working.intersection(citing):
            yield f'Idle: "{rule.quote[:160]}" (step {citing[0]} does nothing)'


def _working(procedure: ir.Procedure) -> set[str]:
    """The steps that act or can stop the run, and those whose variables such a step reads."""
    steps = list(ir.walk(procedure.steps))
    working = {step.id for step in steps if _acts(step)}
    while True:
        needed = {name for step in steps if step.id in working for name in python.reads(step)}
        more = {step.id for step in steps if python.sets(step) & needed}
        more |= {step.id for step in steps if any(each.id in working for each in ir.walk([step]))}
        if more <= working:
            return working
        working |= more


def _depends_on_anything(procedure: ir.Procedure, steps: list[ir.Step]) -> bool:
    varying = SENSES | set(procedure.inputs)
    for _ in steps:
        for step in steps:
            if isinstance(step, ir.SlotStep | ir.AskStep) or python.reads(step) & varying:
                inside = ir.walk([step]) if not python.reads(step) <= set(procedure.inputs) else [step]
                varying |= {name for each in inside if each in steps for name in python.sets(each)}
    verdicts = (step for step in steps if isinstance(step, ir.ReturnStep | ir.CheckStep | ir.BranchStep))
    # A summary that only repeats an input is no result.
    return any(python.reads(step) & varying - (set(procedure.inputs) - python.computed(step)) for step in verdicts)


def _acts(step: ir.Step) -> bool:
    if isinstance(step, ir.CheckStep):
        return python.ends_run(step) or bool(python.computed(step))
    if isinstance(step, ir.CodeStep):
        stops = any(isinstance(node, ast.Raise | ast.Assert) for node in python.nodes(step))
        return stops or bool(python.reads(step) & (EFFECTS | {"read_text"}))
    return not isinstance(step, ir.SlotStep | ir.BranchStep | ir.LoopStep) or bool(python.reads(step) & EFFECTS)
