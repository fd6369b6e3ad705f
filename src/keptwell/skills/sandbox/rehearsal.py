"""Run an example: a scratch folder, recorded answers and recorded commands. No program runs."""

import shlex
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from keptwell.skills.ir.lowering import PRELUDE
from keptwell.skills.ir.procedure import (
    AgentStep,
    AskStep,
    CallStep,
    Example,
    Procedure,
    RecordedAnswer,
    RecordedCommand,
    SlotStep,
)
from keptwell.skills.sandbox import worker
from keptwell.skills.sandbox.host import Host, RunOutcome
from keptwell.skills.standalone.effects import Folder, Stop, command_matches

# Examples see one fixed day, so that one that passes today passes next year.
EXAMPLE_TIME = datetime(2025, 1, 15, 12, tzinfo=UTC)
MAX_SHOWN = 600

Recording = TypeVar("Recording", RecordedAnswer, RecordedCommand)
LiveSlot = Callable[[Host, SlotStep, str], Any]


@dataclass(frozen=True)
class Rehearsal:
    outcome: RunOutcome
    problems: list[str]
    produced: dict[str, str]
    """The text of each file that the run wrote."""


def rehearse(procedure: Procedure, example: Example, live: LiveSlot | None = None) -> Rehearsal:
    """With `live`, slots are filled by it rather than from the recording."""
    with tempfile.TemporaryDirectory(prefix="keptwell-example-") as scratch:
        folder = _Scratch(Path(scratch), (), ())
        try:
            folder.place(example.files)
        except Stop as stop:
            return Rehearsal(RunOutcome(error=str(stop)), [str(stop)], {})
        host = Host(procedure, _Recorded(example, folder, live), folder.root, now=EXAMPLE_TIME)
        outcome = host.perform(example.inputs, example.task)
        produced = {path: folder.read_text(path) for path in outcome.files if folder.readable(path)}
        return Rehearsal(outcome, list(_problems(example, outcome, folder)), produced)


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


class _Recorded:
    def __init__(self, example: Example, folder: _Scratch, live: LiveSlot | None) -> None:
        self._example, self._folder, self._live = example, folder, live
        self._used: set[int] = set()

    def judge(self, host: Host, step: SlotStep | AgentStep, prompt: str, siblings: list[str]) -> Any:
        if self._live and isinstance(step, SlotStep):
            return self._live(host, step, prompt)
        return self._answer(step.id)

    def ask(self, step: AskStep, question: str) -> Any:
        return self._answer(step.id)

    def confirm(self, host: Host, programs: str) -> None:
        """No program starts here."""

    def call(self, host: Host, step: CallStep, inputs: dict[str, Any]) -> Any:
        return self._answer(step.id)

    def run(self, argv: list[str], folder: Path, seconds: float) -> dict[str, Any]:
        matching = [each for each in self._example.commands if command_matches(argv, each.command)]
        if not matching:
            raise Stop(f"add `{shlex.join(argv)}` and its output to the example's commands")
        return self._take(matching).model_dump(include={"code", "stdout", "stderr"})

    def _answer(self, step_id: str) -> Any:
        matching = [each for each in self._example.answers if each.step == step_id]
        if not matching:
            raise Stop(f'add {{"step": "{step_id}", "value": ...}} to the example\'s answers')
        return self._take(matching).value

    def _take(self, matching: list[Recording]) -> Recording:
        chosen = next((each for each in matching if id(each) not in self._used), matching[-1])
        self._used.add(id(chosen))
        self._folder.place(chosen.files)
        return chosen


def _problems(example: Example, outcome: RunOutcome, folder: _Scratch) -> Iterator[str]:
    if example.fails is None and outcome.error:
        yield f"the run failed at {outcome.error}"
    elif example.fails is not None and example.fails not in (outcome.error or ""):
        happened = f"failed at {outcome.error}" if outcome.error else "succeeded"
        yield f"the run should fail with {example.fails!r}, but it {happened}"
    else:
        for assertion in example.assertions:
            if problem := _test(assertion, outcome, folder):
                yield problem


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
    functions: worker.Functions = {
        "read_text": read_text,
        "exists": folder.exists,
        "list_files": folder.list_files,
    }
    code = f"{PRELUDE}bool((\n{assertion}\n))"
    try:
        if worker.execute(code, variables, functions, now=EXAMPLE_TIME, environment={}):
            return None
    except Stop as stop:
        return f"`{assertion}` could not be tested: {stop}"
    seen |= {name: value for name, value in variables.items() if name in assertion}
    found = "; ".join(f"{name} is {repr(value)[:MAX_SHOWN]}" for name, value in seen.items())
    return f"`{assertion}` is false" + (f": {found}" if found else "")
