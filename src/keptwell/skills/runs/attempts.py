"""Episodic memory: each run ends as an attempt, which search finds like any other memory."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from keptwell.capture import work
from keptwell.capture.exclusions import capture_mode
from keptwell.errors import NotFound
from keptwell.facts.write import append, save
from keptwell.records import Citation, Draft, EpisodeOutcome
from keptwell.scope.checkout import find_checkout
from keptwell.scope.context import Context
from keptwell.scope.projects import NOWHERE
from keptwell.scope.secrecy import masked_branch
from keptwell.skills.host import RunOutcome
from keptwell.skills.library import SkillEntry, in_project
from keptwell.skills.records import Question, Run, Status
from keptwell.skills.runs import pauses
from keptwell.store import memories, skill_runs
from keptwell.store.skill_runs import RunRow
from keptwell.text.clean import clean, shorten
from keptwell.text.redact import redact
from keptwell.text.times import from_micros, now

PATIENCE = timedelta(days=7)
MAX_STEPS_KEPT = 500
MAX_TASK_SHOWN = 1000
EPISODE_OUTCOMES: dict[Status, EpisodeOutcome] = {"succeeded": "done", "failed": "failed", "declined": "interrupted"}


def row_of(context: Context, run_id: str) -> RunRow:
    if row := skill_runs.get(context.db, context.workspace, clean(run_id)):
        return row
    raise NotFound(f"There is no run {run_id[:60]!r} in this workspace. Use the id that the run's reply gave.")


def load(context: Context, run_id: str) -> Run:
    return as_run(row_of(context, run_id))


def begin(context: Context, entry: SkillEntry, task: str, probe: bool = False) -> RunRow:
    db, folder = context.db, clean(str(context.cwd))
    with db.transaction():
        context.register()
        uid = skill_runs.start(db, context.workspace, context.project.uid, folder, entry.row, task, probe)
    return row_of(context, uid)


def record(context: Context, row: RunRow, outcome: RunOutcome, *, nested: bool = False) -> None:
    """End the run, store its attempt and its episode, and queue what is to be learnt from it.

    A probe changed nothing, so it leaves neither. A `nested` run is part of its caller's episode.
    """
    status, summary = outcome.status, safe(outcome.error or outcome.summary)
    kept = ("outputs", "steps", "files", "commands", *(["produced"] if row.probe else []))
    result = {name: getattr(outcome, name) for name in kept} | {"steps": outcome.steps[-MAX_STEPS_KEPT:]}
    task = f" Task: {shorten(row.task, MAX_TASK_SHOWN)}" if row.task else ""
    attempt = Draft(
        text=f"Skill {row.signature} {status}: {summary.rstrip('.')}.{task}",
        form="attempt",
        origin="assistant",
        type="failure" if status == "failed" else "context",
        tags=[row.signature],
        meta={"run": row.uid, "skill": row.signature, "version": row.version, "outcome": status},
    )
    with context.db.transaction():
        memory_id = None if row.probe else append(context, [attempt])[0]
        skill_runs.finish(context.db, row, status, summary, json.dumps(safe(result)), memory_id)
        if memory_id and not nested and status != "abandoned":
            _save_episode(context, row, outcome, summary)
        if memory_id and status == "succeeded":
            context.enqueue("skills.distil", {"run": row.uid})
        if memory_id and context.settings.auto_eval and status in ("succeeded", "failed"):
            context.enqueue("skills.review", {"run": row.uid})
    pauses.drop(context.settings.home, row.uid)


def _save_episode(context: Context, row: RunRow, outcome: RunOutcome, summary: str) -> None:
    project, folder = context.project, Path(row.folder)
    if capture_mode(context.settings, row.folder, (project.name, project.uid)) == "off":
        return
    checkout = find_checkout(folder)
    episode = work.Work(
        uid=row.uid.replace("run-", "episode-"),
        started=from_micros(row.started_at),
        ended=now(),
        origin="agent",
        outcome_known=EPISODE_OUTCOMES[outcome.status],
        asked=shorten(row.task, work.ASKED_CHARS) or f"Run the skill {row.signature}",
        reply=shorten(f"The skill {row.signature} {outcome.status}: {summary}", work.SUMMARY_CHARS),
        branch=(checkout and masked_branch(context, checkout.branch())) or "",
    )
    top = checkout.top if checkout else folder
    for file in outcome.files:
        episode.add_file((folder / file).relative_to(top).as_posix(), 1)
    work.save(context, episode, source=row.uid)


def distil_run(context: Context, payload: Mapping[str, Any]) -> None:
    """The job `skills.distil`: save the facts in a run's task and summary, each citing its place in the attempt."""
    from keptwell.facts.distil import distil  # no command of skills should wait for it to load

    row = skill_runs.get(context.db, context.workspace, payload["run"])
    attempt = memories.find(context.db, row.memory_id) if row and row.memory_id else None
    if row is None or attempt is None or not attempt.current:
        return
    for text in (row.task, row.summary):
        for found in distil(context, text, origin="assistant", at=attempt.at):
            words = text[found.start : found.end].rstrip(".")
            start = attempt.text.find(words)
            cites = Citation(attempt.id, start, start + len(words)) if start >= 0 else Citation(source=row.uid)
            fact = Draft(text=found.text, type=found.type, confidence=found.confidence, at=attempt.at, cites=cites)
            save(context, replace(fact, origin="assistant"))


def abandon(context: Context, row: RunRow, reason: str) -> Run:
    record(in_project(context, row.project), row, RunOutcome(error=reason, cut_short="abandoned"))
    return load(context, row.uid)


def abandon_old_runs(context: Context) -> None:
    """Close runs that nobody resumed, or whose process died, and drop the file contents that they hold."""
    pauses.drop_before(context.settings.home, now() - PATIENCE)
    for row in skill_runs.unfinished(context.db, context.workspace):
        if from_micros(row.started_at) < now() - PATIENCE:
            abandon(context, row, f"it was not finished within {PATIENCE.days} days")


def safe(value: Any) -> Any:
    """A JSON value with its text cleaned and its secrets redacted."""
    if isinstance(value, dict):
        return {safe(k): _safe_field(k, v) if isinstance(v, str) else safe(v) for k, v in value.items()}
    if isinstance(value, list):
        return [safe(each) for each in value]
    return redact(clean(value)) if isinstance(value, str) else value


def _safe_field(name: str, value: str) -> str:
    """Some secrets are known only by the name that they stand under."""
    label, value = f'{clean(name)}: "', safe(value)
    redacted = redact(f'{label}{value}"')
    return redacted[len(label) : -1] if redacted.startswith(label) and redacted.endswith('"') else value


def as_run(row: RunRow) -> Run:
    same = ("signature", "version", "status", "folder", "task", "summary", "score", "graded_by", "verdict")
    empty: dict[str, Any] = {"outputs": {}, "steps": [], "files": [], "commands": [], "produced": {}}
    result = json.loads(row.result)
    return Run(
        **{name: getattr(row, name) for name in same},
        **{name: result.get(name, default) for name, default in empty.items()},
        id=row.uid,
        project=row.project_name or NOWHERE.name,
        probe=bool(row.probe),
        question=Question(**json.loads(row.question)) if row.question else None,
        attempt=row.memory_id,
        started_at=from_micros(row.started_at),
        finished_at=from_micros(row.finished_at),
    )
