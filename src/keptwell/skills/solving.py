"""Route a task to a skill, extending or compiling one if need be, and run it."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from keptwell.errors import ModelError
from keptwell.recall.query import Query, read
from keptwell.scope.context import Context
from keptwell.skills import drafts, library, routing
from keptwell.skills.authoring import author
from keptwell.skills.ir.steps import walk
from keptwell.skills.library import Entry
from keptwell.skills.mandates import introduction
from keptwell.skills.records import Solved
from keptwell.skills.routing import Known, Match
from keptwell.skills.running import runs
from keptwell.skills.running.live import small_model
from keptwell.store import skill_runs

PAST_TASKS = 20
MAX_ROUTED = 2000
INSTRUCTIONS = (
    "Decide whether a skill serves a task. HIT: it does all that the task asks, as it is. "
    "PARTIAL: the task is of its kind, but needs something more or different. MISS: the task is of another kind."
)


class Routing(BaseModel):
    route: Literal["HIT", "PARTIAL", "MISS"]


def solve(context: Context, task: str, inputs: Mapping[str, Any] | None) -> Solved:
    found = route(context, task)
    entry = library.find(context, found.signature) if found.signature else None
    compiled = None
    if found.route != "HIT":
        draft = (
            drafts.open_revision(context, "extend", entry, task)
            if entry
            else drafts.open_new(context, "learn", task, task=task)
        )
        compiled = author(context, draft, context.models.frontier)
        entry = library.find(context, compiled.skill.signature) if compiled.skill else entry
    solved = Solved(route=found.route, compiled=compiled)
    if entry is None:
        return solved
    solved = replace(solved, signature=entry.signature, intent=entry.procedure.intent)
    if compiled and not compiled.skill:
        return solved
    if approvals := library.approvals(context, entry):
        return replace(solved, approvals=approvals)
    return replace(solved, run=runs.start(context, entry, task, inputs))


def route(context: Context, task: str) -> Match:
    """An uncertain match goes to the small model; without one it stays PARTIAL, for the caller to decide."""
    entries = {each.signature: each for each in library.entries(context)}
    found = _nearest(context, task, [_known(context, each) for each in entries.values()])
    model = small_model(context)
    if found.route != "PARTIAL" or found.signature is None:
        return found
    if library.denial(context, found.signature):
        return Match("MISS")
    if model is None:
        return found
    known = _known(context, entries[found.signature])
    does = "".join(f"\n- {detail}" for detail in known.details if detail)
    with contextlib.suppress(ModelError):
        decided = model.ask(INSTRUCTIONS, f"The skill: {known.intent}{does}\n\nThe task: {task}", Routing).route
        return Match(decided, None if decided == "MISS" else found.signature)
    return found


def _nearest(context: Context, task: str, known: list[Known]) -> Match:
    """With the terms and vectors of the memory search, as `recall_mode` has them."""
    if not known:
        return Match("MISS")
    reading = read(context, Query(task[:MAX_ROUTED], context.here()))
    if reading.vector is not None:
        with contextlib.suppress(ModelError):
            return routing.match(task, known, context.models.embedder(), reading.floor)
    return routing.match(task, known, None)


def _known(context: Context, entry: Entry) -> Known:
    procedure = entry.procedure
    tasks = [
        *(each.row.task for each in library.history(context, entry.signature)),
        *procedure.phrasings,
        *(example.task for example in procedure.examples if example.fails is None),
        *skill_runs.served_tasks(context.db, entry.row.skill_id, context.settings.eval_threshold, PAST_TASKS),
    ]
    cited = {name for step in walk(procedure.steps) for name in step.rules}
    details = [rule.quote for rule in procedure.rules if rule.id in cited and rule.level != "never"]
    details += [shape.description or "" for shape in procedure.inputs.values()]
    details += introduction(entry.row.source)
    return Known(entry.signature, procedure.intent, list(dict.fromkeys(filter(None, tasks))), details)
