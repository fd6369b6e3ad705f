"""A draft is a source that waits for its IR. Submitting an IR that passes the gates makes it the active version."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from keptwell.errors import ModelError, NotFound
from keptwell.records import new_uid
from keptwell.scope.context import Context
from keptwell.skills import briefing, judging, library
from keptwell.skills.gates.pipeline import pass_gates
from keptwell.skills.ir.procedure import Procedure
from keptwell.skills.ir.steps import Call, walk
from keptwell.skills.library import Entry
from keptwell.skills.mandates import amended
from keptwell.skills.records import Compiled, Diagnostic
from keptwell.store import skills
from keptwell.store.skills import DraftRow
from keptwell.text.clean import clean, shorten
from keptwell.text.redact import redact

MOST_SIBLINGS_SHOWN = 30


def open_new(context: Context, reason: str, source: str, signature: str | None = None, task: str = "") -> DraftRow:
    """For a new skill; or, if `signature` is in the library, for one that replaces it outright."""
    return _open(context, DraftRow("", reason, signature, 0, task, redact(clean(source))))


def open_revision(context: Context, reason: str, entry: Entry, request: str) -> DraftRow:
    """For a version that must do all that the active one does, and what `request` asks."""
    task = request if reason == "extend" else ""
    source = amended(entry.row.source, request)
    return _open(context, DraftRow("", reason, entry.signature, entry.row.number, task, source))


def _open(context: Context, draft: DraftRow) -> DraftRow:
    for existing in skills.drafts(context.db, context.workspace):
        if replace(existing, uid="") == draft:
            return existing
    draft = replace(draft, uid=new_uid("draft"))
    with context.db.transaction():
        context.register()
        skills.add_draft(context.db, context.workspace, context.project.uid, draft)
    return draft


def find(context: Context, uid: str) -> DraftRow:
    for draft in skills.drafts(context.db, context.workspace):
        if draft.uid == uid:
            return draft
    raise NotFound(f"There is no open draft {str(uid)[:60]!r}; it may have compiled already. Start a new one.")


def hand_back(context: Context, draft: DraftRow, warnings: Sequence[str] = ()) -> Compiled:
    entries = [each for each in library.entries(context) if not library.denial(context, each.signature)]
    others = [each for each in entries if each.signature != draft.signature][:MOST_SIBLINGS_SHOWN]
    siblings = {_call_form(each.procedure): shorten(each.procedure.intent, 120) for each in others}
    earlier = _earlier(context, draft)
    brief = briefing.brief(draft.source, draft.signature, earlier.procedure if earlier else None, siblings)
    return Compiled(draft=draft.uid, brief=brief, warnings=list(warnings))


def submit(context: Context, draft: DraftRow, ir: Any, warnings: Sequence[str] = ()) -> Compiled:
    """Nothing changes unless every gate passes."""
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
        return Compiled(draft=draft.uid, diagnostics=diagnostics, warnings=list(warnings))
    (skill,) = library.describe(context, [library.find(context, procedure.signature)])
    return Compiled(skill=skill, warnings=[*warnings, *_missing_siblings(context, procedure)])


def _activate(context: Context, draft: DraftRow, procedure: Procedure, notes: list[str]) -> None:
    current = skills.versions(context.db, context.workspace, procedure.signature)[:1]
    if [(each.ir, each.source) for each in current] != [(procedure.as_json(), draft.source)]:
        skills.add_version(
            context.db, context.workspace, procedure.signature, draft, procedure.as_json(), json.dumps(notes)
        )
    skills.remove_draft(context.db, draft.uid)


def _earlier(context: Context, draft: DraftRow) -> Entry | None:
    """The version that is active now, which may be later than the one that the draft was opened on."""
    return library.find(context, draft.signature) if draft.base and draft.signature else None


def _clash(context: Context, draft: DraftRow, procedure: Procedure, earlier: Entry | None) -> list[Diagnostic]:
    signature = procedure.signature
    taken = skills.versions(context.db, context.workspace, signature)
    if earlier and signature != earlier.signature:
        return [Diagnostic("library", f"This draft revises {earlier.signature}. Keep that signature.")]
    if earlier and draft.reason == "auto_eval" and (wider := _widened(earlier.procedure, procedure)):
        return [Diagnostic("library", f"A relearn that nobody asked for cannot add capabilities. Remove {wider}.")]
    if earlier and taken[:1] != [earlier.row]:
        return [Diagnostic("library", f"{signature} changed while the gates ran. Submit again.")]
    # Only the source that names a skill, or that it was made from, may replace it.
    if taken and signature != draft.signature and taken[0].source != draft.source:
        return [Diagnostic("library", f"Another skill has the signature {signature}. Choose a new one, or relearn it.")]
    return []


def _widened(old: Procedure, new: Procedure) -> str:
    had, wants = (each.capabilities.model_dump(exclude={"rules"}) for each in (old, new))
    return ", ".join(each for field, granted in wants.items() for each in granted if each not in had[field])


def _worse(context: Context, draft: DraftRow, procedure: Procedure, earlier: Entry | None) -> list[Diagnostic]:
    """The gates held it to the earlier version's assertions. If there is a model, both are judged too."""
    if not earlier or draft.reason == "extend" or not judging.judge_model(context):
        return []
    example = judging.typical_example(earlier.procedure)
    try:
        old = judging.judge_example(context, earlier.procedure, example, draft.source)
        new = judging.judge_example(context, procedure, example, draft.source)
    except ModelError as error:
        return [Diagnostic("score", f"The versions could not be compared: {error}")]
    if new.score < old.score:
        return [Diagnostic("score", f"It scores {new.score:.2f}, the active version {old.score:.2f}: {new.reason}")]
    return []


def _missing_siblings(context: Context, procedure: Procedure) -> list[str]:
    called = {step.skill for step in walk(procedure.steps) if isinstance(step, Call)}
    missing = called - {each.signature for each in library.entries(context)}
    return [f"It calls {name}, which is not in the library yet." for name in sorted(missing)]


def _call_form(procedure: Procedure) -> str:
    return f"{procedure.signature}({', '.join(procedure.inputs)}) -> {{{', '.join(procedure.outputs)}}}"
