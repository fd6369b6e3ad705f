"""Reading and writing rows of the one table of memories, and counting their use."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, combinations
from typing import Any, NamedTuple

from keptwell.records import GLOBAL, Episode, Record
from keptwell.store.engine import Database, Store
from keptwell.store.filters import Filter
from keptwell.text.keys import fingerprint
from keptwell.text.terms import index_terms
from keptwell.text.times import from_micros, now_micros, to_micros

_PLAIN = (
    *("id", "uid", "form", "text", "type", "confidence", "workspace", "project", "session", "agent", "origin"),
    *("speaker", "source", "position", "lang", "layer", "kind", "domain", "owner", "visibility", "ended"),
    *("superseded_by", "uses"),
)
_CODED = ("tags", "meta", "vital", "valid_from", "said_at", "recorded_at", "valid_to", "used_at")
_SELECT = f"""SELECT {", ".join(f"m.{column}" for column in _PLAIN + _CODED)},
    (SELECT name FROM projects WHERE uid = m.project) FROM memories AS m"""
# A fact that had been superseded keeps its `valid_to` when it is forgotten, but its tombstone is dated afresh.
_FORGOTTEN_AT = """coalesce((SELECT max(t.ended_at) FROM tombstones AS t WHERE t.workspace = m.workspace
    AND t.project = m.project AND t.fingerprint = m.fingerprint AND t.ended_at > m.valid_to), m.valid_to)"""


class Wording(NamedTuple):
    """As much of a fact as it takes to compare another with it. Times are in microseconds."""

    id: int
    text: str
    type: str
    visibility: str
    valid_from: int
    said_at: int
    ended: str | None

    @classmethod
    def of(cls, record: Record) -> "Wording":
        times = to_micros(record.at), to_micros(record.said_at)
        return cls(record.id, record.text, record.type, record.visibility, *times, record.ended)


def select(db: Database, condition: str, params: Sequence[Any] = ()) -> list[Record]:
    """The records that meet a condition on `memories AS m`, which may end in ORDER BY and LIMIT."""
    return [_record(row, db.owner) for row in db.rows(f"{_SELECT} WHERE {condition}", params)]


def pages(db: Database, condition: str, params: Sequence[Any], size: int = 2_000) -> Iterator[list[Record]]:
    """As `select`, in the order of ids and a page at a time."""
    last = 0
    while page := select(db, f"m.id > ? AND {condition} ORDER BY m.id LIMIT {size}", [last, *params]):
        yield page
        last = page[-1].id


def oldest_first(db: Database, where: Filter) -> Iterator[Record]:
    return chain.from_iterable(pages(db, where.sql, where.params))


def own_pages(db: Database, size: int) -> Iterator[list[Record]]:
    return pages(db, "m.owner = ?", [db.owner], size)


def load(db: Database, ids: Iterable[int]) -> list[Record]:
    """The records that exist, in the order asked for."""
    wanted = list(ids)
    found = {record.id: record for record in select(db, "m.id IN ?", [wanted])} if wanted else {}
    return [found[each] for each in wanted if each in found]


def wordings(db: Database, ids: Sequence[int]) -> list[Wording]:
    """As `load`, at a fraction of its cost."""
    rows = db.rows(f"SELECT {', '.join(Wording._fields)} FROM memories WHERE id IN ?", [ids]) if ids else []
    found = {row[0]: row for row in rows}
    return [Wording._make(found[each]) for each in ids if each in found]


def find(db: Database, key: int | str) -> Record | None:
    return next(iter(select(db, "m.id = ?" if isinstance(key, int) else "m.uid = ?", [key])), None)


def newest(db: Database, where: Filter, limit: int, offset: int = 0) -> list[Record]:
    """By when they were said, or forgotten ones by when they were forgotten."""
    return load(db, newest_ids(db, where, limit, offset))


def newest_ids(db: Database, where: Filter, limit: int, offset: int = 0, *, own: bool = False) -> list[int]:
    sql, params = where.sql, where.params
    if own and db.owner:
        sql, params = f"{sql} AND m.owner IN (?, '')", [*params, db.owner]
    order = _FORGOTTEN_AT if where.forgotten else "m.valid_from"
    page = f"SELECT id FROM memories AS m WHERE {sql} ORDER BY {order} DESC, m.id DESC LIMIT ? OFFSET ?"
    return db.column(page, [*params, limit, offset])


def count(db: Database, where: Filter) -> int:
    return int(db.value(f"SELECT count(*) FROM memories AS m WHERE {where.sql}", where.params))


def same_words(db: Database, text: str, workspace: str, project: str) -> list[Record]:
    """The facts of a project, ended ones too, that share the text's fingerprint."""
    found = select(db, "m.form = 'fact' AND m.fingerprint = ? ORDER BY m.id", [fingerprint(text)])
    return [each for each in found if (each.workspace, each.project) == (workspace, project)]


