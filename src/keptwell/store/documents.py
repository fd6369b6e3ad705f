"""Documents, stored whole beside their chunks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, NamedTuple

from keptwell.records import Record, Visibility
from keptwell.store import memories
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


_FIELDS = [each.name for each in fields(Document)]
_COMPUTED = {
    "project_name": "coalesce((SELECT name FROM projects WHERE uid = project), nullif(project, ''), 'unfiled')",
    # A copy of the opening words would be cut mid-sentence, where a purge could not recognise them.
    "title": "CASE WHEN title = '' THEN replace(substr(text, 1, 60), '\n', ' ') ELSE title END",
}
_SELECT = f"SELECT {', '.join(_COMPUTED.get(name, name) for name in _FIELDS)} FROM documents"


def put(db: Database, document: Document, text: str) -> None:
    row = {name: getattr(document, name) for name in _FIELDS if name != "project_name"} | {"text": text}
    db.insert("documents", row, updating(*row))


def change(db: Database, uid: str, **columns: Any) -> None:
    db.update("documents", {"uid": uid}, columns)
    if "text" in columns:  # as by a purge, whose words must not stay in the profile even as hashes
        _drop_profile(db, uid)


def delete(db: Database, uid: str) -> None:
    _drop_profile(db, uid)
    db.execute("DELETE FROM documents WHERE uid = ?", [uid])


def find(db: Database, workspace: str, uid: str) -> Document | None:
    return next(iter(_select(db, "workspace = ? AND uid = ?", [workspace, uid])), None)


def text_of(db: Database, uid: str) -> str:
    return str(db.value("SELECT text FROM documents WHERE uid = ?", [uid]) or "")


def chunks_of(db: Database, uid: str, start: int = 0, end: int = 2**31 - 1) -> list[Record]:
    """The chunks from `start` to `end`, both included, ended ones too."""
    condition = "m.source = ? AND m.form = 'chunk' AND m.position BETWEEN ? AND ? ORDER BY m.position"
    return memories.select(db, condition, [uid, start, end])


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


def spare_copies(db: Database, uids: Sequence[str]) -> list[str]:
    """Those of these documents that the caller is not offered, since another copy is."""
    sql = f"SELECT uid FROM documents AS copy WHERE uid IN ? AND {OUTRANKED}"
    return db.column(sql, [list(uids), db.owner, db.owner]) if db.owner else []


def _select(db: Database, condition: str, params: Sequence[Any]) -> list[Document]:
    rows = db.rows(f"{_SELECT} WHERE {condition}", params)
    return [_document(dict(zip(_FIELDS, row, strict=True))) for row in rows]


def _document(row: dict[str, Any]) -> Document:
    row |= {name: json.loads(row[name]) for name in ("topics", "meta")}
    return Document(**row | {name: from_micros(row[name]) for name in ("modified_at", "ingested_at")})


# What a search reads to rank ingested files. `checkouts.py` writes their profiles.


class DocumentProfile(NamedTuple):
    uid: str
    name: str
    profile: bytes


def profiles(db: Database, workspaces: Sequence[str], projects: Sequence[str]) -> list[DocumentProfile]:
    sql = """SELECT d.uid, d.name, c.profile FROM code_files AS c CROSS JOIN documents AS d
        WHERE c.workspace IN ? AND c.project IN ? AND c.owner = ? AND c.checkout = '' AND d.uid = c.path"""
    rows = db.rows(sql, [list(workspaces), list(projects), db.owner])
    return [DocumentProfile(uid, name, bytes(profile)) for uid, name, profile in rows]


def _drop_profile(db: Database, uid: str) -> None:
    key = "SELECT workspace, project, owner, '', uid FROM documents WHERE uid = ?"
    db.execute(f"DELETE FROM code_files WHERE (workspace, project, owner, checkout, path) IN ({key})", [uid])


def chunk_texts(db: Database, chunk_ids: Sequence[int]) -> list[tuple[int, str, str]]:
    """Each chunk's id, document and text."""
    return db.rows("SELECT id, source, text FROM memories WHERE id IN ?", [list(chunk_ids)])


class ChunkTerms(NamedTuple):
    id: int
    terms: str
    meta: str

    def holds(self, line: int) -> bool:
        meta = json.loads(self.meta)
        return bool(meta["line"] <= line <= meta["end_line"])


def chunk_terms(db: Database, uid: str) -> list[ChunkTerms]:
    sql = "SELECT id, terms, meta FROM memories WHERE source = ? AND form = 'chunk' AND ended IS NULL ORDER BY position"
    return [ChunkTerms(*row) for row in db.rows(sql, [uid])]
