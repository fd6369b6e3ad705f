"""Each checkout's own view of a project's files: what it has ingested, and the profiles behind `ask`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from keptwell.store.engine import Database, updating
from keptwell.text.clean import clean
from keptwell.text.times import now_micros

OUTSIDE = ""
"""The folder of the checkout that holds files from outside the project. Every worktree sees those."""

_IS = "workspace = ? AND project = ? AND owner = ? AND checkout = ?"
_BY_PATH = "workspace, project, owner, checkout, path"
_TABLES = ("source_roots", "code_files")
_VIEWS = "documents AS d JOIN document_views AS v ON v.document = d.uid"


class CheckoutKey(NamedTuple):
    workspace: str
    project: str
    owner: str
    folder: str

    def row(self, path: str, **more: object) -> dict[str, object]:
        """A row for one of its paths."""
        return dict(zip(_BY_PATH.split(", "), (*self, path), strict=True)) | more


@dataclass(frozen=True, slots=True)
class Root:
    path: str
    options: dict[str, Any]
    failed: list[tuple[str, str]]
    indexed_at: int
    """When it was last read to the end; 0 until then."""


def covers(root: str, name: str) -> bool:
    return not root or name == root or name.startswith(root.rstrip("/") + "/")


def roots(db: Database, checkout: CheckoutKey) -> list[Root]:
    return [each for each in _roots(db, checkout) if "removed" not in each.options]


def _roots(db: Database, checkout: CheckoutKey) -> list[Root]:
    rows = db.rows(f"SELECT path, options, failed, indexed_at FROM source_roots WHERE {_IS} ORDER BY path", checkout)
    return [Root(path, json.loads(options), json.loads(failed), at) for path, options, failed, at in rows]


def put_root(db: Database, checkout: CheckoutKey, path: str, options: dict[str, Any]) -> None:
    row = checkout.row(path, options=json.dumps(options), failed="[]", indexed_at=0)
    db.insert("source_roots", row, updating(_BY_PATH, "options"))


def mark_read(db: Database, checkout: CheckoutKey, path: str, failed: Sequence[tuple[str, str]] = ()) -> None:
    db.update("source_roots", checkout.row(path), {"failed": json.dumps(failed), "indexed_at": now_micros()})


def drop_root(db: Database, checkout: CheckoutKey, path: str) -> None:
    db.execute(f"DELETE FROM source_roots WHERE {_IS} AND path = ?", [*checkout, path])


def removed(db: Database, checkout: CheckoutKey) -> list[str]:
    """The files that the user removed from the project's sources, which no checkout's refresh reads again."""
    return [each.path for each in _roots(db, checkout._replace(folder=OUTSIDE)) if "removed" in each.options]


def set_removed(db: Database, checkout: CheckoutKey, path: str, is_removed: bool) -> None:
    """The mark is kept among the roots that every checkout sees, so it is exported and moved with them."""
    if is_removed:
        put_root(db, checkout._replace(folder=OUTSIDE), path, {"removed": True})
    elif path in removed(db, checkout):
        drop_root(db, checkout._replace(folder=OUTSIDE), path)


def others(db: Database, checkout: CheckoutKey, *, profiled_too: bool = False) -> list[CheckoutKey]:
    """The caller's other checkouts of the project that have ingested something, or also those that have profiles."""
    condition = "workspace = ? AND project = ? AND owner = ? AND checkout NOT IN (?, '')"
    tables = _TABLES if profiled_too else ["source_roots"]
    sql = " UNION ".join(f"SELECT DISTINCT checkout FROM {table} WHERE {condition}" for table in tables)
    return [checkout._replace(folder=folder) for folder in db.column(sql, checkout * len(tables))]


def drop_checkout(db: Database, checkout: CheckoutKey) -> None:
    """Delete its roots and its profiles."""
    for table in _TABLES:
        db.execute(f"DELETE FROM {table} WHERE {_IS}", checkout)


