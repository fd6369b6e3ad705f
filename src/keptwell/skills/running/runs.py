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
from keptwell.skills.running import sealing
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


def start(context: Context, entry: Entry, task: str, inputs: Mapping[str, Any] | None) -> Run:
    library.require_runnable(context, entry)
    given = checked_inputs(entry.procedure, inputs, task)
    attempts.abandon_old_runs(context)
    facts = [hit.text for hit in relevant_facts(context, task, entry.procedure.intent)]
    state = State(str(context.cwd), datetime.now().astimezone().isoformat(), facts, given)
    return _advance(context, entry, attempts.begin(context, entry, task), state)


def resume(context: Context, ticket: str, value: Any, *, by_person: bool) -> Run:
    """Answer a pause, once. A value that does not fit leaves the run paused."""
    row = attempts.row_of(context, ticket.partition(".")[0])
    question = _awaited(row, ticket)
    if question.kind == "ask" and not by_person:
        raise Refused(f"Only a person can answer this. Ask the user to run `keptwell approve {question.ticket}`.")
    value = _unquoted(value) if question.schema["type"] == "string" else from_text(value, question.schema)
    if problems := list(misfits(value, question.schema)):
        raise InvalidInput(f"That does not fit: {'; '.join(problems[:10])}. The run is still paused; answer again.")
    entry = library.find(context, row.signature, row.version)
    library.require_runnable(context, entry)
    state = _claim(context, row)
    if question.kind == "inputs":
        state.inputs |= value
    else:
        state.journal.append({"key": state.awaited, "value": value})
    return _advance(attempts.where_it_ran(replace(context, cwd=Path(state.folder)), row), entry, row, state)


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


def _advance(context: Context, entry: Entry, row: RunRow, state: State) -> Run:
    world = Live(context, entry, row.task, state.facts)
    journal = Journal(state.journal)
    now = datetime.fromisoformat(state.now)
    host = Host(entry.procedure, world, Path(state.folder), now=now, journal=journal, barred=[context.settings.home])
    try:
        if not state.has_inputs:
            state.has_inputs = True
            complete_inputs(host, state.inputs, row.task, small_model(context))
        attempts.record(context, row, world.perform(host, state.inputs))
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
