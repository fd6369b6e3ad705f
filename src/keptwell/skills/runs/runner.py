"""Start a run with its facts and inputs, and carry it on after each pause until it ends."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from keptwell.errors import InvalidInput, Refused
from keptwell.recall.query import Query
from keptwell.recall.search import search
from keptwell.records import Hit
from keptwell.scope.context import Context
from keptwell.skills import library
from keptwell.skills.host import Journal, RunOutcome, RunPaused
from keptwell.skills.library import SkillEntry
from keptwell.skills.procedure import Procedure, object_schema
from keptwell.skills.records import Question, Run
from keptwell.skills.routing.reading import plain_values, read_task
from keptwell.skills.runs import attempts, pauses, probe_copy
from keptwell.skills.runs.live_host import LiveHost, ask_or_pause, small_model
from keptwell.skills.runs.pauses import State
from keptwell.skills.standalone.effects import Stop
from keptwell.skills.standalone.shapes import from_text, misfits
from keptwell.store import skill_runs
from keptwell.store.skill_runs import RunRow

MAX_STATE = 50_000_000
MOST_FACTS = 5
MAX_FACT = 1000
LEAST_RELEVANCE = 0.3
OUTPUT_NAMES = {"out", "output", "dest", "destination", "target", "to", "into", "as", "new"}
READ_INPUTS = "Take the inputs of a procedure from the task. Leave out an optional input that the task does not set."


def start(context: Context, entry: SkillEntry, task: str, inputs: Mapping[str, Any] | None, probe: bool = False) -> Run:
    """A probe works in a copy of the folder, and asks before it starts a program."""
    library.require_runnable(context, entry)
    given = _checked_inputs(entry.procedure, inputs, task)
    attempts.abandon_old_runs(context)
    facts = [hit.text for hit in relevant_facts(context, task, entry.procedure.intent)]
    state = State(str(context.cwd), datetime.now().astimezone().isoformat(), facts, given)
    state.named_project = context.chosen is not None
    copy = probe_copy.ProbeCopy(context, entry) if probe else None
    row = attempts.begin(context, entry, task, probe)
    if copy:
        try:
            state.copy = str(copy.make(pauses.copy_folder(context.settings.home, row.uid)))
        except OSError as error:
            return attempts.abandon(context, row, f"its folder could not be copied: {error}")
    return _advance(context, entry, row, state)


def resume(context: Context, ticket: str, value: Any, *, by_person: bool) -> Run:
    """Answer a pause, once. A value that does not fit leaves the run paused."""
    row = attempts.row_of(context, ticket.partition(".")[0])
    question = attempts.as_run(row).question
    if question is None:
        raise Refused(f"The run {row.uid} waits for no answer: it is {row.status}. Start a new run if you need one.")
    if question.ticket not in (ticket, f"{ticket}.1"):
        raise Refused(f"That pause has been answered; the run now waits at {question.step}, as {question.ticket}.")
    if question.kind == "ask" and not by_person:
        raise Refused(f"Only a person can answer this. Ask the user to run `keptwell approve {question.ticket}`.")
    value = _unquoted(value) if question.schema["type"] == "string" else from_text(value, question.schema)
    if problems := list(misfits(value, question.schema)):
        raise InvalidInput(f"That does not fit: {'; '.join(problems[:10])}. The run is still paused; answer again.")
    entry = library.of_run(context, row)
    library.require_runnable(context, entry)
    with context.db.transaction():  # if the state cannot be unsealed here, the run stays paused
        if (claimed := skill_runs.claim(context.db, row)) is None:
            raise Refused(f"That pause has been answered. Resume {row.uid} with no value to see where the run is.")
        state = pauses.unseal(context.settings.home, row.uid, claimed)
    there = replace(context, cwd=Path(state.folder), chosen=None)
    if gone := _gone(there, row, state):
        return attempts.abandon(context, row, gone)
    if question.kind == "inputs":
        state.inputs |= value
    else:
        state.journal.append({"key": state.awaited, "value": value})
    return _advance(library.in_project(there, row.project), entry, row, state)


def _gone(there: Context, row: RunRow, state: State) -> str | None:
    """Why the run cannot go on where it was paused."""
    for folder in filter(None, (state.folder, state.copy)):
        if not Path(folder).is_dir():
            return f"its folder {folder} is gone"
    ran_in = library.in_project(there, row.project).project
    if ran_in.kind == "git" and ran_in.uid != there.project.uid and not state.named_project:
        return f"its folder {state.folder} no longer holds {ran_in.name}"
    return None


def _unquoted(value: Any) -> Any:
    """Text may arrive as JSON text too."""
    if isinstance(value, str) and value.startswith('"'):
        decoded = from_text(value, {"type": "any"})
        return decoded if isinstance(decoded, str) else value
    return value


def _advance(context: Context, entry: SkillEntry, row: RunRow, state: State) -> Run:
    host = LiveHost(
        context,
        entry,
        row.task,
        bool(row.probe),
        procedure=entry.procedure,
        root=Path(state.copy or state.folder),
        now=datetime.fromisoformat(state.now),
        journal=Journal(state.journal),
        facts=state.facts,
        barred=[] if state.copy else [context.settings.home],  # the copy lies in the home folder, and has none of it
    )
    try:
        if not state.has_inputs:
            state.has_inputs = True
            _complete_inputs(host, state.inputs)
        outcome = host.perform(state.inputs, row.task, host.siblings())
        outcome.produced = probe_copy.produced(host.folder, outcome.files) if row.probe else {}
        attempts.record(context, row, outcome)
    except RunPaused as pause:
        _keep(context, row, state, pause)
    except BaseException as error:
        host.outcome.error = f"it was interrupted by {type(error).__name__}: {error}".rstrip(": ")
        attempts.record(context, row, host.outcome)
        raise
    return attempts.load(context, row.uid)


def _keep(context: Context, row: RunRow, state: State, pause: RunPaused) -> None:
    state.awaited, state.pauses = pause.key, state.pauses + 1
    text = pauses.seal(context, row.uid, state)
    if len(text) > MAX_STATE:
        reason = f"step {pause.step}: the run has read too much to be paused; set small_model, or read less"
        attempts.record(context, row, RunOutcome(error=reason))
    else:
        ticket, prompt = f"{row.uid}.{state.pauses}", attempts.safe(pause.prompt)
        question = Question(ticket=ticket, kind=pause.kind, step=pause.step, prompt=prompt, schema=pause.schema)
        skill_runs.pause(context.db, row, json.dumps(asdict(question)), text)


def relevant_facts(context: Context, *texts: str) -> list[Hit]:
    """Each text is searched by itself, so that a long one does not drown a short one."""
    where = context.here(forms=("fact",))
    hits = [hit for text in texts if text for hit in search(context, Query(text, where, MOST_FACTS))]
    kept = {hit.id: hit for hit in hits if hit.relevance >= LEAST_RELEVANCE and len(hit.text) <= MAX_FACT}
    return list(kept.values())[:MOST_FACTS]


def _checked_inputs(procedure: Procedure, given: Mapping[str, Any] | None, task: str) -> dict[str, Any]:
    """Values may come as text. With a task, some may be missing still."""
    schema = object_schema(procedure.inputs)
    fields = schema["properties"]
    inputs = {
        name: from_text(value, fields.get(name, {"type": "string"}))
        for name, value in (given or {}).items()
        if value is not None
    }
    if problems := list(misfits(inputs, schema | ({"required": []} if task else {}), "inputs")):
        raise InvalidInput(f"The skill {procedure.signature} was not run: {'; '.join(problems)}.")
    return inputs


def _complete_inputs(host: LiveHost, inputs: dict[str, Any]) -> None:
    """Add to `inputs` what the task says. Raises `RunPaused` if the caller has to read it.

    An input keeps its default only if nothing in the task could be meant for it.
    """
    procedure, task, model = host.procedure, host.task, small_model(host.context)
    if not task or inputs.keys() >= procedure.inputs.keys():
        return
    pair_model = host.context.models.pair_model(fetch=plain_values(task, procedure) is None)
    from_task_alone, stated = not inputs, read_task(task, procedure, pair_model)
    missing = {name for name, value in stated.values.items() if _is_missing_file(host, name, value)}
    inputs |= {name: value for name, value in stated.values.items() if name not in {*inputs, *missing}}
    unset = {name: shape for name, shape in procedure.inputs.items() if name not in inputs}
    needed = [name for name, shape in unset.items() if shape.default is None or name in stated.doubtful | missing]
    says_more = model or stated.unread or stated.kind in ("larger", "variant")
    if needed or (unset and from_task_alone and says_more):
        prompt = f"The procedure: {procedure.intent}\nThe task: {task}\nGive the procedure's inputs for this task."
        question = RunPaused("inputs", "inputs", prompt, object_schema(unset) | {"required": needed})
        inputs |= ask_or_pause(model, READ_INPUTS, question)


def _is_missing_file(host: LiveHost, name: str, value: Any) -> bool:
    """A task may name a file loosely, as `export.csv` for `data/export.csv`. An output need not exist."""
    shape = host.procedure.inputs[name]
    if shape.format != "path" or value == shape.default or set(name.split("_")) & OUTPUT_NAMES:
        return False
    paths = value if isinstance(value, list) else [value]
    try:
        return not all(host.folder.locate(path).exists() for path in paths)
    except (Stop, OSError, ValueError):
        return True
