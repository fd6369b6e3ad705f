"""The tables as an export names them, and reading and writing them whole."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from keptwell.records import FORMS, TYPES, Ending, Origin, Visibility
from keptwell.store.engine import Database

# The tables as an export names them. Row ids never leave a store: a reference is written as the row's uid.

Kind = Literal["text", "prose", "integer", "number", "flag", "time", "list", "object", "reference", "commit"]
"""`prose` is text that a person wrote, which is redacted on its way in."""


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


@dataclass(frozen=True, slots=True)
class Table:
    record: str
    """What an export calls one row."""
    name: str
    columns: list[Column]
    order: list[str]
    """By field names, so that it is the same in any store."""
    owned: bool = True
    condition: str = "1 = 1"


def _reference(name: str, id_column: str, parent: str, *, optional: bool = False) -> Column:
    return Column(name, "reference", optional, parent=parent, id_column=id_column)


_PLACE = (Column("workspace"), Column("project"), Column("visibility", choices=get_args(Visibility)))
_MEMORY = _reference("memory", "memory_id", "memories")
_PAIR = (_reference("first", "first_id", "memories"), _reference("second", "second_id", "memories"))

# Each engine keeps projects in its own way, so they are no `Table`. They precede all other records.
PROJECT_COLUMNS = [
    Column("uid"),
    Column("name"),
    Column("kind", choices=("git", "folder", "named")),
    Column("folder", optional=True),
    Column("merged_into", optional=True),
    Column("keys", "list"),
]

# Parents come before the rows that refer to them. Derived data and one person's work in progress are left out, and a
# skill's approval in particular must never arrive from elsewhere.
TABLES = (
    Table("workspace", "workspaces", [Column("name"), Column("created_at", "time")], order=["name"], owned=False),
    Table(
        "session",
        "sessions",
        [
            Column("session"),
            *_PLACE,
            Column("agent", optional=True),
            Column("started_at", "time"),
            Column("ended_at", "time", optional=True),
        ],
        order=["workspace", "session"],
    ),
    Table(
        "document",
        "documents",
        [
            Column("uid"),
            *_PLACE,
            Column("channel"),
            Column("name"),
            Column("title", "prose"),
            Column("source_type"),
            Column("lang"),
            Column("layer", optional=True),
            Column("kind", optional=True),
            Column("domain", optional=True),
            Column("topics", "list"),
            Column("chunks", "integer"),
            Column("characters", "integer"),
            Column("digest"),
            Column("meta", "object"),
            Column("modified_at", "time"),
            Column("ingested_at", "time"),
            Column("text", "prose"),
        ],
        order=["uid"],
    ),
    Table(
        "document_view",
        "document_views",
        [Column("document"), Column("checkout"), Column("stamp")],
        order=["document", "checkout"],
        owned=False,
    ),
    Table(
        "source_root",
        "source_roots",
        [
            *_PLACE,
            Column("checkout"),
            Column("path"),
            Column("options", "object"),
            Column("failed"),
            Column("indexed_at", "time"),
        ],
        order=["workspace", "project", "checkout", "path"],
    ),
    Table(
        "memory",
        "memories",
        [
            Column("uid"),
            Column("form", choices=FORMS),
            Column("text", "prose"),
            Column("type", choices=TYPES),
            Column("tags", "list"),
            Column("confidence", "number"),
            Column("vital", "flag"),
            *_PLACE,
            Column("session", optional=True),
            Column("agent", optional=True),
            Column("origin", choices=get_args(Origin)),
            Column("speaker", optional=True),
            Column("source", optional=True),
            Column("position", "integer", optional=True),
            Column("lang", optional=True),
            Column("layer", optional=True),
            Column("kind", optional=True),
            Column("domain", optional=True),
            Column("valid_from", "time"),
            Column("said_at", "time"),
            Column("recorded_at", "time"),
            Column("valid_to", "time", optional=True),
            Column("ended", optional=True, choices=get_args(Ending)),
            _reference("superseded_by", "superseded_by", "memories", optional=True),
            Column("version_of", optional=True),
            Column("uses", "integer"),
            Column("used_at", "time", optional=True),
            Column("meta", "object"),
        ],
        order=["id"],
    ),
    Table(
        "citation",
        "citations",
        [
            _MEMORY,
            _reference("cited", "cited_id", "memories", optional=True),
            Column("span_start", "integer", optional=True),
            Column("span_end", "integer", optional=True),
            Column("source", optional=True),
            Column("session", optional=True),
            Column("agent", optional=True),
            Column("origin"),
            Column("said_at", "time"),
        ],
        order=["id"],
    ),
    Table(
        "conflict",
        "conflicts",
        [*_PAIR, Column("reason"), Column("kept", "flag"), Column("created_at", "time")],
        order=["first", "second"],
        owned=False,
    ),
    Table(
        "pending_ending",
        "pending_endings",
        [
            *_PLACE,
            _reference("old", "old_id", "memories"),
            _reference("new", "new_id", "memories"),
            Column("ending", optional=True, choices=("superseded", "retracted")),
            Column("branch"),
            Column("confined", "flag"),
            Column("base", "commit", optional=True),
            Column("tip", "commit", optional=True),
            Column("said_at", "time"),
        ],
        order=["id"],
    ),
    Table(
        "used_together", "used_together", [*_PAIR, Column("times", "integer")], order=["first", "second"], owned=False
    ),
    Table(
        "pod",
        "pods",
        [
            Column("uid"),
            *_PLACE,
            Column("type"),
            Column("name"),
            Column("status"),
            Column("meta", "object"),
            Column("created_at", "time"),
        ],
        order=["id"],
    ),
    Table(
        "pod_member",
        "pod_members",
        [_reference("pod", "pod_id", "pods"), _MEMORY],
        order=["pod", "memory"],
        owned=False,
    ),
    Table(
        "mention",
        "mentions",
        [_MEMORY, Column("entity", "integer"), Column("name"), Column("folded"), Column("type")],
        order=["id"],
        owned=False,
    ),
    Table(
        "relation",
        "relations",
        [
            _MEMORY,
            Column("subject", "integer"),
            Column("predicate"),
            Column("object", "integer"),
            Column("denied", "flag"),
            Column("method"),
            Column("span_start", "integer"),
            Column("span_end", "integer"),
        ],
        order=["id"],
        owned=False,
    ),
    Table(
        "alias",
        "entity_aliases",
        [*_PLACE, Column("alias", "integer"), Column("target", "integer"), Column("created_at", "time")],
        order=["workspace", "alias", "target"],
    ),
    Table(
        "anchor",
        "anchors",
        [_MEMORY, Column("kind"), Column("name"), Column("base", optional=True), Column("path", optional=True)],
        order=["memory", "kind", "name"],
        owned=False,
    ),
    Table("episode", "episodes", [_MEMORY, Column("branch")], order=["memory"], owned=False),
    Table("episode_file", "episode_files", [_MEMORY, Column("path")], order=["memory", "path"], owned=False),
    Table("skill", "skills", [Column("uid"), *_PLACE, Column("signature"), Column("created_at", "time")], order=["id"]),
    Table(
        "skill_version",
        "skill_versions",
        [
            _reference("skill", "skill_id", "skills"),
            Column("number", "integer"),
            Column("reason"),
            Column("task"),
            Column("source"),
            Column("ir"),
            Column("notes"),
            Column("created_at", "time"),
        ],
        order=["skill", "number"],
    ),
    Table(
        "skill_run",
        "skill_runs",
        [
            Column("uid"),
            _reference("skill", "skill_id", "skills"),
            Column("version", "integer"),
            *_PLACE,
            _reference("memory", "memory_id", "memories", optional=True),
            Column("status"),
            Column("task"),
            Column("summary"),
            Column("result", "object"),
            Column("score", "number", optional=True),
            Column("graded_by", optional=True),
            Column("verdict"),
            Column("started_at", "time"),
            Column("finished_at", "time"),
        ],
        order=["id"],
        condition="t.finished_at IS NOT NULL AND t.probe = 0",
    ),
    Table(
        "tombstone",
        "tombstones",
        [*_PLACE, Column("fingerprint"), Column("ended_at", "time")],
        order=["workspace", "project", "fingerprint"],
    ),
    Table(
        "erasure",
        "erasures",
        [*_PLACE, Column("digest"), Column("opening", "integer"), Column("words", "integer")],
        order=["workspace", "project", "digest"],
    ),
    Table(
        "transcript",
        "capture_places",
        [Column("file"), *_PLACE, Column("bytes_read", "integer"), Column("seal")],
        order=["file"],
    ),
    Table("captured", "capture_marks", [Column("mark"), *_PLACE, Column("marked_at", "time")], order=["mark"]),
)
BY_RECORD = {table.record: table for table in TABLES}


# Read and write whole tables, for export and import.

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
    return f"t.{column.stored_as}"


def _sort_key(db: Database, table: Table, name: str) -> str:
    column = next((each for each in table.columns if each.name == name), None)
    if column is None:
        return f"t.{name}"
    # SQLite orders text by its bytes; PostgreSQL would follow the server's language.
    if db.engine == "postgres" and column.kind in ("text", "reference"):
        return f'{_expression(column)} COLLATE "C"'
    return _expression(column)


def add_row(db: Database, table: Table, row: Mapping[str, Any]) -> bool:
    """Insert a row by column name, and say whether it was new."""
    values = f"({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return bool(db.execute(f"INSERT INTO {table.name} {values} ON CONFLICT DO NOTHING", list(row.values())))


def is_a_teammates(db: Database, table: Table, row: Mapping[str, Any]) -> bool:
    """Whether a row is part of a memory or a document that someone else owns, and so is theirs to write."""
    if not db.owner or table.record not in _PARTS:
        return False
    parent, key, column = _PARTS[table.record]
    return bool(db.value(f"SELECT owner <> ? FROM {parent} WHERE {key} = ?", [db.owner, row[column]]))


def id_of(db: Database, table: str, uid: str) -> int | None:
    found: int | None = db.value(f"SELECT id FROM {table} WHERE uid = ?", [uid])
    return found


def has_document(db: Database, uid: str) -> bool:
    return bool(db.value("SELECT 1 FROM documents WHERE uid = ?", [uid]))


def project_uids(db: Database) -> dict[str, str | None]:
    """Every project, with the one that it was merged into."""
    return dict(sorted(db.rows("SELECT uid, merged_into FROM projects")))


def project_name(db: Database, uid: str) -> tuple[str, str]:
    """A project's own name and kind, also if it was merged."""
    name, kind = db.rows("SELECT name, kind FROM projects WHERE uid = ?", [uid])[0]
    return name, kind


def project_keys(db: Database, uid: str) -> list[str]:
    return sorted({key for (key,) in db.rows("SELECT key FROM project_keys WHERE project = ?", [uid])})


def set_merged(db: Database, uid: str, into: str) -> None:
    db.execute("UPDATE projects SET merged_into = ? WHERE uid = ?", [into, uid])


def set_successor(db: Database, uid: str, successor: str) -> None:
    """Link an ended memory of the caller's to what replaced it, unless it has a successor."""
    db.execute(
        "UPDATE memories SET superseded_by = (SELECT id FROM memories WHERE uid = ?) "
        "WHERE uid = ? AND owner = ? AND ended IS NOT NULL AND superseded_by IS NULL",
        [successor, uid, db.owner],
    )


def own_ids(db: Database, after: int, limit: int) -> list[int]:
    sql = "SELECT id FROM memories WHERE id > ? AND owner = ? ORDER BY id LIMIT ?"
    return [each for (each,) in db.rows(sql, [after, db.owner, limit])]


def terms_of(db: Database, ids: list[int]) -> dict[int, str]:
    return dict(db.rows("SELECT id, terms FROM memories WHERE id IN ?", [ids]))
