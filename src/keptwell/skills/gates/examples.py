"""Gates 7 and 8, which use the sandbox: the module type-checks, and the examples pass and show it at work."""

import ast
from collections.abc import Iterator

from keptwell.skills.gates import python
from keptwell.skills.ir import procedure as ir
from keptwell.skills.ir.lowering import Line, as_text, lower
from keptwell.skills.ir.procedure import Example, Procedure, Step, walk
from keptwell.skills.sandbox.rehearsal import rehearse
from keptwell.skills.sandbox.worker import type_errors

MOST_FAILING = 3
OBSERVABLE = {"outputs", "summary", "steps", "ran", "read_text", "exists", "list_files"}
WHAT_IT_TESTS = {"task", "inputs", "files", "assertions", "fails"}


def check_types(procedure: Procedure) -> Iterator[str]:
    lines = lower(procedure)
    for number, message in type_errors(as_text(lines)):
        line = lines[number - 1] if 0 < number <= len(lines) else Line("")
        where = f"step {line.step}: " if line.step else ""
        shown = line.text.strip().replace("kw_out_", "")[:160]
        yield f"{where}{message}" + (f". Correct `{shown}`." if shown else "")


def check_examples(procedure: Procedure, reached: set[str]) -> Iterator[str]:
    """Adds to `reached` the steps that the examples ran."""
    examples = procedure.examples
    if not any(each.fails is None and any(map(_observes, each.assertions)) for each in examples):
        yield "No example tests a result. Assert something of `outputs` or read_text(path) in one."
    yield from failures(procedure, examples, reached)


def failures(procedure: Procedure, examples: list[Example], reached: set[str]) -> Iterator[str]:
    failing = 0
    for number, example in enumerate(examples, 1):
        if failing == MOST_FAILING:  # each may have run to the time limit
            return
        outcome, problems = rehearse(procedure, example)
        reached.update(outcome.steps)
        failing += bool(problems)
        name = f'"{example.name}"' if example.name else number
        yield from (f"example {name}: {problem}" for problem in problems)


def inherited_examples(procedure: Procedure, earlier: Procedure) -> list[Example]:
    """Those of the earlier version's examples that the new one does not repeat."""
    own = [each.model_dump(include=WHAT_IT_TESTS) for each in procedure.examples]
    missing = (each for each in earlier.examples if each.model_dump(include=WHAT_IT_TESTS) not in own)
    return [with_recordings(example, procedure) for example in missing]


def with_recordings(example: Example, procedure: Procedure) -> Example:
    """An earlier version's example, with this version's recordings for the steps and commands that are new."""
    filled = {}
    for field, key in (("answers", "step"), ("commands", "command")):
        own, others = getattr(example, field), [each for other in procedure.examples for each in getattr(other, field)]
        recorded = {getattr(each, key) for each in own}
        firsts = {getattr(each, key): each for each in reversed(others)}
        filled[field] = [*own, *(each for name, each in reversed(firsts.items()) if name not in recorded)]
    return example.model_copy(update=filled)


def _observes(assertion: str) -> bool:
    try:
        tree = ast.parse(assertion.strip(), mode="eval")
    except python.PARSE_ERRORS:
        return True  # Running it reports the error.
    return any(isinstance(node, ast.Name) and node.id in OBSERVABLE for node in ast.walk(tree))


# Find a skill, or a step of one, that does nothing. Citing a rule is not carrying it out.

EFFECTS = {"write_text", "run"}
SENSES = {"read_text", "exists", "list_files", "task", "facts", "datetime", "time", "random"}


def check_work(procedure: Procedure) -> Iterator[str]:
    """The examples must show an effect, or the result must depend on something; and each rule needs a working step."""
    steps = list(walk(procedure.steps))
    runs = [(each, rehearse(procedure, each)[0]) for each in procedure.examples if each.fails is None]
    reached = {name for _, outcome in runs for name in outcome.steps}
    acted = any(
        outcome.commands or any(text.strip() and text != example.files.get(at) for at, text in outcome.produced.items())
        for example, outcome in runs
    ) or any(isinstance(step, ir.AgentStep | ir.CallStep) and step.id in reached for step in steps)
    if not acted and any(_reads(step) & EFFECTS for step in steps):
        yield "In no example does it write anything new or run a command."
    elif not acted and not _depends_on_anything(procedure, [step for step in steps if step.id in reached]):
        yield "It writes nothing and runs nothing, and its result is always the same."
    yield from idle_rules(procedure)


def idle_rules(procedure: Procedure) -> Iterator[str]:
    """The must rules that are cited only by steps that do nothing."""
    working = _working(procedure)
    for rule in procedure.rules:
        citing = [step.id for step in procedure.citing(rule)]
        if rule.level == "must" and citing and not working.intersection(citing):
            yield f'Idle: "{rule.quote[:160]}" (step {citing[0]} does nothing)'


def _working(procedure: Procedure) -> set[str]:
    """The steps that act or can stop the run, and those whose variables such a step reads."""
    steps = list(walk(procedure.steps))
    working = {step.id for step in steps if _acts(step)}
    while True:
        needed = {name for step in steps if step.id in working for name in _reads(step)}
        more = {step.id for step in steps if _sets(step) & needed or any(each.id in working for each in walk([step]))}
        if more <= working:
            return working
        working |= more


def _depends_on_anything(procedure: Procedure, steps: list[Step]) -> bool:
    varying = SENSES | set(procedure.inputs)
    for _ in steps:
        for step in steps:
            if isinstance(step, ir.SlotStep | ir.AskStep) or _reads(step) & varying:
                inside = walk([step]) if not _reads(step) <= set(procedure.inputs) else [step]
                varying |= {name for each in inside if each in steps for name in _sets(each)}
    verdicts = (step for step in steps if isinstance(step, ir.ReturnStep | ir.CheckStep | ir.BranchStep))
    # A summary that only repeats an input is no result.
    return any(_reads(step) & varying - (set(procedure.inputs) - _computed(step)) for step in verdicts)


def _acts(step: Step) -> bool:
    if isinstance(step, ir.CheckStep):
        return python.ends_run(step) or bool(_computed(step))
    if isinstance(step, ir.CodeStep):
        stops = any(isinstance(node, ast.Raise | ast.Assert) for node in python.nodes(step))
        return stops or bool(_reads(step) & (EFFECTS | {"read_text"}))
    return not isinstance(step, ir.SlotStep | ir.BranchStep | ir.LoopStep) or bool(_reads(step) & EFFECTS)


def _computed(step: Step) -> set[str]:
    """The names in a step's expressions, unless an expression is only a name that is passed on."""
    trees = list(python.trees(step).values())
    if isinstance(step, ir.ReturnStep | ir.BranchStep):
        trees = [tree for tree in trees if not isinstance(tree.body, ast.Name)]
    return {name for tree in trees for name in python.free(tree)}


def _reads(step: Step) -> set[str]:
    nodes = python.nodes(step)
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return names | {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)} | python.inserted(step)


def _sets(step: Step) -> set[str]:
    """Any value that a step uses may be changed by a call that stands alone, or by an assignment into it."""
    nodes = python.nodes(step)
    names = python.bound(nodes)
    calls = (node.value for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    stores = any(isinstance(n, ast.Subscript | ast.Attribute) and isinstance(n.ctx, ast.Store) for n in nodes)
    if stores or any(getattr(call.func, "id", "") != "print" for call in calls):
        names |= _reads(step)
    return names | {getattr(step, each) for each in ("into", "item") if hasattr(step, each)}
