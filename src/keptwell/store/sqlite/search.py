"""Keyword and vector candidates from SQLite: FTS5 gives the postings, arrays do the arithmetic."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from keptwell.store import candidates
from keptwell.store.arrays import Ids, parse_ids, top
from keptwell.store.engine import Vectors
from keptwell.store.filters import Filter
from keptwell.store.index import Matches, Searches
from keptwell.store.sqlite.cache import Postings, RowCache, Selection, VectorCache
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.text import bm25

EXACT_UP_TO = 30_000
"""Among more rows, only a shortlist gets an exact cosine."""
SHORTLIST = 5_000
_READ_WHOLE = 200
_STATE = """SELECT revision, vector_revision, (SELECT coalesce(max(id), 0) FROM memories),
    (SELECT coalesce(max(sequence), 0) FROM vectors), (SELECT coalesce(max(sequence), 0) FROM rewritten) FROM layout"""

Scores = NDArray[np.float64]


class Searcher:
    def __init__(self, db: SqliteDatabase, searches: Searches) -> None:
        self._db, self._searches = db, searches
        self._lock = threading.Lock()
        self._revision = self._vector_revision = (-1, -1)
        self._sequence = self._rewritten = 0
        self._rows, self._postings = RowCache(), Postings(db)
        self._models: dict[str, VectorCache] = {}

    def match(self, terms: Sequence[str], where: Filter, limit: int) -> Matches:
        with self._lock:
            self._catch_up()
            cache, (mask, rows, length) = self._rows, self._select(where)
            self._postings.catch_up(cache.size - 1)
            everywhere = {term: self._postings.of(term) for term in terms} if rows else {}
        average = length / rows if length else 1.0
        postings = {term: ids.compress(mask.take(ids)) for term, ids in everywhere.items()}
        frequencies = {term: len(ids) for term, ids in postings.items()}
        if not any(frequencies.values()):
            return Matches([], frequencies, rows, average)
        sums = np.zeros(len(mask), np.float32)
        for ids in postings.values():
            np.add.at(sums, ids, np.float32(bm25.weight(len(ids), rows)))
        (ids,) = cache.within(sums > 0, where).nonzero()
        scores = sums.take(ids) * bm25.saturation(1, cache.lengths.take(ids) / average)
        best = self._best(ids, scores, where, limit)
        if best is None:
            allowed = np.isin(ids, self._passing(where))
            best = top(ids[allowed], scores[allowed], limit).tolist()
        return Matches(best, frequencies, rows, average)

    def nearest(self, model: str, vector: Vectors, where: Filter, limit: int) -> list[int]:
        with self._lock:
            vectors = self._vectors(model, vector)
            mask = self._rows.within(self._select(where).mask, where)
            exact = np.count_nonzero(mask) <= EXACT_UP_TO
            ids = mask.nonzero()[0] if exact else vectors.shortlist(vector, mask, SHORTLIST)
            ids, cosines = vectors.cosines(vector, ids)
        best = self._best(ids, cosines, where, limit)
        if best is None or (len(best) < limit and not exact):
            best = top(*self._cosines(model, vector, self._passing(where)), limit).tolist()
        return best

    def similarities(self, model: str, vector: Vectors, ids: Sequence[int]) -> dict[int, float]:
        found, cosines = self._cosines(model, vector, np.array(ids, np.int64))
        return dict(zip(found.tolist(), cosines.tolist(), strict=True))

    def _cosines(self, model: str, vector: Vectors, ids: Ids) -> tuple[Ids, Scores]:
        with self._lock:
            vectors = self._vectors(model, vector)
            return vectors.cosines(vector, ids[ids < self._rows.size])

    def _vectors(self, model: str, vector: Vectors) -> VectorCache:
        self._catch_up()
        if model not in self._models:
            self._models[model] = VectorCache(self._db, model, len(vector), self._sequence)
        self._models[model].catch_up(self._rows.size, self._sequence)
        return self._models[model]

    def _catch_up(self) -> None:
        if (search := self._searches.current()).caught_up:
            return
        revision, vector_revision, last_id, self._sequence, rewritten = self._db.rows(_STATE)[0]
        rollbacks = self._db.rollbacks  # after one, ids that the arrays have seen will be given to other rows
        if self._revision != (revision, rollbacks):
            self._revision, self._rows, self._postings = (revision, rollbacks), RowCache(), Postings(self._db)
        elif rewritten > self._rewritten:
            sql = "SELECT id, length, terms FROM rewritten CROSS JOIN memories WHERE id = memory_id AND sequence > ?"
            for memory_id, length, terms in self._db.rows(f"{sql} AND id < ?", [self._rewritten, self._rows.size]):
                self._rows.lengths[memory_id] = length
                self._postings.extend(memory_id, terms)
        self._rewritten = rewritten
        if self._vector_revision != (vector_revision, rollbacks):
            self._vector_revision, self._models = (vector_revision, rollbacks), {}
        self._rows.catch_up(self._db, last_id)
        search.caught_up = True

    def _select(self, where: Filter) -> Selection:
        """A superset of the rows that pass the filter."""
        selection = self._rows.select(where)
        if where.projects is not None and where.sessions:
            ids = self._passing(replace(where, projects=(), pods=(), ids=()), "INDEXED BY memories_session")
            selection = self._rows.with_rows(selection, ids)
        if where.projects is not None and (where.pods or where.ids):
            ids = self._passing(replace(where, projects=(), sessions=()), "NOT INDEXED")
            selection = self._rows.with_rows(selection, ids)
        return selection

    def _passing(self, where: Filter, plan: str = "") -> Ids:
        return parse_ids(
            self._db.value(f"SELECT group_concat(id) FROM memories AS m {plan} WHERE {where.sql}", where.params)
        )

    def _best(self, ids: Ids, scores: Scores, where: Filter, limit: int) -> list[int] | None:
        """The top rows that pass the filter, or None if it is so selective that listing all that pass is quicker."""
        if not len(ids):
            return []
        # Nearly always, all pass. So the first rows are read whole, as the search will need them.
        best = top(ids, scores, min(limit, _READ_WHOLE)).tolist()
        rows = {row.id: row for row in candidates.load(self._db, best, where)}
        self._searches.current().fetched.update(rows)
        found = [each for each in best if each in rows]
        for count in (limit * 2, limit * 16):
            if len(found) < limit and len(best) < len(ids):
                checked, best = len(best), top(ids, scores, count).tolist()
                passed = set(candidates.passing(self._db, best[checked:], where))
                found += [each for each in best if each in passed]
        return found[:limit] if len(found) >= limit or len(best) == len(ids) else None
