"""The graph's tables: mentions of entities, relations, aliases and code anchors."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from keptwell.records import GLOBAL, Record
from keptwell.store import pods
from keptwell.store.engine import UNLESS_THERE, Database, updating
from keptwell.store.filters import Filter
from keptwell.text.keys import key_of
from keptwell.text.times import now_micros

# Which memories name which entities.

_BATCH = 250
# A cross join keeps SQLite from starting at the memories; PostgreSQL chooses its own order either way.
_JOINED = "mentions AS n CROSS JOIN memories AS m WHERE m.id = n.memory_id"


class Named(NamedTuple):
    """An entity under one of its keys: the id and spelling of its first mention, and the type of its last."""

    id: int
    name: str
    type: str


class Unsaved(NamedTuple):
    """A memory that is about to be stored, with what decides the names that it can know."""

    text: str
    form: str
    workspace: str
    project: str
    visibility: str
    id: int = 0


def add_mentions(db: Database, memory_id: int, rows: Sequence[tuple[int, str, str, str]]) -> None:
    """Rows of key, name, folded name and type. A mention that is already there keeps its id."""
    db.execute_many(
        """INSERT INTO mentions (memory_id, entity, name, folded, type) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (memory_id, entity) DO UPDATE SET name = excluded.name, type = excluded.type""",
        [(memory_id, *row) for row in rows],
    )


def keep_mentions(db: Database, memory_id: int, keys: Sequence[int]) -> None:
    if stale := set(keys_in(db, [memory_id])) - set(keys):
        db.execute("DELETE FROM mentions WHERE memory_id = ? AND entity IN ?", [memory_id, sorted(stale)])


def drop_erased_mentions(db: Database, memory_id: int, text: str) -> None:
    """After part of a memory's text was erased, delete its mentions of names that the rest does not hold."""
    remaining = text.casefold()
    rows = db.rows("SELECT entity, name FROM mentions WHERE memory_id = ?", [memory_id])
    keep_mentions(db, memory_id, [key for key, name in rows if name.casefold() in remaining])


def known_types(db: Database, record: Record | Unsaved, keys: Sequence[int]) -> dict[int, str]:
    """The types of those keys that the record's readers already know: its project's things, and any person."""
    latest = f"""SELECT n.type FROM {_JOINED} AND n.entity = w.key AND m.workspace = ? AND m.id <> ?
        AND (m.project IN (?, ?) OR n.type = 'person') AND m.visibility IN ('shared', ?)
        AND coalesce(m.ended, '') <> 'forgotten' ORDER BY n.id DESC LIMIT 1"""
    params = [record.workspace, record.id, record.project, GLOBAL, record.visibility]
    return {key: kind for key, kind in _for_each(db, keys, f"({latest})", params) if kind}


def describe_entities(db: Database, where: Filter, keys: Sequence[int]) -> dict[int, Named]:
    """Those of the keys that a memory within the filter mentions."""
    one = f"FROM {_JOINED} AND n.entity = w.key AND {where.sql} ORDER BY n.id"
    found = _for_each(db, keys, f"(SELECT n.id {one} LIMIT 1), (SELECT n.type {one} DESC LIMIT 1)", where.params * 2)
    firsts = [first for _, first, _ in found if first]
    names = dict(db.rows("SELECT id, name FROM mentions WHERE id IN ?", [firsts])) if firsts else {}
    return {key: Named(first, names[first], kind) for key, first, kind in found if first in names}


def key_by_id(db: Database, where: Filter, mention_id: int) -> int | None:
    key = db.value(f"SELECT n.entity FROM {_JOINED} AND n.id = ? AND {where.sql}", [mention_id, *where.params])
    return None if key is None else int(key)


def matching_entities(
    db: Database, where: Filter, words: Sequence[str], kind: str | None, limit: int
) -> list[tuple[int, str]]:
    """Keys and folded names that contain all of the words, the most mentioned first."""
    tests = ["replace(n.folded, ?, '') <> n.folded"] * len(words) + (["n.type = ?"] if kind else [])
    sql = f"""SELECT n.entity, n.folded FROM {_JOINED} AND {" AND ".join([*tests, where.sql])}
        GROUP BY n.entity, n.folded ORDER BY count(*) DESC, length(n.folded), n.folded LIMIT ?"""
    return db.rows(sql, [*words, *([kind] if kind else []), *where.params, limit])


def keys_in(db: Database, memory_ids: Sequence[int]) -> list[int]:
    return list(dict.fromkeys(db.column("SELECT entity FROM mentions WHERE memory_id IN ? ORDER BY id", [memory_ids])))


def memory_ids(db: Database, where: Filter, keys: Sequence[int], limit: int) -> list[int]:
    """The memories that mention any of the keys, last saved first."""
    query = f"SELECT m.id FROM {_JOINED} AND n.entity = ? AND {where.sql} ORDER BY n.id DESC LIMIT ?"
    found = {each for key in keys for each in db.column(query, [key, *where.params, limit])}
    return sorted(found, reverse=True)[:limit]


