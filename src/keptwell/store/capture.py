"""Capture's bookkeeping: what it has already read."""

from collections.abc import Iterable
from datetime import datetime

from keptwell.store.engine import UNLESS_THERE, Database, updating
from keptwell.text.times import from_micros, now_micros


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
