"""Read an export into a store. Rows that are already there are left as they are, so it can be repeated."""

import io
import json
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from keptwell.capture.work import check_meta
from keptwell.errors import InvalidInput, Refused
from keptwell.facts import sharing, vectors
from keptwell.records import STATEMENTS, Citation, Project
from keptwell.scope.context import Context
from keptwell.scope.projects import own_uid
from keptwell.store import citations, erase, memories, projects, skills, tables
from keptwell.store.engine import Database, in_batches
from keptwell.store.tables import BY_RECORD, Table
from keptwell.text.blanking import blank_values
from keptwell.text.redact import redact
from keptwell.text.times import from_micros, to_micros
from keptwell.transfer.export import END, HEADER, Entry, note_export

Line = tuple[int, Entry]
"""A line's number and its object."""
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


def entries(path: Path) -> Generator[Line, None, None]:
    """The lines of a file of any size in one of JSON's encodings."""
    try:
        with (
            path.open("rb") as file,
            io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), "surrogateescape") as lines,
        ):
            for number, line in enumerate(lines, 1):
                if line.strip():
                    with at_line(path, number):
                        entry = as_entry(json.loads(line.encode()))
                    yield number, entry
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError:
        raise InvalidInput(f"{path} is cut short in the middle of a character. Nothing was imported.") from None


def as_entry(value: object) -> Entry:
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


@contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    """Blame what goes wrong inside on a line of the file."""
    try:
        yield
    except (json.JSONDecodeError, RecursionError):
        raise bad_line(path, number, "it is cut short or is not JSON") from None
    except UnicodeError:
        raise bad_line(path, number, "it is not UTF-8. Save the file in that encoding") from None
    except (ValueError, InvalidInput, Refused) as error:
        raise bad_line(path, number, str(error).rstrip(".")) from None


def bad_line(path: Path, number: int, cause: str) -> InvalidInput:
    return InvalidInput(f"{path}, line {number}: {cause}. Nothing was imported.")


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
        if uid not in uids and not tables.holds(db, table, uid):
            raise ValueError(f"it refers to {uid}, which the export does not hold")

    for number, entry in records:
        if not isinstance(record := entry.get("record"), str) or record not in BY_RECORD:
            raise bad_line(path, number, f"there is no kind of record {record!r}")
        with at_line(path, number):
            for column in BY_RECORD[record].columns:
                value = entry.get(column.name)
                column.to_store("" if column.kind == "prose" and isinstance(value, str) else value)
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
            record, table = entry["record"], BY_RECORD[entry["record"]]
            row = {each.stored_as: each.to_store(entry.get(each.name)) for each in table.columns}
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
        if row["uid"] in self._waiting or tables.holds(self._db, "memories", row["uid"]) or self._was_purged(row):
            return False
        row["owner"] = self._db.owner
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
        if tables.holds(self._db, "skills", skill["uid"]) or not skills.is_taken(self._db, *name):
            self._skills.add(name)
        return name in self._skills

    def _flush(self) -> None:
        memories.insert(self._context.store, list(self._waiting.values()))
        self._waiting.clear()
