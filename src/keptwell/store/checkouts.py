"""Each checkout's own view of a project's files: the folders that it has ingested, and each file's version."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from keptwell.store.engine import Database, updating
from keptwell.text.clean import clean
from keptwell.text.times import now_micros

OUTSIDE = ""
"""The folder of the checkout that holds files from outside the project. Every worktree sees those."""

IS_CHECKOUT = "workspace = ? AND project = ? AND owner = ? AND checkout = ?"
BY_PATH = "workspace, project, owner, checkout, path"
_TABLES = ("source_roots", "code_files")
VIEWS = "documents AS d JOIN document_views AS v ON v.document = d.uid"


class CheckoutKey(NamedTuple):
    workspace: str
    project: str
    owner: str
    folder: str

    def row(self, path: str, **more: object) -> dict[str, object]:
        """A row for one of its paths."""
        return dict(zip(BY_PATH.split(", "), (*self, path), strict=True)) | more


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
    sql = f"SELECT path, options, failed, indexed_at FROM source_roots WHERE {IS_CHECKOUT} ORDER BY path"
    rows = db.rows(sql, checkout)
    return [Root(path, json.loads(options), json.loads(failed), at) for path, options, failed, at in rows]


def put_root(db: Database, checkout: CheckoutKey, path: str, options: dict[str, Any]) -> None:
    row = checkout.row(path, options=json.dumps(options), failed="[]", indexed_at=0)
    db.insert("source_roots", row, updating(BY_PATH, "options"))


def mark_read(db: Database, checkout: CheckoutKey, path: str, failed: Sequence[tuple[str, str]] = ()) -> None:
    db.update("source_roots", checkout.row(path), {"failed": json.dumps(failed), "indexed_at": now_micros()})


def drop_root(db: Database, checkout: CheckoutKey, path: str) -> None:
    db.execute(f"DELETE FROM source_roots WHERE {IS_CHECKOUT} AND path = ?", [*checkout, path])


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
        db.execute(f"DELETE FROM {table} WHERE {IS_CHECKOUT}", checkout)


def was_on_this_machine(db: Database, checkout: CheckoutKey) -> bool:
    """On PostgreSQL, a folder that is missing here may be on the same person's other machine."""
    here = f"{IS_CHECKOUT} AND machine = current_setting('keptwell.machine') LIMIT 1"
    return db.engine != "postgres" or any(
        db.value(f"SELECT 1 FROM {table} WHERE {here}", checkout) for table in _TABLES
    )


def stamps(db: Database, checkout: CheckoutKey, root: str = "") -> dict[str, str]:
    """The stamp that each file under `root` had when it was last read."""
    sql = f"SELECT name, stamp FROM {VIEWS} WHERE {IS_CHECKOUT} AND substr(name, 1, ?) = ?"
    return {name: stamp for name, stamp in db.rows(sql, [*checkout, len(root), root]) if covers(root, name)}


def viewed(db: Database, checkout: CheckoutKey, name: str) -> str | None:
    uid: str | None = db.value(f"SELECT uid FROM {VIEWS} WHERE {IS_CHECKOUT} AND name = ?", [*checkout, name])
    return uid


def paths_of(db: Database, uids: Sequence[str]) -> dict[str, str]:
    """The path in the project of each of these documents that is a file of some checkout."""
    return dict(db.rows(f"SELECT uid, name FROM {VIEWS} WHERE uid IN ? AND checkout <> ''", [list(uids)]))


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
