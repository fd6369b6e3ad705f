"""Pods. Those of projects and sessions are read from those tables; the others have rows here."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from keptwell.records import Project, new_uid
from keptwell.store.engine import UNLESS_THERE, Database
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
class PodDocument:
    uid: str
    title: str
    name: str
    ingested_at: datetime


def stored(db: Database, workspaces: Sequence[str], kind: str | None = None) -> list[PodRow]:
    sql = """SELECT id, uid, type, name, status, project, created_at, meta FROM pods
        WHERE workspace IN ? AND type = coalesce(?, type) ORDER BY id DESC"""
    return [replace(PodRow(*row), meta=json.loads(row[-1])) for row in db.rows(sql, [workspaces, kind])]


def add(db: Database, **row: object) -> str:
    """Store an active pod of the caller's, and return its uid."""
    uid = new_uid("pod")
    db.insert("pods", {"uid": uid, "owner": db.owner, "status": "active", "created_at": now_micros(), **row})
    return uid


def change(db: Database, pod_id: int, **columns: object) -> bool:
    return db.update("pods", {"id": pod_id}, columns)


def delete(db: Database, uid: str) -> bool:
    return bool(db.execute("DELETE FROM pods WHERE uid = ?", [uid]))


def attach(db: Database, pod_id: int, memory_ids: Sequence[int]) -> None:
    db.insert_many("pod_members", [{"pod_id": pod_id, "memory_id": each} for each in memory_ids], UNLESS_THERE)


def inherit(db: Database, old_id: int, new_id: int) -> None:
    """A correction joins the pods of the fact that it corrects."""
    for pod_id in db.column("SELECT pod_id FROM pod_members WHERE memory_id = ?", [old_id]):
        attach(db, pod_id, [new_id])


def detach(db: Database, pod_id: int, memory_ids: Sequence[int]) -> int:
    return db.execute("DELETE FROM pod_members WHERE pod_id = ? AND memory_id IN ?", [pod_id, list(memory_ids)])


def projects_in(db: Database, workspace: str) -> list[tuple[Project, int]]:
    """The projects that a workspace has used, each with the time it was first seen."""
    used = "EXISTS (SELECT 1 FROM {} AS t WHERE t.workspace = ? AND t.project = p.uid)"
    sql = f"""SELECT uid, name, kind, {folder_column(db)}, created_at FROM projects AS p
        WHERE merged_into IS NULL AND ({used.format("memories")} OR {used.format("pods")}) ORDER BY name, uid"""
    return [(Project(*row[:4]), row[4]) for row in db.rows(sql, [workspace, workspace])]


def containing(db: Database, where: Filter, words: Sequence[str]) -> list[tuple[int, str]]:
    """The id and text of each memory that holds one of these lower-case ASCII strings, newest first."""
    found = " OR ".join(["lower(m.text) LIKE ?"] * len(words))
    query = f"SELECT m.id, m.text FROM memories AS m WHERE {where.sql} AND ({found}) ORDER BY m.id DESC"
    return db.rows(query, [*where.params, *(f"%{word}%" for word in words)])


def of_document(db: Database, uid: str) -> list[int]:
    """The chunks of a document and the facts drawn from it."""
    sql = "SELECT m.id FROM documents AS d JOIN memories AS m ON m.source = d.uid WHERE d.uid = ? ORDER BY m.id"
    return db.column(sql, [uid])


def documents_in(db: Database, where: Filter, limit: int) -> list[PodDocument]:
    """The documents that have chunks within the filter, last ingested first."""
    query = f"""SELECT uid, title, name, ingested_at FROM documents
        WHERE uid IN (SELECT m.source FROM memories AS m WHERE {where.sql} AND m.form = 'chunk')
        ORDER BY ingested_at DESC, uid LIMIT ?"""
    rows = db.rows(query, [*where.params, limit])
    return [PodDocument(uid, title, name, from_micros(at)) for uid, title, name, at in rows]
