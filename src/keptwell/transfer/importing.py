"""Read an export into a store. Rows that are already there are left as they are, so it can be repeated."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keptwell.facts import vectors
from keptwell.records import Citation, Project
from keptwell.scope.context import Context
from keptwell.store import citations, erasures, memories, moving
from keptwell.store.tables import BY_RECORD, Column, Table
from keptwell.text.times import from_micros
from keptwell.transfer.arriving import arrive
from keptwell.transfer.exporting import END, HEADER
from keptwell.transfer.fields import stored
from keptwell.transfer.lines import Entry, at_line, entries

_BATCH = 500
_PROJECT = (
    *(Column(name, "text", False, name) for name in ("uid", "name")),
    Column("kind", "text", False, "kind", choices=("git", "folder", "named")),
    *(Column(name, "text", True, name) for name in ("folder", "merged_into")),
    Column("keys", "list", False, "keys"),
)


@dataclass
class Imported:
    format: str
    added: Counter[str] = field(default_factory=Counter)
    known: int = 0
    """Records that the store already had, or has purged."""


def from_export(context: Context, path: Path) -> Imported:
    reader, number, records = _Reader(context), 0, None
    with context.db.transaction():
        for number, entry in entries(path):
            with at_line(path, number):
                if records is None:
                    _check_header(entry)
                    records = 0
                elif records < 0:
                    raise ValueError("it follows the end of the export")
                elif entry.get("record") == END:
                    if entry.get("records") != records:
                        raise ValueError(f"the export should hold {entry.get('records')} records, but has {records}")
                    records = -1
                else:
                    reader.take(number, entry)
                    records += 1
        with at_line(path, number):
            if records != -1:
                raise ValueError("the file ends here, before the export's last line, so it was cut short")
        reader.finish(path)
    return reader.report


def _check_header(entry: Entry) -> None:
    if entry.get("record") != HEADER["record"]:
        raise ValueError("it is not the first line of a Keptwell export")
    if entry.get("version") != HEADER["version"]:
        raise ValueError(f"the export has version {entry.get('version')}. Upgrade Keptwell to read it")


class _Reader:
    def __init__(self, context: Context) -> None:
        self.report = Imported("keptwell")
        self._context, self._db = context, context.db
        self._waiting: dict[str, dict[str, Any]] = {}
        self._successors: list[tuple[int, str, str]] = []
        self._merges: list[tuple[str, str]] = []
        self._projects: dict[str, str] = {}
        self._passed_over: set[str] = set()

    def take(self, number: int, entry: Entry) -> None:
        name = entry.get("record")
        table = BY_RECORD.get(name) if isinstance(name, str) else None
        if table is None and name != "project":
            raise ValueError(f"there is no kind of record {name!r}")
        row = {each.stored_as: stored(each, entry.get(each.name)) for each in (table.columns if table else _PROJECT)}
        if table and table.owned:
            row["owner"] = self._db.owner
        if "project" in row:
            row["project"] = self._projects.get(row["project"], row["project"])
        if name != "memory" or len(self._waiting) >= _BATCH:
            self._flush()
        if table is None:
            new = self._project(row)
        else:
            new = self._memory(number, row) if name == "memory" else self._row(table, row)
        self.report.added.update([str(name)] * new)
        self.report.known += not new

    def finish(self, path: Path) -> None:
        self._flush()
        for number, uid, successor in self._successors:
            with at_line(path, number):
                ids = [self._id("memories", each) for each in (uid, successor)]
                memories.change(self._db, ids[0] or 0, superseded_by=ids[1])
        for uid, into in self._merges:
            moving.set_merged(self._db, uid, self._projects.get(into, into))
        if self.report.added["memory"]:
            vectors.embed_later(self._context)

    def _project(self, row: dict[str, Any]) -> bool:
        project, keys = Project(*(row[key] for key in ("uid", "name", "kind", "folder"))), json.loads(row["keys"])
        uid, new = arrive(self._db, project, keys)
        self._projects[project.uid] = uid
        if row["merged_into"] and new:
            self._merges.append((uid, row["merged_into"]))
        return new

    def _memory(self, number: int, row: dict[str, Any]) -> bool:
        if row["uid"] in self._waiting or moving.id_of(self._db, "memories", row["uid"]):
            return False
        place = (self._db, row["workspace"], row["project"], row["text"])
        buried_at = citations.buried_at(*place) if row["form"] in ("fact", "note") else None
        if (
            buried_at
            and from_micros(row["said_at"]) <= buried_at
            and not memories.same_words(self._db, row["text"], *place[1:3])
        ):
            self._passed_over.add(row["uid"])  # it was purged here after the export was made
            return False
        if row["form"] == "chunk":
            row["text"] = erasures.erase_again(*place)
        if successor := row.pop("superseded_by"):
            self._successors.append((number, row["uid"], successor))
        self._waiting[row["uid"]] = row | memories.derived(
            row["text"], json.loads(row["tags"]), json.loads(row["meta"])
        )
        return True

    def _row(self, table: Table, row: dict[str, Any]) -> bool:
        for column in table.columns:
            if column.parent and row[column.stored_as] is not None:
                row[column.stored_as] = self._id(column.parent, row[column.stored_as])
                if row[column.stored_as] is None and not column.optional:
                    return False
        if moving.is_a_teammates(self._db, table, row):
            return False
        if table.record == "citation":
            fields = [
                row[name] for name in ("cited_id", "span_start", "span_end", "source", "session", "agent", "origin")
            ]
            return citations.add(self._db, row["memory_id"], Citation(*fields, at=from_micros(row["said_at"])))  # type: ignore[misc]
        if "first_id" in row:
            row["first_id"], row["second_id"] = sorted((row["first_id"], row["second_id"]))
        new = moving.add(self._db, table, row)
        if not new and table.record in ("skill", "pod") and not moving.id_of(self._db, table.name, row["uid"]):
            self._passed_over.add(row["uid"])  # another of that name is here, and stays
        return new

    def _id(self, table: str, uid: str) -> int | None:
        found = moving.id_of(self._db, table, uid)
        if found is None and uid not in self._passed_over:
            raise ValueError(f"it refers to {uid}, which the export does not hold")
        return found

    def _flush(self) -> None:
        memories.insert(self._context.store, list(self._waiting.values()))
        self._waiting.clear()
