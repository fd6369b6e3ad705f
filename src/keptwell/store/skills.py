"""The library of skills: their versions, the approvals that people gave, and open drafts."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from keptwell.records import new_uid
from keptwell.store.engine import UNLESS_THERE, Database
from keptwell.text.blanking import Blank, Eraser, blank_values
from keptwell.text.times import now_micros

_VERSIONS = """SELECT s.project, s.visibility, s.signature, v.reason, v.task, v.source, v.ir, v.notes, s.id, v.number,
    v.owner, v.created_at FROM skills s JOIN skill_versions v ON v.skill_id = s.id WHERE s.workspace = ?"""
_DRAFT_LIFE = 30 * 86_400 * 1_000_000


@dataclass(frozen=True, slots=True)
class VersionRow:
    """A skill is a project and a signature. Its shared versions, and each person's private ones, have a row each."""

    project: str
    visibility: str
    signature: str
    reason: str
    task: str
    source: str
    ir: str
    notes: str
    skill_id: int = 0
    number: int = 0
    owner: str = ""
    created_at: int = 0


@dataclass(frozen=True, slots=True)
class DraftRow:
    project: str
    """That of the skill to be."""
    reason: str
    signature: str | None
    base: int
    task: str
    source: str
    uid: str = ""


def versions(db: Database, workspace: str, projects: Sequence[str], signature: str | None = None) -> list[VersionRow]:
    """Newest first."""
    only, params = (" AND s.signature = ?", [signature]) if signature is not None else ("", [])
    sql = f"{_VERSIONS} AND s.project IN ?{only} ORDER BY v.number DESC, v.created_at DESC"
    return [VersionRow(*row) for row in db.rows(sql, [workspace, list(projects), *params])]


def projects_with(db: Database, workspace: str, signature: str) -> list[str]:
    """The names of the projects that have a skill of this signature."""
    sql = "SELECT p.name FROM skills s JOIN projects p ON p.uid = s.project WHERE s.workspace = ? AND s.signature = ?"
    return db.column(sql, [workspace, signature])


def projects_holding(db: Database, workspace: str) -> list[str]:
    return db.column("SELECT DISTINCT project FROM skills WHERE workspace = ?", [workspace])


def is_taken(db: Database, workspace: str, project: str, signature: str) -> bool:
    sql = "SELECT 1 FROM skills WHERE workspace = ? AND project = ? AND signature = ?"
    return bool(db.value(sql, [workspace, project, signature]))


def add_version(db: Database, workspace: str, row: VersionRow) -> VersionRow:
    """Call this in a transaction that holds the lock `skills`. The row's id, number, owner and time are set here."""
    place = [workspace, row.project, row.visibility, row.signature]
    sql = "SELECT MIN(id) FROM skills WHERE workspace = ? AND project = ? AND visibility = ? AND signature = ?"
    skill_id = db.value(sql, place) or db.value(
        """INSERT INTO skills (workspace, project, visibility, signature, uid, owner, created_at)
        VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id""",
        [*place, new_uid("skill"), db.owner, now_micros()],
    )
    number = max((each.number for each in versions(db, workspace, [row.project], row.signature)), default=0) + 1
    content = {name: getattr(row, name) for name in ("reason", "task", "source", "ir", "notes")}
    version = {"skill_id": skill_id, "number": number, "owner": db.owner, "created_at": now_micros()}
    db.insert("skill_versions", version | content)
    return replace(row, **version)


def remove(db: Database, workspace: str, project: str, signature: str) -> bool:
    """Its versions, runs and approvals go with it."""
    where, params = "WHERE workspace = ? AND project = ? AND signature = ?", [workspace, project, signature]
    with db.transaction():
        db.execute(f"DELETE FROM skill_drafts {where}", params)
        return db.execute(f"DELETE FROM skills {where}", params) > 0


