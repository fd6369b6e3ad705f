"""The host functions, through which every effect of a skill passes, and their journal."""

import builtins
import hashlib
import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

from keptwell.skills.ir.lowering import lower
from keptwell.skills.ir.procedure import (
    AgentStep,
    AskStep,
    CallStep,
    CheckStep,
    Procedure,
    ReturnStep,
    SlotStep,
    object_schema,
)
from keptwell.skills.records import QuestionKind, Status
from keptwell.skills.sandbox import worker
from keptwell.skills.sandbox.worker import CATCHABLE
from keptwell.skills.standalone.effects import DEFAULT_SECONDS, Folder, Stop, permit_command
from keptwell.skills.standalone.shapes import misfits

# What a run has learnt from outside the sandbox, so that a paused run can go on elsewhere.
#
# Resuming starts the code again and serves it the recorded results: no effect happens twice. Unlike
# an interpreter snapshot, a journal is plain JSON, is safe to load, and outlives an upgrade.


class RunPaused(BaseException):
    """The run needs a value that only its caller, or a person, can give."""

    def __init__(self, kind: QuestionKind, step: str, prompt: str, schema: dict[str, Any]) -> None:
        self.kind, self.step, self.prompt, self.schema = kind, step, prompt, schema
        self.key = ""


class Journal:
    def __init__(self, entries: Sequence[dict[str, Any]] = ()) -> None:
        self.entries = list(entries)
        self._next = 0

    def once(self, call: Sequence[Any], act: Callable[[], Any]) -> Any:
        """Do `act` and record its result, unless this point was passed before the pause."""
        key = hashlib.sha256(json.dumps(call, default=repr).encode()).hexdigest()[:16]
        if self._next == len(self.entries):
            self.entries.append({"key": key, **_outcome(key, act)})
        entry = self.entries[self._next]
        self._next += 1
        if entry["key"] != key:
            raise Stop("the run took another path when it was resumed; start it again")
        if "error" in entry:
            raise _error(entry["error"], entry["message"])
        return entry["value"]


def _outcome(key: str, act: Callable[[], Any]) -> dict[str, Any]:
    try:
        return {"value": act()}
    except CATCHABLE as error:
        name = "ValueError" if isinstance(error, ValueError) else type(error).__name__
        return {"error": name, "message": str(error)}
    except RunPaused as pause:
        pause.key = key
        raise


def _error(name: str, message: str) -> Exception:
    kind = getattr(builtins, name, None)
    known = isinstance(kind, type) and issubclass(kind, CATCHABLE)
    error: Exception = kind(message) if known and kind else OSError(message)
    return error


MAX_PROGRAMS = 200
MAX_JUDGEMENTS = 200
MAX_PROMPT = 40_000
MAX_SUMMARY = 4_000
MAX_OUTPUTS = 200_000
# Some file systems round modification times down to two seconds.
CLOCK_SLACK = 2

StepT = TypeVar("StepT")


class World(Protocol):
    """What lies beyond the folder: real for a run, recorded for an example."""

    def judge(self, host: "Host", step: SlotStep | AgentStep, prompt: str, siblings: list[str]) -> Any: ...
    def ask(self, step: AskStep, question: str) -> Any: ...
    def confirm(self, host: "Host", programs: str) -> None: ...
    def call(self, host: "Host", step: CallStep, inputs: dict[str, Any]) -> Any: ...
    def run(self, argv: list[str], folder: Path, seconds: float) -> dict[str, Any]: ...


@dataclass
class RunOutcome:
    """How a run ended. `error` is None if it reached a return step."""

    summary: str = ""
    error: str | None = None
    outputs: dict[str, Any] = field(default_factory=dict)
    steps: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    produced: dict[str, str] = field(default_factory=dict)
    cut_short: Literal["declined", "abandoned"] | None = None
    """Through no fault of the skill's."""

    @property
    def status(self) -> Status:
        return self.cut_short or ("failed" if self.error else "succeeded")


