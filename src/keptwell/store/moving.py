"""Read and write whole tables, for export and import."""

from collections.abc import Iterator, Mapping
from typing import Any

from keptwell.store.engine import Database
from keptwell.store.tables import Table

_PAGE = 500
_PARTS = dict.fromkeys(("mention", "relation", "anchor"), ("memories", "id", "memory_id")) | {
    "document_view": ("documents", "uid", "document")
}


def read(db: Database, table: Table) -> Iterator[dict[str, Any]]:
    """Each row by field name, with its `owner` if it has one. Call it in a snapshot."""
    fields = {
        column.name: f"(SELECT uid FROM {column.parent} WHERE id = t.{column.stored_as})"
        if column.parent
        else f"t.{column.stored_as}"
        for column in table.columns
    } | ({"owner": "t.owner"} if table.owned else {})
    # SQLite orders text by its bytes; PostgreSQL would follow the server's language.
    bytewise = ' COLLATE "C"' if db.engine == "postgres" else ""
    texts = {column.name for column in table.columns if column.kind in ("text", "reference")}
    keys = [fields.get(name, f"t.{name}") + bytewise * (name in texts) for name in table.order.split()]
    select = f"SELECT {', '.join([*fields.values(), *keys])} FROM {table.name} AS t WHERE {table.condition}"
    after, last = "", list[Any]()
    # Where a page must be sorted afresh each time, pages are larger. Those rows are small.
    page = _PAGE if table.order in ("id", "uid") else _PAGE * 100
    while rows := db.rows(f"{select} {after} ORDER BY {', '.join(keys)} LIMIT {page}", last):
        yield from (dict(zip(fields, row, strict=False)) for row in rows)
        after, last = f"AND ({', '.join(keys)}) > ({', '.join('?' * len(keys))})", list(rows[-1][len(fields) :])


def add(db: Database, table: Table, row: Mapping[str, Any]) -> bool:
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


def own_ids(db: Database, after: int, limit: int) -> list[int]:
    sql = "SELECT id FROM memories WHERE id > ? AND owner = ? ORDER BY id LIMIT ?"
    return [each for (each,) in db.rows(sql, [after, db.owner, limit])]


def terms_of(db: Database, ids: list[int]) -> dict[int, str]:
    return dict(db.rows("SELECT id, terms FROM memories WHERE id IN ?", [ids]))
