"""Documents, stored whole beside their chunks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, NamedTuple

from keptwell.records import Record, Visibility
from keptwell.store import memories, profiles
from keptwell.store.engine import Database, updating
from keptwell.store.filters import OUTRANKED, Clause, joined
from keptwell.text.times import from_micros

Channel = Literal["file", "url", "content"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    """What is known about a document, apart from its text."""

    uid: str
    workspace: str
    project: str
    project_name: str
    owner: str
    visibility: Visibility
    channel: Channel
    name: str
    """A path (relative if the file is in the project), a URL, or the name given to inline content."""
    title: str
    source_type: str
    lang: str
    layer: str | None
    kind: str | None
    domain: str | None
    topics: list[str]
    chunks: int
    characters: int
    digest: str
    meta: dict[str, Any]
    modified_at: datetime
    ingested_at: datetime


class ChunkPosition(NamedTuple):
    """Where a stored chunk stands in its document."""

    id: int
    position: int
    meta: dict[str, Any]


_COLUMNS = [each.name for each in fields(Document) if each.name != "project_name"]


def put(db: Database, document: Document, text: str) -> None:
    row = {name: getattr(document, name) for name in _COLUMNS} | {"text": text}
    db.insert("documents", row, updating(*row))


def change(db: Database, uid: str, **columns: Any) -> None:
    db.update("documents", {"uid": uid}, columns)
    if "text" in columns:  # as by a purge, whose words must not stay in the profile even as hashes
        profiles.drop_document(db, uid)


def delete(db: Database, uid: str) -> None:
    profiles.drop_document(db, uid)
    db.execute("DELETE FROM documents WHERE uid = ?", [uid])


def find(db: Database, workspace: str, uid: str) -> Document | None:
    return next(iter(_select(db, "workspace = ? AND uid = ?", [workspace, uid])), None)


def text_of(db: Database, uid: str) -> str:
    return str(db.value("SELECT text FROM documents WHERE uid = ?", [uid]) or "")


def chunks_of(db: Database, uid: str, start: int = 0, end: int = 2**31 - 1) -> list[Record]:
    """The chunks from `start` to `end`, both included, ended ones too."""
    condition = "m.source = ? AND m.form = 'chunk' AND m.position BETWEEN ? AND ? ORDER BY m.position"
    return memories.select(db, condition, [uid, start, end])


def places(db: Database, uid: str) -> dict[str, ChunkPosition]:
    """A document's chunks by their uids."""
    rows = db.rows("SELECT uid, id, position, meta FROM memories WHERE source = ? AND form = 'chunk'", [uid])
    return {chunk: ChunkPosition(memory_id, position, json.loads(meta)) for chunk, memory_id, position, meta in rows}


def pods_holding(db: Database, chunk_ids: Sequence[int]) -> list[int]:
    """The pods that have all of these chunks."""
    sql = "SELECT pod_id FROM pod_members WHERE memory_id IN ? GROUP BY pod_id HAVING count(*) = ?"
    return db.column(sql, [list(chunk_ids), len(chunk_ids)]) if chunk_ids else []


def versions(db: Database, workspace: str, project: str, channel: Channel, name: str) -> list[Document]:
    """The caller's own documents of this name. A file has several while worktrees differ."""
    condition = "workspace = ? AND project = ? AND name = ? AND channel = ? AND owner = ?"
    return _select(db, condition, [workspace, project, name, channel, db.owner])


def named(db: Database, workspace: str, name: str) -> list[Document]:
    """The documents that have this name or title, or whose path ends in it."""
    condition = "workspace = ? AND (name = ? OR title = ? OR name LIKE ? ESCAPE '!') ORDER BY ingested_at DESC"
    pattern = "%/" + name.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return _select(db, condition, [workspace, name, name, pattern])


def listing(db: Database, workspace: str, projects: Sequence[str] | None, **equal: str | None) -> list[Document]:
    """Documents by name. `projects` None is all of them, and a column given as None may hold anything."""
    wanted = {"workspace": workspace, **equal}
    clauses: list[Clause] = [(f"{column} = ?", [value]) for column, value in wanted.items() if value is not None]
    sql, params = joined(clauses if projects is None else [*clauses, ("project IN ?", [projects])])
    return _select(db, f"{sql} ORDER BY name, ingested_at DESC", params)


def _select(db: Database, condition: str, params: Sequence[Any]) -> list[Document]:
    project_name = "coalesce((SELECT p.name FROM projects AS p WHERE p.uid = project), nullif(project, ''), 'unfiled')"
    # A copy of the opening words would be cut mid-sentence, where a purge could not recognise them.
    title = "CASE WHEN title = '' THEN replace(substr(text, 1, 60), ?, ' ') ELSE title END"
    columns = ", ".join(title if name == "title" else name for name in _COLUMNS)
    rows = db.rows(f"SELECT {columns}, {project_name} FROM documents WHERE {condition}", ["\n", *params])
    return [_document(dict(zip([*_COLUMNS, "project_name"], row, strict=True))) for row in rows]


def _document(row: dict[str, Any]) -> Document:
    row |= {name: json.loads(row[name]) for name in ("topics", "meta")}
    return Document(**row | {name: from_micros(row[name]) for name in ("modified_at", "ingested_at")})


def spare_copies(db: Database, uids: Sequence[str]) -> list[str]:
    """Those of these documents that the caller is not offered, since another copy is."""
    sql = f"SELECT uid FROM documents AS copy WHERE uid IN ? AND {OUTRANKED}"
    return db.column(sql, [list(uids), db.owner, db.owner]) if db.owner else []
