"""Read an export into a store. Rows that are already there are left as they are, so it can be repeated."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from keptwell.episodes.work import check_meta
from keptwell.errors import Refused
from keptwell.facts import sharing, vectors
from keptwell.records import STATEMENTS, Citation, Project
from keptwell.scope.context import Context
from keptwell.scope.projects import own_uid
from keptwell.store import citations, erase, memories, projects, skills, tables
from keptwell.store.engine import Database, in_batches
from keptwell.store.tables import BY_RECORD, PROJECT_COLUMNS, Column, Table
from keptwell.text.blanking import blank_values
from keptwell.text.redact import redact
from keptwell.text.times import from_micros
from keptwell.transfer.export import END, HEADER
from keptwell.transfer.lines import Entry, at_line, bad_line, entries, stored

Entries = Callable[[Path], Iterable[tuple[int, Entry]]]
_BATCH = 500


@dataclass
class Imported:
    format: str
    added: Counter[str] = field(default_factory=Counter)
    known: int = 0
    """Records that the store already had, or has purged."""
    left_out: list[str] = field(default_factory=list)
    """A sentence for each part of a file that was not stored, with the cause."""

    def count(self, record: str, *, new: bool) -> None:
        if new:
            self.added[record] += 1
        else:
            self.known += 1


def from_export(context: Context, path: Path, read: Entries = entries) -> Imported:
    """The file is checked whole before anything is written."""
    _check(context.db, path, _records(path, read))
    reader = _Reader(context, path)
    in_batches(context.db, _records(path, read), reader.take)
    reader.finish()
    return reader.report


def _check(db: Database, path: Path, records: Iterable[tuple[int, Entry]]) -> None:
    """Every field must fit its column, and every reference must lead to a row of the export or of the store."""
    uids: set[str] = set()
    successors: list[tuple[int, str]] = []

    def require(table: str, uid: str) -> None:
        if uid not in uids and not (
            tables.has_document(db, uid) if table == "documents" else tables.id_of(db, table, uid)
        ):
            raise ValueError(f"it refers to {uid}, which the export does not hold")

    for number, entry in records:
        with at_line(path, number):
            table, columns = _kind_of(entry)
            for column in columns:
                value = entry.get(column.name)
                stored(column, "" if column.kind == "prose" and isinstance(value, str) else value)
                if column.name == "superseded_by" and value:
                    successors.append((number, value))
                elif column.parent and value is not None:
                    require(column.parent, value)
            if entry["record"] == "memory" and entry.get("form") == "episode":
                check_meta(entry.get("meta") or {})
            if table and table.record == "document_view":
                require("documents", entry["document"])
        if isinstance(uid := entry.get("uid"), str):
            uids.add(uid)
    for number, successor in successors:
        with at_line(path, number):
            require("memories", successor)


def _kind_of(entry: Entry) -> tuple[Table | None, list[Column]]:
    name = entry.get("record")
    table = BY_RECORD.get(name) if isinstance(name, str) else None
    if table is None and name != "project":
        raise ValueError(f"there is no kind of record {name!r}")
    return table, table.columns if table else PROJECT_COLUMNS


def _records(path: Path, read: Entries) -> Iterator[tuple[int, Entry]]:
    """The entries between the header and the last line, which are both checked."""
    with closing(each for each in read(path)) as lines:
        number, header = next(lines, (1, {}))
        with at_line(path, number):
            _check_header(header)
        for count, (number, entry) in enumerate(lines):
            if entry.get("record") != END:
                yield number, entry
            elif entry.get("records") != count:
                raise bad_line(path, number, f"the export should hold {entry.get('records')} records, but has {count}")
            elif extra := next(lines, None):
                raise bad_line(path, extra[0], "it follows the end of the export")
            else:
                return
    raise bad_line(path, number, "the file ends here, before the export's last line, so it was cut short")


def _check_header(entry: Entry) -> None:
    if entry.get("record") != HEADER["record"]:
        raise ValueError("it is not the first line of a Keptwell export")
    if not isinstance(entry.get("version"), int | float):
        raise ValueError("`version` must be a number")
    if entry.get("version") != HEADER["version"]:
        raise ValueError(f"the export has version {entry.get('version')!r}. Upgrade Keptwell to read it")


def _citation(row: dict[str, Any]) -> Citation:
    return Citation(
        cited=row["cited_id"],
        start=row["span_start"],
        end=row["span_end"],
        source=row["source"],
        session=row["session"],
        agent=row["agent"],
        origin=row["origin"],
        at=from_micros(row["said_at"]),
    )


class _Reader:
    def __init__(self, context: Context, path: Path) -> None:
        self.report = Imported("keptwell")
        self._context, self._db, self._path = context, context.db, path
        self._waiting: dict[str, dict[str, Any]] = {}
        self._successors: list[tuple[str, str]] = []
        self._merges: list[tuple[str, str]] = []
        self._projects: dict[str, str] = {}
        self._skills: set[tuple[str, str, str]] = set()

    def take(self, line: tuple[int, Entry]) -> None:
        with at_line(self._path, line[0]):
            self._take(line[1])

    def _take(self, entry: Entry) -> None:
        name, (table, columns) = entry["record"], _kind_of(entry)
        row = {each.stored_as: stored(each, entry.get(each.name)) for each in columns}
        if table and table.owned:
            row["owner"] = self._db.owner
        if "project" in row:
            row["project"] = self._projects.get(row["project"], row["project"])
        if name != "memory" or len(self._waiting) >= _BATCH:
            self._flush()
        while table and self._merges:  # the projects, which come first, are all in
            uid, into = self._merges.pop()
            tables.set_merged(self._db, uid, self._projects.get(into, into))
        if table is None:
            new = self._project(row)
        elif name == "memory":
            new = self._memory(row)
        else:
            new = self._row(table, row)
        self.report.count(str(name), new=new)

    def finish(self) -> None:
        with self._db.transaction():
            self._flush()
            if self.report.added["memory"]:
                vectors.embed_later(self._context)
        in_batches(self._db, self._successors, lambda uids: tables.set_successor(self._db, *uids))

    def _project(self, row: dict[str, Any]) -> bool:
        project = Project(row["uid"], row["name"], row["kind"], row["folder"])
        uid, new = _project_here(self._db, project, json.loads(row["keys"]))
        self._projects[project.uid] = uid
        if row["merged_into"] and new:
            self._merges.append((uid, row["merged_into"]))
        return new

    def _memory(self, row: dict[str, Any]) -> bool:
        # Also for a row that is here, since an import that was interrupted has not linked it yet.
        if successor := row.pop("superseded_by"):
            self._successors.append((row["uid"], successor))
        if row["uid"] in self._waiting or tables.id_of(self._db, "memories", row["uid"]):
            return False
        if self._was_purged(row):
            return False
        if row["form"] == "chunk":
            row["text"] = erase.erase_again(self._db, row["workspace"], row["project"], row["text"])
        # An export may have been written by hand or by another tool, so its labels are redacted like its text.
        tags, meta = (blank_values(json.loads(row[name]), redact) for name in ("tags", "meta"))
        row |= {name: blank_values(row[name], redact) for name in ("source", "speaker")}
        if self._db.owner and sharing.row_was_captured(row | {"meta": meta}):
            row["visibility"] = "private"  # earlier releases marked what they captured as shared
        self._waiting[row["uid"]] = row | {"tags": tags, "meta": meta} | memories.derived(row["text"], tags, meta)
        return True

    def _was_purged(self, row: dict[str, Any]) -> bool:
        """Whether this store has erased the fact or note since the export was made."""
        if row["form"] not in STATEMENTS:
            return False
        workspace, project, text = row["workspace"], row["project"], row["text"]
        tombstone_time = citations.tombstone_time(self._db, workspace, project, text)
        if tombstone_time is None or from_micros(row["said_at"]) > tombstone_time:
            return False
        return not memories.same_words(self._db, text, workspace, project)

    def _row(self, table: Table, row: dict[str, Any]) -> bool:
        for column in table.columns:
            if column.parent and row[column.stored_as] is not None:
                row[column.stored_as] = tables.id_of(self._db, column.parent, row[column.stored_as])
                if row[column.stored_as] is None and not column.optional:
                    return False  # it was purged, or is a skill or a pod whose name is taken here
        if tables.is_a_teammates(self._db, table, row):
            return False
        if table.record == "skill" and not self._is_free(row):
            return False
        if table.record == "citation":
            return citations.add(self._db, row["memory_id"], _citation(row))
        if "first_id" in row:
            row["first_id"], row["second_id"] = sorted((row["first_id"], row["second_id"]))
        return tables.add_row(self._db, table, row)

    def _is_free(self, skill: dict[str, Any]) -> bool:
        """Whether no other skill has its name here. The export may hold a shared and a private row of one skill."""
        name = (skill["workspace"], skill["project"], skill["signature"])
        if tables.id_of(self._db, "skills", skill["uid"]) or not skills.is_taken(self._db, *name):
            self._skills.add(name)
        return name in self._skills

    def _flush(self) -> None:
        memories.insert(self._context.store, list(self._waiting.values()))
        self._waiting.clear()


def _project_here(db: Database, project: Project, keys: Sequence[str]) -> tuple[str, bool]:
    """Record an exported project, and return its uid here and whether it is new."""
    if db.owner and not projects.find(db, project.uid):
        # The team may know the same repository under another uid.
        found = (projects.uid_by_key(db, key) for key in keys if key.startswith("git:"))
        project = replace(project, uid=next(filter(None, found), project.uid))
    try:
        return project.uid, _register(db, project, keys)
    except Refused:
        if project.kind == "git":
            raise
    # A teammate's own store had a project of the same name or path, which is not the same project.
    uid = own_uid(db, project.uid)
    return uid, _register(db, replace(project, uid=uid), keys)


def _register(db: Database, project: Project, keys: Sequence[str]) -> bool:
    with db.transaction():
        known = projects.find(db, project.uid)
        projects.register(db, known or project, keys)
    return not known
