"""Route a task to a skill, extending or compiling one if need be, and run it."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from keptwell.errors import ModelError
from keptwell.recall.query import Query, parse_query
from keptwell.scope.context import Context
from keptwell.skills import drafts, library
from keptwell.skills.drafts import author
from keptwell.skills.library import SkillEntry
from keptwell.skills.records import Solved
from keptwell.skills.routing.match import KnownSkill, RouteMatch, match
from keptwell.skills.routing.reading import MAX_READ, description, plain_values
from keptwell.skills.runs import runner
from keptwell.skills.runs.live_host import small_model
from keptwell.store import skill_runs

PAST_TASKS = 20
INSTRUCTIONS = (
    "Decide whether a skill serves a task. HIT: the task orders all that the skill does, now, and nothing more. "
    "PARTIAL: it orders a job of its kind, but needs something more or different. MISS: it orders a job of another "
    "kind. NONE: it asks a question, forbids or defers the job, reports on it, or wants only a part of it."
)


class Routing(BaseModel):
    route: Literal["HIT", "PARTIAL", "MISS", "NONE"]


def solve(context: Context, task: str, inputs: Mapping[str, Any] | None) -> Solved:
    found = route(context, task, len(inputs or {}))
    entry = library.find(context, found.signature) if found.signature else None
    compiled = None
    if found.route != "HIT" and found.orders_it:
        draft = (
            drafts.open_revision(context, "extend", entry, task)
            if entry
            else drafts.open_new(context, "learn", task, task=task)
        )
        compiled = author(context, draft, context.models.frontier)
        entry = library.find(context, compiled.skill.signature) if compiled.skill else entry
    solved = Solved(route=found.route, reason=found.reason, compiled=compiled)
    if entry is None:
        return solved
    solved = replace(solved, signature=entry.signature, intent=entry.procedure.intent)
    if found.route != "HIT" and not (compiled and compiled.skill):
        return replace(solved, inputs={**found.values, **(inputs or {})})
    if approvals := library.approvals(context, entry):
        return replace(solved, approvals=approvals)
    return replace(solved, run=runner.start(context, entry, task, inputs))


def route(context: Context, task: str, given: int = 0) -> RouteMatch:
    """An uncertain order goes to the small model; without one it stays PARTIAL, for the caller to decide."""
    known = {
        each[0].signature: _known(context, each) for each in library.histories(context).values() if each[0].is_readable
    }
    found, model = _nearest(context, task, list(known.values()), given), small_model(context)
    if found.route != "PARTIAL" or found.signature is None:
        return found
    if library.denial(context, found.signature):
        return replace(found, route="MISS", signature=None)
    if model is None or not found.orders_it:
        return found
    does = "\n- ".join(description(known[found.signature].procedure))
    try:
        decided = model.ask(INSTRUCTIONS, f"The skill: {does}\n\nThe task: {task}", Routing).route
    except ModelError as error:
        return replace(found, reason=f"{found.reason}, and no model could decide: {error}", orders_it=False)
    if decided == "NONE":
        return replace(found, orders_it=False)
    return (
        replace(found, route=decided)
        if decided == "PARTIAL"
        else RouteMatch(decided, None if decided == "MISS" else found.signature)
    )


def _nearest(context: Context, task: str, known: list[KnownSkill], given: int) -> RouteMatch:
    """With the terms and vectors of the memory search, as `recall_mode` has them."""
    is_plain = any(plain_values(task, each.procedure) is not None for each in known)
    model = context.models.pair_model(fetch=bool(known) and not is_plain)
    reading = parse_query(context, Query(task[:MAX_READ], context.here())) if known else None
    if reading and reading.vector is not None:
        with contextlib.suppress(ModelError):
            return match(task, known, model, context.models.embedder(), reading.floor, given)
    return match(task, known, model, given=given)


def _known(context: Context, history: list[SkillEntry]) -> KnownSkill:
    entry = history[0]
    served = skill_runs.served_tasks(context.db, library.row_ids(history), context.settings.eval_threshold, PAST_TASKS)
    return KnownSkill(entry.procedure, [*(each.row.task for each in history), *served])
