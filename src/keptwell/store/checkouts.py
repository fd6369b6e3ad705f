"""Each checkout's own view of a project's files: the folders that it has ingested, each file's version and profile.

Files of code are ranked by their profiles. `ask` keeps one for each file of a checkout, under its path. `search` keeps
one for each ingested file, which checkouts may share, so it is stored `OUTSIDE`, with the document's uid for a path.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from keptwell.store.engine import Database, updating
from keptwell.text.clean import clean
from keptwell.text.times import now_micros

OUTSIDE = ""
"""The folder of the checkout that holds files from outside the project. Every worktree sees those."""

_IN_PROJECT = "workspace = ? AND project = ? AND owner = ?"
_IS_CHECKOUT = f"{_IN_PROJECT} AND checkout = ?"
_BY_PATH = "workspace, project, owner, checkout, path"
_VIEWS = "documents AS d JOIN document_views AS v ON v.document = d.uid"
_TABLES = ("source_roots", "code_files")
_PAGE = 500


class Root(NamedTuple):
    """A file or folder that was ingested, and that every refresh reads."""

    path: str
    options: dict[str, Any]
    failed: list[tuple[str, str]]
    indexed_at: int
    """When it was last read to the end; 0 until then."""


def covers(root: str, name: str) -> bool:
    return not root or name == root or name.startswith(root.rstrip("/") + "/")


@dataclass(frozen=True, slots=True)
class StoredCheckout:
    """What the store holds for one of the caller's checkouts."""

    db: Database
    workspace: str
    project: str
    folder: str = OUTSIDE

    def at(self, folder: str) -> "StoredCheckout":
        return StoredCheckout(self.db, self.workspace, self.project, folder)

    @property
    def _key(self) -> tuple[str, str, str, str]:
        return self.workspace, self.project, self.db.owner, self.folder

    def _row(self, path: str, **more: object) -> dict[str, object]:
        return dict(zip(_BY_PATH.split(", "), (*self._key, path), strict=True)) | more

    def others(self, *, profiled_too: bool = False) -> list["StoredCheckout"]:
        """The caller's other checkouts of the project that have ingested something, or also those with profiles."""
        tables, condition = _TABLES if profiled_too else ["source_roots"], f"{_IN_PROJECT} AND checkout NOT IN (?, '')"
        sql = " UNION ".join(f"SELECT DISTINCT checkout FROM {table} WHERE {condition}" for table in tables)
        return [self.at(folder) for folder in self.db.column(sql, self._key * len(tables))]

    def was_on_this_machine(self) -> bool:
        """On PostgreSQL, a folder that is missing here may be on the same person's other machine."""
        here = f"{_IS_CHECKOUT} AND machine = current_setting('keptwell.machine') LIMIT 1"
        found = (self.db.value(f"SELECT 1 FROM {table} WHERE {here}", self._key) for table in _TABLES)
        return self.db.engine != "postgres" or any(found)

    def drop(self) -> None:
        """Delete its roots and its profiles."""
        for table in _TABLES:
            self.db.execute(f"DELETE FROM {table} WHERE {_IS_CHECKOUT}", self._key)

    # What it has ingested

    def roots(self) -> list[Root]:
        return [each for each in self._roots_and_marks() if "removed" not in each.options]

    def _roots_and_marks(self) -> list[Root]:
        sql = f"SELECT path, options, failed, indexed_at FROM source_roots WHERE {_IS_CHECKOUT} ORDER BY path"
        rows = self.db.rows(sql, self._key)
        return [Root(path, json.loads(options), json.loads(failed), at) for path, options, failed, at in rows]

    def put_root(self, path: str, options: dict[str, Any]) -> None:
        row = self._row(path, options=json.dumps(options), failed="[]", indexed_at=0)
        self.db.insert("source_roots", row, updating(_BY_PATH, "options"))

    def mark_read(self, path: str, failed: Sequence[tuple[str, str]] = ()) -> None:
        self.db.update("source_roots", self._row(path), {"failed": json.dumps(failed), "indexed_at": now_micros()})

    def drop_root(self, path: str) -> None:
        self.db.execute(f"DELETE FROM source_roots WHERE {_IS_CHECKOUT} AND path = ?", [*self._key, path])

    def removed(self) -> list[str]:
        """The files that the user removed from the project's sources, which no checkout's refresh reads again."""
        return [each.path for each in self.at(OUTSIDE)._roots_and_marks() if "removed" in each.options]

    def set_removed(self, path: str, is_removed: bool) -> None:
        """The mark is kept among the roots that every checkout sees, so it is exported and moved with them."""
        if is_removed:
            self.at(OUTSIDE).put_root(path, {"removed": True})
        elif path in self.removed():
            self.at(OUTSIDE).drop_root(path)

    # Which version of each file it has

    def stamps(self, root: str = "") -> dict[str, str]:
        """The stamp that each file under `root` had when it was last read."""
        sql = f"SELECT name, stamp FROM {_VIEWS} WHERE {_IS_CHECKOUT} AND substr(name, 1, ?) = ?"
        return {name: stamp for name, stamp in self.db.rows(sql, [*self._key, len(root), root]) if covers(root, name)}

    def viewed(self, name: str) -> str | None:
        uid: str | None = self.db.value(
            f"SELECT uid FROM {_VIEWS} WHERE {_IS_CHECKOUT} AND name = ?", [*self._key, name]
        )
        return uid

    def put_view(self, uid: str, stamp: str) -> None:
        row = {"document": uid, "checkout": self.folder, "stamp": stamp}
        self.db.insert("document_views", row, updating("document, checkout", "stamp"))

    def drop_view(self, uid: str) -> None:
        self.db.execute("DELETE FROM document_views WHERE document = ? AND checkout = ?", [uid, self.folder])

    def hidden_documents(self) -> list[str]:
        """The uids of the versions of files that are not this checkout's, wherever it has looked for itself.

        Until then it borrows the view of the others, so a new worktree starts with what the project knows.
        """
        if not (self.folder and self.others() and (own := self.roots())):
            return []
        sql = f"""SELECT uid, name FROM documents AS d WHERE {_IN_PROJECT} AND channel = 'file'
            AND NOT EXISTS (SELECT 1 FROM document_views WHERE document = d.uid AND checkout IN (?, ''))"""
        return [uid for uid, name in self.db.rows(sql, self._key) if any(covers(root.path, name) for root in own)]

    # Its profiles

    def profile_stamps(self) -> dict[str, str]:
        return dict(self.db.rows(f"SELECT path, stamp FROM code_files WHERE {_IS_CHECKOUT}", self._key))

    def profiled_at(self) -> int:
        """When its latest profile was made, or 0."""
        return int(self.db.value(f"SELECT max(indexed_at) FROM code_files WHERE {_IS_CHECKOUT}", self._key) or 0)

    def profiles(self) -> Iterator[tuple[str, bytes]]:
        """Each path that has a profile with that profile, read a page at a time."""
        sql = f"SELECT path, profile FROM code_files WHERE {_IS_CHECKOUT} AND path > ? ORDER BY path LIMIT {_PAGE}"
        last = ""
        while rows := self.db.rows(sql, [*self._key, last]):
            yield from ((path, bytes(profile)) for path, profile in rows if profile)
            last = rows[-1][0]

    def put_profiles(self, files: Iterable[tuple[str, str, bytes]]) -> None:
        """Store (path, stamp, profile) for each file."""
        rows = [self._row(path, stamp=stamp, profile=made, indexed_at=now_micros()) for path, stamp, made in files]
        self.db.insert_many("code_files", rows, updating(_BY_PATH, "stamp", "profile", "indexed_at"))

    def drop_profiles(self, paths: Sequence[str]) -> None:
        self.db.execute(f"DELETE FROM code_files WHERE {_IS_CHECKOUT} AND path IN ?", [*self._key, list(paths)])

    def ingested_profiles(self, names: Sequence[str], version: int) -> dict[str, tuple[str, bytes]]:
        """For each of these files that is ingested, the stamp that it had when it was read, and its profile."""
        sql = f"""SELECT d.name, v.stamp, c.profile FROM {_VIEWS} JOIN code_files AS c
            ON (c.workspace, c.project, c.owner, c.checkout, c.path) = (d.workspace, d.project, d.owner, '', d.uid)
            WHERE d.workspace = ? AND d.project = ? AND d.owner = ? AND v.checkout = ? AND d.name IN ?
            AND c.stamp = ? || d.digest"""
        rows = self.db.rows(sql, [*self._key, list(names), f"{version}:"]) if names else []
        return {name: (stamp, bytes(profile)) for name, stamp, profile in rows}

    def lacking_profiles(self, version: int, most_characters: int) -> list[tuple[str, str, str]]:
        """The uid, name and stamp of each ingested file that needs a profile, in a project that has code."""
        files, mine = f"FROM documents WHERE {_IN_PROJECT} AND channel = 'file'", self._key[:3]
        if not self.db.value(f"SELECT 1 {files} AND source_type = 'code' LIMIT 1", mine):
            return []
        known, sql = self.profile_stamps(), f"SELECT uid, name, digest {files} AND digest <> '' AND characters <= ?"
        rows = self.db.rows(sql, [*mine, most_characters])
        return [(uid, name, stamp) for uid, name, digest in rows if (stamp := f"{version}:{digest}") != known.get(uid)]


def viewers(db: Database, uid: str) -> list[str]:
    """The folders of the checkouts that have this version of a file."""
    return db.column("SELECT checkout FROM document_views WHERE document = ?", [uid])


def paths_of(db: Database, uids: Sequence[str]) -> dict[str, str]:
    """The path in the project of each of these documents that is a file of some checkout."""
    return dict(db.rows(f"SELECT uid, name FROM {_VIEWS} WHERE uid IN ? AND checkout <> ''", [list(uids)]))


def hidden_chunks(db: Database, workspace: str, project: str, folder: str | None) -> tuple[int, ...]:
    """The chunks of a checkout's `hidden_documents`. With a single checkout this is one small look-up."""
    if not (uids := StoredCheckout(db, workspace, project, clean(folder or OUTSIDE)).hidden_documents()):
        return ()
    return tuple(db.column("SELECT id FROM memories WHERE source IN ? AND form = 'chunk'", [uids]))