def was_on_this_machine(db: Database, checkout: CheckoutKey) -> bool:
    """On PostgreSQL, a folder that is missing here may be on the same person's other machine."""
    here = f"{_IS} AND machine = current_setting('keptwell.machine') LIMIT 1"
    return db.engine != "postgres" or any(
        db.value(f"SELECT 1 FROM {table} WHERE {here}", checkout) for table in _TABLES
    )


def stamps(db: Database, checkout: CheckoutKey, root: str = "") -> dict[str, str]:
    """The stamp that each file under `root` had when it was last read."""
    sql = f"SELECT name, stamp FROM {_VIEWS} WHERE {_IS} AND substr(name, 1, ?) = ?"
    return {name: stamp for name, stamp in db.rows(sql, [*checkout, len(root), root]) if covers(root, name)}


def viewed(db: Database, checkout: CheckoutKey, name: str) -> str | None:
    uid: str | None = db.value(f"SELECT uid FROM {_VIEWS} WHERE {_IS} AND name = ?", [*checkout, name])
    return uid


def paths_of(db: Database, uids: Sequence[str]) -> dict[str, str]:
    """The path in the project of each of these documents that is a file of some checkout."""
    return dict(db.rows(f"SELECT uid, name FROM {_VIEWS} WHERE uid IN ? AND checkout <> ''", [list(uids)]))


def viewers(db: Database, uid: str) -> list[str]:
    return db.column("SELECT checkout FROM document_views WHERE document = ?", [uid])


def put_view(db: Database, checkout: CheckoutKey, uid: str, stamp: str) -> None:
    row = {"document": uid, "checkout": checkout.folder, "stamp": stamp}
    db.insert("document_views", row, updating("document, checkout", "stamp"))


def drop_view(db: Database, checkout: CheckoutKey, uid: str) -> None:
    db.execute("DELETE FROM document_views WHERE document = ? AND checkout = ?", [uid, checkout.folder])


def hidden_documents(db: Database, workspace: str, project: str, folder: str | None) -> list[str]:
    """The uids of the versions of files that are not this checkout's, wherever it has looked for itself.

    Until then it borrows the view of the others, so a new worktree starts with what the project knows.
    """
    checkout = CheckoutKey(workspace, project, db.owner, clean(folder or OUTSIDE))
    if not (folder and others(db, checkout) and (own := roots(db, checkout))):
        return []
    sql = """SELECT uid, name FROM documents AS d WHERE workspace = ? AND project = ? AND owner = ? AND channel = 'file'
        AND NOT EXISTS (SELECT 1 FROM document_views WHERE document = d.uid AND checkout IN (?, ''))"""
    return [uid for uid, name in db.rows(sql, checkout) if any(covers(root.path, name) for root in own)]


def hidden_chunks(db: Database, workspace: str, project: str, folder: str | None) -> tuple[int, ...]:
    """The chunks of `hidden_documents`. With a single checkout this is one small look-up."""
    if not (uids := hidden_documents(db, workspace, project, folder)):
        return ()
    return tuple(db.column("SELECT id FROM memories WHERE source IN ? AND form = 'chunk'", [uids]))


# The profiles by which files of code are ranked.
#
# `ask` keeps one for each file of a checkout, under its path. `search` keeps one for each ingested file, which
# checkouts may share, so it is stored under no checkout, with the document's uid for a path.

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


def profile_stamps(db: Database, checkout: CheckoutKey) -> dict[str, str]:
    return dict(db.rows(f"SELECT path, stamp FROM code_files WHERE {_IS}", checkout))


def profiled_at(db: Database, checkout: CheckoutKey) -> int | None:
    at: int | None = db.value(f"SELECT max(indexed_at) FROM code_files WHERE {_IS}", checkout)
    return at


