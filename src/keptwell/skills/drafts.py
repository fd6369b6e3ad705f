"""A draft is a source that waits for its IR, from the caller or a model. One that passes the gates becomes active."""

import json
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

from keptwell.errors import ModelError, NotFound
from keptwell.models.language import LanguageModel, read_json
from keptwell.records import GLOBAL, UNFILED, new_uid
from keptwell.scope.context import Context
from keptwell.skills import library, repository, reviews
from keptwell.skills.brief import write_brief
from keptwell.skills.gates.pipeline import pass_gates
from keptwell.skills.library import SkillEntry
from keptwell.skills.procedure import Procedure
from keptwell.skills.records import Compiled, Diagnostic, Run, Skill
from keptwell.skills.runs import attempts
from keptwell.skills.source import amended
from keptwell.store import skill_runs, skills
from keptwell.store.skills import DraftRow, VersionRow
from keptwell.text.clean import clean
from keptwell.text.redact import redact

MOST_SIBLINGS_SHOWN = 30


def open_new(
    context: Context, reason: str, source: str, signature: str | None = None, task: str = "", everywhere: bool = False
) -> DraftRow:
    """For a new skill; or, if `signature` is in the library, for one that replaces it outright."""
    project = GLOBAL if everywhere or context.project.uid == UNFILED else context.project.uid
    return _open(context, DraftRow(project, reason, signature, 0, task, redact(clean(source))))


def open_revision(context: Context, reason: str, entry: SkillEntry, request: str) -> DraftRow:
    """For a version that must do all that the active one does, and what `request` asks."""
    task = request if reason == "extend" else ""
    source = amended(entry.row.source, request)
    return _open(context, DraftRow(entry.row.project, reason, entry.signature, entry.row.number, task, source))


def _open(context: Context, draft: DraftRow) -> DraftRow:
    for existing in skills.drafts(context.db, context.workspace):
        if replace(existing, uid="") == draft:
            return existing
    draft = replace(draft, uid=new_uid("draft"))
    with context.db.transaction():
        context.register()
        skills.add_draft(context.db, context.workspace, draft)
    return draft


def find(context: Context, uid: str) -> DraftRow:
    for draft in skills.drafts(context.db, context.workspace):
        if draft.uid == uid:
            return draft
    raise NotFound(f"There is no open draft {uid[:60]!r}; it may have compiled already. Start a new one.")


def hand_back(context: Context, draft: DraftRow) -> Compiled:
    allowed = [each.procedure for each in library.entries(context) if not library.denial(context, each.signature)]
    others = [each for each in allowed if each.signature != draft.signature][:MOST_SIBLINGS_SHOWN]
    earlier = _earlier(library.in_project(context, draft.project), draft)
    brief = write_brief(draft.source, draft.signature, earlier.procedure if earlier else None, others)
    return Compiled(draft=draft.uid, brief=brief)


def submit(context: Context, draft: DraftRow, ir: Any) -> Compiled:
    """Nothing changes unless every gate passes. A global draft must not see the skills that hide its own."""
    caller, context = context, library.in_project(context, draft.project)
    earlier = _earlier(context, draft)
    verdict = pass_gates(ir, draft.source, earlier.procedure if earlier else None)
    procedure, diagnostics = verdict.procedure, verdict.diagnostics
    if procedure:
        diagnostics = _clash(context, draft, procedure, earlier) or _worse(context, draft, procedure, earlier)
    if procedure and not diagnostics:
        with context.db.transaction(lock="skills"):
            if not (diagnostics := _clash(context, draft, procedure, earlier)):
                _activate(context, draft, procedure, verdict.notes)
    if not procedure or diagnostics:
        return Compiled(draft=draft.uid, diagnostics=diagnostics)
    (skill,) = library.describe(context, [library.find(context, procedure.signature)])
    return Compiled(skill=skill, warnings=_warnings(caller, skill, procedure))


