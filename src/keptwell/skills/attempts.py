"""Episodic memory: each run ends as an attempt, which search finds like any other memory."""

import json
from datetime import timedelta
from typing import Any, cast

from keptwell.errors import NotFound
from keptwell.facts.write import append
from keptwell.records import Draft
from keptwell.scope.context import Context
from keptwell.scope.projects import EVERYWHERE, NOWHERE
from keptwell.skills.library import Entry
from keptwell.skills.records import Grader, Question, Run, Status
from keptwell.skills.running import sealing
from keptwell.skills.running.host import Outcome
from keptwell.store import projects, skill_runs
from keptwell.store.skill_runs import RunRow
from keptwell.text.clean import clean, shorten
from keptwell.text.redact import redact
from keptwell.text.times import from_micros, now

PATIENCE = timedelta(days=7)
MAX_STEPS_KEPT = 500
MAX_TASK_SHOWN = 1000


def row_of(context: Context, run_id: str) -> RunRow:
    if row := skill_runs.get(context.db, context.workspace, clean(run_id)):
        return row
    raise NotFound(f"There is no run {run_id[:60]!r} in this workspace. Use the id that the run's reply gave.")


def begin(context: Context, entry: Entry, task: str) -> RunRow:
    db, version = context.db, entry.row
    with db.transaction():
        context.register()
        uid = skill_runs.start(db, context.workspace, context.project.uid, version.skill_id, version.number, task)
    return row_of(context, uid)


def where_it_ran(context: Context, row: RunRow) -> Context:
    """A run stays in its project, wherever it is resumed or reviewed from."""
    special = {each.uid: each for each in (EVERYWHERE, NOWHERE)}
    return context.within(special.get(row.project) or projects.find(context.db, row.project) or context.project)


def record(context: Context, row: RunRow, outcome: Outcome) -> None:
    """End the run, store its attempt, and queue what is to be learnt from it."""
    status = "failed" if outcome.error else "succeeded"
    summary = safe(outcome.error or outcome.summary)
    result = {
        "outputs": outcome.outputs,
        "steps": outcome.steps[-MAX_STEPS_KEPT:],
        "files": outcome.files,
        "commands": outcome.commands,
    }
    task = f" Task: {shorten(row.task, MAX_TASK_SHOWN)}" if row.task else ""
    attempt = Draft(
        text=f"Skill {row.signature} {status}: {summary.rstrip('.')}.{task}",
        form="attempt",
        origin="assistant",
        type="failure" if outcome.error else "context",
        tags=[row.signature],
        meta={"run": row.uid, "skill": row.signature, "version": row.version, "outcome": status},
    )
    with context.db.transaction():
        (memory_id,) = append(context, [attempt])
        skill_runs.finish(context.db, row, status, summary, json.dumps(safe(result)), memory_id)
        if not outcome.error:
            context.enqueue("skills.distil", {"run": row.uid})
        if context.settings.auto_eval:
            context.enqueue("skills.review", {"run": row.uid})
    sealing.drop_key(context.settings.home, row.uid)


def abandon_old_runs(context: Context) -> None:
    """Close runs that nobody resumed, or whose process died, and drop the file contents that they hold."""
    sealing.drop_keys_before(context.settings.home, now() - PATIENCE)
    for row in skill_runs.unfinished(context.db, context.workspace):
        if from_micros(row.started_at) < now() - PATIENCE:
            record(where_it_ran(context, row), row, Outcome(error=f"it was not finished within {PATIENCE.days} days"))


def safe(value: Any) -> Any:
    """A JSON value with its text cleaned and its secrets redacted."""
    if isinstance(value, dict):
        return {safe(key): _safe_field(key, each) for key, each in value.items()}
    if isinstance(value, list):
        return [safe(each) for each in value]
    return redact(clean(value)) if isinstance(value, str) else value


def _safe_field(name: str, value: Any) -> Any:
    """Some secrets are known only by the name that they stand under."""
    if not isinstance(value, str):
        return safe(value)
    label = f'{clean(name)}: "'
    redacted = redact(f'{label}{safe(value)}"')
    return redacted[len(label) : -1] if redacted.startswith(label) and redacted.endswith('"') else safe(value)


def as_run(row: RunRow) -> Run:
    result = json.loads(row.result)
    return Run(
        id=row.uid,
        signature=row.signature,
        version=row.version,
        status=cast(Status, row.status),
        task=row.task,
        summary=row.summary,
        outputs=result.get("outputs", {}),
        steps=result.get("steps", []),
        files=result.get("files", []),
        commands=result.get("commands", []),
        question=Question(**json.loads(row.question)) if row.question else None,
        attempt=row.memory_id,
        score=row.score,
        graded_by=cast(Grader | None, row.graded_by),
        verdict=row.verdict,
        started_at=from_micros(row.started_at),
        finished_at=from_micros(row.finished_at),
    )
