"""Read an export into a store. Rows that are already there are left as they are, so it can be repeated."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from keptwell.episodes.work import check_meta
from keptwell.errors import Refused
from keptwell.facts import sharing, vectors
from keptwell.records import STATEMENTS, Citation, Project
from keptwell.scope.context import Context
from keptwell.scope.projects import own_uid
from keptwell.store import citations, erase, memories, projects, skills, tables
from keptwell.store.engine import Database, in_batches
from keptwell.store.tables import Table
from keptwell.text.blanking import blank_values
from keptwell.text.redact import redact
from keptwell.text.times import from_micros, to_micros
from keptwell.transfer.export import END, HEADER, note_export
from keptwell.transfer.lines import Entry, Line, at_line, bad_line, entries, stored

_TABLES = tables.BY_RECORD | {"project": Table("project", "projects", tables.PROJECT_COLUMNS, order=[], owned=False)}
_BATCH = 500
_CITATION = ("cited_id", "span_start", "span_end", "source", "session", "agent", "origin")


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


def from_export(context: Context, path: Path, lines: list[Line] | None = None) -> Imported:
    """The file is checked whole before anything is written. It is streamed, unless its `lines` are at hand."""
    note_export(context.settings.home, path)
    _check(context.db, path, _records(path, lines))
    reader = _Reader(context, path)
    in_batches(context.db, _records(path, lines), reader.take)
    return reader.finish()


def _records(path: Path, given: list[Line] | None) -> Iterator[Line]:
    """The entries between the header and the last line, which are both checked."""
    with closing(entries(path)) as streamed:
        lines = iter(given or streamed)
        number, header = next(lines, (1, {}))
        if header.get("record") != HEADER["record"]:
            raise bad_line(path, number, "it is not the first line of a Keptwell export")
        if not isinstance(version := header.get("version"), int | float):
            raise bad_line(path, number, "`version` must be a number")
        if version != HEADER["version"]:
            raise bad_line(path, number, f"the export has version {version!r}. Upgrade Keptwell to read it")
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


def _check(db: Database, path: Path, records: Iterable[Line]) -> None:
    """Every field must fit its column, and every reference must lead to a row of the export or of the store."""
    uids: set[str] = set()
    successors: list[tuple[int, str]] = []

    def require(table: str, uid: str) -> None:
        held = uid in uids or (tables.has_document(db, uid) if table == "documents" else tables.id_of(db, table, uid))
        if not held:
            raise ValueError(f"it refers to {uid}, which the export does not hold")

    for number, entry in records:
        if not isinstance(record := entry.get("record"), str) or record not in _TABLES:
            raise bad_line(path, number, f"there is no kind of record {record!r}")
        with at_line(path, number):
            for column in _TABLES[record].columns:
                value = entry.get(column.name)
                stored(column, "" if column.kind == "prose" and isinstance(value, str) else value)
                if column.name == "superseded_by" and value:
                    successors.append((number, value))
                elif column.parent and value is not None:
                    require(column.parent, value)
            if record == "memory" and entry["form"] == "episode":
                check_meta(entry["meta"])
            if record == "document_view":
                require("documents", entry["document"])
        if isinstance(uid := entry.get("uid"), str):
            uids.add(uid)
    for number, successor in successors:
        with at_line(path, number):
            require("memories", successor)


class _Reader:
    def __init__(self, context: Context, path: Path) -> None:
        self._context, self._db, self._path, self._report = context, context.db, path, Imported("keptwell")
        self._waiting: dict[str, Entry] = {}
        self._successors: list[tuple[str, str]] = []
        self._merges: list[tuple[str, str]] = []
        self._projects: dict[str, str] = {}
        self._skills: set[tuple[str, str, str]] = set()

    def take(self, line: Line) -> None:
        number, entry = line
        with at_line(self._path, number):
            record, table = entry["record"], _TABLES[entry["record"]]
            row = {each.stored_as: stored(each, entry.get(each.name)) for each in table.columns}
            if table.owned:
                row["owner"] = self._db.owner
            if "project" in row:
                row["project"] = self._projects.get(row["project"], row["project"])
            if record != "memory" or len(self._waiting) >= _BATCH:
                self._flush()
            while record != "project" and self._merges:  # the projects, which come first, are all in
                uid, into = self._merges.pop()
                projects.set_merged(self._db, uid, self._projects.get(into, into))
            add = {"project": self._project, "memory": self._memory}.get(record)
            self._report.count(record, new=add(row) if add else self._row(table, row))

    def finish(self) -> Imported:
        with self._db.transaction():
            self._flush()
            if self._report.added["memory"]:
                vectors.embed_later(self._context)
        in_batches(self._db, self._successors, lambda uids: memories.set_successor(self._db, *uids))
        return self._report

    def _project(self, row: Entry) -> bool:
        db, uid, keys = self._db, row["uid"], json.loads(row["keys"])
        if db.owner and not projects.find(db, uid):  # The team may know the same repository under another uid.
            uid = next(filter(None, (projects.uid_by_key(db, key) for key in keys if key.startswith("git:"))), uid)

        def register(uid: str) -> bool:
            with db.transaction():
                known = projects.find(db, uid)
                projects.register(db, known or Project(uid, row["name"], row["kind"], row["folder"]), keys)
            self._projects[row["uid"]] = uid
            self._merges += [(uid, row["merged_into"])] if row["merged_into"] and not known else []
            return not known

        try:
            return register(uid)
        except Refused:
            if row["kind"] == "git":
                raise
        # A teammate's own store had a project of the same name or path, which is not the same project.
        return register(own_uid(db, uid))

    def _memory(self, row: Entry) -> bool:
        # Also for a row that is here, since an import that was interrupted has not linked it yet.
        if successor := row.pop("superseded_by"):
            self._successors.append((row["uid"], successor))
        if row["uid"] in self._waiting or tables.id_of(self._db, "memories", row["uid"]) or self._was_purged(row):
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

    def _was_purged(self, row: Entry) -> bool:
        """Whether this store has erased the fact or note since the export was made."""
        if row["form"] not in STATEMENTS:
            return False
        workspace, project, text = row["workspace"], row["project"], row["text"]
        tombstone_time = citations.tombstone_time(self._db, workspace, project, text)
        if tombstone_time is None or row["said_at"] > to_micros(tombstone_time):
            return False
        return not memories.same_words(self._db, text, workspace, project)

    def _row(self, table: Table, row: Entry) -> bool:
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
            cite = [*(row[name] for name in _CITATION), from_micros(row["said_at"])]
            return citations.add(self._db, row["memory_id"], Citation(*cite))
        if "first_id" in row:
            row["first_id"], row["second_id"] = sorted((row["first_id"], row["second_id"]))
        return tables.add_row(self._db, table, row)

    def _is_free(self, skill: Entry) -> bool:
        """Whether no other skill has its name here. The export may hold a shared and a private row of one skill."""
        name = (skill["workspace"], skill["project"], skill["signature"])
        if tables.id_of(self._db, "skills", skill["uid"]) or not skills.is_taken(self._db, *name):
            self._skills.add(name)
        return name in self._skills

    def _flush(self) -> None:
        memories.insert(self._context.store, list(self._waiting.values()))
        self._waiting.clear()