def _activate(context: Context, draft: DraftRow, procedure: Procedure, notes: list[str]) -> None:
    """A version that holds the words of a request is private. Compiling a repository's own SKILL.md rewrites its IR."""
    signature, ir, current = procedure.signature, procedure.as_json(), _active(context, draft, procedure.signature)
    files = repository.read(context.project.folder).skills.get(signature)
    if files and context.project.folder and draft.reason == "compile" and draft.source == files.source:
        repository.write(context.project.folder, draft.source, procedure)
        adopt_files(context, signature)
    elif not current or (current.row.ir, current.row.source) != (ir, draft.source):
        if draft.base:
            is_shared = current and (current.row.visibility, current.row.source) == ("shared", draft.source)
        else:
            is_shared = draft.reason == "compile" or draft.signature is not None
        if current:
            library.keep(context, current)
        place = (draft.project, "shared" if is_shared and not files else "private", signature)
        row = VersionRow(*place, draft.reason, draft.task, draft.source, ir, json.dumps(notes))
        skills.add_version(context.db, context.workspace, row)
    skills.remove_draft(context.db, draft.uid)


def adopt_files(context: Context, signature: str) -> SkillEntry:
    """Make the files that were just written the active version, in place of any of the person's own."""
    if (entry := library.find(context, signature)).scope != "repository":
        files = repository.read(context.project.folder).skills[signature]
        entry = SkillEntry(library.file_version(context.project.uid, files), after_files=True)
    return library.keep(context, entry)


def _active(context: Context, draft: DraftRow, signature: str) -> SkillEntry | None:
    entry = library.active(context, signature)
    return entry if entry and (entry.row.project == draft.project or draft.base) else None


def _earlier(context: Context, draft: DraftRow) -> SkillEntry | None:
    """The version that is active now, which may be later than the one that the draft was opened on."""
    return library.find(context, draft.signature) if draft.base and draft.signature else None


def _clash(context: Context, draft: DraftRow, procedure: Procedure, earlier: SkillEntry | None) -> list[Diagnostic]:
    signature = procedure.signature
    taken = _active(context, draft, signature)
    if earlier and signature != earlier.signature:
        return [Diagnostic("library", f"This draft revises {earlier.signature}. Keep that signature.")]
    if earlier and draft.reason == "auto_eval" and (wider := _widened(earlier.procedure, procedure)):
        return [Diagnostic("library", f"A relearn that nobody asked for cannot add capabilities. Remove {wider}.")]
    if earlier and (not taken or (taken.row.ir, taken.row.source) != (earlier.row.ir, earlier.row.source)):
        return [Diagnostic("library", f"{signature} changed while the gates ran. Submit again.")]
    # Only the source that names a skill, or that it was made from, may replace it.
    if taken and signature != draft.signature and taken.row.source != draft.source:
        return [Diagnostic("library", f"Another skill has the signature {signature}. Choose a new one, or relearn it.")]
    return []


def _widened(old: Procedure, new: Procedure) -> str:
    had, wants = (each.capabilities.model_dump(exclude={"rules"}) for each in (old, new))
    return ", ".join(each for field, granted in wants.items() for each in granted if each not in had[field])


def _worse(context: Context, draft: DraftRow, procedure: Procedure, earlier: SkillEntry | None) -> list[Diagnostic]:
    """The gates held it to the earlier version's assertions. If there is a model, both are judged too."""
    if not earlier or draft.reason == "extend" or not (model := reviews.judge_model(context)):
        return []
    try:
        old = reviews.judge_example(context, model, earlier.procedure, earlier.procedure.examples, draft.source)
        new = reviews.judge_example(context, model, procedure, earlier.procedure.examples, draft.source)
    except ModelError as error:
        return [Diagnostic("score", f"The versions could not be compared: {error}")]
    if new.score < old.score:
        return [Diagnostic("score", f"It scores {new.score:.2f}, the active version {old.score:.2f}: {new.reason}")]
    return []


