"""Counts by project, topic and source, for finding one's way around the store."""

import json
from collections import Counter, defaultdict

from keptwell.store.engine import Database
from keptwell.store.filters import Filter


def forms_by_project(db: Database, workspace: str) -> dict[str, Counter[str]]:
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    sql = "SELECT project, form, count(*) FROM memories WHERE workspace = ? AND ended IS NULL GROUP BY project, form"
    for project, form, count in db.rows(sql, [workspace]):
        sizes[project][form] = count
    return dict(sizes)


def topics(db: Database, where: Filter) -> Counter[str]:
    """A topic is a domain or a tag."""
    sql, params = where.sql()
    found: Counter[str] = Counter()
    for domain, tags, count in db.rows(
        f"SELECT domain, tags, count(*) FROM memories AS m WHERE {sql} GROUP BY 1, 2", params
    ):
        found.update(dict.fromkeys(filter(None, [domain, *json.loads(tags)]), count))
    return found


def chunks_by_source(db: Database, where: Filter) -> Counter[str]:
    sql, params = where.sql()
    grouped = f"SELECT source, count(*) FROM memories AS m WHERE {sql} AND m.form = 'chunk' GROUP BY source"
    return Counter(dict(db.rows(grouped, params)))
