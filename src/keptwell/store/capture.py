"""Capture's bookkeeping: what it has already read, and which of its facts `keptwell tidy` may judge again."""

from collections.abc import Iterable
from datetime import datetime

from keptwell.records import Record
from keptwell.store import memories
from keptwell.store.engine import UNLESS_THERE, Database, updating
from keptwell.text.times import from_micros, now_micros

DISMISSED = 2
"""In `conflicts.kept`: neither open nor settled by a person."""
_LACKS = "replace(m.meta, ?, '') = m.meta"
# A save on purpose leaves a citation that names no client, or has the origin `agent`.
_UNTOUCHED = f"""m.form = 'fact' AND m.vital = 0 AND m.tags = '[]' AND {_LACKS} AND {_LACKS} AND {_LACKS}
    AND (m.origin = 'document' OR (m.origin IN ('user', 'assistant') AND m.agent IS NOT NULL))
    AND NOT EXISTS (SELECT 1 FROM citations AS c WHERE c.memory_id = m.id
        AND (c.origin = 'agent' OR (c.origin = 'user' AND c.agent IS NULL)))
    AND NOT EXISTS (SELECT 1 FROM pod_members AS p WHERE p.memory_id = m.id)
    AND NOT EXISTS (SELECT 1 FROM conflicts AS c JOIN memories AS rival ON rival.id = c.second_id
        WHERE c.first_id = m.id AND (c.kept = 1 OR rival.superseded_by = m.id))
    AND NOT EXISTS (SELECT 1 FROM conflicts AS c JOIN memories AS rival ON rival.id = c.first_id
        WHERE c.second_id = m.id AND (c.kept = 1 OR rival.superseded_by = m.id))"""
_MARKS = ('"captured":', '"confirmed_from":', '"tidied":')


def read_position(db: Database, file: str) -> tuple[int, str]:
    """The offset and seal at which to read on."""
    rows = db.rows("SELECT bytes_read, seal FROM capture_places WHERE owner = ? AND file = ?", [db.owner, file])
    return (rows[0][0], rows[0][1]) if rows else (0, "")


def set_read_position(db: Database, workspace: str, project: str, file: str, offset: int, seal: str) -> None:
    row = {"owner": db.owner, "file": file, "workspace": workspace, "project": project, "bytes_read": offset}
    db.insert("capture_places", row | {"seal": seal}, updating("owner, file", "bytes_read", "seal"))


def note_purge(db: Database, workspace: str, project: str) -> None:
    """So that a reader which holds words from before the purge can tell."""
    set_read_position(db, workspace, project, "last purge", 0, str(now_micros()))


def last_purge(db: Database) -> str:
    return read_position(db, "last purge")[1]


def marked(db: Database, marks: Iterable[str]) -> set[str]:
    """Those of these marks that are set."""
    return set(db.column("SELECT mark FROM capture_marks WHERE owner = ? AND mark IN ?", [db.owner, list(marks)]))


def mark(db: Database, workspace: str, project: str, marks: Iterable[str]) -> None:
    row = {"owner": db.owner, "workspace": workspace, "project": project, "marked_at": now_micros()}
    db.insert_many("capture_marks", [row | {"mark": each} for each in marks], UNLESS_THERE)


def last_marked(db: Database) -> datetime | None:
    marked_at: int | None = db.value("SELECT max(marked_at) FROM capture_marks WHERE owner = ?", [db.owner])
    return from_micros(marked_at)


def unjudged(db: Database, workspace: str, origins: tuple[str, ...], limit: int = 1 << 62) -> list[Record]:
    """The caller's facts that were drawn by earlier rules and that nobody has saved, marked, filed or settled."""
    condition = f"""m.workspace = ? AND m.owner = ? AND m.origin IN ?
        AND (m.ended IS NULL OR m.ended IN ('superseded', 'retracted')) AND {_UNTOUCHED} ORDER BY m.id LIMIT ?"""
    return memories.select(db, condition, [workspace, db.owner, origins, *_MARKS, limit])


def tidied(db: Database, workspace: str) -> list[Record]:
    condition = f"m.workspace = ? AND m.owner = ? AND m.form = 'fact' AND NOT ({_LACKS})"
    return memories.select(db, condition, [workspace, db.owner, '"tidied":'])


def dismiss_conflict(db: Database, one: int, other: int) -> None:
    sql = "UPDATE conflicts SET kept = ? WHERE first_id = ? AND second_id = ? AND kept = 0"
    db.execute(sql, [DISMISSED, *sorted((one, other))])


def reopen_dismissed(db: Database, workspace: str) -> int:
    sql = "UPDATE conflicts SET kept = 0 WHERE kept = ? AND first_id IN (SELECT id FROM memories WHERE workspace = ?)"
    return db.execute(sql, [DISMISSED, workspace])
