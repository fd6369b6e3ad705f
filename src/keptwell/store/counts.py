"""Totals for status."""

from keptwell.store.engine import Database
from keptwell.store.filters import Filter

_DAY = 86_400_000_000


def by_project(db: Database, workspace: str) -> list[tuple[str, str | None, str, bool, int]]:
    """Rows of project uid, project name, form, whether current, and count."""
    rows = db.rows(
        """SELECT t.project, (SELECT name FROM projects WHERE uid = t.project), t.form, t.live, t.total FROM (
            SELECT project, form, ended IS NULL AS live, count(*) AS total FROM memories WHERE workspace = ?
            GROUP BY 1, 2, 3) AS t""",
        [workspace],
    )
    return [(project, name, form, bool(live), total) for project, name, form, live, total in rows]


def documents(db: Database, workspace: str) -> int:
    return int(db.value("SELECT count(*) FROM documents WHERE workspace = ?", [workspace]))


def by_day(db: Database, where: Filter) -> list[tuple[int, str, int]]:
    """Rows of a day's start, a form, and how many memories of that form were said on that day."""
    sql, params = where.sql()
    days = f"SELECT m.valid_from / {_DAY}, m.form, count(*) FROM memories AS m WHERE {sql} GROUP BY 1, 2 ORDER BY 1, 2"
    return [(day * _DAY, form, total) for day, form, total in db.rows(days, params)]
