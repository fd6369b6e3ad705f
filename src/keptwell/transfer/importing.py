"""Read an export into a store. Rows that are already there are left as they are, so it can be repeated."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keptwell.facts import vectors
from keptwell.records import STATEMENTS, Citation, Project
from keptwell.scope.context import Context
from keptwell.store import citations, erasures, memories, moving
from keptwell.store.erase import blank_values
from keptwell.store.tables import BY_RECORD, PROJECT_COLUMNS, Table
from keptwell.text.redact import redact
from keptwell.text.times import from_micros
from keptwell.transfer.arriving import arrive
from keptwell.transfer.exporting import END, HEADER
from keptwell.transfer.fields import stored
from keptwell.transfer.lines import Entry, at_line, bad_line, entries

_BATCH = 500


@dataclass
class Imported:
    format: str
    added: Counter[str] = field(default_factory=Counter)
    known: int = 0
    """Records that the store already had, or has purged."""

    def count(self, record: str, *, new: bool) -> None:
        if new:
            self.added[record] += 1
        else:
            self.known += 1


def from_export(context: Context, path: Path) -> Imported:
    reader = _Reader(context)
    with context.db.transaction():
        for number, entry in _records(path):
            with at_line(path, number):
                reader.take(number, entry)
        reader.finish(path)
    return reader.report


def _records(path: Path) -> Iterator[tuple[int, Entry]]:
    """The entries between the header and the last line, which are both checked."""
    with closing(entries(path)) as lines:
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
        columns = table.columns if table else PROJECT_COLUMNS
        row = {each.stored_as: stored(each, entry.get(each.name)) for each in columns}
        if table and table.owned:
            row["owner"] = self._db.owner
        if "project" in row:
            row["project"] = self._projects.get(row["project"], row["project"])
        if name != "memory" or len(self._waiting) >= _BATCH:
            self._flush()
        if table is None:
            new = self._project(row)
        elif name == "memory":
            new = self._memory(number, row)
        else:
            new = self._row(table, row)
        self.report.count(str(name), new=new)

    def finish(self, path: Path) -> None:
        self._flush()
        for number, uid, successor in self._successors:
            with at_line(path, number):
                if memory_id := self._id("memories", uid):
                    memories.change(self._db, memory_id, superseded_by=self._id("memories", successor))
        for uid, into in self._merges:
            moving.set_merged(self._db, uid, self._projects.get(into, into))
        if self.report.added["memory"]:
            vectors.embed_later(self._context)

    def _project(self, row: dict[str, Any]) -> bool:
        project = Project(row["uid"], row["name"], row["kind"], row["folder"])
        uid, new = arrive(self._db, project, json.loads(row["keys"]))
        self._projects[project.uid] = uid
        if row["merged_into"] and new:
            self._merges.append((uid, row["merged_into"]))
        return new

    def _memory(self, number: int, row: dict[str, Any]) -> bool:
        if row["uid"] in self._waiting or moving.id_of(self._db, "memories", row["uid"]):
            return False
        if self._was_purged(row):
            self._passed_over.add(row["uid"])
            return False
        if row["form"] == "chunk":
            row["text"] = erasures.erase_again(self._db, row["workspace"], row["project"], row["text"])
        if successor := row.pop("superseded_by"):
            self._successors.append((number, row["uid"], successor))
        # An export may have been written by hand or by another tool, so its labels are redacted like its text.
        tags, meta = (blank_values(json.loads(row[name]), redact) for name in ("tags", "meta"))
        row |= {name: blank_values(row[name], redact) for name in ("source", "speaker")}
        self._waiting[row["uid"]] = row | {"tags": tags, "meta": meta} | memories.derived(row["text"], tags, meta)
        return True

    def _was_purged(self, row: dict[str, Any]) -> bool:
        """Whether this store has erased the fact or note since the export was made."""
        if row["form"] not in STATEMENTS:
            return False
        workspace, project, text = row["workspace"], row["project"], row["text"]
        buried_at = citations.buried_at(self._db, workspace, project, text)
        if buried_at is None or from_micros(row["said_at"]) > buried_at:
            return False
        return not memories.same_words(self._db, text, workspace, project)

    def _row(self, table: Table, row: dict[str, Any]) -> bool:
        for column in table.columns:
            if column.parent and row[column.stored_as] is not None:
                row[column.stored_as] = self._id(column.parent, row[column.stored_as])
                if row[column.stored_as] is None and not column.optional:
                    return False
        if table.record == "document_view" and not moving.has_document(self._db, row["document"]):
            raise ValueError(f"it refers to {row['document']}, which the export does not hold")
        if moving.is_a_teammates(self._db, table, row):
            return False
        if table.record == "citation":
            return citations.add(self._db, row["memory_id"], _citation(row))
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