def fingerprints_seen(db: Database, fingerprints: Sequence[str], workspace: str, project: str) -> set[str]:
    """Those that any fact has, or a tombstone of this project."""
    sql = """SELECT fingerprint FROM memories WHERE form = 'fact' AND fingerprint IN ?
        UNION SELECT fingerprint FROM tombstones WHERE workspace = ? AND project = ? AND fingerprint IN ?"""
    return set(db.column(sql, [fingerprints, workspace, project, fingerprints]))


def predecessors(db: Database, ids: Sequence[int]) -> list[Record]:
    return select(db, "m.superseded_by IN ?", [list(ids)])


def around(db: Database, record: Record, reach: int) -> list[Record]:
    """A turn with its neighbours in the session, or a chunk with those in the document."""
    column = "session" if record.form == "turn" else "source"
    if record.position is None or (within := getattr(record, column)) is None:
        return [record]
    condition = f"m.{column} = ? AND m.position BETWEEN ? AND ? ORDER BY m.position, m.id"
    return [
        each
        for each in select(db, condition, [within, record.position - reach, record.position + reach])
        if (each.workspace, each.owner, each.form) == (record.workspace, record.owner, record.form)
        and (each.ended != "forgotten" or each.id == record.id)
    ]


def ids_of(db: Database, uids: Sequence[str]) -> dict[str, int]:
    return dict(db.rows("SELECT uid, id FROM memories WHERE uid IN ?", [list(uids)])) if uids else {}


def terms_of(db: Database, ids: Sequence[int]) -> dict[int, str]:
    return dict(db.rows("SELECT id, terms FROM memories WHERE id IN ?", [ids]))


def next_position(db: Database, session: str) -> int:
    """The place for a session's next turn."""
    sql = "SELECT position FROM memories WHERE session = ? AND form = 'turn' ORDER BY position DESC LIMIT 1"
    last = db.value(sql, [session])
    return 0 if last is None else int(last) + 1


def derived(text: str, tags: Sequence[str], meta: Mapping[str, Any]) -> dict[str, Any]:
    """The columns that follow from what a memory says."""
    terms = index_terms(" ".join([text, *tags, str(meta.get("heading", "")), str(meta.get("keywords", ""))]))
    return {"fingerprint": fingerprint(text), "length": len(terms), "terms": " ".join(terms)}


def insert(store: Store, rows: Sequence[Mapping[str, Any]]) -> list[int]:
    """Store rows that have the same columns, `derived` ones included, and make them searchable by keyword."""
    if not rows:
        return []
    with store.db.transaction():
        store.db.insert_many("memories", rows)
        known = ids_of(store.db, [row["uid"] for row in rows])
        ids = [known[row["uid"]] for row in rows]
        store.index.add([(each, row["terms"]) for each, row in zip(ids, rows, strict=True)])
    return ids


