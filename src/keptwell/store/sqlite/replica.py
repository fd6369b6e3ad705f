"""The store as sync sees it: items with portable keys, which of them have changed, and which files hold them.

The tables and triggers exist only in a store that syncs. They hold uids and hashes, and no text of a memory.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from keptwell.records import SHARED_FACTS
from keptwell.store import conflicts, projects, tables
from keptwell.store.engine import Database, equal
from keptwell.store.tables import BY_RECORD, Column

Row = dict[str, Any]

# Each kind of item, parents first, and the fields that name one in any store.
_NAMED_BY = {
    "project": ("uid",),
    "session": ("workspace", "session"),
    "memory": ("uid",),
    "pod": ("uid",),
    "pod_member": ("pod", "memory"),
    "conflict": ("first", "second"),
    "pending_ending": ("old", "new", "branch"),
    "alias": ("workspace", "alias", "target"),
}
KEYS = {kind: [BY_RECORD[kind].column(name) for name in names] for kind, names in _NAMED_BY.items()}
PARTS = ("citation", "episode_file", "anchor", "mention", "relation")
"""The records that travel inside their memory."""
COLUMNS = {kind: [each for each in BY_RECORD[kind].columns if each.name not in ("uses", "used_at")] for kind in KEYS}
COLUMNS |= {record: BY_RECORD[record].columns[1:] for record in PARTS}
# A project travels with the uids of all that were merged into it, and without this machine's folder.
COLUMNS["project"] = [
    *map(BY_RECORD["project"].column, ("name", "kind")),
    Column("uids", "list"),
    Column("keys", "list"),
]

# Each machine reads its documents for itself, and so draws their facts for itself.
_FORMS = "('fact', 'note', 'turn', 'episode')"
_TRAVELS = f"form IN {_FORMS} AND (origin <> 'document' OR source LIKE '{SHARED_FACTS}/%')"
_NOW = "CAST((julianday('now') - 2440587.5) * 86400e6 AS INTEGER)"
_TABLES = """
    CREATE TABLE IF NOT EXISTS sync_changes (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, at INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS sync_items (
        key TEXT PRIMARY KEY, stamps TEXT NOT NULL, digests TEXT NOT NULL, own INTEGER NOT NULL, unsent INTEGER NOT NULL
    );
    CREATE INDEX IF NOT EXISTS sync_items_unsent ON sync_items (key) WHERE unsent = 1;
    CREATE TABLE IF NOT EXISTS sync_files (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, state TEXT NOT NULL, entries INTEGER NOT NULL
    );
    -- A copy is stale if the memory's words have changed, or been purged, since the file was written.
    CREATE TABLE IF NOT EXISTS sync_copies (
        file INTEGER NOT NULL REFERENCES sync_files (id) ON DELETE CASCADE, key TEXT NOT NULL, stale INTEGER NOT NULL,
        PRIMARY KEY (file, key)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS sync_copies_key ON sync_copies (key);
    CREATE INDEX IF NOT EXISTS sync_copies_stale ON sync_copies (file) WHERE stale = 1;
    -- Memories that a merge has touched, each with 0 or a successor that lost out.
    CREATE TABLE IF NOT EXISTS sync_reviews (memory_id INTEGER, loser INTEGER, PRIMARY KEY (memory_id, loser))
"""


@dataclass(slots=True)
class SyncItem:
    """What is known of one item. Both lists have a place for each group of its fields."""

    key: str
    stamps: list[list[Any]]
    """The clock and the digest with which the value was written."""
    digests: list[str]
    """Of the value as this store holds it, to tell when it changes. Empty once the row is deleted."""
    own: bool = False
    """Whether it was first written here."""
    unsent: bool = False


def key_of(kind: str, *names: Any) -> str:
    return json.dumps([kind, *names], ensure_ascii=False, separators=(",", ":"))


def is_watched(db: Database) -> bool:
    return db.engine == "sqlite" and bool(db.value("SELECT 1 FROM sqlite_schema WHERE name = 'sync_changes'"))


def watch(db: Database) -> None:
    """Have every writer record what it changes. If a trigger is new or was lost, all items count as changed."""
    present = dict(db.rows("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'"))
    if not (missing := {name: sql for name, sql in _triggers() if present.get(name) != sql}):
        return
    with db.transaction():
        db.execute(_TABLES)
        for name, sql in missing.items():
            db.execute(f"DROP TRIGGER IF EXISTS {name}; {sql}")
        for kind in KEYS:
            table, travels = BY_RECORD[kind].name, _TRAVELS if kind == "memory" else "true"
            db.execute(_mark(f"SELECT {_key(kind, 't')} AS key FROM {table} AS t WHERE {travels} ORDER BY t.rowid"))
        db.execute(_mark("SELECT key FROM sync_items"))


def _triggers() -> Iterable[tuple[str, str]]:
    watched = [("projects", event, _key("project", "new")) for event in ("INSERT", "UPDATE OF merged_into")]
    watched.append(("project_keys", "INSERT", "json_array('project', new.project)"))
    for kind in list(KEYS)[1:]:
        update = f"UPDATE OF {', '.join(each.stored_as for each in COLUMNS[kind])}"
        for event, row in (("INSERT", "new"), (update, "new"), ("DELETE", "old")):
            only = f" WHERE {row}.form IN {_FORMS}" if kind == "memory" else ""
            watched.append((BY_RECORD[kind].name, event, f"(SELECT {_key(kind, row)}{only})"))
    parent = f"(SELECT json_array('memory', uid) FROM memories WHERE id = new.memory_id AND form IN {_FORMS})"
    watched += [(BY_RECORD[record].name, "INSERT", parent) for record in PARTS]
    watched.append(("anchors", "UPDATE OF path", parent))
    for table, event, key in watched:
        name = f"sync_{table}_{event.split()[0].lower()}"
        yield name, f"CREATE TRIGGER {name} AFTER {event} ON {table} BEGIN {_mark(f'SELECT {key} AS key')}; END"


def _key(kind: str, row: str) -> str:
    names = [_portable(column, row) for column in KEYS[kind]]
    if kind == "conflict":
        names = [f"{pick}({', '.join(names)})" for pick in ("min", "max")]
    return f"CASE WHEN {' || '.join(names)} IS NOT NULL THEN json_array('{kind}', {', '.join(names)}) END"


def _portable(column: Column, row: str) -> str:
    """A reference becomes a uid, or null if it leads to what stays here."""
    if not column.parent:
        return f"{row}.{column.name}"
    travels = _TRAVELS if column.parent == "memories" else "true"
    return f"(SELECT uid FROM {column.parent} AS parent WHERE parent.id = {row}.{column.stored_as} AND {travels})"


def _mark(keys: str) -> str:
    return f"""INSERT INTO sync_changes (key, at) SELECT key, {_NOW} FROM ({keys}) WHERE key IS NOT NULL
        ON CONFLICT (key) DO UPDATE SET at = excluded.at"""


# Items


def changed(db: Database, limit: int) -> list[str]:
    return db.column("SELECT key FROM sync_changes ORDER BY id LIMIT ?", [limit])


def take_changes(db: Database, keys: Sequence[str]) -> dict[str, int]:
    """When each of these items last changed, which is then no longer recorded."""
    return dict(db.rows("DELETE FROM sync_changes WHERE key IN ? RETURNING key, at", [keys]))


def items(db: Database, keys: Sequence[str]) -> dict[str, SyncItem]:
    rows = db.rows("SELECT key, stamps, digests, own, unsent FROM sync_items WHERE key IN ?", [keys])
    return {
        key: SyncItem(key, json.loads(stamps), digests.split(), bool(own), bool(unsent))
        for key, stamps, digests, own, unsent in rows
    }


def put(db: Database, known: Iterable[SyncItem]) -> None:
    rows = [
        (each.key, json.dumps(each.stamps, separators=(",", ":")), " ".join(each.digests), each.own, each.unsent)
        for each in known
    ]
    db.execute_many("INSERT OR REPLACE INTO sync_items VALUES (?, ?, ?, ?, ?)", rows)


def rows(db: Database, keys: Sequence[str]) -> dict[str, Row]:
    """The items that exist, by field name and with uids for references. A memory has its parts, and `travels`."""
    found, parsed = {}, {key: json.loads(key) for key in keys}
    uids = [each[1] for each in parsed.values() if each[0] == "memory"]
    by_id = {row.pop("id"): row for row in _select(db, "memory", "uid IN ?", [uids], id="t.id", travels=_TRAVELS)}
    for row in by_id.values():
        found[key_of("memory", row["uid"])] = row
        row |= {record: [] for record in PARTS}
    for record in PARTS if by_id else ():
        for part in _select(db, record, "memory_id IN ? ORDER BY t.rowid", [list(by_id)], id="memory_id"):
            by_id[part.pop("id")][record].append(part)
    for key, (kind, *names) in parsed.items():
        if kind == "project":
            found |= {key: _project(db, project.uid)} if (project := projects.find(db, names[0])) else {}
        elif kind != "memory" and (place := locate(db, kind, names)):
            for row in _select(db, kind, equal(place), list(place.values())):
                found[key] = row | dict(zip(_NAMED_BY[kind], names, strict=True))  # a pair is stored by its ids
    return found


def _select(db: Database, record: str, condition: str, params: Sequence[Any], **more: str) -> list[Row]:
    fields = {each.name: _portable(each, "t") for each in COLUMNS[record]} | more
    sql = f"SELECT {', '.join(fields.values())} FROM {BY_RECORD[record].name} AS t WHERE {condition}"
    return [dict(zip(fields, row, strict=True)) for row in db.rows(sql, params)]


def _project(db: Database, uid: str) -> Row:
    name, kind = db.rows("SELECT name, kind FROM projects WHERE uid = ?", [uid])[0]
    uids = db.column("SELECT uid FROM projects WHERE ? IN (uid, merged_into) ORDER BY uid", [uid])
    keys = [key for key in projects.keys_of(db, uid) if kind == "folder" or not key.startswith("folder:")]
    return {"name": name, "kind": kind, "uids": json.dumps(uids), "keys": json.dumps(keys)}


def locate(db: Database, kind: str, names: Sequence[Any]) -> Row | None:
    """An item's key by this store's columns and ids. None if a row that it refers to is not here."""
    key = KEYS[kind]
    values: list[Any] = [
        tables.id_of(db, each.parent, name) if each.parent else name for each, name in zip(key, names, strict=True)
    ]
    if None in values:
        return None
    return dict(zip((each.stored_as for each in key), sorted(values) if kind == "conflict" else values, strict=True))


def write(db: Database, kind: str, place: Row, values: Row | None) -> None:
    """Set or delete the row of an item that is neither a memory nor a project."""
    table = BY_RECORD[kind]
    row = {each.name: values[each.name] for each in COLUMNS[kind] if not each.parent} if values else {}
    if kind == "pod" and row:  # its members would go with it
        db.update("pods", place, row)
    else:
        db.execute(f"DELETE FROM {table.name} WHERE {equal(place)}", list(place.values()))
    if values:
        tables.add_row(db, table, row | place)


# Files


def files(db: Database) -> dict[str, tuple[str, int]]:
    """By name, the size and time with which each file was read whole, or nothing, and its number of entries."""
    return {name: (state, count) for name, state, count in db.rows("SELECT name, state, entries FROM sync_files")}


def record_file(db: Database, name: str, state: str, stale: Mapping[str, bool]) -> None:
    sql = """INSERT INTO sync_files (name, state, entries) VALUES (?, ?, ?)
        ON CONFLICT (name) DO UPDATE SET state = excluded.state, entries = excluded.entries RETURNING id"""
    file = db.value(sql, [name, state, len(stale)])
    db.execute_many("INSERT OR REPLACE INTO sync_copies VALUES (?, ?, ?)", [(file, *each) for each in stale.items()])


def drop_files(db: Database, names: Sequence[str]) -> None:
    if names:
        db.execute("DELETE FROM sync_files WHERE name IN ?", [names])


def outdate(db: Database, keys: Sequence[str]) -> None:
    db.execute("UPDATE sync_copies SET stale = 1 WHERE key IN ?", [keys])


def stale_files(db: Database) -> set[str]:
    sql = "SELECT name FROM sync_files WHERE id IN (SELECT file FROM sync_copies WHERE stale = 1)"
    return set(db.column(sql))


def mark_sent(db: Database, keys: Sequence[str]) -> None:
    db.execute("UPDATE sync_items SET unsent = 0 WHERE key IN ?", [keys])


def queue_unsent(db: Database, of_files: Sequence[str] = (), unless_in: Sequence[str] = ()) -> None:
    """Have the items of these files written again, with those that a sync had taken up when it was stopped."""
    held = "SELECT key FROM sync_copies WHERE file IN (SELECT id FROM sync_files WHERE name IN ?)"
    if of_files:
        db.execute(f"UPDATE sync_items SET unsent = 1 WHERE key IN ({held} EXCEPT {held})", [of_files, unless_in])
    if db.value("SELECT 1 FROM sync_items WHERE unsent = 1 LIMIT 1"):
        sql = f"INSERT OR IGNORE INTO sync_changes (key, at) SELECT key, {_NOW} FROM sync_items WHERE unsent = 1"
        db.execute(sql)


# What follows a merge


def review_later(db: Database, memory_id: int, loser: int = 0) -> None:
    db.execute("INSERT OR IGNORE INTO sync_reviews VALUES (?, ?)", [memory_id, loser])


def awaits_review(db: Database) -> bool:
    return bool(db.value("SELECT 1 FROM sync_reviews LIMIT 1"))


def take_reviews(db: Database, limit: int) -> list[int]:
    """The newest memories to review. Each successor that lost out stays a version, unless someone parted the two."""
    page = "SELECT rowid FROM sync_reviews ORDER BY memory_id DESC LIMIT ?"
    taken = db.rows(f"DELETE FROM sync_reviews WHERE rowid IN ({page}) RETURNING memory_id, loser", [limit])
    parted = "SELECT 1 FROM conflicts WHERE first_id = ? AND second_id = ? AND (kept <> 0 OR reason = ?)"
    for pair in (sorted(each) for each in taken if each[1]):
        both_exist = db.value("SELECT count(*) FROM memories WHERE id IN ?", [pair]) == 2
        if both_exist and not db.value(parted, [*pair, conflicts.PARTED]):
            conflicts.join_versions(db, *pair)
    return sorted({memory_id for memory_id, _ in taken}, reverse=True)


def has_own_facts(db: Database, workspace: str, project: str) -> bool:
    """Whether a current fact of the project was first saved here."""
    sql = """SELECT 1 FROM memories WHERE workspace = ? AND project = ? AND form = 'fact' AND ended IS NULL
        AND coalesce((SELECT own FROM sync_items WHERE key = json_array('memory', uid)), 1) LIMIT 1"""
    return bool(db.value(sql, [workspace, project]))
