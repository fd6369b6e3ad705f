"""Each checkout's own view of a project's files: what it has ingested, and the profiles behind `ask`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from keptwell.store.engine import Database
from keptwell.text.clean import clean
from keptwell.text.times import now_micros

# Each checkout's own view of a project's files: what it has ingested, and which version of each file it has.

OUTSIDE = ""
"""The folder of the checkout that holds files from outside the project. Every worktree sees those."""

_IS = "workspace = ? AND project = ? AND owner = ? AND checkout = ?"
_VIEWS = "documents AS d JOIN document_views AS v ON v.document = d.uid"


class CheckoutKey(NamedTuple):
    workspace: str
    project: str
    owner: str
    folder: str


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
    rows = db.rows(f"SELECT path, options, failed, indexed_at FROM source_roots WHERE {_IS} ORDER BY path", checkout)
    rows = [row for row in rows if not _marks_removal(row[1])]
    return [Root(path, json.loads(options), json.loads(failed), at) for path, options, failed, at in rows]


def put_root(db: Database, checkout: CheckoutKey, path: str, options: dict[str, Any]) -> None:
    db.execute(
        """INSERT INTO source_roots (workspace, project, owner, checkout, path, options, failed, indexed_at)
        VALUES (?, ?, ?, ?, ?, ?, '[]', 0) ON CONFLICT (workspace, project, owner, checkout, path)
        DO UPDATE SET options = excluded.options""",
        [*checkout, path, json.dumps(options)],
    )


def mark_read(db: Database, checkout: CheckoutKey, path: str, failed: Sequence[tuple[str, str]] = ()) -> None:
    sql = f"UPDATE source_roots SET failed = ?, indexed_at = ? WHERE {_IS} AND path = ?"
    db.execute(sql, [json.dumps(failed), now_micros(), *checkout, path])


def drop_root(db: Database, checkout: CheckoutKey, path: str) -> None:
    db.execute(f"DELETE FROM source_roots WHERE {_IS} AND path = ?", [*checkout, path])


def removed(db: Database, checkout: CheckoutKey) -> list[str]:
    """The files that the user removed from the project's sources, which no checkout's refresh reads again."""
    rows = db.rows(
        f"SELECT path, options FROM source_roots WHERE {_IS} ORDER BY path", checkout._replace(folder=OUTSIDE)
    )
    return [path for path, options in rows if _marks_removal(options)]


def set_removed(db: Database, checkout: CheckoutKey, path: str, is_removed: bool) -> None:
    """The mark is kept among the roots that every checkout sees, so it is exported and moved with them."""
    if is_removed:
        put_root(db, checkout._replace(folder=OUTSIDE), path, {"removed": True})
    elif path in removed(db, checkout):
        drop_root(db, checkout._replace(folder=OUTSIDE), path)


def _marks_removal(options: str) -> bool:
    return "removed" in json.loads(options)


def others(db: Database, checkout: CheckoutKey) -> list[CheckoutKey]:
    """The caller's other checkouts of the project that have ingested something."""
    sql = """SELECT DISTINCT checkout FROM source_roots
        WHERE workspace = ? AND project = ? AND owner = ? AND checkout NOT IN (?, '')"""
    return [checkout._replace(folder=folder) for (folder,) in db.rows(sql, checkout)]


def was_on_this_machine(db: Database, checkout: CheckoutKey) -> bool:
    """On PostgreSQL, a folder that is missing here may be on the same person's other machine."""
    here = f"{_IS} AND machine = current_setting('keptwell.machine') LIMIT 1"
    return db.engine != "postgres" or any(
        db.value(f"SELECT 1 FROM {table} WHERE {here}", checkout) for table in ("source_roots", "code_files")
    )


def stamps(db: Database, checkout: CheckoutKey, root: str = "") -> dict[str, str]:
    """The stamp that each file under `root` had when it was last read."""
    rows = db.rows(
        f"SELECT name, stamp FROM {_VIEWS} WHERE {_IS} AND substr(name, 1, ?) = ?", [*checkout, len(root), root]
    )
    return {name: stamp for name, stamp in rows if covers(root, name)}


def viewed(db: Database, checkout: CheckoutKey, name: str) -> str | None:
    uid: str | None = db.value(f"SELECT uid FROM {_VIEWS} WHERE {_IS} AND name = ?", [*checkout, name])
    return uid


