"""The skills of a workspace, and whether each may run: the tool policy, then the skill gate."""

import difflib
import json
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from pydantic import ValidationError

from keptwell.errors import NotFound, Refused, StoreError
from keptwell.scope.context import Context
from keptwell.skills.ir.procedure import Procedure
from keptwell.skills.ir.shape import object_schema
from keptwell.skills.ir.steps import Call, walk
from keptwell.skills.records import Approval, Gate, Skill
from keptwell.store import skill_runs, skills
from keptwell.text.clean import clean, one_line
from keptwell.text.times import from_micros

TOOL_PREFIX = "skill_"
YES_OR_NO = {"type": "boolean"}


@dataclass(frozen=True)
class Entry:
    """One version of a skill."""

    row: skills.VersionRow

    @property
    def signature(self) -> str:
        return self.row.signature

    @property
    def procedure(self) -> Procedure:
        try:
            return _parsed(self.row.ir)
        except ValidationError as error:
            raise StoreError(
                f"The skill {self.signature} cannot be read. Upgrade Keptwell, or forget the skill."
            ) from error

    @property
    def digest(self) -> str:
        return _digest(self.row.ir)


@lru_cache(maxsize=256)
def _digest(ir: str) -> str:
    return _parsed(ir).digest()


@lru_cache(maxsize=256)
def _parsed(ir: str) -> Procedure:
    return Procedure.model_validate_json(ir)


def entries(context: Context) -> list[Entry]:
    """The active versions. One written by a later release is left out, so that it cannot hide the others."""
    return [Entry(row) for row in skills.active(context.db, context.workspace) if _readable(row)]


def _readable(row: skills.VersionRow) -> bool:
    try:
        return _parsed(row.ir).signature == row.signature
    except ValidationError:
        return False


def history(context: Context, signature: str) -> list[Entry]:
    """Every version, newest first."""
    if rows := skills.versions(context.db, context.workspace, clean(str(signature))):
        return [Entry(row) for row in rows]
    near = difflib.get_close_matches(str(signature)[:100], [each.signature for each in entries(context)])
    remedy = f"Did you mean {' or '.join(near)}?" if near else "`keptwell library` lists them."
    raise NotFound(f"There is no skill {str(signature)[:100]!r}. {remedy}")


def find(context: Context, signature: str, version: int | None = None) -> Entry:
    """The active version, unless one is named."""
    for entry in history(context, signature):
        if version in (None, entry.row.number):
            return entry
    raise NotFound(f"The skill {signature} has no version {version}. Leave the version out for the active one.")


def denial(context: Context, signature: str) -> str | None:
    """Why the tool policy refuses this skill. Deny beats allow; a pattern may name the signature or the tool."""

    def listed(patterns: tuple[str, ...]) -> bool:
        return any(fnmatchcase(name, each) for name in (signature, TOOL_PREFIX + signature) for each in patterns)

    if listed(context.settings.deny_skills):
        return f"the skill {signature} is denied by the setting deny_skills"
    if context.settings.allow_skills and not listed(context.settings.allow_skills):
        return f"the skill {signature} is denied: it is not in the setting allow_skills"
    return None


def gate(context: Context, entry: Entry) -> Gate:
    if denial(context, entry.signature):
        return "denied"
    if not _risks(context, entry):
        return "open"
    approved = skills.is_approved(context.db, entry.row.skill_id, entry.digest)
    return "approved" if approved else "needs approval"


def refusal(context: Context, entry: Entry) -> str | None:
    """Why this version may not run now."""
    if gate(context, entry) == "needs approval":
        return f"the skill {entry.signature} needs a person's approval: run `keptwell approve {entry.signature}`"
    return denial(context, entry.signature)


def require_runnable(context: Context, entry: Entry) -> None:
    if reason := refusal(context, entry):
        raise Refused(f"Nothing was run: {reason}.")


def approvals(context: Context, entry: Entry) -> list[Approval]:
    """What a person must approve before a run: the skill, and the siblings that its call steps name."""
    if denial(context, entry.signature):
        return []
    called = {step.skill for step in walk(entry.procedure.steps) if isinstance(step, Call)}
    involved = [entry, *(each for each in entries(context) if each.signature in called)]
    return [approval(context, each) for each in involved if gate(context, each) == "needs approval"]


def approval(context: Context, entry: Entry) -> Approval:
    procedure = entry.procedure
    allowed = procedure.capabilities
    lines = [
        f"Allow the skill {entry.signature} (version {entry.row.number})? {procedure.intent}",
        *_risks(context, entry),
        f"It may read: {', '.join(allowed.read) or 'nothing'}. It may write: {', '.join(allowed.write) or 'nothing'}.",
    ]
    question = "\n".join(one_line(clean(line)) for line in lines)
    return Approval(
        name=entry.signature,
        kind="skill",
        signature=entry.signature,
        question=question,
        schema=YES_OR_NO,
        digest=entry.digest,
    )


def _risks(context: Context, entry: Entry) -> list[str]:
    allowed = entry.procedure.capabilities
    globs = [*allowed.read, *allowed.write]
    hidden = [glob for glob in globs if any(name.startswith(".") and name != "." for name in glob.split("/"))]
    risks = []
    if allowed.commands:
        risks.append(f"It runs programs outside the sandbox, with all your access: {'; '.join(allowed.commands)}")
    if hidden:
        risks.append(f"It uses dot files, which can hold secrets and settings: {', '.join(hidden)}")
    if entry.row.owner not in (context.db.owner, ""):
        risks.append(f"It was written by {entry.row.owner}.")
    return risks


def siblings(context: Context, entry: Entry) -> list[Entry]:
    """The rest of the library, as far as the skill's capabilities, the policy and the gate allow."""
    globs = entry.procedure.capabilities.skills
    others = [each for each in entries(context) if each.signature != entry.signature] if globs else []
    wanted = [each for each in others if any(fnmatchcase(each.signature, glob) for glob in globs)]
    return [each for each in wanted if not refusal(context, each)]


def describe(context: Context, shown: list[Entry]) -> list[Skill]:
    tallies = skill_runs.tallies(context.db, context.workspace) if shown else {}
    return [_described(context, each, tallies.get(each.row.skill_id, skill_runs.Tally())) for each in shown]


def _described(context: Context, entry: Entry, tally: skill_runs.Tally) -> Skill:
    procedure = entry.procedure
    return Skill(
        signature=entry.signature,
        tool=TOOL_PREFIX + entry.signature,
        intent=one_line(clean(procedure.intent)),
        version=entry.row.number,
        gate=gate(context, entry),
        digest=entry.digest,
        inputs=object_schema(procedure.inputs),
        capabilities=procedure.capabilities.model_dump(exclude={"rules"}),
        notes=json.loads(entry.row.notes),
        runs=tally.runs,
        successes=tally.successes,
        failures=tally.failures,
        score=tally.score,
        self_graded=tally.self_graded > 0,
        last_run=from_micros(tally.last_run),
        created_at=from_micros(entry.row.created_at),
    )
