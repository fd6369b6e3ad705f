"""The profiles by which files of code are ranked.

`ask` keeps one for each file of a checkout, under its path. `search` keeps one for each ingested file, which
checkouts may share, so it is stored under no checkout, with the document's uid for a path.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from keptwell.store.checkouts import BY_PATH, IS_CHECKOUT, OUTSIDE, VIEWS, CheckoutKey
from keptwell.store.engine import Database, updating
from keptwell.text.times import now_micros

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


def stamps(db: Database, checkout: CheckoutKey) -> dict[str, str]:
    return dict(db.rows(f"SELECT path, stamp FROM code_files WHERE {IS_CHECKOUT}", checkout))


def made_at(db: Database, checkout: CheckoutKey) -> int | None:
    at: int | None = db.value(f"SELECT max(indexed_at) FROM code_files WHERE {IS_CHECKOUT}", checkout)
    return at


def of_checkout(db: Database, checkout: CheckoutKey) -> Iterator[tuple[str, bytes]]:
    """Each path that has a profile with that profile, read a page at a time."""
    sql, last = f"SELECT path, profile FROM code_files WHERE {IS_CHECKOUT} AND path > ? ORDER BY path LIMIT {_PAGE}", ""
    while rows := db.rows(sql, [*checkout, last]):
        yield from ((path, bytes(profile)) for path, profile in rows if profile)
        last = rows[-1][0]


def put(db: Database, checkout: CheckoutKey, files: Iterable[tuple[str, str, bytes]]) -> None:
    """Store (path, stamp, profile) for each file."""
    rows = [checkout.row(path, stamp=stamp, profile=profile, indexed_at=now_micros()) for path, stamp, profile in files]
    db.insert_many("code_files", rows, updating(BY_PATH, "stamp", "profile", "indexed_at"))


def delete(db: Database, checkout: CheckoutKey, paths: Sequence[str]) -> None:
    db.execute(f"DELETE FROM code_files WHERE {IS_CHECKOUT} AND path IN ?", [*checkout, list(paths)])


def lacking(
    db: Database, workspace: str, project: str, version: int, most_characters: int
) -> list[tuple[str, str, str]]:
    """The uid, name and stamp of each of the caller's files that needs a profile, in a project that has code."""
    files = "FROM documents AS d WHERE d.workspace = ? AND d.project = ? AND d.owner = ? AND d.channel = 'file'"
    mine = workspace, project, db.owner
    if not db.value(f"SELECT 1 {files} AND d.source_type = 'code' LIMIT 1", mine):
        return []
    known = stamps(db, CheckoutKey(*mine, OUTSIDE))
    rows = db.rows(f"SELECT uid, name, digest {files} AND digest <> '' AND characters <= ?", [*mine, most_characters])
    return [(uid, name, stamp) for uid, name, digest in rows if (stamp := f"{version}:{digest}") != known.get(uid)]


def of_documents(db: Database, workspaces: Sequence[str], projects: Sequence[str]) -> list[DocumentProfile]:
    sql = """SELECT d.uid, d.name, c.profile FROM code_files AS c CROSS JOIN documents AS d
        WHERE c.workspace IN ? AND c.project IN ? AND c.owner = ? AND c.checkout = '' AND d.uid = c.path"""
    rows = db.rows(sql, [list(workspaces), list(projects), db.owner])
    return [DocumentProfile(uid, name, bytes(profile)) for uid, name, profile in rows]


def of_viewed(db: Database, checkout: CheckoutKey, names: Sequence[str], version: int) -> list[tuple[str, str, bytes]]:
    """Each of these ingested files with the stamp that it had when it was read, and its profile."""
    sql = f"""SELECT d.name, v.stamp, c.profile FROM {VIEWS} JOIN code_files AS c
        ON (c.workspace, c.project, c.owner, c.checkout, c.path) = (d.workspace, d.project, d.owner, '', d.uid)
        WHERE d.workspace = ? AND d.project = ? AND d.owner = ? AND v.checkout = ? AND d.name IN ?
        AND c.stamp = ? || d.digest"""
    return db.rows(sql, [*checkout, list(names), f"{version}:"])


def drop_document(db: Database, uid: str) -> None:
    profile = "SELECT workspace, project, owner, '', uid FROM documents WHERE uid = ?"
    db.execute(f"DELETE FROM code_files WHERE ({BY_PATH}) IN ({profile})", [uid])


def chunk_texts(db: Database, chunk_ids: Sequence[int]) -> list[tuple[int, str, str]]:
    """Each chunk's id, document and text."""
    return db.rows("SELECT id, source, text FROM memories WHERE id IN ?", [list(chunk_ids)])


def chunk_terms(db: Database, uid: str) -> list[ChunkTerms]:
    sql = "SELECT id, terms, meta FROM memories WHERE source = ? AND form = 'chunk' AND ended IS NULL ORDER BY position"
    return [ChunkTerms(*row) for row in db.rows(sql, [uid])]
