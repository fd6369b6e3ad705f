"""Keyword and vector candidates from SQLite: FTS5 gives the postings, arrays do the arithmetic."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from keptwell.store.engine import Matches, Vectors
from keptwell.store.filters import Filter
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.store.sqlite.mirror import Ids, Mask, Matrix, Shelves, parse_ids
from keptwell.text import bm25

_STATE = """SELECT (SELECT revision FROM layout), (SELECT coalesce(max(id), 0) FROM memories),
    (SELECT coalesce(max(sequence), 0) FROM vectors)"""


class Searcher:
    def __init__(self, db: SqliteDatabase) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._revision = (-1, -1)
        self._sequence = 0
        self._shelves = Shelves()
        self._matrices: dict[str, Matrix] = {}

    def match(self, terms: Sequence[str], where: Filter, limit: int) -> Matches:
        with self._lock:
            self._catch_up()
            mask, rows, length = self._field(where)
            lengths = self._shelves.lengths
        average = length / rows if length else 1.0
        postings = {term: self._postings(term, mask) for term in terms} if rows else {}
        frequencies = {term: len(ids) for term, ids in postings.items()}
        if not any(frequencies.values()):
            return Matches([], frequencies, rows, average)
        ids, places = np.unique(np.concatenate(list(postings.values())), return_inverse=True)
        weights = np.repeat([bm25.weight(count, rows) for count in frequencies.values()], list(frequencies.values()))
        scores = np.bincount(places, weights) * bm25.saturation(1, lengths[ids] / average)
        return Matches(self._best(ids, scores, where, limit), frequencies, rows, average)

    def nearest(self, model: str, vector: Vectors, where: Filter, limit: int) -> list[int]:
        ids, cosines = self._cosines(model, vector, lambda: np.flatnonzero(self._field(where)[0]))
        return self._best(ids, cosines, where, limit)

    def similarities(self, model: str, vector: Vectors, ids: Sequence[int]) -> dict[int, float]:
        wanted = np.array(ids, np.int64)
        found, cosines = self._cosines(model, vector, lambda: wanted[wanted < self._shelves.size])
        return dict(zip(found.tolist(), cosines.tolist(), strict=True))

    def _cosines(self, model: str, vector: Vectors, ids: Callable[[], Ids]) -> tuple[Ids, NDArray[np.float64]]:
        with self._lock:
            self._catch_up()
            if model not in self._matrices:
                self._matrices[model] = Matrix(model, len(vector), self._sequence)
            self._matrices[model].catch_up(self._db, self._shelves.size, self._sequence)
            return self._matrices[model].cosines(self._db, vector, ids())

    def _catch_up(self) -> None:
        revision, last_id, self._sequence = self._db.rows(_STATE)[0]
        # After a rollback, ids that the mirror has seen will be given to other rows.
        if (revision, self._db.rollbacks) != self._revision:
            self._revision, self._shelves, self._matrices = (revision, self._db.rollbacks), Shelves(), {}
        self._shelves.catch_up(self._db, last_id)

    def _field(self, where: Filter) -> tuple[Mask, int, float]:
        """The rows worth scoring, a superset of those that pass the filter, with their number and total length."""
        mask, rows, length = self._shelves.select(where)
        for place in ({"pods": (), "ids": ()}, {"sessions": ()}) if where.projects is not None else ():
            others = replace(where, projects=(), **place)  # type: ignore[arg-type]
            if others.sessions or others.pods or others.ids:
                ids = self._passing(others, "INDEXED BY memories_session" if others.sessions else "NOT INDEXED")
                ids = ids[ids < len(mask)]
                if len(ids := ids[~mask[ids]]):
                    mask = mask.copy()
                    mask[ids] = True
                    rows, length = rows + len(ids), length + float(self._shelves.lengths[ids].sum())
        return mask, rows, length

    def _postings(self, term: str, mask: Mask) -> Ids:
        phrase = '"' + term.replace('"', '""') + '"'
        ids = parse_ids(self._db.value("SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ?", [phrase]))
        ids = ids[ids < len(mask)]
        return ids[mask[ids]]

    def _passing(self, where: Filter, plan: str = "") -> Ids:
        sql, params = where.sql()
        return parse_ids(self._db.value(f"SELECT group_concat(id) FROM memories AS m {plan} WHERE {sql}", params))

    def _best(self, ids: Ids, scores: NDArray[np.float64], where: Filter, limit: int) -> list[int]:
        """The top rows that pass the filter: a few are tried, and if too few pass, all that do are listed."""
        sql, params = where.sql()
        for tried in (limit + limit // 4, limit * 16):
            top = _top(ids, scores, tried)
            check = f"SELECT group_concat(id) FROM memories AS m NOT INDEXED WHERE m.id IN ? AND {sql}"
            passed = top[np.isin(top, parse_ids(self._db.value(check, [top.tolist(), *params])))]
            if len(passed) >= limit or len(top) == len(ids):
                return list(passed[:limit].tolist())
        allowed = np.isin(ids, self._passing(where))
        return list(_top(ids[allowed], scores[allowed], limit).tolist())


def _top(ids: Ids, scores: NDArray[np.float64], count: int) -> Ids:
    """Best first; among equals, the later row."""
    if len(ids) > count:
        kept = scores >= np.partition(scores, -count)[-count]
        ids, scores = ids[kept], scores[kept]
    return ids[np.lexsort((-ids, -scores))[:count]]
