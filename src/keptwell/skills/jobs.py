"""What follows a run, from the job queue."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from keptwell.facts.distil import distil
from keptwell.facts.write import save
from keptwell.records import Citation, Draft
from keptwell.scope.context import Context
from keptwell.skills import drafts, reviews
from keptwell.skills.runs import attempts
from keptwell.store import memories, skill_runs


def distil_run(context: Context, payload: Mapping[str, Any]) -> None:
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


def review_run(context: Context, payload: Mapping[str, Any]) -> None:
    if row := skill_runs.get(context.db, context.workspace, payload["run"]):
        run = reviews.grade_run(context, attempts.as_run(row))
        if context.models.frontier:
            drafts.relearn_if_degraded(context, run)


HANDLERS = {"distil": distil_run, "review": review_run}
