"""What capture has already read."""

from collections.abc import Iterable
from datetime import datetime

from keptwell.store.engine import Database
from keptwell.text.times import from_micros, now_micros


def place(db: Database, file: str) -> tuple[int, str]:
    """The offset and seal at which to read on."""
    rows = db.rows("SELECT bytes_read, seal FROM capture_places WHERE owner = ? AND file = ?", [db.owner, file])
    return (rows[0][0], rows[0][1]) if rows else (0, "")


def move(db: Database, workspace: str, project: str, file: str, offset: int, seal: str) -> None:
    db.execute(
        """INSERT INTO capture_places (owner, file, workspace, project, bytes_read, seal) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (owner, file) DO UPDATE SET bytes_read = excluded.bytes_read, seal = excluded.seal""",
        [db.owner, file, workspace, project, offset, seal],
    )


def marked(db: Database, marks: Iterable[str]) -> set[str]:
    """Those of these marks that are set."""
    sql = "SELECT mark FROM capture_marks WHERE owner = ? AND mark IN ?"
    return {mark for (mark,) in db.rows(sql, [db.owner, list(marks)])}


def mark(db: Database, workspace: str, project: str, marks: Iterable[str]) -> None:
    db.execute_many(
        """INSERT INTO capture_marks (owner, mark, workspace, project, marked_at) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO NOTHING""",
        [(db.owner, each, workspace, project, now_micros()) for each in marks],
    )


def last_marked(db: Database) -> datetime | None:
    marked_at: int | None = db.value("SELECT max(marked_at) FROM capture_marks WHERE owner = ?", [db.owner])
    return from_micros(marked_at)


def has_ended(db: Database, workspace: str, session: str) -> bool | None:
    """None for a session in which nothing was saved."""
    sql = "SELECT ended_at FROM sessions WHERE workspace = ? AND owner = ? AND session = ?"
    rows = db.rows(sql, [workspace, db.owner, session])
    return rows[0][0] is not None if rows else None