def count_memories(db: Database, where: Filter, keys: Sequence[int]) -> int:
    query = f"SELECT count(DISTINCT m.id) FROM {_JOINED} AND n.entity IN ? AND {where.sql}"
    return int(db.value(query, [keys, *where.params]))


def count_keys(db: Database, where: Filter) -> int:
    return int(db.value(f"SELECT count(DISTINCT n.entity) FROM {_JOINED} AND {where.sql}", where.params))


def linkable(db: Database, workspace: str) -> list[int]:
    """The caller's facts and notes, and those of their chunks that were linked when they were ingested."""
    sql = """SELECT id FROM memories AS m WHERE workspace = ? AND owner = ?
        AND (form IN ('fact', 'note') OR EXISTS (SELECT 1 FROM mentions WHERE memory_id = m.id)) ORDER BY id"""
    return db.column(sql, [workspace, db.owner])


def _for_each(db: Database, keys: Sequence[int], columns: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Run subqueries for each key that is mentioned, as `w.key`. Unlike a grouped join, it costs no more for a hub."""
    found, mentioned = [], "(SELECT 1 FROM mentions WHERE entity = w.key LIMIT 1) IS NOT NULL"
    for start in range(0, len(keys), _BATCH):
        batch = keys[start : start + _BATCH]
        values = ", ".join(["(CAST(? AS BIGINT))"] * len(batch))
        sql = f"WITH w (key) AS (VALUES {values}) SELECT w.key, {columns} FROM w WHERE {mentioned}"
        found += db.rows(sql, [*batch, *params])
    return found


# Relations between entities, each read together with the memory that states it.

Method = Literal["rule", "model", "hand"]

_STATED = "relations AS r CROSS JOIN memories AS m WHERE m.id = r.memory_id"
_EDGE_COLUMNS = """r.id, r.subject, r.predicate, r.object, r.span_start, r.span_end,
    m.id, m.project, m.origin, m.owner, m.valid_from, m.said_at, m.valid_to, m.superseded_by"""


class Edge(NamedTuple):
    id: int
    subject: int
    predicate: str
    object: int
    start: int
    end: int
    memory_id: int
    project: str
    origin: str
    owner: str
    valid_from: int
    said_at: int
    valid_to: int | None
    ended_by: int | None


def add_relations(
    db: Database, memory_id: int, method: Method, rows: Sequence[tuple[int, str, int, bool, int, int]]
) -> None:
    """Rows of subject, predicate, object, whether denied, and the span that says so."""
    db.execute_many(
        """INSERT INTO relations (memory_id, method, subject, predicate, object, denied, span_start, span_end)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
        [(memory_id, method, a, predicate, b, int(denied), start, end) for a, predicate, b, denied, start, end in rows],
    )


def clear_derived_relations(db: Database, memory_id: int) -> list[int]:
    """Delete what the rules found in a memory, and return the keys that its other relations use."""
    db.execute("DELETE FROM relations WHERE memory_id = ? AND method = 'rule'", [memory_id])
    rows = db.rows("SELECT subject, object FROM relations WHERE memory_id = ?", [memory_id])
    return [key for row in rows for key in row]


def can_derive_again(db: Database, memory_ids: Sequence[int]) -> bool:
    """Whether these memories are all the caller's, with no relation but those that the rules found."""
    sql = """SELECT 1 FROM memories AS m WHERE id IN ?
        AND (owner <> ? OR EXISTS (SELECT 1 FROM relations WHERE memory_id = m.id AND method <> 'rule')) LIMIT 1"""
    return not db.value(sql, [list(memory_ids), db.owner])


def relations_page(
    db: Database,
    where: Filter,
    limit: int,
    subjects: Sequence[int] | None = None,
    objects: Sequence[int] | None = None,
    predicates: Sequence[str] | None = None,
    below: int | None = None,
) -> list[Edge]:
    """Stated relations, last saved first. `below` is the id at which the previous page ended."""
    tests: list[tuple[str, Any]] = [("r.denied = ?", 0)]
    for column, values in (("subject", subjects), ("object", objects), ("predicate", predicates)):
        if values is not None:  # one value is read from its index in order, with no sort
            tests.append((f"r.{column} = ?", values[0]) if len(values) == 1 else (f"r.{column} IN ?", list(values)))
    if below is not None:
        tests.append(("r.id < ?", below))
    order = "r.id + 0" if subjects and objects else "r.id"  # for a pair, the index on both beats the ordered one
    conditions, params = zip(*tests, strict=True)
    return _edges(db, where, " AND ".join(conditions), *params, tail=f"ORDER BY {order} DESC LIMIT {int(limit)}")


def stated_in(db: Database, where: Filter, memory_id: int) -> list[Edge]:
    return _edges(db, where, "r.memory_id = ? AND r.denied = 0", memory_id, tail="ORDER BY r.id")


