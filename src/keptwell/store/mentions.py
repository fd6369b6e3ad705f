"""Which memories name which entities."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from keptwell.records import GLOBAL, Record
from keptwell.store.engine import Database
from keptwell.store.filters import Filter

_BATCH = 250
# A cross join keeps SQLite from starting at the memories; PostgreSQL chooses its own order either way.
_JOINED = "mentions AS n CROSS JOIN memories AS m WHERE m.id = n.memory_id"


class Named(NamedTuple):
    """An entity under one of its keys: the id and spelling of its first mention, and the type of its last."""

    key: int
    id: int
    name: str
    type: str


class Unsaved(NamedTuple):
    """A memory that is about to be stored, with what decides the names that it can know."""

    text: str
    form: str
    workspace: str
    project: str
    visibility: str
    id: int = 0


def add(db: Database, memory_id: int, rows: Sequence[tuple[int, str, str, str]]) -> None:
    """Rows of key, name, folded name and type. A mention that is already there keeps its id."""
    db.execute_many(
        """INSERT INTO mentions (memory_id, entity, name, folded, type) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (memory_id, entity) DO UPDATE SET name = excluded.name, type = excluded.type""",
        [(memory_id, *row) for row in rows],
    )


def keep_only(db: Database, memory_id: int, keys: Sequence[int]) -> None:
    stale = set(keys_in(db, [memory_id])) - set(keys)
    if stale:
        db.execute("DELETE FROM mentions WHERE memory_id = ? AND entity IN ?", [memory_id, sorted(stale)])


def drop_erased(db: Database, memory_id: int, text: str) -> None:
    """After part of a memory's text was erased, delete its mentions of names that the rest does not hold."""
    remaining = text.casefold()
    rows = db.rows("SELECT entity, name FROM mentions WHERE memory_id = ?", [memory_id])
    keep_only(db, memory_id, [key for key, name in rows if name.casefold() in remaining])


def known_types(db: Database, record: Record | Unsaved, keys: Sequence[int]) -> dict[int, str]:
    """The types of those keys that the record's readers already know: its project's things, and any person."""
    latest = f"""SELECT n.type FROM {_JOINED} AND n.entity = w.key AND m.workspace = ? AND m.id <> ?
        AND (m.project IN (?, ?) OR n.type = 'person') AND m.visibility IN ('shared', ?)
        AND coalesce(m.ended, '') <> 'forgotten' ORDER BY n.id DESC LIMIT 1"""
    params = [record.workspace, record.id, record.project, GLOBAL, record.visibility]
    return {key: kind for key, kind in _for_each(db, keys, f"({latest})", params) if kind}


def describe(db: Database, where: Filter, keys: Sequence[int]) -> dict[int, Named]:
    """Those of the keys that a memory within the filter mentions."""
    sql, params = where.sql()
    one = f"FROM {_JOINED} AND n.entity = w.key AND {sql} ORDER BY n.id"
    found = _for_each(db, keys, f"(SELECT n.id {one} LIMIT 1), (SELECT n.type {one} DESC LIMIT 1)", params * 2)
    firsts = [first for _, first, _ in found if first]
    names = dict(db.rows("SELECT id, name FROM mentions WHERE id IN ?", [firsts])) if firsts else {}
    return {key: Named(key, first, names[first], kind) for key, first, kind in found if first in names}


def key_by_id(db: Database, where: Filter, mention_id: int) -> int | None:
    sql, params = where.sql()
    key = db.value(f"SELECT n.entity FROM {_JOINED} AND n.id = ? AND {sql}", [mention_id, *params])
    return None if key is None else int(key)


def matching(db: Database, where: Filter, words: Sequence[str], kind: str | None, limit: int) -> list[tuple[int, str]]:
    """Keys and folded names that contain all of the words, the most mentioned first."""
    sql, params = where.sql()
    tests = ["replace(n.folded, ?, '') <> n.folded"] * len(words) + (["n.type = ?"] if kind else [])
    rows = db.rows(
        f"""SELECT n.entity, n.folded FROM {_JOINED} AND {" AND ".join([*tests, sql])}
        GROUP BY n.entity, n.folded ORDER BY count(*) DESC, length(n.folded), n.folded LIMIT ?""",
        [*words, *([kind] if kind else []), *params, limit],
    )
    return [(key, folded) for key, folded in rows]


def keys_in(db: Database, memory_ids: Sequence[int]) -> list[int]:
    rows = db.rows("SELECT entity FROM mentions WHERE memory_id IN ? ORDER BY id", [list(memory_ids)])
    return list(dict.fromkeys(key for (key,) in rows))


def memory_ids(db: Database, where: Filter, keys: Sequence[int], limit: int) -> list[int]:
    """The memories that mention any of the keys, last saved first."""
    sql, params = where.sql()
    query = f"SELECT m.id FROM {_JOINED} AND n.entity = ? AND {sql} ORDER BY n.id DESC LIMIT ?"
    return sorted({each for key in keys for (each,) in db.rows(query, [key, *params, limit])}, reverse=True)[:limit]


def count_memories(db: Database, where: Filter, keys: Sequence[int]) -> int:
    sql, params = where.sql()
    return int(db.value(f"SELECT count(DISTINCT m.id) FROM {_JOINED} AND n.entity IN ? AND {sql}", [keys, *params]))


def count_keys(db: Database, where: Filter) -> int:
    sql, params = where.sql()
    return int(db.value(f"SELECT count(DISTINCT n.entity) FROM {_JOINED} AND {sql}", params))


def linkable(db: Database, workspace: str) -> list[int]:
    """The caller's facts and notes, and those of their chunks that were linked when they were ingested."""
    sql = """SELECT id FROM memories AS m WHERE workspace = ? AND owner = ?
        AND (form IN ('fact', 'note') OR EXISTS (SELECT 1 FROM mentions WHERE memory_id = m.id)) ORDER BY id"""
    return [each for (each,) in db.rows(sql, [workspace, db.owner])]


def _for_each(db: Database, keys: Sequence[int], columns: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Run subqueries for each key that is mentioned, as `w.key`. Unlike a grouped join, it costs no more for a hub."""
    found, mentioned = [], "(SELECT 1 FROM mentions WHERE entity = w.key LIMIT 1) IS NOT NULL"
    for start in range(0, len(keys), _BATCH):
        batch = keys[start : start + _BATCH]
        values = ", ".join(["(CAST(? AS BIGINT))"] * len(batch))
        sql = f"WITH w (key) AS (VALUES {values}) SELECT w.key, {columns} FROM w WHERE {mentioned}"
        found += db.rows(sql, [*batch, *params])
    return found
