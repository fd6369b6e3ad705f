"""Pairs of facts that may contradict each other. A pair is open while both are current and nobody kept both."""

from collections.abc import Sequence
from typing import Any

from keptwell.store.engine import Database
from keptwell.store.filters import Filter
from keptwell.text.times import now_micros

VERSIONS = "an earlier version came back"
"""The reason of a pair whose two sides are versions of one memory, which they stay whether or not it is open."""
PARTED = "one replaced the other"
PACKAGES = "each holds in its package"
"""The reason of a kept pair whose sides contradict each other. An index names it."""

_OPEN = """FROM conflicts AS c CROSS JOIN memories AS m CROSS JOIN memories AS other
    WHERE m.id = c.first_id AND other.id = c.second_id AND c.kept = 0 AND m.ended IS NULL AND other.ended IS NULL"""
_INSERT = """INSERT INTO conflicts (first_id, second_id, reason, kept, created_at) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (first_id, second_id) DO"""


def flag(db: Database, one: int, other: int, reason: str) -> bool:
    """Open a conflict, and say whether the pair is a new one."""
    return bool(db.execute(f"{_INSERT} NOTHING", [*sorted((one, other)), reason, 0, now_micros()]))


def set_kept(db: Database, one: int, other: int, kept: bool) -> None:
    db.execute(f"{_INSERT} UPDATE SET kept = excluded.kept", [*sorted((one, other)), "", int(kept), now_micros()])


def join_versions(db: Database, one: int, other: int) -> None:
    _put(db, one, other, VERSIONS, kept=False)


def versions_joined(db: Database, ids: Sequence[int]) -> set[int]:
    """Both sides of each pair of versions that has one of these memories."""
    return _sides(db, ids, "reason = ?", VERSIONS)


def part_versions(db: Database, ids: Sequence[int]) -> None:
    """Someone has said that these are different memories."""
    sql = "UPDATE conflicts SET reason = ? WHERE reason = ? AND (first_id IN ? OR second_id IN ?)"
    db.execute(sql, [PARTED, VERSIONS, ids, ids])


def keep_in_packages(db: Database, one: int, other: int) -> None:
    _put(db, one, other, PACKAGES, kept=True)


def in_other_packages(db: Database, memory_id: int) -> set[int]:
    """The facts that contradict this one, each in a package of its own."""
    return _sides(db, [memory_id], "reason = ?", PACKAGES) - {memory_id}


def package_pairs(db: Database, workspace: str, project: str) -> tuple[tuple[int, str, int, str], ...]:
    """The pairs of current facts that each hold in their own packages: each side's id and `meta`."""
    sql = f"""SELECT m.id, m.meta, other.id, other.meta FROM conflicts AS c CROSS JOIN memories AS m
        CROSS JOIN memories AS other WHERE c.reason = '{PACKAGES}' AND m.id = c.first_id AND other.id = c.second_id
        AND c.kept = 1 AND m.ended IS NULL AND other.ended IS NULL AND m.workspace = ? AND m.project = ?"""
    return tuple(db.rows(sql, [workspace, project]))


def kept_with(db: Database, memory_id: int) -> set[int]:
    return _sides(db, [memory_id], "kept = 1") - {memory_id}


def kept_by_choice(db: Database, ids: Sequence[int]) -> set[int]:
    """The other facts of which someone has said that they hold beside one of these."""
    return _sides(db, ids, "kept = 1 AND reason <> ?", PACKAGES) - set(ids) if ids else set()


def rivals(db: Database, ids: Sequence[int]) -> dict[int, list[int]]:
    """For each of these facts, and each of their rivals, the facts that it has an open conflict with."""
    found: dict[int, list[int]] = {}
    sql = f"SELECT c.first_id, c.second_id {_OPEN} AND (c.first_id IN ? OR c.second_id IN ?) ORDER BY 1, 2"
    for first, second in db.rows(sql, [list(ids), list(ids)]):
        found.setdefault(first, []).append(second)
        found.setdefault(second, []).append(first)
    return found


def open_pairs(db: Database, where: Filter, limit: int, offset: int = 0) -> list[tuple[int, int, str]]:
    sql, params = _within(where)
    page = f"SELECT c.first_id, c.second_id, c.reason {_OPEN} AND {sql} ORDER BY 2 DESC, 1 DESC LIMIT ? OFFSET ?"
    return db.rows(page, [*params, limit, offset])


def count_open(db: Database, where: Filter) -> int:
    sql, params = _within(where)
    return int(db.value(f"SELECT count(*) {_OPEN} AND {sql}", params))


def _sides(db: Database, ids: Sequence[int], condition: str, *params: str) -> set[int]:
    sql = f"SELECT first_id, second_id FROM conflicts WHERE {condition} AND (first_id IN ? OR second_id IN ?)"
    return {each for pair in db.rows(sql, [*params, ids, ids]) for each in pair}


def _within(where: Filter) -> tuple[str, list[Any]]:
    """A conflict is open only where both its sides hold."""
    gone = list(where.left_out())
    return (f"{where.sql} AND NOT (other.id IN ?)", [*where.params, gone]) if gone else (where.sql, where.params)


def _put(db: Database, one: int, other: int, reason: str, *, kept: bool) -> None:
    sql = f"{_INSERT} UPDATE SET reason = excluded.reason, kept = excluded.kept"
    db.execute(sql, [*sorted((one, other)), reason, int(kept), now_micros()])
