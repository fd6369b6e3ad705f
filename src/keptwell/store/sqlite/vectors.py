"""One model's vectors in memory, as int8, indexed by memory id."""

import numpy as np
from numpy.typing import NDArray

from keptwell.store.sqlite.arrays import Ids, Mask, grown, parse_ids
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.store.sqlite.matrix import cosines, quantise
from keptwell.store.sqlite.signs import Signs

_BATCH = 5_000
_UNREAD, _READ, _ABSENT = 0, 1, 2


class VectorCache:
    """A row is read when a search first needs it, so other projects cost no memory."""

    def __init__(self, db: SqliteDatabase, model: str, dimensions: int, sequence: int) -> None:
        self._db, self._model, self._sequence = db, model, sequence
        self._vectors = np.zeros((0, dimensions), np.int8)
        self._state = np.zeros(0, np.int8)
        self._signs: Signs | None = None

    def catch_up(self, size: int, sequence: int) -> None:
        self._vectors, self._state = grown(self._vectors, size), grown(self._state, size)
        if sequence > self._sequence:
            sql = "SELECT group_concat(memory_id) FROM vectors WHERE sequence > ? AND memory_id < ?"
            self._state[parse_ids(self._db.value(sql, [self._sequence, size]))] = _UNREAD
            self._sequence = sequence

    def cosines(self, vector: NDArray[np.float32], ids: Ids) -> tuple[Ids, NDArray[np.float64]]:
        """Those of the ids that have a vector, and their cosines."""
        if not ((states := self._state[ids]) == _READ).all():
            self._read(ids[states == _UNREAD])
            ids = ids[self._state[ids] == _READ]
        if not len(ids):
            return ids, np.zeros(0)
        first, last = int(ids.min()), int(ids.max())
        if len(ids) * 4 > last - first:  # scanning a range in place beats copying a quarter of it
            return ids, cosines(self._vectors[first : last + 1], quantise(vector))[ids - first]
        return ids, cosines(self._vectors.take(ids, axis=0), quantise(vector))

    def shortlist(self, vector: NDArray[np.float32], mask: Mask, count: int) -> Ids:
        """About `count` rows of the mask, among which are nearly all of the nearest."""
        states = self._state[: len(mask)]
        if (lacking := mask & (states != _READ)).any():
            self._read(np.flatnonzero(lacking & (states == _UNREAD)))
            mask = mask & (states == _READ)
        if np.count_nonzero(mask) <= count:
            return np.flatnonzero(mask)
        if self._signs is None:
            read = np.flatnonzero(self._state == _READ)
            self._signs = Signs(self._vectors[read[:: len(read) // _BATCH + 1]])
            for start in range(0, len(read), _BATCH):
                self._signs.put(batch := read[start : start + _BATCH], self._vectors[batch])
        return self._signs.nearest(quantise(vector), mask, count)

    def _read(self, ids: Ids) -> None:
        """A batch comes as one blob, and as one range where it is dense, which is many times quicker than by row."""
        dimensions = self._vectors.shape[1]
        for start in range(0, len(ids), _BATCH):
            batch = ids[start : start + _BATCH]
            first, last = int(batch.min()), int(batch.max())
            dense = last - first < len(batch) * 1.25
            [(listed, joined)] = self._db.rows(
                "SELECT group_concat(memory_id), CAST(group_concat(vector, '') AS BLOB) FROM vectors "
                f"WHERE memory_id {'BETWEEN ? AND ?' if dense else 'IN ?'} AND model = ? AND length(vector) = ?",
                [*((first, last) if dense else [batch.tolist()]), self._model, dimensions],
            )
            self._state[batch] = _ABSENT
            if listed:
                found, vectors = parse_ids(listed), np.frombuffer(joined, np.int8).reshape(-1, dimensions)
                self._vectors[found], self._state[found] = vectors, _READ
                if self._signs:
                    self._signs.put(found, vectors)