def insert_one(store: Store, row: Mapping[str, Any]) -> Record:
    """As `insert`, within the caller's transaction."""
    store.db.insert("memories", row)
    [record] = select(store.db, "m.uid = ?", [row["uid"]])
    store.index.add([(record.id, row["terms"])])
    return record


def change(db: Database, memory_id: int, **columns: Any) -> bool:
    """Set columns of one row. False if it is gone, or is not the caller's to change."""
    return db.update("memories", {"id": memory_id}, columns)


def set_successor(db: Database, uid: str, successor: str) -> None:
    """Link an ended memory of the caller's to what replaced it, unless it has a successor."""
    sql = """UPDATE memories SET superseded_by = (SELECT id FROM memories WHERE uid = ?)
        WHERE uid = ? AND owner = ? AND ended IS NOT NULL AND superseded_by IS NULL"""
    db.execute(sql, [successor, uid, db.owner])


def delete(db: Database, ids: Sequence[int]) -> int:
    """Remove rows for good, with all that refers to them."""
    return db.execute("DELETE FROM memories WHERE id IN ?", [list(ids)])


def _record(row: Sequence[Any], reader: str) -> Record:
    plain = dict(zip(_PLAIN, row, strict=False))
    tags, meta, vital, valid_from, said_at, recorded_at, valid_to, used_at, project_name = row[len(_PLAIN) :]
    if plain["owner"] not in (reader, ""):
        plain["origin"] = "teammate"
    everywhere = plain["project"] == GLOBAL
    return (Episode if plain["form"] == "episode" else Record)(
        **plain,
        project_name=project_name or plain["project"] or "unfiled",
        tags=json.loads(tags),
        meta=json.loads(meta),
        vital=bool(vital),
        at=from_micros(valid_from),
        said_at=from_micros(said_at),
        recorded_at=from_micros(recorded_at),
        valid_to=from_micros(valid_to),
        used_at=from_micros(used_at),
        current=plain["ended"] is None,
        level="shared" if everywhere else "short-term" if plain["type"] == "context" else "long-term",
    )


# How often memories are used, alone and together.

_MOST_PAIRED = 12


def record_use(db: Database, ids: Sequence[int]) -> None:
    db.execute("UPDATE memories SET uses = uses + 1, used_at = ? WHERE id IN ?", [now_micros(), list(ids)])
    db.execute_many(
        """INSERT INTO used_together (first_id, second_id, times) VALUES (?, ?, 1)
        ON CONFLICT (first_id, second_id) DO UPDATE SET times = used_together.times + 1""",
        list(combinations(sorted(set(ids[:_MOST_PAIRED])), 2)),
    )


def used_together(db: Database, memory_id: int) -> dict[int, int]:
    """The memories that were used with this one, and how many times."""
    sql = """SELECT second_id, times FROM used_together WHERE first_id = ?
        UNION ALL SELECT first_id, times FROM used_together WHERE second_id = ?"""
    return dict(db.rows(sql, [memory_id, memory_id]))


def unused(db: Database, where: Filter, since: Mapping[str, int], default: int, limit: int) -> list[int]:
    """Memories with under two uses and none since their type's cut-off time, the longest overdue first.

    What a commit decided is history, as old as the commit, and does not fade for want of use.
    """
    aging = "m.uses < 2 AND m.origin <> 'git'"
    cutoff = f"CASE m.type {'WHEN ? THEN CAST(? AS BIGINT) ' * len(since)}ELSE CAST(? AS BIGINT) END"
    touched = "CASE WHEN m.used_at > m.said_at THEN m.used_at ELSE m.said_at END"
    aged = f"SELECT m.id, {touched} - {cutoff} AS slack FROM memories AS m WHERE {aging} AND {where.sql}"
    params = [*chain.from_iterable(since.items()), default, *where.params, limit]
    return db.column(f"SELECT id FROM ({aged}) AS aged WHERE slack < 0 ORDER BY slack, id LIMIT ?", params)