def _warnings(context: Context, skill: Skill, procedure: Procedure) -> list[str]:
    scopes = {each.signature: each.scope for each in library.entries(context)}
    missing = [name for name in procedure.called() if name not in scopes]
    warnings = [f"It calls {name}, which is not in the library yet." for name in missing]
    if skill.scope == "global" and scopes.get(skill.signature, "global") != "global":
        warnings.append(f"In {context.project.name}, the project's own {skill.signature} hides it.")
    if skill.scope == "project" and skill.signature in repository.read(context.project.folder).skills:
        warnings.append(f"The repository's files are unchanged. `keptwell share {skill.signature}` writes them.")
    return warnings


# Have a model write a draft's IR, and repair it until the gates pass.

ROUNDS = 4
INSTRUCTIONS = "You compile a procedure into a typed IR. Answer with the IR as one JSON object, and nothing else."


def author(context: Context, draft: DraftRow, model: LanguageModel | None, advice: str = "") -> Compiled:
    """With no model, or one that fails, the draft stays open for the caller to finish."""
    handed = hand_back(context, draft)
    if model is None:
        return handed
    whole = "" if draft.source in handed.brief else f"The whole source:\n{draft.source}"
    prompt = "\n\n".join(filter(None, [handed.brief, whole, advice]))
    history: list[tuple[str, str]] = []
    for _ in range(ROUNDS):
        try:
            answer = model.work(INSTRUCTIONS, prompt, history=history)
        except ModelError as error:
            return replace(handed, warnings=[str(error)])
        result = submit(context, draft, _unfenced(answer))
        if result.skill:
            return result
        handed = replace(handed, diagnostics=result.diagnostics)
        history = [*history[:1], (prompt, answer)]
        prompt = "The gates refused it. Send the whole IR again, corrected.\n" + "\n".join(map(str, result.diagnostics))
    return replace(handed, warnings=[f"{model.name} did not pass the gates in {ROUNDS} rounds."])


def _unfenced(answer: str) -> Any:
    try:
        return read_json(answer)
    except (ValueError, RecursionError):
        return answer  # the first gate words the fault


# With `auto_eval`, judge each run, and relearn a skill that has got worse.

RECENT_RUNS = 5


def review_run(context: Context, payload: Mapping[str, Any]) -> None:
    """The job `skills.review`."""
    if row := skill_runs.get(context.db, context.workspace, payload["run"]):
        run = reviews.grade_run(context, attempts.as_run(row))
        if context.models.frontier:
            relearn_if_degraded(context, run)


def relearn_if_degraded(context: Context, run: Run) -> Compiled | None:
    """The frontier model tries once for each version: a relearn that fails leaves its draft open."""
    row, model = attempts.row_of(context, run.id), context.models.frontier
    context = library.in_project(context, row.project)
    entry = library.active(context, run.signature) if context.settings.auto_eval else None
    if not entry or (entry.row.skill_id, entry.row.number) != (row.skill_id, row.version):
        return None
    tried = {(d.project, d.signature, d.base, d.reason) for d in skills.drafts(context.db, context.workspace)}
    was_tried = model and (entry.row.project, run.signature, run.version, "auto_eval") in tried
    if was_tried or not _is_degraded(context, run, row.skill_id):
        return None
    advice = f"Its recent runs score under {context.settings.eval_threshold:g}. The last verdict: {run.verdict}"
    compiled = author(context, open_revision(context, "auto_eval", entry, ""), model, advice)
    return replace(compiled, warnings=[advice, *compiled.warnings])


def _is_degraded(context: Context, run: Run, skill_id: int) -> bool:
    latest = skill_runs.recent(context.db, context.workspace, [skill_id], RECENT_RUNS)
    scores = [each.score for each in latest if each.version == run.version and each.score is not None]
    # One failure is as likely to be a mistyped file name as a fault of the skill.
    enough = len(scores) >= (2 if run.status == "failed" else 1)
    return enough and run.score is not None and max(run.score, fmean(scores)) < context.settings.eval_threshold
