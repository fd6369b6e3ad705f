"""Learn from runs: grade them, distil facts from them, and relearn a skill whose scores have fallen."""

import contextlib
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from keptwell.errors import InvalidInput, Refused
from keptwell.facts.write import save
from keptwell.records import CONFIDENCE, Citation, Draft
from keptwell.scope.context import Context
from keptwell.skills import attempts, drafts, judging, library
from keptwell.skills.authoring import author
from keptwell.skills.gates.trials import check_examples
from keptwell.skills.library import Entry
from keptwell.skills.records import REVIEW_SCHEMA, Compiled, Evaluation, Grader, Run
from keptwell.skills.running import runs
from keptwell.skills.standalone.folder import Folder
from keptwell.skills.standalone.shapes import from_text, misfits
from keptwell.skills.standalone.stop import Stop
from keptwell.store import skill_runs, skills
from keptwell.text.clean import shorten

RECENT_RUNS = 5
MAX_VERDICT = 1000


def evaluate(context: Context, entry: Entry, probe: str, inputs: Mapping[str, Any] | None) -> Evaluation:
    """Assertions first. Only if they hold is anything run for real, or judged."""
    procedure = entry.procedure
    failures = list(check_examples(procedure, set()))
    run: Run | None = None
    grade: tuple[float | None, Grader | None, str]
    if failures:
        grade = (0.0, "assertions", "Its examples no longer pass.")
    elif probe or inputs:
        run = grade_run(context, runs.start(context, entry, probe, inputs))
        grade = (run.score, run.graded_by, run.verdict)
    elif judging.judge_model(context):
        judged = judging.judge_example(context, procedure, judging.typical_example(procedure), entry.row.source)
        grade = (judged.score, "model", attempts.safe(judged.reason))
    else:
        grade = (1.0, "assertions", "Its examples pass. No model is set to judge what they produced.")
    return Evaluation(
        signature=entry.signature,
        version=entry.row.number,
        examples=len(procedure.examples),
        failures=failures,
        score=grade[0],
        graded_by=grade[1],
        verdict=grade[2],
        run=run,
    )


def grade_run(context: Context, run: Run) -> Run:
    """A failed run scores 0. One that succeeded stays ungraded if there is no model to judge it."""
    model = judging.judge_model(context)
    if run.graded_by is None and run.status == "failed":
        return _grade(context, run, 0.0, "assertions", run.summary)
    if run.graded_by is None and run.status == "succeeded" and model:
        entry = library.find(context, run.signature, run.version)
        described = {"task": run.task, "summary": run.summary, "outputs": run.outputs, "commands": run.commands}
        judged = judging.judge(model, entry.row.source, described, _produced(context, entry, run))
        return _grade(context, run, judged.score, "model", judged.reason)
    return run


def take_review(context: Context, run: Run, review: Any) -> Run:
    """What the calling agent makes of a finished run. Its score is marked as self-graded."""
    review = from_text(review, REVIEW_SCHEMA)
    if problems := list(misfits(review, REVIEW_SCHEMA, "the review")):
        raise InvalidInput(f"That does not fit: {'; '.join(problems[:10])}. Send it again.")
    if run.attempt is None:
        raise Refused(f"The run {run.id} is {run.status}. Review it once it has ended.")
    if "score" in review and run.graded_by:
        raise Refused(f"The run {run.id} has been graded already. Send only the facts.")
    home = attempts.where_it_ran(context, attempts.row_of(context, run.id))
    for fact in review.get("facts", ()):
        cites = Citation(source=run.id)
        save(home, Draft(text=fact, origin="assistant", confidence=CONFIDENCE["medium"], cites=cites))
    return _grade(context, run, review["score"], "self", review.get("reason", "")) if "score" in review else run


def relearn_if_degraded(context: Context, run: Run) -> Compiled | None:
    """With `auto_eval`. The frontier model tries once for each version: a relearn that fails leaves its draft open."""
    entry, model = library.find(context, run.signature), context.models.frontier
    if not context.settings.auto_eval or run.version != entry.row.number or not _is_degraded(context, run):
        return None
    tried = {(each.signature, each.base, each.reason) for each in skills.drafts(context.db, context.workspace)}
    if model and (run.signature, run.version, "auto_eval") in tried:
        return None
    advice = f"Its recent runs score under {context.settings.eval_threshold:g}. The last verdict: {run.verdict}"
    return author(context, drafts.open_revision(context, "auto_eval", entry, ""), model, [advice], advice)


def _is_degraded(context: Context, run: Run) -> bool:
    latest = skill_runs.recent(context.db, context.workspace, run.signature, RECENT_RUNS)
    scores = [each.score for each in latest if each.version == run.version and each.score is not None]
    # One failure is as likely to be a mistyped file name as a fault of the skill.
    enough = len(scores) >= (2 if run.status == "failed" else 1)
    return enough and run.score is not None and max(run.score, fmean(scores)) < context.settings.eval_threshold


def _grade(context: Context, run: Run, score: float, grader: Grader, verdict: str) -> Run:
    verdict = shorten(attempts.safe(verdict), MAX_VERDICT)
    skill_runs.grade(context.db, attempts.row_of(context, run.id), score, grader, verdict)
    return attempts.as_run(attempts.row_of(context, run.id))


def _produced(context: Context, entry: Entry, run: Run) -> dict[str, str]:
    allowed = entry.procedure.capabilities
    folder = Folder(context.cwd, allowed.read, allowed.write, [context.settings.home])
    files = {}
    for path in run.files[: judging.MOST_FILES_SHOWN]:
        text = "(it cannot be read)"
        with contextlib.suppress(Stop, OSError, ValueError):
            text = folder.read_text(path)
        files[f"Written, {path}"] = text
    return files