def paths_of(db: Database, uids: Sequence[str]) -> dict[str, str]:
    """The path in the project of each of these documents that is a file of some checkout."""
    return dict(db.rows(f"SELECT uid, name FROM {_VIEWS} WHERE uid IN ? AND checkout <> ''", [list(uids)]))


def viewers(db: Database, uid: str) -> list[str]:
    return [folder for (folder,) in db.rows("SELECT checkout FROM document_views WHERE document = ?", [uid])]


def put_view(db: Database, checkout: CheckoutKey, uid: str, stamp: str) -> None:
    db.execute(
        """INSERT INTO document_views (document, checkout, stamp) VALUES (?, ?, ?)
        ON CONFLICT (document, checkout) DO UPDATE SET stamp = excluded.stamp""",
        [uid, checkout.folder, stamp],
    )


def drop_view(db: Database, checkout: CheckoutKey, uid: str) -> None:
    db.execute("DELETE FROM document_views WHERE document = ? AND checkout = ?", [uid, checkout.folder])


def hidden_documents(db: Database, workspace: str, project: str, folder: str | None) -> list[str]:
    """The uids of the versions of files that are not this checkout's, wherever it has looked for itself.

    Until then it borrows the view of the others, so a new worktree starts with what the project knows.
    """
    checkout = CheckoutKey(workspace, project, db.owner, clean(folder or OUTSIDE))
    if not folder or not others(db, checkout):
        return []
    paths = [root.path for root in roots(db, checkout)]
    return [uid for uid, name in _foreign(db, checkout) if any(covers(path, name) for path in paths)] if paths else []


def hidden_chunks(db: Database, workspace: str, project: str, folder: str | None) -> tuple[int, ...]:
    """The chunks of `hidden_documents`. With a single checkout this is one small look-up."""
    if not (uids := hidden_documents(db, workspace, project, folder)):
        return ()
    return tuple(each for (each,) in db.rows("SELECT id FROM memories WHERE source IN ? AND form = 'chunk'", [uids]))


def _foreign(db: Database, checkout: CheckoutKey) -> Iterable[tuple[Any, ...]]:
    sql = """SELECT uid, name FROM documents AS d WHERE workspace = ? AND project = ? AND owner = ? AND channel = 'file'
        AND NOT EXISTS (SELECT 1 FROM document_views WHERE document = d.uid AND checkout IN (?, ''))"""
    return db.rows(sql, checkout)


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
    with db.transaction():
        db.execute_many(
            """INSERT INTO code_files (workspace, project, owner, checkout, path, stamp, profile, indexed_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (workspace, project, owner, checkout, path)
            DO UPDATE SET stamp = excluded.stamp, profile = excluded.profile, indexed_at = excluded.indexed_at""",
            [[*checkout, *file, now_micros()] for file in files],
        )


def delete_profiles(db: Database, checkout: CheckoutKey, paths: Sequence[str]) -> None:
    db.execute(f"DELETE FROM code_files WHERE {_IS} AND path IN ?", [*checkout, list(paths)])


def other_profiled(db: Database, checkout: CheckoutKey) -> list[CheckoutKey]:
    sql = """SELECT DISTINCT checkout FROM code_files
        WHERE workspace = ? AND project = ? AND owner = ? AND checkout NOT IN (?, '')"""
    return [checkout._replace(folder=folder) for (folder,) in db.rows(sql, checkout)]


def clear_profiles(db: Database, checkout: CheckoutKey) -> None:
    db.execute(f"DELETE FROM code_files WHERE {_IS}", checkout)


def unprofiled(
    db: Database, workspace: str, project: str, version: int, most_characters: int
) -> list[tuple[str, str, str]]:
    """The uid, name and stamp of each of the caller's files that needs a profile, in a project that has code."""
    files = "FROM documents AS d WHERE d.workspace = ? AND d.project = ? AND d.owner = ? AND d.channel = 'file'"
    if not db.value(f"SELECT 1 {files} AND d.source_type = 'code' LIMIT 1", [workspace, project, db.owner]):
        return []
    known = profile_stamps(db, CheckoutKey(workspace, project, db.owner, ""))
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
