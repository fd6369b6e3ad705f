"""The light rows that the scorer reads, before any text is fetched."""

from collections.abc import Sequence
from typing import Any

from keptwell.store.engine import Candidate, Database
from keptwell.store.filters import Filter

COLUMNS = ", ".join(f"m.{name}" for name in Candidate._fields)


def load(db: Database, ids: Sequence[int], where: Filter | None = None) -> list[Candidate]:
    """The rows that exist, and that pass the filter if there is one."""
    return list(map(Candidate._make, _select(db, COLUMNS, "?", [ids], where)))


def passing(db: Database, ids: Sequence[int], where: Filter) -> list[int]:
    """Those of the ids whose rows pass the filter."""
    return [each for (each,) in _select(db, "m.id", "?", [ids], where)]


def around(db: Database, turn_ids: Sequence[int], reach: int, where: Filter) -> list[Candidate]:
    """The other turns within `reach` places of these, in their own conversations."""
    near = """(SELECT near.id FROM memories AS turn CROSS JOIN memories AS near WHERE turn.id IN ?
        AND near.session = turn.session AND near.form = 'turn' AND near.id <> turn.id
        AND near.position BETWEEN turn.position - ? AND turn.position + ?)"""
    return list(map(Candidate._make, _select(db, COLUMNS, near, [turn_ids, reach, reach], where)))


def _select(db: Database, columns: str, ids: str, params: list[Any], where: Filter | None) -> list[tuple[Any, ...]]:
    sql, more = where.on_rows if where else ("1 = 1", [])
    # Inside a CASE, the filter cannot tempt the planner away from the primary key.
    condition = f"m.id IN {ids} AND CASE WHEN {sql} THEN 1 ELSE 0 END = 1"
    rows = db.rows(f"SELECT {columns} FROM memories AS m WHERE {condition}", params + more)
    left_out = where and where.left_out()  # often more ids than are asked about, so they are not sent along
    return [row for row in rows if row[0] not in left_out] if left_out else rows
