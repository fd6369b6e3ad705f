"""Learn from runs: grade them, distil facts from them, and relearn a skill whose scores have fallen."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from keptwell.errors import InvalidInput, Refused
from keptwell.facts.write import save
from keptwell.records import CONFIDENCE, Citation, Draft
from keptwell.scope.context import Context
from keptwell.skills import drafts, judge, library
from keptwell.skills.drafts import author
from keptwell.skills.gates.examples import check_examples, check_work
from keptwell.skills.library import SkillEntry
from keptwell.skills.records import REVIEW_SCHEMA, Compiled, Evaluation, Grader, Run
from keptwell.skills.runs import attempts, probe_copy, runner
from keptwell.skills.standalone.effects import Folder
from keptwell.skills.standalone.shapes import from_text, misfits
from keptwell.store import skill_runs, skills
from keptwell.text.clean import shorten

RECENT_RUNS = 5
MAX_VERDICT = 1000


def evaluate(context: Context, entry: SkillEntry, probe: str, inputs: Mapping[str, Any] | None) -> Evaluation:
    """Assertions first. Only if they hold, and show the skill at work, is a probe run or anything judged."""
    procedure = entry.procedure
    failures = list(check_examples(procedure, set()))
    run: Run | None = None
    grade: tuple[float | None, Grader | None, str]
    if failures:
        grade = (0.0, "assertions", "Its examples no longer pass.")
    elif failures := list(check_work(procedure)):
        grade = (0.0, "assertions", "It does not do its work.")
    elif probe or inputs:
        run = grade_run(context, runner.start(context, entry, probe, inputs, probe=True))
        grade = (run.score, run.graded_by, run.verdict)
    elif judge.judge_model(context):
        judged = judge.judge_example(context, procedure, judge.typical_example(procedure), entry.row.source)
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
    model = judge.judge_model(context)
    if run.graded_by is None and run.status == "failed":
        return _grade(context, run, 0.0, "assertions", run.summary)
    if run.graded_by is None and run.status == "succeeded" and model:
        entry = library.of_run(context, attempts.row_of(context, run.id))
        described = {"task": run.task, "summary": run.summary, "outputs": run.outputs, "commands": run.commands}
        judged = judge.judge(model, entry.row.source, described, _produced(context, entry, run))
        return _grade(context, run, judged.score, "model", judged.reason)
    return run


def take_review(context: Context, run: Run, review: Any) -> Run:
    """What the calling agent makes of a finished run. Its score is marked as self-graded."""
    review = from_text(review, REVIEW_SCHEMA)
    if problems := list(misfits(review, REVIEW_SCHEMA, "the review")):
        raise InvalidInput(f"That does not fit: {'; '.join(problems[:10])}. Send it again.")
    if run.finished_at is None:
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
    row, model = attempts.row_of(context, run.id), context.models.frontier
    context = attempts.where_it_ran(context, row)
    entry = next(iter(library.histories(context, run.signature).get(run.signature, ())), None)
    if (
        not context.settings.auto_eval
        or not entry
        or (entry.row.skill_id, entry.row.number) != (row.skill_id, row.version)
    ):
        return None
    tried = {(d.project, d.signature, d.base, d.reason) for d in skills.drafts(context.db, context.workspace)}
    if not _is_degraded(context, run, row.skill_id) or (
        model and (entry.row.project, run.signature, run.version, "auto_eval") in tried
    ):
        return None
    advice = f"Its recent runs score under {context.settings.eval_threshold:g}. The last verdict: {run.verdict}"
    return author(context, drafts.open_revision(context, "auto_eval", entry, ""), model, [advice], advice)


def _is_degraded(context: Context, run: Run, skill_id: int) -> bool:
    latest = skill_runs.recent(context.db, context.workspace, [skill_id], RECENT_RUNS)
    scores = [each.score for each in latest if each.version == run.version and each.score is not None]
    # One failure is as likely to be a mistyped file name as a fault of the skill.
    enough = len(scores) >= (2 if run.status == "failed" else 1)
    return enough and run.score is not None and max(run.score, fmean(scores)) < context.settings.eval_threshold


def _grade(context: Context, run: Run, score: float, grader: Grader, verdict: str) -> Run:
    verdict = shorten(attempts.safe(verdict), MAX_VERDICT)
    skill_runs.grade(context.db, attempts.row_of(context, run.id), score, grader, verdict)
    return attempts.as_run(attempts.row_of(context, run.id))


def _produced(context: Context, entry: SkillEntry, run: Run) -> dict[str, str]:
    allowed = entry.procedure.capabilities
    folder = Folder(Path(run.folder or context.cwd), allowed.read, allowed.write, [context.settings.home])
    files = run.produced if run.probe else probe_copy.produced(folder, run.files)
    return {f"Written, {path}": text for path, text in files.items()}
