"""The tables as an export names them, and reading and writing their rows so.

Row ids never leave a store: a reference is written as the row's uid.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from keptwell.records import FORMS, TYPES, Ending, Origin, Visibility
from keptwell.store import migrations
from keptwell.store.engine import UNLESS_THERE, Database, Row
from keptwell.text.clean import clean
from keptwell.text.redact import redact
from keptwell.text.times import from_micros, moment, to_micros

Kind = Literal["text", "prose", "integer", "number", "flag", "time", "list", "object", "reference", "commit"]
"""`prose` is text that a person wrote, which is redacted on its way in."""
_EXPECTED = {
    "integer": "a whole number",
    "number": "a number",
    "flag": "true or false",
    "list": "a list of text",
    "object": "an object",
    "commit": "a commit's full hash",
}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    """The field's name in an export."""
    kind: Kind = "text"
    optional: bool = False
    choices: tuple[str, ...] = ()
    parent: str | None = None
    """For a reference, the table that it points into."""
    id_column: str | None = None
    """For a reference, the column that holds the row id."""

    @property
    def stored_as(self) -> str:
        return self.id_column or self.name

    def to_file(self, value: Any) -> Any:
        """A stored value as an export or a sync writes it."""
        if value is None:
            return None
        if self.kind == "time":
            return from_micros(value).isoformat()
        if self.kind in ("list", "object"):
            return json.loads(value)
        return bool(value) if self.kind == "flag" else value

    def to_store(self, value: Any) -> Any:
        """The reverse. Raises ValueError with what is wrong. A reference stays a uid."""
        match self.kind, value:
            case _, None if self.optional:
                return None
            case "flag", bool():
                return int(value)
            case "number", _ if _is_number(value):
                return value
            case "integer", _ if _is_number(value) and value == int(value):
                return int(value)  # some tools that rewrite JSON make 3.0 of 3
            case "list", list() if all(isinstance(each, str) for each in value):
                return _json_text(value)
            case "object", dict():
                return _json_text(value)
            case "prose", str():
                return redact(clean(value))
            case "commit", str() if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value):
                return value
            case "time", str() if not _UNSTORABLE.search(value):
                return to_micros(moment(value, f"`{self.name}`"))
            case "text" | "reference", str() if value in (self.choices or [value]) and not _UNSTORABLE.search(value):
                return value
        expected = f"one of {', '.join(self.choices)}" if self.choices else _EXPECTED.get(self.kind, "text")
        raise ValueError(f"`{self.name}` must be {expected}")


def _json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode("utf-8", "replace").decode()


def _is_number(value: Any) -> bool:
    """One that every store can hold, which is neither infinite nor NaN."""
    return type(value) in (int, float) and abs(value) < 2**63


@dataclass(frozen=True, slots=True)
class Table:
    record: str
    """What an export calls one row."""
    name: str
    columns: list[Column]
    order: Sequence[str] = ()
    """By field names, so that it is the same in any store."""
    owned: bool = False
    condition: str = "1 = 1"

    def column(self, name: str) -> Column:
        return next(each for each in self.columns if each.name == name)


# A field's kind follows from its column's type, unless it is named here.
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("text", "title"), "prose"),
    **dict.fromkeys(("tags", "topics"), "list"),
    **dict.fromkeys(("meta", "options", "result"), "object"),
    **dict.fromkeys(("vital", "kept", "confined", "denied"), "flag"),
    **dict.fromkeys(("valid_from", "valid_to"), "time"),
}
_BY_TYPE: dict[str, Kind] = {"TEXT": "text", "INTEGER": "integer", "BIGINT": "integer", "{float}": "number"}
_DEFINITION = re.compile(r"^ +([a-z_]+) (TEXT|INTEGER|BIGINT|\{float\})(.*)", re.MULTILINE)
_PARENT = re.compile(r"REFERENCES (\w+) \(id\)")
_PLACE = "workspace project visibility"


def _table(
    record: str, name: str, fields: str, *, order: str, special: Sequence[Column] = (), condition: str = "1 = 1"
) -> Table:
    """Each field is as the migrations define its column, unless it is among the `special` ones."""
    known = {each.name: each for each in (*map(_column, _DEFINITION.findall(migrations.definitions()[name])), *special)}
    known["visibility"] = Column("visibility", choices=get_args(Visibility))
    return Table(record, name, [known[each] for each in fields.split()], order.split(), "owner" in known, condition)


def _column(definition: tuple[str, str, str]) -> Column:
    name, sql_type, constraints = definition
    optional = "NOT NULL" not in constraints and "PRIMARY KEY" not in constraints
    if parent := _PARENT.search(constraints):
        return Column(name.removesuffix("_id"), "reference", optional, parent=parent[1], id_column=name)
    return Column(name, "time" if name.endswith("_at") else _KINDS.get(name, _BY_TYPE[sql_type]), optional)


# Each engine keeps projects in its own way, so they are not read or written as the other tables are. They come first.
_PROJECTS = Table(
    "project",
    "projects",
    [
        Column("uid"),
        Column("name"),
        Column("kind", choices=("git", "folder", "named")),
        Column("folder", optional=True),
        Column("merged_into", optional=True),
        Column("keys", "list"),
    ],
)

