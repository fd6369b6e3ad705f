"""Relations between entities, each read together with the memory that states it."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from keptwell.store.engine import Database
from keptwell.store.filters import Filter

Method = Literal["rule", "model", "hand"]

_JOINED = "relations AS r CROSS JOIN memories AS m WHERE m.id = r.memory_id"
_COLUMNS = """r.id, r.subject, r.predicate, r.object, r.method, r.span_start, r.span_end,
    m.id, m.project, m.origin, m.owner, m.valid_from, m.said_at, m.valid_to, m.superseded_by"""


class Edge(NamedTuple):
    id: int
    subject: int
    predicate: str
    object: int
    method: Method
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


def add(db: Database, memory_id: int, method: Method, rows: Sequence[tuple[int, str, int, bool, int, int]]) -> None:
    """Rows of subject, predicate, object, whether denied, and the span that says so."""
    db.execute_many(
        """INSERT INTO relations (memory_id, method, subject, predicate, object, denied, span_start, span_end)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
        [(memory_id, method, a, predicate, b, int(denied), start, end) for a, predicate, b, denied, start, end in rows],
    )


def clear_derived(db: Database, memory_id: int) -> list[int]:
    """Delete what the rules found in a memory, and return the keys that its other relations use."""
    db.execute("DELETE FROM relations WHERE memory_id = ? AND method = 'rule'", [memory_id])
    rows = db.rows("SELECT subject, object FROM relations WHERE memory_id = ?", [memory_id])
    return [key for row in rows for key in row]


def page(
    db: Database,
    where: Filter,
    limit: int,
    *,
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
    condition = " AND ".join(test for test, _ in tests)
    return _select(db, where, condition, [value for _, value in tests], f"ORDER BY {order} DESC LIMIT {int(limit)}")


def stated_in(db: Database, where: Filter, memory_id: int) -> list[Edge]:
    return _select(db, where, "r.memory_id = ? AND r.denied = 0", [memory_id], "ORDER BY r.id")


def denials(db: Database, where: Filter, subjects: Sequence[int] | None = None) -> list[Edge]:
    if subjects is None:
        return _select(db, where, "r.denied = 1", [], "")
    return _select(db, where, "r.denied = 1 AND r.subject IN ?", [list(subjects)], "")


def predicates(db: Database, where: Filter) -> list[str]:
    sql, params = where.sql()
    return [name for (name,) in db.rows(f"SELECT DISTINCT r.predicate FROM {_JOINED} AND {sql} ORDER BY 1", params)]


def count(db: Database, where: Filter) -> int:
    sql, params = where.sql()
    return int(db.value(f"SELECT count(*) FROM {_JOINED} AND r.denied = 0 AND {sql}", params))


def renames(db: Database, where: Filter) -> list[Edge]:
    return _select(db, where, "r.predicate = 'same_as' AND r.denied = 0", [], "")


def _select(db: Database, where: Filter, condition: str, params: Sequence[Any], tail: str) -> list[Edge]:
    sql, filter_params = where.sql()
    rows = db.rows(f"SELECT {_COLUMNS} FROM {_JOINED} AND {condition} AND {sql} {tail}", [*params, *filter_params])
    return [Edge(*row) for row in rows]
