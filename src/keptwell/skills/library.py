"""The skills that a project can use, and whether each may run: the tool policy, then the skill gate.

A project has its own skills, those in its repository's files, and the global ones that none of these hides.
"""

import difflib
import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache

from pydantic import ValidationError

from keptwell.errors import NotFound, Refused, StoreError
from keptwell.records import GLOBAL
from keptwell.scope.context import Context
from keptwell.scope.projects import EVERYWHERE, NOWHERE
from keptwell.skills import repository
from keptwell.skills.procedure import Procedure, object_schema, outline_text
from keptwell.skills.records import Approval, Gate, Scope, Skill
from keptwell.store import projects, skill_runs, skills
from keptwell.store.skill_runs import Tally
from keptwell.store.skills import VersionRow
from keptwell.text.clean import clean, one_line
from keptwell.text.times import from_micros, now_micros

TOOL_PREFIX = "skill_"
YES_OR_NO = {"type": "boolean"}
FROM_FILES = "repository"
"""The reason of a version that was read from a repository's files."""


@dataclass(frozen=True)
class SkillEntry:
    """One version of a skill."""

    row: VersionRow
    """Its `skill_id` is 0 for files that have only been listed."""
    after_files: bool = False
    """Whether it, or a version before it, was read from a repository's files."""

    @property
    def signature(self) -> str:
        return self.row.signature

    @property
    def scope(self) -> Scope:
        return "repository" if self.row.reason == FROM_FILES else "global" if self.row.project == GLOBAL else "project"

    @property
    def procedure(self) -> Procedure:
        try:
            return _parsed(self.row.ir)
        except ValidationError as error:
            remedy = "Upgrade Keptwell, or forget the skill."
            raise StoreError(f"The skill {self.signature} cannot be read. {remedy}") from error

    @property
    def is_readable(self) -> bool:
        try:
            return _parsed(self.row.ir).signature == self.signature
        except ValidationError:
            return False

    @property
    def digest(self) -> str:
        """What an approval is bound to: the IR, and for files their source too."""
        return _digest(self.row.ir, self.row.source if self.scope == "repository" else "")


@lru_cache(maxsize=256)
def _digest(ir: str, source: str) -> str:
    digest = _parsed(ir).digest()
    return hashlib.sha256(f"{digest}{source}".encode()).hexdigest() if source else digest


@lru_cache(maxsize=256)
def _parsed(ir: str) -> Procedure:
    return Procedure.model_validate_json(ir)


def in_project(context: Context, uid: str) -> Context:
    """A run or a draft stays in its project, wherever it is resumed, reviewed or finished from."""
    special = {each.uid: each for each in (EVERYWHERE, NOWHERE)}
    return context.within(special.get(uid) or projects.find(context.db, uid) or context.project)


def entries(context: Context) -> list[SkillEntry]:
    """The active versions. One written by a later release is left out, so that it cannot hide the others."""
    return [found[0] for found in histories(context).values() if found[0].is_readable]


def histories(context: Context, signature: str | None = None) -> dict[str, list[SkillEntry]]:
    """By signature: the active version, then the others, newest first."""
    here, files = context.project.uid, repository.read(context.project.folder).skills
    stored: dict[tuple[str, str], list[VersionRow]] = defaultdict(list)
    for row in skills.versions(context.db, context.workspace, [here, GLOBAL], signature):
        stored[row.project, row.signature].append(row)
    found = {
        name: _history(here, stored[here, name], files.get(name)) or _history(GLOBAL, stored[GLOBAL, name], None)
        for name in sorted({*files, *(name for _, name in stored)})
        if signature in (None, name)
    }
    return {name: history for name, history in found.items() if history}