class Host:
    """Serves one run of one procedure, in a sandbox of its own."""

    def __init__(
        self,
        procedure: Procedure,
        world: World,
        root: Path,
        *,
        now: datetime,
        journal: Journal | None = None,
        barred: Sequence[Path] = (),
    ) -> None:
        self.procedure, self.world, self.now = procedure, world, now
        self.journal = journal or Journal()
        self.folder = Folder(root, procedure.capabilities.read, procedure.capabilities.write, barred)
        self.outcome = RunOutcome()
        self._barred = barred
        self._judgements = 0
        self._refused: AskStep | None = None
        """The ask that was last answered with a no, if nothing was written or run since."""

    def perform(
        self,
        inputs: dict[str, Any],
        task: str,
        facts: Sequence[str] = (),
        siblings: Sequence[str] = (),
    ) -> RunOutcome:
        """Run to the end, or raise `RunPaused`."""
        procedure = self.procedure
        defaults = {n: s.default for n, s in procedure.inputs.items() if s.default is not None}
        inputs = defaults | inputs
        variables = {"kw_given": inputs, "kw_task": task, "kw_facts": list(facts)}
        environment = {"KEPTWELL_SKILL_TOOLS": json.dumps(list(siblings))} if siblings else {}
        try:
            code = f"{_lowered(procedure)}skill_{procedure.signature}(kw_given, kw_task, kw_facts)"
            _require_fit(inputs, object_schema(procedure.inputs), "inputs")
            self._finish(worker.execute(code, variables, self.functions(), now=self.now, environment=environment))
        except Stop as stop:
            where = f"step {self.outcome.steps[-1]}: " if self.outcome.steps else ""
            self.outcome.error = f"{where}{stop}"[:MAX_SUMMARY]
        if self._refused and self._ended_by(self._refused):
            self.outcome.cut_short = "declined"
        return self.outcome

    def _ended_by(self, ask: AskStep) -> bool:
        """Whether a no is why the run ended as it did, and not only one of its choices."""
        outcome, last = self.outcome, self.procedure.step(self.outcome.steps[-1])
        if outcome.error:
            return outcome.steps[-1] in ask.approves or isinstance(last, CheckStep | ReturnStep)
        return bool(ask.approves) or getattr(last, "early", False) or not outcome.files

    def beside(self, procedure: Procedure, world: World, journal: Journal) -> "Host":
        """Another host in the same folder and at the same moment."""
        return Host(procedure, world, self.folder.root, now=self.now, journal=journal, barred=self._barred)

    def take_effects(self, sibling: RunOutcome) -> None:
        self._refused = None if sibling.files or sibling.commands else self._refused
        self.outcome.commands += sibling.commands
        for path in sibling.files:
            self.note_file(path)

    def write_text(self, path: str, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError("write_text() takes a path and a string")
        self.journal.once(("write", path, text), lambda: self.folder.write_text(path, text))
        self._refused = None
        self.note_file(path)

    def run(self, argv: list[str], cwd: str = ".", timeout: float = DEFAULT_SECONDS) -> Any:
        permit_command(argv, self.procedure.capabilities.commands)
        if len(self.outcome.commands) >= MAX_PROGRAMS:
            raise Stop(f"the skill ran more than {MAX_PROGRAMS} programs")
        self.world.confirm(self, f"`{shlex.join(argv)}`")
        self._refused = None
        self.outcome.commands.append(shlex.join(argv))
        return self.journal.once(("run", argv, cwd), lambda: self.world.run(argv, self.folder.locate(cwd), timeout))

    def note_file(self, path: str) -> None:
        relative = self.folder.locate(path).relative_to(self.folder.root).as_posix()
        if relative not in self.outcome.files:
            self.outcome.files.append(relative)

    def functions(self) -> worker.Functions:
        once, folder = self.journal.once, self.folder

        def read_text(path: str) -> Any:
            return once(("read", path), lambda: folder.read_text(path))

        def exists(path: str) -> Any:
            return once(("exists", path), lambda: folder.exists(path))

        def list_files(glob: str = "**") -> Any:
            return once(("list", glob), lambda: folder.list_files(str(glob)))

        return {
            "read_text": read_text,
            "exists": exists,
            "list_files": list_files,
            "write_text": self.write_text,
            "run": self.run,
            "kw_step": lambda step: self.outcome.steps.append(str(step)),
            "kw_fail": _fail,
            "kw_deliver": self._deliver,
            "kw_slot": lambda step, prompt: self._judge(self._step(step, SlotStep), prompt, []),
            "kw_agent": lambda step, *given: self._judge(self._step(step, AgentStep), *given),
            "kw_ask": self._ask,
            "kw_call": lambda step, inputs: self.world.call(self, self._step(step, CallStep), inputs),
        }

    def _step(self, step_id: str, kind: type[StepT]) -> StepT:
        step = self.procedure.step(step_id)
        if not isinstance(step, kind):
            raise Stop(f"there is no step {step_id} of that kind")
        return step

    def _judge(self, step: SlotStep | AgentStep, prompt: str, siblings: list[str]) -> Any:
        self._judgements += 1
        if self._judgements > MAX_JUDGEMENTS:
            raise Stop(f"the skill needed more than {MAX_JUDGEMENTS} answers from a model")
        if len(prompt) > MAX_PROMPT:
            raise Stop(f"the prompt is over {MAX_PROMPT:,} characters; pass the model less text")
        if isinstance(step, AgentStep) and ("run" in step.tools or siblings):
            allowed = [*self.procedure.capabilities.commands, *(f"the skill {each}" for each in siblings)]
            self.world.confirm(self, f"whatever a model chooses of: {'; '.join(allowed)}")
        value = self.journal.once(("judge", step.id, prompt), lambda: self.world.judge(self, step, prompt, siblings))
        _require_fit(value, step.shape.json_schema(), "the answer")
        return value

    def _ask(self, step_id: str, question: str) -> Any:
        step = self._step(step_id, AskStep)
        value = self.journal.once(("ask", step.id, question), lambda: self.world.ask(step, question[:MAX_PROMPT]))
        _require_fit(value, step.shape.json_schema(), "the answer")
        self._refused = step if value is False else None
        return value

    def _deliver(self, path: str) -> None:
        if not self.journal.once(("deliver", path), lambda: self._is_fresh(path)):
            raise Stop(f"the deliverable {path} was not written")
        self.note_file(path)

    def _is_fresh(self, path: str) -> bool:
        file = self.folder.locate(path)
        if file.relative_to(self.folder.root).as_posix() in self.outcome.files:
            return file.exists()
        steps = map(self.procedure.step, set(self.outcome.steps))
        claimed = any(getattr(step, "writes", None) for step in steps)
        started = self.now.timestamp() - CLOCK_SLACK
        return claimed and file.exists() and file.stat().st_mtime >= started

    def _finish(self, result: Any) -> None:
        try:
            text = json.dumps(result["outputs"], allow_nan=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise Stop(f"the outputs must be JSON values: {error}") from None
        if len(text) > MAX_OUTPUTS:
            raise Stop(f"the outputs are over {MAX_OUTPUTS:,} characters; write a file instead")
        outputs = json.loads(text)
        _require_fit(outputs, object_schema(self.procedure.outputs), "outputs")
        self.outcome.outputs, self.outcome.summary = outputs, result["summary"][:MAX_SUMMARY]


def _lowered(procedure: Procedure) -> str:
    """An imported skill has not been through this machine's gates."""
    try:
        return lower(procedure).text
    except (SyntaxError, ValueError, KeyError, RecursionError) as error:
        raise Stop(f"the skill's IR is not sound ({error}); compile it again") from None


def _fail(message: str) -> None:
    raise Stop(message)


def _require_fit(value: Any, schema: dict[str, Any], where: str) -> None:
    if problem := next(misfits(value, schema, where), None):
        raise Stop(problem)