def denials(db: Database, where: Filter, subjects: Sequence[int] | None = None) -> list[Edge]:
    if subjects is None:
        return _edges(db, where, "r.denied = 1")
    return _edges(db, where, "r.denied = 1 AND r.subject IN ?", subjects)


def predicates(db: Database, where: Filter) -> list[str]:
    return db.column(f"SELECT DISTINCT r.predicate FROM {_STATED} AND {where.sql} ORDER BY 1", where.params)


def count_relations(db: Database, where: Filter) -> int:
    return int(db.value(f"SELECT count(*) FROM {_STATED} AND r.denied = 0 AND {where.sql}", where.params))


def _edges(db: Database, where: Filter, condition: str, *params: object, tail: str = "") -> list[Edge]:
    sql = f"SELECT {_EDGE_COLUMNS} FROM {_STATED} AND {condition} AND {where.sql} {tail}"
    return [Edge(*row) for row in db.rows(sql, [*params, *where.params])]


# Which keys stand for one entity.


class Aliases:
    """Groups of keys, each led by the key whose name the entity goes by."""

    def __init__(self, events: Iterable[tuple[int, int]]) -> None:
        """Replay pairs of alias and target in order. A key that is its own target leaves its group."""
        self._groups: dict[int, list[int]] = {}
        for alias, target in events:
            if alias == target:
                self._split(alias)
            else:
                self._merge(alias, target)

    def group(self, key: int) -> list[int]:
        return self._groups.get(key) or [key]

    def leader(self, key: int) -> int:
        return self.group(key)[0]

    def spread(self, keys: Iterable[int]) -> list[int]:
        """The keys, with all that stand for the same entities."""
        return list(dict.fromkeys(member for key in keys for member in self.group(key)))

    def merged(self) -> list[int]:
        """The keys that share an entity with another."""
        return [key for key, group in self._groups.items() if len(group) > 1]

    def _merge(self, alias: int, target: int) -> None:
        renamed_back = [target] if self.leader(alias) == self.leader(target) else []
        members = list(dict.fromkeys([*renamed_back, *self.group(target), *self.group(alias)]))
        self._groups |= dict.fromkeys(members, members)

    def _split(self, key: int) -> None:
        if key in self._groups:
            self._groups.pop(key).remove(key)


def load_aliases(db: Database, where: Filter) -> Aliases:
    """From the renames that memories state, the names on person pods, and merges and splits by hand."""
    renames = _edges(db, where, "r.predicate = 'same_as' AND r.denied = 0")
    events = [(edge.said_at, edge.subject, edge.object) for edge in renames]
    events += [
        (pod.created_at, key_of(other), key_of(pod.name))
        for pod in pods.stored(db, where.workspaces, "person")
        for other in pod.other_names
        if key_of(other) != key_of(pod.name)
    ]
    events += db.rows("SELECT created_at, alias, target FROM entity_aliases WHERE workspace IN ?", [where.workspaces])
    return Aliases((alias, target) for _, alias, target in sorted(events))


def add_aliases(db: Database, workspace: str, alias: int, target: int) -> None:
    row = {"workspace": workspace, "owner": db.owner, "alias": alias, "target": target, "created_at": now_micros()}
    db.insert("entity_aliases", row, updating("workspace, owner, alias, target", "created_at"))


# The files and symbols that memories are tied to.

_ANCHORED = "SELECT DISTINCT m.id FROM anchors AS a CROSS JOIN memories AS m WHERE m.id = a.memory_id"


class Anchor(NamedTuple):
    memory_id: int
    kind: str
    name: str
    base: str | None
    path: str | None


def add_anchors(db: Database, anchors: Sequence[Anchor]) -> None:
    db.insert_many("anchors", [each._asdict() for each in anchors], UNLESS_THERE)


def anchors_of(db: Database, memory_ids: Sequence[int]) -> list[Anchor]:
    sql = "SELECT memory_id, kind, name, base, path FROM anchors WHERE memory_id IN ? ORDER BY memory_id, kind, name"
    return [Anchor(*row) for row in db.rows(sql, [list(memory_ids)])]


def anchored(db: Database, where: Filter, project: str) -> list[int]:
    """The project's memories that have an anchor, oldest first."""
    return db.column(f"{_ANCHORED} AND {where.sql} AND m.project = ? ORDER BY 1", [*where.params, project])


def anchored_on_file(db: Database, where: Filter, path: str) -> list[int]:
    """The latest memories that name a file, or a symbol that was seen in it."""
    return db.column(f"{_ANCHORED} AND {where.sql} AND a.path = ? ORDER BY 1 DESC LIMIT 20", [*where.params, path])


def set_anchor_path(db: Database, anchor: Anchor, path: str) -> None:
    db.execute("UPDATE anchors SET path = ? WHERE memory_id = ? AND kind = ? AND name = ?", [path, *anchor[:3]])


def delete_anchor(db: Database, anchor: Anchor) -> None:
    db.execute("DELETE FROM anchors WHERE memory_id = ? AND kind = ? AND name = ?", anchor[:3])