def _history(project: str, rows: list[VersionRow], files: repository.SkillFiles | None) -> list[SkillEntry]:
    """The checkout's files are the skill, unless a version of the person's own was made after they were seen."""
    active = next((row for row in rows if row.reason != FROM_FILES), None)
    if files:
        read = file_version(project, files, max((row.number for row in rows), default=0) + 1)
        seen = next((r for r in rows if (r.reason, r.ir, r.source) == (FROM_FILES, read.ir, read.source)), None)
        if not (seen and active is rows[0] and active.visibility == "private"):
            active = seen or read
    return _as_entries([active, *(row for row in rows if row is not active)]) if active else []


def _as_entries(rows: list[VersionRow]) -> list[SkillEntry]:
    first = min((row.number for row in rows if row.reason == FROM_FILES), default=None)
    return [SkillEntry(row, first is not None and row.number >= first) for row in rows]


def file_version(project: str, files: repository.SkillFiles, number: int = 0) -> VersionRow:
    place = (project, "private", files.procedure.signature)
    ir, notes = files.procedure.as_json(), json.dumps(files.notes)
    return VersionRow(*place, FROM_FILES, "", files.source, ir, notes, number=number, created_at=now_micros())


def history(context: Context, signature: str) -> list[SkillEntry]:
    """The active version, then the others, newest first."""
    name = clean(signature)
    if found := histories(context, name):
        return found[name]
    near = difflib.get_close_matches(name[:100], list(histories(context)))
    remedy = f"Did you mean {' or '.join(near)}?" if near else "`keptwell library` lists them."
    if others := sorted(set(skills.projects_with(context.db, context.workspace, name)) - {context.project.name}):
        remedy = f"One of that name belongs to {', '.join(others)}: use it there, or compile it with --global."
    problems = "".join(f" {each}" for each in repository.read(context.project.folder).problems[:3])
    raise NotFound(f"There is no skill {name[:100]!r} here. {remedy}{problems}")


def find(context: Context, signature: str, version: int | None = None) -> SkillEntry:
    """The active version, unless one is named."""
    for entry in history(context, signature):
        if version in (None, entry.row.number):
            return entry
    raise NotFound(f"The skill {signature} has no version {version}. Leave the version out for the active one.")


def active(context: Context, signature: str) -> SkillEntry | None:
    return next(iter(histories(context, signature).get(signature, ())), None)


def of_run(context: Context, run: skill_runs.RunRow) -> SkillEntry:
    """The version that a run started with, whatever the caller's project has now."""
    rows = skills.versions(context.db, context.workspace, [run.skill_project], run.signature)
    for entry in _as_entries(rows):
        if (entry.row.skill_id, entry.row.number) == (run.skill_id, run.version):
            return entry
    raise NotFound(f"The version of {run.signature} that {run.uid} ran is gone. Start a new run.")


def row_ids(history: list[SkillEntry]) -> list[int]:
    return sorted({entry.row.skill_id for entry in history})


def keep(context: Context, entry: SkillEntry) -> SkillEntry:
    """Store a version that is still only files, so that approvals and runs can refer to it."""
    if entry.row.skill_id:
        return entry
    with context.db.transaction(lock="skills"):
        context.register()
        return replace(entry, row=skills.add_version(context.db, context.workspace, entry.row))


def denial(context: Context, signature: str) -> str | None:
    """Why the tool policy refuses this skill. Deny beats allow; a pattern may name the signature or the tool."""

    def listed(patterns: tuple[str, ...]) -> bool:
        return any(fnmatchcase(name, each) for name in (signature, TOOL_PREFIX + signature) for each in patterns)

    if listed(context.settings.deny_skills):
        return f"the skill {signature} is denied by the setting deny_skills"
    if context.settings.allow_skills and not listed(context.settings.allow_skills):
        return f"the skill {signature} is denied: it is not in the setting allow_skills"
    return None


def gate(context: Context, entry: SkillEntry) -> Gate:
    if denial(context, entry.signature):
        return "denied"
    if not _risks(context, entry):
        return "open"
    approved = skills.is_approved(context.db, entry.row.skill_id, entry.digest)
    return "approved" if approved else "needs approval"