# Parents come before the rows that refer to them. Derived data and one person's work in progress are left out, and a
# skill's approval in particular must never arrive from elsewhere.
TABLES = (
    _table("workspace", "workspaces", "name created_at", order="name"),
    _table("session", "sessions", f"session {_PLACE} agent started_at ended_at", order="workspace session"),
    _table(
        "document",
        "documents",
        f"""uid {_PLACE} channel name title source_type lang layer kind domain topics chunks characters digest meta
        modified_at ingested_at text""",
        order="uid",
    ),
    _table("document_view", "document_views", "document checkout stamp", order="document checkout"),
    _table(
        "source_root",
        "source_roots",
        f"{_PLACE} checkout path options failed indexed_at",
        order="workspace project checkout path",
    ),
    _table(
        "memory",
        "memories",
        f"""uid form text type tags confidence vital {_PLACE} session agent origin speaker source position lang layer
        kind domain valid_from said_at recorded_at valid_to ended superseded_by version_of uses used_at meta""",
        order="id",
        special=[
            Column("form", choices=FORMS),
            Column("type", choices=TYPES),
            Column("origin", choices=get_args(Origin)),
            Column("ended", optional=True, choices=get_args(Ending)),
        ],
    ),
    _table("citation", "citations", "memory cited span_start span_end source session agent origin said_at", order="id"),
    _table("conflict", "conflicts", "first second reason kept created_at", order="first second"),
    _table(
        "pending_ending",
        "pending_endings",
        f"{_PLACE} old new ending branch confined base tip said_at",
        order="id",
        special=[
            Column("ending", optional=True, choices=("superseded", "retracted")),
            Column("base", "commit", optional=True),
            Column("tip", "commit", optional=True),
        ],
    ),
    _table("used_together", "used_together", "first second times", order="first second"),
    _table("pod", "pods", f"uid {_PLACE} type name status meta created_at", order="id"),
    _table("pod_member", "pod_members", "pod memory", order="pod memory"),
    _table("mention", "mentions", "memory entity name folded type", order="id"),
    _table("relation", "relations", "memory subject predicate object denied method span_start span_end", order="id"),
    _table("alias", "entity_aliases", f"{_PLACE} alias target created_at", order="workspace alias target"),
    _table("anchor", "anchors", "memory kind name base path", order="memory kind name"),
    _table("episode", "episodes", "memory branch", order="memory"),
    _table("episode_file", "episode_files", "memory path", order="memory path"),
    _table("skill", "skills", f"uid {_PLACE} signature created_at", order="id"),
    _table(
        "skill_version", "skill_versions", "skill number reason task source ir notes created_at", order="skill number"
    ),
    _table(
        "skill_run",
        "skill_runs",
        f"uid skill version {_PLACE} memory status task summary result score graded_by verdict started_at finished_at",
        order="id",
        special=[Column("finished_at", "time")],
        condition="t.finished_at IS NOT NULL AND t.probe = 0",
    ),
    _table("tombstone", "tombstones", f"{_PLACE} fingerprint ended_at", order="workspace project fingerprint"),
    _table("erasure", "erasures", f"{_PLACE} digest opening words", order="workspace project digest"),
    _table("transcript", "capture_places", f"file {_PLACE} bytes_read seal", order="file"),
    _table("captured", "capture_marks", f"mark {_PLACE} marked_at", order="mark"),
)
BY_RECORD = {table.record: table for table in (_PROJECTS, *TABLES)}


_PAGE = 500
_SORTED_PAGE = 50_000
"""Where each page must be sorted afresh, pages are larger. Those rows are small."""
# The records that are part of another row: that row's table, its key, and the column that holds the key.
_PARTS = {
    "mention": ("memories", "id", "memory_id"),
    "relation": ("memories", "id", "memory_id"),
    "anchor": ("memories", "id", "memory_id"),
    "document_view": ("documents", "uid", "document"),
}


def read_rows(db: Database, table: Table) -> Iterator[dict[str, Any]]:
    """Each row by field name, with its `owner` if it has one. Call it in a snapshot."""
    fields = {column.name: _expression(column) for column in table.columns}
    if table.owned:
        fields["owner"] = "t.owner"
    keys = ", ".join(_sort_key(db, table, name) for name in table.order)
    select = f"SELECT {', '.join(fields.values())}, {keys} FROM {table.name} AS t WHERE {table.condition}"
    page = f"ORDER BY {keys} LIMIT {_PAGE if table.order in (['id'], ['uid']) else _SORTED_PAGE}"
    rows = db.rows(f"{select} {page}")
    while rows:
        yield from (dict(zip(fields, row, strict=False)) for row in rows)
        last = list(rows[-1][len(fields) :])
        rows = db.rows(f"{select} AND ({keys}) > ({', '.join('?' * len(last))}) {page}", last)


def _expression(column: Column) -> str:
    if column.parent:
        return f"(SELECT uid FROM {column.parent} WHERE id = t.{column.stored_as})"
    return f"t.{column.name}"


def _sort_key(db: Database, table: Table, name: str) -> str:
    if name == "id":
        return "t.id"
    column = table.column(name)
    # SQLite orders text by its bytes; PostgreSQL would follow the server's language.
    if db.engine == "postgres" and column.kind in ("text", "reference"):
        return f'{_expression(column)} COLLATE "C"'
    return _expression(column)


def add_row(db: Database, table: Table, row: Row) -> bool:
    """Insert a row by column name, as the caller's own, and say whether it was new."""
    return db.insert(table.name, {**row, "owner": db.owner} if table.owned else row, UNLESS_THERE)


def is_a_teammates(db: Database, table: Table, row: Row) -> bool:
    """Whether a row is part of a memory or a document that someone else owns, and so is theirs to write."""
    if not db.owner or table.record not in _PARTS:
        return False
    parent, key, column = _PARTS[table.record]
    return bool(db.value(f"SELECT owner <> ? FROM {parent} WHERE {key} = ?", [db.owner, row[column]]))


def id_of(db: Database, table: str, uid: str) -> int | None:
    found: int | None = db.value(f"SELECT id FROM {table} WHERE uid = ?", [uid])
    return found


def holds(db: Database, table: str, uid: str) -> bool:
    return bool(db.value(f"SELECT 1 FROM {table} WHERE uid = ?", [uid]))