def erase(db: Database, workspace: str, blank: Blank, requests: Collection[str]) -> list[str]:
    """For a purge: blank a text in your skills' requests, sources and prose, and drop the drafts that hold it.

    A version that was made for one of `requests` loses that too. Steps, defaults and test data are left, since a
    skill with holes in them would do something else. Returns the signatures of the skills that still hold the text.
    """
    rows = [VersionRow(*row) for row in db.rows(f"{_VERSIONS} AND v.owner = ?", [workspace, db.owner])]

    def eraser(of: VersionRow | DraftRow) -> Blank:
        related = [of, *(row for row in rows if (row.project, row.signature) == (of.project, of.signature))]
        asked = Eraser(each.task for each in related if each.task in requests)
        return lambda text: asked(blank(text))

    for draft in drafts(db, workspace):
        if eraser(draft)(draft.source) != draft.source:
            remove_draft(db, draft.uid)
    holding = set()
    for row in rows:
        erase_from, ir = eraser(row), json.loads(row.ir)
        held = [row.task, row.source, json.loads(row.notes)]
        (task, source, notes), kept = blank_values(held, erase_from), _blank_prose(ir, erase_from)
        if [task, source, notes, kept] != [*held, ir]:
            values = {"task": task, "source": source, "notes": json.dumps(notes), "ir": kept}
            db.update("skill_versions", {"skill_id": row.skill_id, "number": row.number}, values)
        if blank_values(kept, erase_from) != kept:
            holding.add(row.signature)
    return sorted(holding)


def _blank_prose(ir: dict[str, Any], blank: Blank) -> dict[str, Any]:
    """An IR with the text blanked in the fields that only describe it."""

    def within(part: dict[str, Any], *fields: str) -> dict[str, Any]:
        return part | {name: blank_values(part[name], blank) for name in fields if name in part}

    ir = within(ir, "intent", "phrasings")
    for name in ir.keys() & {"rules", "examples"}:
        ir[name] = [within(each, "quote", "waived", "name", "task") for each in ir[name]]
    for name in ir.keys() & {"inputs", "outputs"}:
        ir[name] = {key: within(each, "description") for key, each in ir[name].items()}
    return ir


def is_approved(db: Database, skill_id: int, digest: str) -> bool:
    sql = "SELECT 1 FROM skill_approvals WHERE skill_id = ? AND owner = ? AND digest = ?"
    return db.value(sql, [skill_id, db.owner, digest]) is not None


def approve(db: Database, workspace: str, skill_id: int, digest: str) -> None:
    row = {"skill_id": skill_id, "workspace": workspace, "owner": db.owner, "digest": digest}
    db.insert("skill_approvals", row | {"approved_at": now_micros()}, UNLESS_THERE)


def revoke(db: Database, skill_ids: Sequence[int]) -> None:
    db.execute("DELETE FROM skill_approvals WHERE skill_id IN ? AND owner = ?", [list(skill_ids), db.owner])


def drafts(db: Database, workspace: str) -> list[DraftRow]:
    sql = """SELECT project, reason, signature, base, task, source, uid FROM skill_drafts
        WHERE workspace = ? AND owner = ? ORDER BY created_at DESC"""
    return [DraftRow(*row) for row in db.rows(sql, [workspace, db.owner])]


def add_draft(db: Database, workspace: str, draft: DraftRow) -> None:
    """Also drops the drafts that nobody finished in a month."""
    db.execute("DELETE FROM skill_drafts WHERE owner = ? AND created_at < ?", [db.owner, now_micros() - _DRAFT_LIFE])
    db.insert("skill_drafts", asdict(draft) | {"workspace": workspace, "owner": db.owner, "created_at": now_micros()})


def remove_draft(db: Database, uid: str) -> None:
    db.execute("DELETE FROM skill_drafts WHERE uid = ?", [uid])


def offered(db: Database, workspace: str, project: str) -> set[str]:
    sql = "SELECT mark FROM skill_offers WHERE workspace = ? AND project = ? AND owner = ?"
    return set(db.column(sql, [workspace, project, db.owner]))


def add_offer(db: Database, workspace: str, project: str, marks: Collection[str]) -> bool:
    """False if another session has just made it."""
    sql = "INSERT INTO skill_offers (workspace, project, owner, mark) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
    with db.transaction():
        return sum(db.execute(sql, [workspace, project, db.owner, mark]) for mark in marks) == len(marks)
