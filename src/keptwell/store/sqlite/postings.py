"""The rows that hold a term. Long lists are slow to read from FTS5 and are asked for often, so they are kept."""

import numpy as np

from keptwell.store.sqlite.arrays import Ids, parse_ids
from keptwell.store.sqlite.database import SqliteDatabase

_LONG = 500
_MOST_KEPT = 4_000_000
_SQL = "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ? AND rowid >= ? AND rowid < ?"


class Postings:
    def __init__(self, db: SqliteDatabase) -> None:
        self._db = db
        self._lists: dict[str, tuple[Ids, int]] = {}
        self._kept = 0

    def of(self, term: str, size: int) -> Ids:
        """Those with an id under `size`, in order. A kept list may name rows that were deleted since."""
        ids, read_to = self._lists.pop(term, (np.zeros(0, np.int64), 0))
        self._kept -= len(ids)
        if read_to < size:
            phrase = '"' + term.replace('"', '""') + '"'
            ids = np.concatenate([ids, parse_ids(self._db.value(_SQL, [phrase, read_to, size]))])
        if len(ids) >= _LONG:
            self._lists[term], self._kept = (ids, size), self._kept + len(ids)
            while self._kept > _MOST_KEPT:  # the one that was used longest ago goes first
                self._kept -= len(self._lists.pop(next(iter(self._lists)))[0])
        return ids
