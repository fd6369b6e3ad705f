"""Pods. Those of projects and sessions are read from those tables; the others have rows here."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from keptwell.records import Project, new_uid
from keptwell.store.engine import Database
from keptwell.store.filters import Filter
from keptwell.store.projects import folder_column
from keptwell.text.times import from_micros, now_micros


@dataclass(frozen=True, slots=True)
class PodRow:
    id: int
    uid: str
    type: str
    name: str
    status: str
    project: str
    created_at: int
    meta: dict[str, Any]

    @property
    def other_names(self) -> list[str]:
        """A person's e-mail address and handles."""
        return [name for name in (self.meta.get("email"), *self.meta.get("handles", {}).values()) if name]


@dataclass(frozen=True, slots=True)
class SessionRow:
    session: str
    project: str
    agent: str | None
    started_at: int
    ended_at: int | None
    last_at: int


@dataclass(frozen=True, slots=True)
class PodDocument:
    uid: str
    title: str
    name: str
    ingested_at: datetime


def stored(db: Database, workspaces: Sequence[str], kind: str | None = None) -> list[PodRow]:
    sql = "SELECT id, uid, type, name, status, project, created_at, meta FROM pods WHERE workspace IN ?"
    rows = db.rows(f"{sql}{' AND type = ?' if kind else ''} ORDER BY id DESC", [workspaces, *([kind] if kind else [])])
    return [replace(PodRow(*row), meta=json.loads(row[-1])) for row in rows]


def add(
    db: Database, workspace: str, project: str, visibility: str, kind: str, name: str, meta: Mapping[str, Any]
) -> str:
    uid = new_uid("pod")
    db.execute(
        """INSERT INTO pods (uid, workspace, project, owner, visibility, type, name, status, meta, created_at)
        VALUES (?, ?, ?, ?, ?, ?, ?, 'active', ?, ?)""",
        [uid, workspace, project, db.owner, visibility, kind, name, json.dumps(meta, ensure_ascii=False), now_micros()],
    )
    return uid


def set_status(db: Database, pod_id: int, status: str) -> bool:
    return bool(db.execute("UPDATE pods SET status = ? WHERE id = ?", [status, pod_id]))


def set_meta(db: Database, uid: str, meta: Mapping[str, Any]) -> bool:
    return bool(db.execute("UPDATE pods SET meta = ? WHERE uid = ?", [json.dumps(meta, ensure_ascii=False), uid]))


def delete(db: Database, uid: str) -> bool:
    return bool(db.execute("DELETE FROM pods WHERE uid = ?", [uid]))


def attach(db: Database, pod_id: int, memory_ids: Sequence[int]) -> None:
    sql = "INSERT INTO pod_members (pod_id, memory_id) VALUES (?, ?) ON CONFLICT DO NOTHING"
    db.execute_many(sql, [(pod_id, each) for each in memory_ids])


def inherit(db: Database, old_id: int, new_id: int) -> None:
    """A correction joins the pods of the fact that it corrects."""
    for (pod_id,) in db.rows("SELECT pod_id FROM pod_members WHERE memory_id = ?", [old_id]):
        attach(db, pod_id, [new_id])


def detach(db: Database, pod_id: int, memory_ids: Sequence[int]) -> int:
    return db.execute("DELETE FROM pod_members WHERE pod_id = ? AND memory_id IN ?", [pod_id, list(memory_ids)])


def projects_in(db: Database, workspace: str) -> list[tuple[Project, int]]:
    """The projects that a workspace has used, each with the time it was first seen."""
    used = " OR ".join(
        f"EXISTS (SELECT 1 FROM {table} AS t WHERE t.workspace = ? AND t.project = p.uid)"
        for table in ("memories", "pods")
    )
    sql = f"SELECT uid, name, kind, {folder_column(db)}, created_at FROM projects AS p"
    sql += f" WHERE merged_into IS NULL AND ({used})"
    return [(Project(*row[:4]), row[4]) for row in db.rows(f"{sql} ORDER BY name, uid", [workspace, workspace])]


def sessions_in(db: Database, workspace: str) -> list[SessionRow]:
    """Newest first. For a session that has not ended, `last_at` is the time of its latest memory."""
    last = "SELECT max(m.valid_from) FROM memories AS m WHERE m.session = s.session"
    sql = f"""SELECT session, project, agent, started_at, ended_at, coalesce(ended_at, ({last}), started_at)
        FROM sessions AS s WHERE workspace = ? AND owner = ?
        ORDER BY started_at DESC"""
    return [SessionRow(*row) for row in db.rows(sql, [workspace, db.owner])]


def containing(db: Database, where: Filter, words: Sequence[str]) -> list[tuple[int, str]]:
    """The id and text of each memory that holds one of these lower-case ASCII strings, newest first."""
    sql, params = where.sql()
    found = " OR ".join(["lower(m.text) LIKE ?"] * len(words))
    query = f"SELECT m.id, m.text FROM memories AS m WHERE {sql} AND ({found}) ORDER BY m.id DESC"
    return db.rows(query, [*params, *(f"%{word}%" for word in words)])


def of_document(db: Database, uid: str) -> list[int]:
    """The chunks of a document and the facts drawn from it."""
    sql = "SELECT m.id FROM documents AS d JOIN memories AS m ON m.source = d.uid WHERE d.uid = ? ORDER BY m.id"
    return [each for (each,) in db.rows(sql, [uid])]


def documents_in(db: Database, where: Filter, limit: int) -> list[PodDocument]:
    """The documents that have chunks within the filter, last ingested first."""
    sql, params = where.sql()
    query = f"""SELECT uid, title, name, ingested_at FROM documents
        WHERE uid IN (SELECT m.source FROM memories AS m WHERE {sql} AND m.form = 'chunk')
        ORDER BY ingested_at DESC, uid LIMIT ?"""
    return [PodDocument(uid, title, name, from_micros(at)) for uid, title, name, at in db.rows(query, [*params, limit])]
