"""Run an example: a scratch folder, recorded answers and recorded commands. No program runs."""

import shlex
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from keptwell.models.language import LanguageModel
from keptwell.skills.ir import procedure as ir
from keptwell.skills.ir.lowering import PRELUDE
from keptwell.skills.sandbox import worker
from keptwell.skills.sandbox.host import INSTRUCTIONS, Host, RunOutcome
from keptwell.skills.standalone.effects import Folder, Stop, command_matches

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
        host = _RecordedHost(example, scratch, model, procedure=procedure, root=scratch.root, now=EXAMPLE_TIME)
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
    _used: set[int] = field(default_factory=set)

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
        chosen = next((each for each in matching if id(each) not in self._used), matching[-1])
        self._used.add(id(chosen))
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
    functions: worker.Functions = {"read_text": read_text, "exists": folder.exists, "list_files": folder.list_files}
    code = f"{PRELUDE}bool((\n{assertion}\n))"
    try:
        if worker.execute(code, variables, functions, now=EXAMPLE_TIME, environment={}):
            return None
    except Stop as stop:
        return f"`{assertion}` could not be tested: {stop}"
    seen |= {name: value for name, value in variables.items() if name in assertion}
    found = "; ".join(f"{name} is {repr(value)[:MAX_SHOWN]}" for name, value in seen.items())
    return f"`{assertion}` is false" + (f": {found}" if found else "")
