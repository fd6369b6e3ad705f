"""The database as each engine provides it. Everything else in the store is written against this."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from keptwell.text.times import to_micros

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from keptwell.store.index import Index

Vectors: TypeAlias = "NDArray[np.float32]"
Params = Sequence[Any]
Row = Mapping[str, Any]
"""Values by column. A list or a dict is stored as JSON, and a time as microseconds."""
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Database(Protocol):
    """Thread-safe. SQL uses `?`, and `IN ?` takes a list. Failures are raised as `StoreError`."""

    engine: str
    location: str
    """For people to read: it holds no password."""
    owner: str
    """Who is connected; empty on a single person's store."""

    def rows(self, sql: str, params: Params = (), *, prepare: bool | None = None) -> list[tuple[Any, ...]]:
        """With `prepare` False, a server plans the statement for these parameters, and not once for all."""

    def execute(self, sql: str, params: Params = ()) -> int:
        """Run one statement and return how many rows it changed."""

    def execute_many(self, sql: str, rows: Iterable[Params]) -> None: ...

    def transaction(self, lock: str | None = None, *, wait: float | None = None) -> AbstractContextManager[None]:
        """All or nothing, for this thread; it may be nested. Transactions with the same `lock` run one at a time."""

    def snapshot(self) -> AbstractContextManager[None]:
        """Have this thread's reads see one moment of the store, without blocking writers."""

    def scrub(self) -> list[str]:
        """Remove the traces of deleted rows from the engine's files, and name the places that may still hold some."""

    def check(self) -> list[str]:
        """Run the engine's integrity checks and return the problems."""

    def close(self) -> None: ...

    def value(self, sql: str, params: Params = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, params)
        return rows[0][0] if rows else None

    def column(self, sql: str, params: Params = ()) -> list[Any]:
        """The first column of each row."""
        return [row[0] for row in self.rows(sql, params)]

    def insert(self, table: str, row: Row, conflict: str = "") -> bool:
        """Write a row, and say whether it was. `conflict` is `UNLESS_THERE`, or comes from `updating`."""
        return bool(self.execute(_inserting(table, tuple(row), conflict), _encoded(row.values())))

    def insert_many(self, table: str, rows: Sequence[Row], conflict: str = "") -> None:
        """As `insert`, for rows that have the same columns."""
        if rows:
            columns = tuple(rows[0])
            values = [_encoded(row[name] for name in columns) for row in rows]
            self.execute_many(_inserting(table, columns, conflict), values)

    def update(self, table: str, key: Row, values: Row) -> bool:
        """Change the rows that have the `key`'s values, and say whether there were any that the caller may change."""
        sql = f"UPDATE {table} SET {equal(values, ', ')} WHERE {equal(key)}"
        return bool(self.execute(sql, [*_encoded(values.values()), *key.values()]))


UNLESS_THERE = "ON CONFLICT DO NOTHING"


def updating(key: str, *columns: str) -> str:
    """For an insert: where a row has the same `key`, set these of its columns."""
    return f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in columns)}"


def equal(columns: Iterable[str], joiner: str = " AND ") -> str:
    return joiner.join(f"{name} = ?" for name in columns)


@lru_cache(maxsize=128)
def _inserting(table: str, columns: tuple[str, ...], conflict: str) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) {conflict}"


def _encoded(values: Iterable[Any]) -> list[Any]:
    return [
        _as_json(each) if isinstance(each, (list, dict)) else to_micros(each) if isinstance(each, datetime) else each
        for each in values
    ]


@dataclass(frozen=True, slots=True)
class Store:
    db: Database
    index: "Index"


# Do a long job in short transactions, so that other writers get their turn.

Item = TypeVar("Item")

BATCH_SECONDS = 0.2
PAUSE_SECONDS = 0.01
"""SQLite keeps no queue for its write lock, so it has to lie free until those who wait have looked again."""


def in_batches(db: Database, items: Iterable[Item], write: Callable[[Item], object]) -> None:
    """Write each item. What was committed before a failure stays, so check the items first."""
    rest = iter(items)
    for number, first in enumerate(rest):
        if number:
            time.sleep(PAUSE_SECONDS)
        with db.transaction():
            deadline = time.monotonic() + BATCH_SECONDS
            for item in chain([first], rest):
                write(item)
                if time.monotonic() > deadline:
                    break
