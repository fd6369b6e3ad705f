"""A copy in arrays, indexed by memory id, of what searches scan: each row's shelf, length and vector.

It only ever narrows the field. What it returns is checked against the database, so a deleted row does no harm here.
"""

import numkong
import numpy as np
from numpy.typing import NDArray

from keptwell.store.filters import Filter
from keptwell.store.sqlite.database import SqliteDatabase

Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]
_LOAD_BATCH = 5_000
_UNREAD, _READ, _ABSENT = 0, 1, 2


def parse_ids(text: str | None) -> Ids:
    """Read a `group_concat`, which is many times faster than fetching one row per number."""
    return np.fromstring(text or "", dtype=np.int64, sep=",")


def quantise(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Scale each vector to fill int8. Its length is lost, which a cosine does not need."""
    peaks = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors * (127 / peaks)), dtype=np.int8)


class Shelves:
    """Each row's workspace, project and form (together, its shelf), and its length in terms."""

    def __init__(self) -> None:
        self.size = 1
        self.lengths = np.zeros(1024, np.int32)
        self._codes = np.zeros(1024, np.int32)
        self._names: dict[tuple[str, str, str], int] = {}
        self._masks: dict[object, tuple[Mask, int, float]] = {}

    def catch_up(self, db: SqliteDatabase, last_id: int) -> None:
        if last_id < self.size:
            return
        plan = "INDEXED BY memories_shelf" if self.size == 1 else "NOT INDEXED"
        groups = db.rows(
            f"SELECT workspace, project, form, group_concat(id), group_concat(length) FROM memories {plan} "
            "WHERE id BETWEEN ? AND ? GROUP BY 1, 2, 3",
            [self.size, last_id],
        )
        self.size = last_id + 1
        self._codes, self.lengths = _grown(self._codes, self.size), _grown(self.lengths, self.size)
        for workspace, project, form, ids, lengths in groups:
            rows = parse_ids(ids)
            self._codes[rows] = self._names.setdefault((workspace, project, form), len(self._names) + 1)
            self.lengths[rows] = parse_ids(lengths)
        self._masks.clear()

    def select(self, where: Filter) -> tuple[Mask, int, float]:
        """The rows on the shelves that the filter names, with their number and total length."""
        key = (where.workspaces, where.projects, where.forms)
        if key not in self._masks:
            wanted = np.zeros(len(self._names) + 1, np.bool_)
            for (workspace, project, form), code in self._names.items():
                wanted[code] = (
                    workspace in where.workspaces
                    and (where.projects is None or project in where.projects)
                    and (not where.forms or form in where.forms)
                )
            if len(self._masks) > 16:
                self._masks.clear()
            mask = wanted[self._codes[: self.size]]
            self._masks[key] = mask, int(np.count_nonzero(mask)), float(self.lengths[: self.size].sum(where=mask))
        return self._masks[key]


class Matrix:
    """One model's vectors. A row is read when a search first needs it, so other projects cost no memory."""

    def __init__(self, model: str, dimensions: int, sequence: int) -> None:
        self._model, self._sequence = model, sequence
        self._vectors = np.zeros((0, dimensions), np.int8)
        self._state = np.zeros(0, np.int8)

    def catch_up(self, db: SqliteDatabase, size: int, sequence: int) -> None:
        self._vectors, self._state = _grown(self._vectors, size), _grown(self._state, size)
        if sequence > self._sequence:
            sql = "SELECT group_concat(memory_id) FROM vectors WHERE sequence > ? AND memory_id < ?"
            self._state[parse_ids(db.value(sql, [self._sequence, size]))] = _UNREAD
            self._sequence = sequence

    def cosines(self, db: SqliteDatabase, vector: NDArray[np.float32], ids: Ids) -> tuple[Ids, NDArray[np.float64]]:
        """Those of the ids that have a vector, and their cosines."""
        if not (self._state[ids] == _READ).all():
            self._read(db, ids[self._state[ids] == _UNREAD])
            ids = ids[self._state[ids] == _READ]
        if not len(ids):
            return ids, np.zeros(0)
        first, last = int(ids.min()), int(ids.max())
        if len(ids) * 4 > last - first:  # scanning a range in place beats copying a quarter of it
            distances = np.asarray(numkong.angular(self._vectors[first : last + 1], quantise(vector)))[ids - first]
        else:
            distances = np.asarray(numkong.angular(self._vectors[ids], quantise(vector)))
        return ids, 1 - distances

    def _read(self, db: SqliteDatabase, ids: Ids) -> None:
        for start in range(0, len(ids), _LOAD_BATCH):
            batch = ids[start : start + _LOAD_BATCH]
            sql = "SELECT memory_id, vector FROM vectors WHERE memory_id IN ? AND model = ? AND length(vector) = ?"
            rows = db.rows(sql, [batch.tolist(), self._model, self._vectors.shape[1]])
            self._state[batch] = _ABSENT
            if rows:
                found = [memory_id for memory_id, _ in rows]
                self._vectors[found] = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
                self._state[found] = _READ


def _grown(array: NDArray[np.generic], size: int) -> NDArray:  # type: ignore[type-arg]
    if size <= len(array):
        return array
    larger = np.zeros((size + size // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
