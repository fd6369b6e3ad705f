"""The host of a real run: models or the caller for judgement, people for consent, programs and siblings."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from keptwell.errors import InvalidInput, ModelError, NotFound, Refused
from keptwell.models.interfaces import ModelTool
from keptwell.models.language import LanguageModel
from keptwell.scope.context import Context
from keptwell.skills import library
from keptwell.skills.host import INSTRUCTIONS, Host, Journal, RunOutcome, RunPaused
from keptwell.skills.library import SkillEntry
from keptwell.skills.procedure import AgentStep, AskStep, CallStep, Shape, SlotStep, object_schema
from keptwell.skills.runs import attempts
from keptwell.skills.sandbox import CATCHABLE
from keptwell.skills.standalone.effects import Stop, run_program

MAX_SIBLING_CALLS = 100
MAX_TOOL_RESULT = 20_000
CONFIRM = "May this evaluation run {}? It runs in a copy of the project, but with all your access."
_TEXT = Shape(type="string")
HOST_TOOLS = {
    "read_text": ("Read a file.", {"path": _TEXT}),
    "write_text": ("Write a file.", {"path": _TEXT, "text": _TEXT}),
    "exists": ("Test whether a file or folder exists.", {"path": _TEXT}),
    "list_files": ("List the files that match a glob, such as **/*.py.", {"glob": _TEXT}),
    "run": ("Run a program, with no shell.", {"argv": Shape(type="array", items=_TEXT)}),
}


def small_model(context: Context) -> LanguageModel | None:
    return context.models.small or context.models.frontier


@dataclass
class LiveHost(Host):
    context: Context
    entry: SkillEntry
    task: str
    probe: bool
    nested: bool = False
    """For a sibling, which is given no siblings of its own."""
    confirmed: bool = False
    """Inside an agent step, which cannot pause and so was confirmed as a whole."""
    _calls: int = 0

    def siblings(self) -> dict[str, SkillEntry]:
        return {} if self.nested else {each.signature: each for each in library.siblings(self.context, self.entry)}

    def judge(self, step: SlotStep | AgentStep, prompt: str, siblings: list[str]) -> Any:
        prompt, schema = self.slot_prompt(step, prompt), step.shape.json_schema()
        offered = [entry for name, entry in self.siblings().items() if name in siblings]
        model = small_model(self.context)
        if isinstance(step, SlotStep):
            return ask_or_pause(model, INSTRUCTIONS, RunPaused("slot", step.id, prompt, schema))
        if model is None:
            raise RunPaused("agent", step.id, prompt + self._tools_note(step, offered), schema)
        try:
            return model.work(INSTRUCTIONS, prompt, self._tools(step, offered), schema=schema, max_calls=step.budget)
        except ModelError as error:  # it may have had effects, so nobody should start it over
            raise Stop(str(error)) from None

    def ask(self, step: AskStep, question: str) -> Any:
        raise RunPaused("ask", step.id, question, step.shape.json_schema())

    def confirm(self, programs: str) -> None:
        """A copy of the folder does not hold a program back from the network or the rest of the disk."""

        def ask() -> None:
            raise RunPaused("ask", self.outcome.steps[-1], CONFIRM.format(programs), library.YES_OR_NO)

        if self.probe and not self.confirmed and not self.journal.once(("confirm", programs), ask):
            self.outcome.cut_short = "declined"
            raise Stop(f"it was not allowed to run {programs}")

    def start_program(self, argv: list[str], folder: Path, seconds: float) -> dict[str, Any]:
        return run_program(argv, folder, seconds, {**os.environ, **self.context.toolchain})

    def call(self, step: CallStep, inputs: dict[str, Any]) -> Any:
        return self._sibling(step.skill, inputs)

    def _sibling(self, signature: str, inputs: dict[str, Any]) -> dict[str, Any]:
        """It shares this journal, so that it can pause too."""
        entry = self.siblings().get(signature)
        if entry is None:
            raise Stop(self._why_not(signature))
        self._calls += 1
        if self._calls > MAX_SIBLING_CALLS:
            raise Stop(f"the skill made more than {MAX_SIBLING_CALLS} calls to other skills")
        if self.journal.once(("sibling", signature), lambda: entry.digest) != entry.digest:
            raise Stop(f"the skill {signature} changed while this run was paused; start it again")
        outcome = replace(self, entry=entry, procedure=entry.procedure, nested=True).perform(inputs, self.task)
        self.journal.once(("attempt", signature), lambda: self._record(entry, outcome))
        self.take_effects(outcome)
        if outcome.error:
            self.outcome.cut_short = None if self.confirmed else outcome.cut_short
            raise Stop(f"the skill {signature} {outcome.status} at {outcome.error}")
        return outcome.outputs

    def _why_not(self, signature: str) -> str:
        if self.nested:
            return f"a skill that was called by another cannot call {signature}: calls go one level deep"
        try:
            reason = library.refusal(self.context, library.find(self.context, signature))
        except NotFound:
            return f"there is no skill {signature}; compile it first"
        return reason or f"the skill may not call {signature}; it is not in capabilities.skills"

    def _record(self, entry: SkillEntry, outcome: RunOutcome) -> None:
        """With no task: the caller's is not of the kind that the sibling serves."""
        if not self.probe:
            attempts.record(self.context, attempts.begin(self.context, entry, ""), outcome, nested=True)

    def _tools(self, step: AgentStep, siblings: list[SkillEntry]) -> list[ModelTool]:
        """The whole step is one entry in the run's journal, so its tools keep one of their own."""
        inner = replace(self, confirmed=True, journal=Journal([]))
        inner.outcome = self.outcome
        functions, names = inner.functions(), dict.fromkeys(step.tools)
        tools = [_tool(name, self._described(name), HOST_TOOLS[name][1], functions[name]) for name in names]
        return tools + [inner._sibling_tool(entry) for entry in siblings]

    def _sibling_tool(self, entry: SkillEntry) -> ModelTool:
        def call(**inputs: Any) -> Any:
            try:
                return self._sibling(entry.signature, inputs)
            except RunPaused as pause:
                raise Stop(f"{entry.signature} stopped at {pause.step} for an answer that you cannot give") from None

        return _tool(library.TOOL_PREFIX + entry.signature, entry.procedure.intent, entry.procedure.inputs, call)

    def _tools_note(self, step: AgentStep, siblings: list[SkillEntry]) -> str:
        lines = [self._described(name) for name in step.tools]
        lines += [f"Call {library.TOOL_PREFIX}{each.signature}: {each.procedure.intent}" for each in siblings]
        limits = (" Keep to these:" if lines else "") + "".join(f"\n- {line}" for line in lines)
        where = f"\nThis is an evaluation: work only in its copy of the project, {self.folder.root}" * self.probe
        return f"\n\nDo this with your own tools, in at most {step.budget} calls.{limits}{where}"

    def _described(self, tool: str) -> str:
        allowed = self.procedure.capabilities
        granted = {"run": allowed.commands, "write_text": allowed.write}.get(tool, [*allowed.read, *allowed.write])
        return f"{HOST_TOOLS[tool][0]} Allowed: {'; '.join(granted)}"


def ask_or_pause(model: LanguageModel | None, instructions: str, question: RunPaused) -> Any:
    """The model's answer. If there is none, the question is raised for the caller."""
    try:
        if model:
            return model.ask_json(instructions, question.prompt, question.schema)
    except ModelError as error:
        question.prompt += f"\n\n(This comes to you because: {error})"
    raise question


def _tool(name: str, description: str, parameters: dict[str, Shape], function: Callable[..., Any]) -> ModelTool:
    """A refused or failed call goes back to the model, which may try another way."""

    def call(arguments: dict[str, Any]) -> Any:
        try:
            result = attempts.safe(function(**arguments))
        except Stop as stop:
            raise Refused(str(stop)) from None
        except CATCHABLE as error:
            raise InvalidInput(str(error)) from None
        return _clipped("Done." if result is None else result)

    return ModelTool(name, description, object_schema(parameters), call)


def _clipped(result: Any) -> Any:
    if isinstance(result, dict):
        return {name: _clipped(value) for name, value in result.items()}
    if isinstance(result, str) and len(result) > MAX_TOOL_RESULT:
        return f"{result[: MAX_TOOL_RESULT // 2]}\n[...]\n{result[-MAX_TOOL_RESULT // 2 :]}"
    return result
