"""Start a run, and carry it on after each pause until it ends as an attempt."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from keptwell.errors import InvalidInput, Refused
from keptwell.scope.context import Context
from keptwell.skills import attempts, library
from keptwell.skills.library import Entry
from keptwell.skills.recalling import relevant_facts
from keptwell.skills.records import Question, Run
from keptwell.skills.running import scratch, sealing
from keptwell.skills.running.host import Host, Outcome
from keptwell.skills.running.inputs import checked_inputs, complete_inputs
from keptwell.skills.running.journal import Journal, Pause
from keptwell.skills.running.live import Live, small_model
from keptwell.skills.standalone.shapes import from_text, misfits
from keptwell.store import skill_runs
from keptwell.store.skill_runs import RunRow

MAX_STATE = 50_000_000


@dataclass
class State:
    """All that is needed to replay a run up to its pause."""

    folder: str
    now: str
    facts: list[str]
    inputs: dict[str, Any]
    """This and the journal are sealed in the store."""
    has_inputs: bool = False
    journal: list[dict[str, Any]] = field(default_factory=list)
    awaited: str = ""
    """The journal key that the answer will be filed under."""
    pauses: int = 0
    named_project: bool = False
    """Whether its project was asked for, and so need not be the folder's."""
    copy: str = ""
    """For a probe, the folder that it works in."""


def start(
    context: Context,
    entry: Entry,
    task: str,
    inputs: Mapping[str, Any] | None,
    probe: bool = False,
    scored: bool = False,
) -> Run:
    """A probe works in a copy of the folder, and asks before it starts a program. `scored` is that of a `Match`."""
    library.require_runnable(context, entry)
    given = checked_inputs(entry.procedure, inputs, task)
    attempts.abandon_old_runs(context)
    facts = [hit.text for hit in relevant_facts(context, task, entry.procedure.intent)]
    state = State(str(context.cwd), datetime.now().astimezone().isoformat(), facts, given)
    state.named_project = context.chosen is not None
    files = scratch.files_for(context, entry) if probe else []
    row = attempts.begin(context, entry, task, probe)
    if probe:
        try:
            state.copy = str(
                scratch.make_copy(context, entry, files, sealing.copy_folder(context.settings.home, row.uid))
            )
        except OSError as error:
            attempts.abandon(context, row, f"its folder could not be copied: {error}")
            return attempts.as_run(attempts.row_of(context, row.uid))
    return _advance(context, entry, row, state, scored)


def resume(context: Context, ticket: str, value: Any, *, by_person: bool) -> Run:
    """Answer a pause, once. A value that does not fit leaves the run paused."""
    row = attempts.row_of(context, ticket.partition(".")[0])
    question = _awaited(row, ticket)
    if question.kind == "ask" and not by_person:
        raise Refused(f"Only a person can answer this. Ask the user to run `keptwell approve {question.ticket}`.")
    value = _unquoted(value) if question.schema["type"] == "string" else from_text(value, question.schema)
    if problems := list(misfits(value, question.schema)):
        raise InvalidInput(f"That does not fit: {'; '.join(problems[:10])}. The run is still paused; answer again.")
    entry = library.of_run(context, row)
    library.require_runnable(context, entry)
    state = _claim(context, row)
    there = replace(context, cwd=Path(state.folder), chosen=None)
    if gone := _gone(there, row, state):
        attempts.abandon(context, row, gone)
        return attempts.as_run(attempts.row_of(context, row.uid))
    if question.kind == "inputs":
        state.inputs |= value
    else:
        state.journal.append({"key": state.awaited, "value": value})
    return _advance(attempts.where_it_ran(there, row), entry, row, state)


def _gone(there: Context, row: RunRow, state: State) -> str | None:
    """Why the run cannot go on where it was paused."""
    for folder in filter(None, (state.folder, state.copy)):
        if not Path(folder).is_dir():
            return f"its folder {folder} is gone"
    ran_in = attempts.where_it_ran(there, row).project
    if ran_in.kind == "git" and ran_in.uid != there.project.uid and not state.named_project:
        return f"its folder {state.folder} no longer holds {ran_in.name}"
    return None


def _claim(context: Context, row: RunRow) -> State:
    """If the state cannot be unsealed here, the run stays paused."""
    with context.db.transaction():
        claimed = skill_runs.claim(context.db, row)
        if claimed is None:
            raise Refused(f"That pause has been answered. Resume {row.uid} with no value to see where the run is.")
        fields = json.loads(claimed)
        unredacted = sealing.unseal(context.settings.home, row.uid, fields.pop("sealed"))
    return State(**fields, **unredacted)


def _awaited(row: RunRow, ticket: str) -> Question:
    question = attempts.as_run(row).question
    if question is None:
        raise Refused(f"The run {row.uid} waits for no answer: it is {row.status}. Start a new run if you need one.")
    if question.ticket not in (ticket, f"{ticket}.1"):
        raise Refused(f"That pause has been answered; the run now waits at {question.step}, as {question.ticket}.")
    return question


def _unquoted(value: Any) -> Any:
    """Text may arrive as JSON text too."""
    if isinstance(value, str) and value.startswith('"'):
        decoded = from_text(value, {"type": "any"})
        return decoded if isinstance(decoded, str) else value
    return value


def _advance(context: Context, entry: Entry, row: RunRow, state: State, scored: bool = False) -> Run:
    world = Live(context, entry, row.task, state.facts, bool(row.probe))
    journal = Journal(state.journal)
    now = datetime.fromisoformat(state.now)
    barred = [] if state.copy else [context.settings.home]  # the copy lies in the home folder, and has none of it
    host = Host(entry.procedure, world, Path(state.copy or state.folder), now=now, journal=journal, barred=barred)
    try:
        if not state.has_inputs:
            state.has_inputs = True
            complete_inputs(host, state.inputs, row.task, small_model(context), scored)
        outcome = world.perform(host, state.inputs)
        outcome.produced = scratch.produced(host.folder, outcome.files) if row.probe else {}
        attempts.record(context, row, outcome)
    except Pause as pause:
        state.journal = journal.entries
        _keep(context, row, state, pause)
    except BaseException as error:
        host.outcome.error = f"it was interrupted by {type(error).__name__}: {error}".rstrip(": ")
        attempts.record(context, row, host.outcome)
        raise
    return attempts.as_run(attempts.row_of(context, row.uid))


def _keep(context: Context, row: RunRow, state: State, pause: Pause) -> None:
    state.awaited, state.pauses = pause.key, state.pauses + 1
    fields = vars(state).copy()
    unredacted = {name: fields.pop(name) for name in ("inputs", "journal")}
    text = json.dumps(fields | {"sealed": sealing.seal(context.settings.home, row.uid, unredacted)})
    if len(text) > MAX_STATE:
        reason = f"step {pause.step}: the run has read too much to be paused; set small_model, or read less"
        attempts.record(context, row, Outcome(error=reason))
        return
    question = Question(
        ticket=f"{row.uid}.{state.pauses}",
        kind=pause.kind,
        step=pause.step,
        prompt=attempts.safe(pause.prompt),
        schema=pause.schema,
    )
    skill_runs.pause(context.db, row, json.dumps(asdict(question)), text)
