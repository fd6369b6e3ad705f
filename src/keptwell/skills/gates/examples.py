"""Gates 7 and 8, which use the sandbox: the module type-checks, and the examples pass and show it at work."""

import ast
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from keptwell.models.language import LanguageModel
from keptwell.skills import procedure as ir
from keptwell.skills.gates import python
from keptwell.skills.host import INSTRUCTIONS, Host, RunOutcome
from keptwell.skills.lowering import PRELUDE, Line, as_text, lower
from keptwell.skills.sandbox import Functions, execute, type_errors
from keptwell.skills.standalone.effects import Folder, Stop, command_matches

MOST_FAILING = 3
OBSERVABLE = {"outputs", "summary", "steps", "ran", "read_text", "exists", "list_files"}
WHAT_IT_TESTS = {"task", "inputs", "files", "assertions", "fails"}

ExampleRuns = list[tuple[ir.Example, RunOutcome]]


def check_types(procedure: ir.Procedure) -> Iterator[str]:
    lines = lower(procedure)
    for number, message in type_errors(as_text(lines)):
        line = lines[number - 1] if 0 < number <= len(lines) else Line("")
        where = f"step {line.step}: " if line.step else ""
        shown = line.text.strip().replace("kw_out_", "")[:160]
        yield f"{where}{message}" + (f". Correct `{shown}`." if shown else "")


def check_examples(procedure: ir.Procedure, runs: ExampleRuns) -> Iterator[str]:
    """Adds to `runs` what each example did."""
    examples = procedure.examples
    if not any(each.fails is None and any(map(_observes, each.assertions)) for each in examples):
        yield "No example tests a result. Assert something of `outputs` or read_text(path) in one."
    yield from failures(procedure, examples, runs)


def failures(procedure: ir.Procedure, examples: list[ir.Example], runs: ExampleRuns) -> Iterator[str]:
    failing = 0
    for number, example in enumerate(examples, 1):
        if failing == MOST_FAILING:  # each may have run to the time limit
            return
        outcome, problems = rehearse(procedure, example)
        runs.append((example, outcome))
        failing += bool(problems)
        name = f'"{example.name}"' if example.name else number
        yield from (f"example {name}: {problem}" for problem in problems)


def inherited_examples(procedure: ir.Procedure, earlier: ir.Procedure) -> list[ir.Example]:
    """Those of the earlier version's examples that the new one does not repeat."""
    own = [each.model_dump(include=WHAT_IT_TESTS) for each in procedure.examples]
    missing = (each for each in earlier.examples if each.model_dump(include=WHAT_IT_TESTS) not in own)
    return [with_recordings(example, procedure) for example in missing]


def with_recordings(example: ir.Example, procedure: ir.Procedure) -> ir.Example:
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


# Run an example: a scratch folder, recorded answers and recorded commands. No program runs.

# Examples see one fixed day, so that one that passes today passes next year.
EXAMPLE_TIME = datetime(2025, 1, 15, 12, tzinfo=UTC)
MAX_SHOWN = 600

Recording = TypeVar("Recording", ir.RecordedAnswer, ir.RecordedCommand)


def rehearse(
    procedure: ir.Procedure, example: ir.Example, model: LanguageModel | None = None
) -> tuple[RunOutcome, list[str]]:
    """The outcome, with the text of each file written, and how it fails the example. A `model` fills the slots live."""
    with tempfile.TemporaryDirectory(prefix="keptwell-example-") as folder:
        scratch = _Scratch(Path(folder), (), ())
        try:
            scratch.place(example.files)
        except Stop as stop:
            return RunOutcome(error=str(stop)), [str(stop)]
        host = _RecordedHost(example, scratch, model, set(), procedure=procedure, root=scratch.root, now=EXAMPLE_TIME)
        outcome = host.perform(example.inputs, example.task)
        outcome.produced = {path: scratch.read_text(path) for path in outcome.files if scratch.readable(path)}
        return outcome, list(_problems(example, outcome, scratch))


class _Scratch(Folder):
    """The example's own view of its folder, which the skill's globs do not narrow."""

    def place(self, files: Mapping[str, str]) -> None:
        for path, text in files.items():
            try:
                self.write_text(path, text)
            except (OSError, ValueError) as error:
                raise Stop(f"cannot create the file {path!r}: {error}") from None

    def _permitted(self, path: str, access: str) -> Path:
        return self.locate(path)


@dataclass
class _RecordedHost(Host):
    example: ir.Example
    scratch: _Scratch
    model: LanguageModel | None
    used: set[int]
    """The ids of the recordings that have been served."""

    def judge(self, step: ir.SlotStep | ir.AgentStep, prompt: str, siblings: list[str]) -> Any:
        if self.model and isinstance(step, ir.SlotStep):
            return self.model.ask_json(INSTRUCTIONS, self.slot_prompt(step, prompt), step.shape.json_schema())
        return self.ask(step, prompt)

    def ask(self, step: ir.Step, question: Any) -> Any:
        matching = [each for each in self.example.answers if each.step == step.id]
        return self._take(matching, f'add {{"step": "{step.id}", "value": ...}} to the example\'s answers').value

    def confirm(self, programs: str) -> None:
        """No program starts here."""

    def call(self, step: ir.CallStep, inputs: dict[str, Any]) -> Any:
        return self.ask(step, inputs)

    def start_program(self, argv: list[str], folder: Path, seconds: float) -> dict[str, Any]:
        matching = [each for each in self.example.commands if command_matches(argv, each.command)]
        recorded = self._take(matching, f"add `{shlex.join(argv)}` and its output to the example's commands")
        return recorded.model_dump(include={"code", "stdout", "stderr"})

    def _take(self, matching: list[Recording], remedy: str) -> Recording:
        if not matching:
            raise Stop(remedy)
        chosen = next((each for each in matching if id(each) not in self.used), matching[-1])
        self.used.add(id(chosen))
        self.scratch.place(chosen.files)
        return chosen


def _problems(example: ir.Example, outcome: RunOutcome, folder: _Scratch) -> Iterator[str]:
    if example.fails is None and outcome.error:
        yield f"the run failed at {outcome.error}"
    elif example.fails is not None and example.fails not in (outcome.error or ""):
        happened = f"failed at {outcome.error}" if outcome.error else "succeeded"
        yield f"the run should fail with {example.fails!r}, but it {happened}"
    else:
        yield from filter(None, (_test(assertion, outcome, folder) for assertion in example.assertions))


def _test(assertion: str, outcome: RunOutcome, folder: _Scratch) -> str | None:
    seen: dict[str, Any] = {}

    def read_text(path: str) -> str:
        seen[path] = text = folder.read_text(path)
        return text

    variables = {
        "outputs": outcome.outputs,
        "summary": outcome.summary,
        "steps": outcome.steps,
        "ran": outcome.commands,
    }
    functions: Functions = {"read_text": read_text, "exists": folder.exists, "list_files": folder.list_files}
    code = f"{PRELUDE}bool((\n{assertion}\n))"
    try:
        if execute(code, variables, functions, now=EXAMPLE_TIME, environment={}):
            return None
    except Stop as stop:
        return f"`{assertion}` could not be tested: {stop}"
    seen |= {name: value for name, value in variables.items() if name in assertion}
    found = "; ".join(f"{name} is {repr(value)[:MAX_SHOWN]}" for name, value in seen.items())
    return f"`{assertion}` is false" + (f": {found}" if found else "")
