"""The library of skills: their versions, the approvals that people gave, and open drafts."""

from dataclasses import astuple, dataclass

from keptwell.records import new_uid
from keptwell.store.engine import Database
from keptwell.text.times import now_micros

_VERSIONS = """SELECT s.id, s.signature, v.number, v.owner, v.reason, v.task, v.source, v.ir, v.notes, v.created_at
    FROM skills s JOIN skill_versions v ON v.skill_id = s.id WHERE s.workspace = ?"""
_ACTIVE = "v.number = (SELECT MAX(number) FROM skill_versions WHERE skill_id = s.id)"
_DRAFTS = "SELECT uid, reason, signature, base, task, source FROM skill_drafts WHERE workspace = ? AND owner = ?"
_DRAFT_LIFE = 30 * 86_400 * 1_000_000


@dataclass(frozen=True, slots=True)
class VersionRow:
    skill_id: int
    signature: str
    number: int
    owner: str
    reason: str
    task: str
    source: str
    ir: str
    notes: str
    created_at: int


@dataclass(frozen=True, slots=True)
class DraftRow:
    uid: str
    reason: str
    signature: str | None
    base: int
    task: str
    source: str


def active(db: Database, workspace: str) -> list[VersionRow]:
    return [VersionRow(*row) for row in db.rows(f"{_VERSIONS} AND {_ACTIVE} ORDER BY s.signature", [workspace])]


def versions(db: Database, workspace: str, signature: str) -> list[VersionRow]:
    """Newest first."""
    sql = f"{_VERSIONS} AND s.signature = ? ORDER BY v.number DESC"
    return [VersionRow(*row) for row in db.rows(sql, [workspace, signature])]


def add_version(db: Database, workspace: str, signature: str, draft: DraftRow, ir: str, notes: str) -> None:
    """Call this in a transaction."""
    db.execute(
        """INSERT INTO skills (uid, workspace, owner, signature, created_at) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (workspace, signature) DO NOTHING""",
        [new_uid("skill"), workspace, db.owner, signature, now_micros()],
    )
    skill_id = db.value("SELECT id FROM skills WHERE workspace = ? AND signature = ?", [workspace, signature])
    number = db.value("SELECT COALESCE(MAX(number), 0) + 1 FROM skill_versions WHERE skill_id = ?", [skill_id])
    db.execute(
        """INSERT INTO skill_versions (skill_id, number, owner, reason, task, source, ir, notes, created_at)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [skill_id, number, db.owner, draft.reason, draft.task, draft.source, ir, notes, now_micros()],
    )


def remove(db: Database, workspace: str, signature: str) -> bool:
    """Its versions, runs and approvals go with it."""
    with db.transaction():
        db.execute("DELETE FROM skill_drafts WHERE workspace = ? AND signature = ?", [workspace, signature])
        return db.execute("DELETE FROM skills WHERE workspace = ? AND signature = ?", [workspace, signature]) > 0


def is_approved(db: Database, skill_id: int, digest: str) -> bool:
    sql = "SELECT 1 FROM skill_approvals WHERE skill_id = ? AND owner = ? AND digest = ?"
    return db.value(sql, [skill_id, db.owner, digest]) is not None


def approve(db: Database, workspace: str, skill_id: int, digest: str) -> None:
    db.execute(
        """INSERT INTO skill_approvals (skill_id, workspace, owner, digest, approved_at) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (skill_id, owner, digest) DO NOTHING""",
        [skill_id, workspace, db.owner, digest, now_micros()],
    )


def revoke(db: Database, skill_id: int) -> None:
    db.execute("DELETE FROM skill_approvals WHERE skill_id = ? AND owner = ?", [skill_id, db.owner])


def drafts(db: Database, workspace: str) -> list[DraftRow]:
    return [DraftRow(*row) for row in db.rows(f"{_DRAFTS} ORDER BY created_at DESC", [workspace, db.owner])]


def add_draft(db: Database, workspace: str, project: str, draft: DraftRow) -> None:
    """Also drops the drafts that nobody finished in a month."""
    with db.transaction():
        sql = "DELETE FROM skill_drafts WHERE owner = ? AND created_at < ?"
        db.execute(sql, [db.owner, now_micros() - _DRAFT_LIFE])
        db.execute(
            """INSERT INTO skill_drafts (uid, reason, signature, base, task, source, workspace, project, owner,
            created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [*astuple(draft), workspace, project, db.owner, now_micros()],
        )


def remove_draft(db: Database, uid: str) -> None:
    db.execute("DELETE FROM skill_drafts WHERE uid = ?", [uid])
