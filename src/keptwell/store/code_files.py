"""The profiles by which files of code are ranked.

`ask` keeps one for each file of a checkout, under its path. `search` keeps one for each ingested file, which
checkouts may share, so it is stored under no checkout, with the document's uid for a path.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from keptwell.store.checkouts import Checkout
from keptwell.store.engine import Database
from keptwell.text.times import now_micros

_IS = "workspace = ? AND project = ? AND owner = ? AND checkout = ?"
_PAGE = 500


class DocumentProfile(NamedTuple):
    uid: str
    name: str
    profile: bytes


class ChunkTerms(NamedTuple):
    id: int
    terms: str
    meta: str

    def holds(self, line: int) -> bool:
        meta = json.loads(self.meta)
        return bool(meta["line"] <= line <= meta["end_line"])


def stamps(db: Database, checkout: Checkout) -> dict[str, str]:
    return dict(db.rows(f"SELECT path, stamp FROM code_files WHERE {_IS}", checkout))


def indexed_at(db: Database, checkout: Checkout) -> int | None:
    at: int | None = db.value(f"SELECT max(indexed_at) FROM code_files WHERE {_IS}", checkout)
    return at


def profiles(db: Database, checkout: Checkout) -> Iterator[tuple[str, bytes]]:
    """Each path that has a profile with that profile, read a page at a time."""
    sql, last = f"SELECT path, profile FROM code_files WHERE {_IS} AND path > ? ORDER BY path LIMIT {_PAGE}", ""
    while rows := db.rows(sql, [*checkout, last]):
        yield from ((path, bytes(profile)) for path, profile in rows if profile)
        last = rows[-1][0]


def put(db: Database, checkout: Checkout, files: Iterable[tuple[str, str, bytes]]) -> None:
    """Store (path, stamp, profile) for each file."""
    with db.transaction():
        db.execute_many(
            """INSERT INTO code_files (workspace, project, owner, checkout, path, stamp, profile, indexed_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (workspace, project, owner, checkout, path)
            DO UPDATE SET stamp = excluded.stamp, profile = excluded.profile, indexed_at = excluded.indexed_at""",
            [[*checkout, *file, now_micros()] for file in files],
        )


def delete(db: Database, checkout: Checkout, paths: Sequence[str]) -> None:
    db.execute(f"DELETE FROM code_files WHERE {_IS} AND path IN ?", [*checkout, list(paths)])


def others(db: Database, checkout: Checkout) -> list[Checkout]:
    sql = """SELECT DISTINCT checkout FROM code_files
        WHERE workspace = ? AND project = ? AND owner = ? AND checkout NOT IN (?, '')"""
    return [checkout._replace(folder=folder) for (folder,) in db.rows(sql, checkout)]


def clear(db: Database, checkout: Checkout) -> None:
    db.execute(f"DELETE FROM code_files WHERE {_IS}", checkout)


def unprofiled(
    db: Database, workspace: str, project: str, version: int, most_characters: int
) -> list[tuple[str, str, str]]:
    """The uid, name and stamp of each of the caller's files that needs a profile, in a project that has code."""
    files = "FROM documents AS d WHERE d.workspace = ? AND d.project = ? AND d.owner = ? AND d.channel = 'file'"
    if not db.value(f"SELECT 1 {files} AND d.source_type = 'code' LIMIT 1", [workspace, project, db.owner]):
        return []
    known = stamps(db, Checkout(workspace, project, db.owner, ""))
    rows = db.rows(
        f"SELECT uid, name, digest {files} AND digest <> '' AND characters <= ?",
        [workspace, project, db.owner, most_characters],
    )
    return [(uid, name, stamp) for uid, name, digest in rows if (stamp := f"{version}:{digest}") != known.get(uid)]


def document_profiles(db: Database, workspaces: Sequence[str], projects: Sequence[str]) -> list[DocumentProfile]:
    sql = """SELECT d.uid, d.name, c.profile FROM code_files AS c CROSS JOIN documents AS d
        WHERE c.workspace IN ? AND c.project IN ? AND c.owner = ? AND c.checkout = '' AND d.uid = c.path"""
    rows = db.rows(sql, [list(workspaces), list(projects), db.owner])
    return [DocumentProfile(uid, name, bytes(profile)) for uid, name, profile in rows]


def drop_document(db: Database, uid: str) -> None:
    db.execute(
        """DELETE FROM code_files WHERE (workspace, project, owner, checkout, path)
        IN (SELECT workspace, project, owner, '', uid FROM documents WHERE uid = ?)""",
        [uid],
    )


def chunk_texts(db: Database, chunk_ids: Sequence[int]) -> list[tuple[int, str, str]]:
    """Each chunk's id, document and text."""
    return db.rows("SELECT id, source, text FROM memories WHERE id IN ?", [list(chunk_ids)])


def chunk_terms(db: Database, uid: str) -> list[ChunkTerms]:
    sql = "SELECT id, terms, meta FROM memories WHERE source = ? AND form = 'chunk' AND ended IS NULL ORDER BY position"
    return [ChunkTerms(*row) for row in db.rows(sql, [uid])]
