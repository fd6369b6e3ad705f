"""Totals by project, time, topic and source, for status and for finding one's way around."""

import json
from collections import Counter, defaultdict

from keptwell.store.engine import Database
from keptwell.store.filters import Filter

_QUARTER_HOUR = 900_000_000


def by_project(db: Database, workspace: str) -> list[tuple[str, str | None, str, int, int]]:
    """Rows of project uid, project name, form, and how many are current and how many ended."""
    sql = """SELECT t.project, (SELECT name FROM projects WHERE uid = t.project), t.form, t.total - t.ended, t.ended
        FROM (SELECT project, form, count(*) AS total, count(ended) AS ended FROM memories WHERE workspace = ?
        GROUP BY 1, 2) AS t"""
    return db.rows(sql, [workspace])


def documents(db: Database, workspace: str) -> int:
    return int(db.value("SELECT count(*) FROM documents WHERE workspace = ?", [workspace]))


def by_quarter_hour(db: Database, where: Filter) -> list[tuple[int, str, int]]:
    """Rows of a quarter hour's start, a form, and how many were said then. Every time zone's day begins on one."""
    sql = f"SELECT m.valid_from / {_QUARTER_HOUR}, m.form, count(*) FROM memories AS m WHERE {where.sql} GROUP BY 1, 2"
    return sorted((start * _QUARTER_HOUR, form, total) for start, form, total in db.rows(sql, where.params))


def forms_by_project(db: Database, workspace: str) -> dict[str, Counter[str]]:
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for project, _, form, current, _ in by_project(db, workspace):
        if current:
            sizes[project][form] = current
    return dict(sizes)


def topics(db: Database, where: Filter) -> Counter[str]:
    """A topic is a domain or a tag."""
    sql = f"SELECT domain, tags, count(*) FROM memories AS m WHERE {where.sql} GROUP BY 1, 2"
    found: Counter[str] = Counter()
    for domain, tags, count in db.rows(sql, where.params):
        found.update(dict.fromkeys(filter(None, [domain, *json.loads(tags)]), count))
    return found


def chunks_by_source(db: Database, where: Filter) -> Counter[str]:
    grouped = f"SELECT source, count(*) FROM memories AS m WHERE {where.sql} AND m.form = 'chunk' GROUP BY source"
    return Counter(dict(db.rows(grouped, where.params)))