def refusal(context: Context, entry: SkillEntry) -> str | None:
    """Why this version may not run now."""
    if gate(context, entry) == "needs approval":
        return f"the skill {entry.signature} needs a person's approval: run `keptwell approve {entry.signature}`"
    return denial(context, entry.signature)


def require_runnable(context: Context, entry: SkillEntry) -> None:
    if reason := refusal(context, entry):
        raise Refused(f"Nothing was run: {reason}.")


def approvals(context: Context, entry: SkillEntry) -> list[Approval]:
    """What a person must approve before a run: the skill, and the siblings that its call steps name."""
    if denial(context, entry.signature):
        return []
    involved = [entry, *(each for each in entries(context) if each.signature in entry.procedure.called())]
    return [approval(context, each) for each in involved if gate(context, each) == "needs approval"]


def approval(context: Context, entry: SkillEntry) -> Approval:
    procedure = entry.procedure
    allowed = procedure.capabilities
    where = "every project" if entry.scope == "global" else context.project.name
    lines = [
        f"Allow the skill {entry.signature} (version {entry.row.number}) in {where}? {procedure.intent}",
        *_risks(context, entry),
        f"It may read: {', '.join(allowed.read) or 'nothing'}. It may write: {', '.join(allowed.write) or 'nothing'}.",
        *([f"It may call the skills: {', '.join(allowed.skills)}"] if allowed.skills else []),
        *json.loads(entry.row.notes),
    ]
    question = "\n".join(one_line(clean(line)) for line in lines)
    return Approval(
        name=entry.signature,
        kind="skill",
        signature=entry.signature,
        question=question,
        schema=YES_OR_NO,
        digest=entry.digest,
        outline=outline_text(procedure),
    )


def _risks(context: Context, entry: SkillEntry) -> list[str]:
    allowed = entry.procedure.capabilities
    globs = [*allowed.read, *allowed.write]
    hidden = [glob for glob in globs if any(name.startswith(".") and name != "." for name in glob.split("/"))]
    risks = []
    if allowed.commands:
        risks.append(f"It runs programs outside the sandbox, with all your access: {'; '.join(allowed.commands)}")
    if hidden:
        risks.append(f"It uses dot files, which can hold secrets and settings: {', '.join(hidden)}")
    if entry.after_files:
        risks.append(f"It comes from this repository's files, in {repository.FOLDER.as_posix()}.")
    if entry.row.owner not in (context.db.owner, ""):
        risks.append(f"It was written by {entry.row.owner}.")
    return risks


def siblings(context: Context, entry: SkillEntry) -> list[SkillEntry]:
    """The rest of the library, as far as the skill's capabilities, the policy and the gate allow."""
    globs = entry.procedure.capabilities.skills
    others = [each for each in entries(context) if each.signature != entry.signature] if globs else []
    wanted = [each for each in others if any(fnmatchcase(each.signature, glob) for glob in globs)]
    return [each for each in wanted if not refusal(context, each)]


def describe(context: Context, shown: list[SkillEntry]) -> list[Skill]:
    tallies = skill_runs.tallies(context.db, context.workspace) if shown else {}
    return [_described(context, each, tallies.get((each.row.project, each.signature), Tally())) for each in shown]


def _described(context: Context, entry: SkillEntry, tally: Tally) -> Skill:
    procedure = entry.procedure
    return Skill(
        signature=entry.signature,
        tool=TOOL_PREFIX + entry.signature,
        intent=one_line(clean(procedure.intent)),
        version=entry.row.number,
        scope=entry.scope,
        gate=gate(context, entry),
        digest=entry.digest,
        inputs=object_schema(procedure.inputs),
        capabilities=procedure.capabilities.model_dump(exclude={"rules"}),
        notes=json.loads(entry.row.notes),
        **{name: getattr(tally, name) for name in ("runs", "successes", "failures", "declined", "score")},
        self_graded=tally.self_graded > 0,
        last_run=from_micros(tally.last_run),
        created_at=from_micros(entry.row.created_at),
    )
