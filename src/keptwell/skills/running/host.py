"""The host functions: every effect of a skill passes through here and its capabilities."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

from keptwell.skills.ir.lowering import lower
from keptwell.skills.ir.procedure import Procedure
from keptwell.skills.ir.shape import object_schema
from keptwell.skills.ir.steps import Agent, Ask, Call, Check, Return, Slot
from keptwell.skills.records import Status
from keptwell.skills.running import sandbox
from keptwell.skills.running.journal import Journal
from keptwell.skills.standalone.folder import Folder
from keptwell.skills.standalone.programs import DEFAULT_SECONDS, permit_command
from keptwell.skills.standalone.shapes import misfits
from keptwell.skills.standalone.stop import Stop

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

    def judge(self, host: "Host", step: Slot | Agent, prompt: str, siblings: list[str]) -> Any: ...
    def ask(self, step: Ask, question: str) -> Any: ...
    def confirm(self, host: "Host", programs: str) -> None: ...
    def call(self, host: "Host", step: Call, inputs: dict[str, Any]) -> Any: ...
    def run(self, argv: list[str], folder: Path, seconds: float) -> dict[str, Any]: ...


@dataclass
class Outcome:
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
        self.outcome = Outcome()
        self._barred = barred
        self._judgements = 0
        self._refused: Ask | None = None
        """The ask that was last answered with a no, if nothing was written or run since."""

    def perform(
        self,
        inputs: dict[str, Any],
        task: str,
        facts: Sequence[str] = (),
        siblings: Sequence[str] = (),
    ) -> Outcome:
        """Run to the end, or raise `Pause`."""
        procedure = self.procedure
        defaults = {n: s.default for n, s in procedure.inputs.items() if s.default is not None}
        inputs = defaults | inputs
        variables = {"kw_given": inputs, "kw_task": task, "kw_facts": list(facts)}
        environment = {"KEPTWELL_SKILL_TOOLS": json.dumps(list(siblings))} if siblings else {}
        try:
            code = f"{_lowered(procedure)}skill_{procedure.signature}(kw_given, kw_task, kw_facts)"
            _require_fit(inputs, object_schema(procedure.inputs), "inputs")
            self._finish(sandbox.execute(code, variables, self.functions(), now=self.now, environment=environment))
        except Stop as stop:
            where = f"step {self.outcome.steps[-1]}: " if self.outcome.steps else ""
            self.outcome.error = f"{where}{stop}"[:MAX_SUMMARY]
        if self._refused and self._ended_by(self._refused):
            self.outcome.cut_short = "declined"
        return self.outcome

    def _ended_by(self, ask: Ask) -> bool:
        """Whether a no is why the run ended as it did, and not only one of its choices."""
        outcome, last = self.outcome, self.procedure.step(self.outcome.steps[-1])
        if outcome.error:
            return outcome.steps[-1] in ask.approves or isinstance(last, Check | Return)
        return bool(ask.approves) or getattr(last, "early", False) or not outcome.files

    def beside(self, procedure: Procedure, world: World, journal: Journal) -> "Host":
        """Another host in the same folder and at the same moment."""
        return Host(procedure, world, self.folder.root, now=self.now, journal=journal, barred=self._barred)

    def take_effects(self, sibling: Outcome) -> None:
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

    def functions(self) -> sandbox.Functions:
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
            "kw_slot": lambda step, prompt: self._judge(self._step(step, Slot), prompt, []),
            "kw_agent": lambda step, *given: self._judge(self._step(step, Agent), *given),
            "kw_ask": self._ask,
            "kw_call": lambda step, inputs: self.world.call(self, self._step(step, Call), inputs),
        }

    def _step(self, step_id: str, kind: type[StepT]) -> StepT:
        step = self.procedure.step(step_id)
        if not isinstance(step, kind):
            raise Stop(f"there is no step {step_id} of that kind")
        return step

    def _judge(self, step: Slot | Agent, prompt: str, siblings: list[str]) -> Any:
        self._judgements += 1
        if self._judgements > MAX_JUDGEMENTS:
            raise Stop(f"the skill needed more than {MAX_JUDGEMENTS} answers from a model")
        if len(prompt) > MAX_PROMPT:
            raise Stop(f"the prompt is over {MAX_PROMPT:,} characters; pass the model less text")
        if isinstance(step, Agent) and ("run" in step.tools or siblings):
            allowed = [*self.procedure.capabilities.commands, *(f"the skill {each}" for each in siblings)]
            self.world.confirm(self, f"whatever a model chooses of: {'; '.join(allowed)}")
        value = self.journal.once(("judge", step.id, prompt), lambda: self.world.judge(self, step, prompt, siblings))
        _require_fit(value, step.shape.json_schema(), "the answer")
        return value

    def _ask(self, step_id: str, question: str) -> Any:
        step = self._step(step_id, Ask)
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