def profiles(db: Database, checkout: CheckoutKey) -> Iterator[tuple[str, bytes]]:
    """Each path that has a profile with that profile, read a page at a time."""
    sql, last = f"SELECT path, profile FROM code_files WHERE {_IS} AND path > ? ORDER BY path LIMIT {_PAGE}", ""
    while rows := db.rows(sql, [*checkout, last]):
        yield from ((path, bytes(profile)) for path, profile in rows if profile)
        last = rows[-1][0]


def put_profiles(db: Database, checkout: CheckoutKey, files: Iterable[tuple[str, str, bytes]]) -> None:
    """Store (path, stamp, profile) for each file."""
    rows = [checkout.row(path, stamp=stamp, profile=profile, indexed_at=now_micros()) for path, stamp, profile in files]
    db.insert_many("code_files", rows, updating(_BY_PATH, "stamp", "profile", "indexed_at"))


def delete_profiles(db: Database, checkout: CheckoutKey, paths: Sequence[str]) -> None:
    db.execute(f"DELETE FROM code_files WHERE {_IS} AND path IN ?", [*checkout, list(paths)])


def unprofiled(
    db: Database, workspace: str, project: str, version: int, most_characters: int
) -> list[tuple[str, str, str]]:
    """The uid, name and stamp of each of the caller's files that needs a profile, in a project that has code."""
    files = "FROM documents AS d WHERE d.workspace = ? AND d.project = ? AND d.owner = ? AND d.channel = 'file'"
    mine = workspace, project, db.owner
    if not db.value(f"SELECT 1 {files} AND d.source_type = 'code' LIMIT 1", mine):
        return []
    known = profile_stamps(db, CheckoutKey(*mine, OUTSIDE))
    rows = db.rows(f"SELECT uid, name, digest {files} AND digest <> '' AND characters <= ?", [*mine, most_characters])
    return [(uid, name, stamp) for uid, name, digest in rows if (stamp := f"{version}:{digest}") != known.get(uid)]


def document_profiles(db: Database, workspaces: Sequence[str], projects: Sequence[str]) -> list[DocumentProfile]:
    sql = """SELECT d.uid, d.name, c.profile FROM code_files AS c CROSS JOIN documents AS d
        WHERE c.workspace IN ? AND c.project IN ? AND c.owner = ? AND c.checkout = '' AND d.uid = c.path"""
    rows = db.rows(sql, [list(workspaces), list(projects), db.owner])
    return [DocumentProfile(uid, name, bytes(profile)) for uid, name, profile in rows]


def viewed_profiles(
    db: Database, checkout: CheckoutKey, names: Sequence[str], version: int
) -> list[tuple[str, str, bytes]]:
    """Each of these ingested files with the stamp that it had when it was read, and its profile."""
    sql = f"""SELECT d.name, v.stamp, c.profile FROM {_VIEWS} JOIN code_files AS c
        ON (c.workspace, c.project, c.owner, c.checkout, c.path) = (d.workspace, d.project, d.owner, '', d.uid)
        WHERE d.workspace = ? AND d.project = ? AND d.owner = ? AND v.checkout = ? AND d.name IN ?
        AND c.stamp = ? || d.digest"""
    return db.rows(sql, [*checkout, list(names), f"{version}:"])


def drop_document(db: Database, uid: str) -> None:
    profile = "SELECT workspace, project, owner, '', uid FROM documents WHERE uid = ?"
    db.execute(f"DELETE FROM code_files WHERE ({_BY_PATH}) IN ({profile})", [uid])


def chunk_texts(db: Database, chunk_ids: Sequence[int]) -> list[tuple[int, str, str]]:
    """Each chunk's id, document and text."""
    return db.rows("SELECT id, source, text FROM memories WHERE id IN ?", [list(chunk_ids)])


def chunk_terms(db: Database, uid: str) -> list[ChunkTerms]:
    sql = "SELECT id, terms, meta FROM memories WHERE source = ? AND form = 'chunk' AND ended IS NULL ORDER BY position"
    return [ChunkTerms(*row) for row in db.rows(sql, [uid])]
