"""Finding episodes by file, branch and time. Each is a row of `memories`; these tables only index them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from keptwell.records import Episode, Record
from keptwell.store import memories
from keptwell.store.engine import UNLESS_THERE, Database, updating
from keptwell.store.filters import Filter
from keptwell.text.times import to_micros

_WITH_PATHS = "episode_files AS f CROSS JOIN memories AS m"
_TALLIED = {
    "file": ("episode_files", "memory_id", "path"),
    "branch": ("episodes", "memory_id", "branch"),
    "agent": ("memories", "id", "agent"),
}


def index(db: Database, memory_id: int, branch: str, files: Sequence[str]) -> None:
    db.insert("episodes", {"memory_id": memory_id, "branch": branch}, updating("memory_id", "branch"))
    db.insert_many("episode_files", [{"memory_id": memory_id, "path": path} for path in files], UNLESS_THERE)


def cite(db: Database, episode: Record, turn_ids: Sequence[int]) -> None:
    sql = """INSERT INTO citations (memory_id, owner, cited_id, session, agent, origin, said_at)
        SELECT ?, owner, id, session, agent, origin, said_at FROM memories
        WHERE id IN ? AND id NOT IN (SELECT cited_id FROM citations WHERE memory_id = ? AND cited_id IS NOT NULL)
        ORDER BY id"""
    if turn_ids:
        db.execute(sql, [episode.id, list(turn_ids), episode.id])


def cited(db: Database, turn_ids: Sequence[int]) -> set[int]:
    """Those of these turns that belong to an episode."""
    sql = "SELECT cited_id FROM citations AS c CROSS JOIN episodes AS e WHERE e.memory_id = c.memory_id"
    return set(db.column(f"{sql} AND cited_id IN ?", [turn_ids]))


def rename(db: Database, workspace: str, project: str, old: str, new: str) -> None:
    """Index under its new path the work on a file, or on the files of a folder."""
    sql = f"""INSERT INTO episode_files (memory_id, path) SELECT m.id, ? || substr(f.path, CAST(? AS INTEGER))
        FROM {_WITH_PATHS} WHERE m.id = f.memory_id AND m.workspace = ? AND m.project = ?
        AND (f.path = ? OR (f.path > ? AND f.path < ?)) ON CONFLICT DO NOTHING"""
    db.execute(sql, [new, len(old) + 1, workspace, project, old, *_folder(old)])


def paths(db: Database, where: Filter, names: Sequence[str]) -> list[str]:
    """Those of these paths that were worked on, and the ones under the first, should it be a folder."""
    if names[0] == ".":
        return _paths(db, where, "1 = 1", [])
    within = _paths(db, where, "f.path > ? AND f.path < ?", list(_folder(names[0])))
    return _paths(db, where, "f.path IN ?", [list(names)]) + within


def paths_named(db: Database, where: Filter, name: str) -> list[str]:
    """The paths that were worked on, in any folder, of files with this name."""
    found = _paths(db, where, "replace(f.path, ?, '') <> f.path", [f"/{name}"])
    return [path for path in found if path.endswith(f"/{name}")]


def newest(
    db: Database,
    where: Filter,
    limit: int,
    offset: int = 0,
    *,
    paths: Sequence[str] | None = None,
    branch: str | Sequence[str] | None = None,
    among: Sequence[int] | None = None,
) -> list[Episode]:
    """By when they were last worked on."""
    chosen, params = _chosen(where, paths, branch, among)
    page = f"SELECT m.id FROM {chosen} ORDER BY m.said_at DESC, m.id DESC LIMIT ? OFFSET ?"
    return [each for each in memories.load(db, db.column(page, [*params, limit, offset])) if isinstance(each, Episode)]


def ids(
    db: Database, where: Filter, paths: Sequence[str] | None, branch: str | None, among: Sequence[int] | None
) -> list[int]:
    chosen, params = _chosen(where, paths, branch, among)
    return db.column(f"SELECT m.id FROM {chosen}", params)


def tally(db: Database, what: Literal["file", "branch", "agent"], among: Sequence[int]) -> dict[str, int]:
    """How many of these episodes each file, branch or client has, the most first."""
    table, key, column = _TALLIED[what]
    sql = f"SELECT {column}, count(*) FROM {table} WHERE {key} IN ? AND {column} <> '' GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(db.rows(sql, [list(among)]))


def last_of(db: Database, workspace: str, session: str, begun_by: datetime | None = None) -> Record | None:
    """A session's last episode, forgotten or not, or the last that had begun by a time."""
    sql = "m.form = 'episode' AND m.session = ? AND m.workspace = ? AND m.owner = ? AND m.valid_from <= ?"
    params = [session, workspace, db.owner, to_micros(begun_by) or 2**62]
    return next(iter(memories.select(db, f"{sql} ORDER BY m.valid_from DESC, m.id DESC LIMIT 1", params)), None)


def last_turns(db: Database, workspace: str, session: str, before: datetime, limit: int) -> list[Record]:
    """A session's last turns before a time, in order."""
    sql = "m.session = ? AND m.form = 'turn' AND m.workspace = ? AND m.owner = ? AND m.valid_from < ?"
    params = [session, workspace, db.owner, to_micros(before), limit]
    return memories.select(db, f"{sql} ORDER BY m.position DESC LIMIT ?", params)[::-1]


def _chosen(
    where: Filter, paths: Sequence[str] | None, branch: str | Sequence[str] | None, among: Sequence[int] | None
) -> tuple[str, list[Any]]:
    """What follows FROM. An episode is in a period if any part of it is."""
    rest = replace(where, forms=(), after=None)
    tables, sql, params = "memories AS m", f"m.form = 'episode' AND {rest.sql}", [*rest.params]
    if where.after:
        sql, params = f"{sql} AND m.said_at >= ?", [*params, to_micros(where.after)]
    if among is not None:
        sql, params = f"{sql} AND m.id IN ?", [*params, list(among)]
    if branch is not None:
        sql += " AND (SELECT branch FROM episodes WHERE memory_id = m.id) IN ?"
        params.append([branch] if isinstance(branch, str) else list(branch))
    if paths is not None:
        tables = f"(SELECT DISTINCT memory_id FROM episode_files WHERE path IN ?) AS f CROSS JOIN {tables}"
        sql, params = f"m.id = f.memory_id AND {sql}", [list(paths), *params]
    return f"{tables} WHERE {sql}", params


def _paths(db: Database, where: Filter, condition: str, values: list[Any]) -> list[str]:
    """None at all unless one of them is in scope. The others do no harm, as the episodes are filtered again."""
    where = replace(where, after=None, before=None)
    any_here = f"SELECT 1 FROM {_WITH_PATHS} WHERE m.id = f.memory_id AND {condition} AND {where.sql} LIMIT 1"
    every = f"SELECT DISTINCT f.path FROM episode_files AS f WHERE {condition}"
    return db.column(every, values) if db.value(any_here, [*values, *where.params]) else []


def _folder(path: str) -> tuple[str, str]:
    """The bounds of the paths under a folder: "0" follows "/"."""
    return f"{path}/", f"{path}0"
