"""Pairs of facts that may contradict each other. A pair is open while both are current and nobody kept both."""

from collections.abc import Sequence

from keptwell.store.engine import Database
from keptwell.store.filters import Filter
from keptwell.text.times import now_micros

_OPEN = """FROM conflicts AS c CROSS JOIN memories AS m CROSS JOIN memories AS other
    WHERE m.id = c.first_id AND other.id = c.second_id AND c.kept = 0 AND m.ended IS NULL AND other.ended IS NULL"""
_INSERT = """INSERT INTO conflicts (first_id, second_id, reason, kept, created_at) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (first_id, second_id) DO"""


def flag(db: Database, one: int, other: int, reason: str) -> bool:
    """Open a conflict, and say whether the pair is a new one."""
    return bool(db.execute(f"{_INSERT} NOTHING", [*sorted((one, other)), reason, 0, now_micros()]))


def set_kept(db: Database, one: int, other: int, kept: bool) -> None:
    db.execute(f"{_INSERT} UPDATE SET kept = excluded.kept", [*sorted((one, other)), "", int(kept), now_micros()])


def kept_with(db: Database, memory_id: int) -> set[int]:
    sql = "SELECT first_id, second_id FROM conflicts WHERE kept = 1 AND (first_id = ? OR second_id = ?)"
    return {each for pair in db.rows(sql, [memory_id, memory_id]) for each in pair} - {memory_id}


def rivals(db: Database, ids: Sequence[int]) -> dict[int, list[int]]:
    """For each of these facts, and each of their rivals, the facts that it has an open conflict with."""
    found: dict[int, list[int]] = {}
    sql = f"SELECT c.first_id, c.second_id {_OPEN} AND (c.first_id IN ? OR c.second_id IN ?) ORDER BY 1, 2"
    for first, second in db.rows(sql, [list(ids), list(ids)]):
        found.setdefault(first, []).append(second)
        found.setdefault(second, []).append(first)
    return found


def open_pairs(db: Database, where: Filter, limit: int, offset: int = 0) -> list[tuple[int, int, str]]:
    sql, params = where.sql()
    page = f"SELECT c.first_id, c.second_id, c.reason {_OPEN} AND {sql} ORDER BY 2 DESC, 1 DESC LIMIT ? OFFSET ?"
    return [(first, second, reason) for first, second, reason in db.rows(page, [*params, limit, offset])]


def count_open(db: Database, where: Filter) -> int:
    sql, params = where.sql()
    return int(db.value(f"SELECT count(*) {_OPEN} AND {sql}", params))
