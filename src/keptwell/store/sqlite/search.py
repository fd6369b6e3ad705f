"""Keyword and vector candidates from SQLite: FTS5 gives the postings, arrays do the arithmetic.

A process keeps a copy of what ranking reads: where rows belong, which hold a term, and their vectors. It only ever
narrows a search. What it proposes is checked against the database, so a deleted row does no harm there.
"""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from keptwell.records import Origin
from keptwell.store.arrays import Ids, Mask, VectorArray, grown, parse_ids, top
from keptwell.store.engine import Vectors
from keptwell.store.filters import Filter
from keptwell.store.index import Index, Matches
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.text import bm25
from keptwell.text.times import to_micros

EXACT_UP_TO = 30_000
"""Among more rows, only a shortlist gets an exact cosine."""
SHORTLIST = 5_000
_READ_WHOLE = 200
_MOST_TERMS, _MOST_IDS = 10_000, 4_000_000
_FEW_ROWS = 200
_BATCH = 5_000
_UNREAD, _READ, _ABSENT = 0, 1, 2
_HOUR = 3_600_000_000
_SELECTIONS_KEPT = 16
_ORIGINS = " ".join(get_args(Origin))
"""An origin is numbered by where it stands in this."""
_STATE = """SELECT revision, vector_revision, (SELECT coalesce(max(id), 0) FROM memories),
    (SELECT coalesce(max(sequence), 0) FROM vectors), (SELECT coalesce(max(sequence), 0) FROM rewritten) FROM layout"""

Scores = NDArray[np.float64]


class Selection(NamedTuple):
    """The rows worth scoring, with their number and total length."""

    mask: Mask
    rows: int
    length: float


class RowCache:
    """By memory id: where each row belongs, how long it is and when it was said."""

    def __init__(self) -> None:
        self.size = 1
        self.lengths = np.zeros(1024, np.int32)
        self._groups = np.zeros(1024, np.int32)
        self._hours = np.zeros(1024, np.int32)
        self._origins = np.zeros(1024, np.int8)
        self._is_fact = np.zeros(1024, np.bool_)
        self._numbers: dict[tuple[str, str, str], int] = {}
        self._selections: dict[object, Selection] = {}

    def catch_up(self, db: SqliteDatabase, last_id: int) -> None:
        if last_id < self.size:
            return
        plan = "INDEXED BY memories_shelf" if self.size == 1 else "NOT INDEXED"
        # The index is not in the order of origins, and grouping by them too would sort every row.
        groups = db.rows(
            "SELECT workspace, project, form, group_concat(instr(?, origin)), group_concat(id), group_concat(length), "
            f"group_concat(valid_from / ?) FROM memories {plan} WHERE id BETWEEN ? AND ? GROUP BY 1, 2, 3",
            [_ORIGINS, _HOUR, self.size, last_id],
        )
        self.size = last_id + 1
        self._groups, self.lengths = grown(self._groups, self.size), grown(self.lengths, self.size)
        self._hours, self._origins = grown(self._hours, self.size), grown(self._origins, self.size)
        self._is_fact = grown(self._is_fact, self.size)
        for workspace, project, form, origins, ids, lengths, hours in groups:
            rows = parse_ids(ids)
            self._groups[rows] = self._numbers.setdefault((workspace, project, form), len(self._numbers) + 1)
            self.lengths[rows], self._hours[rows] = parse_ids(lengths), parse_ids(hours)
            self._origins[rows], self._is_fact[rows] = parse_ids(origins), form == "fact"

    def select(self, where: Filter) -> Selection:
        """The rows of the groups that the filter names."""
        key = (where.workspaces, where.projects, where.forms, where.origins)
        known = self._selections.pop(key, None) or Selection(np.zeros(0, np.bool_), 0, 0.0)
        if len(known.mask) < self.size:
            new = slice(len(known.mask), self.size)
            mask = self._wanted(where)[self._groups[new]]
            if where.origins:
                wanted = np.zeros(len(_ORIGINS), np.bool_)
                wanted[[_ORIGINS.find(each) + 1 for each in where.origins]] = True
                mask &= wanted[self._origins[new]]
            rows, length = int(np.count_nonzero(mask)), float(self.lengths[new].sum(where=mask))
            known = Selection(np.concatenate([known.mask, mask]), known.rows + rows, known.length + length)
        if len(self._selections) >= _SELECTIONS_KEPT:
            del self._selections[next(iter(self._selections))]
        self._selections[key] = known
        return known

    def within(self, mask: Mask, where: Filter) -> Mask:
        """Leave out rows that surely began outside the filter's period."""
        if where.after:
            mask = mask & (self._hours[: len(mask)] >= to_micros(where.after) // _HOUR)
        if where.before:  # a repeat that is backfilled gives a fact an earlier start
            early = self._hours[: len(mask)] <= to_micros(where.before) // _HOUR + 1
            mask = mask & (early | self._is_fact[: len(mask)])
        return mask

    def with_rows(self, selection: Selection, ids: Ids) -> Selection:
        mask, rows, length = selection
        ids = ids[ids < len(mask)]
        if not len(ids := ids[~mask[ids]]):
            return selection
        mask = mask.copy()
        mask[ids] = True
        return Selection(mask, rows + len(ids), length + float(self.lengths[ids].sum()))

    def _wanted(self, where: Filter) -> Mask:
        wanted = np.zeros(len(self._numbers) + 1, np.bool_)
        for (workspace, project, form), number in self._numbers.items():
            wanted[number] = (
                workspace in where.workspaces
                and (where.projects is None or project in where.projects)
                and (not where.forms or form in where.forms)
            )
        return wanted


class Postings:
    """The rows that hold a term, read from FTS5 once and then kept up to date here."""

    def __init__(self, db: SqliteDatabase) -> None:
        self._db = db
        self._lists: dict[str, Ids] = {}
        self._last_id = self._kept = 0

    def catch_up(self, last_id: int) -> None:
        """Add a few new rows to the lists. After many, reading the lists afresh is quicker."""
        if last_id - self._last_id > _FEW_ROWS:
            self._lists, self._kept = {}, 0
        elif last_id > self._last_id and self._lists:
            sql = "SELECT id, terms FROM memories WHERE id > ? AND id <= ?"
            for memory_id, terms in self._db.rows(sql, [self._last_id, last_id]):
                for term in self._lists.keys() & terms.split():
                    self._lists[term] = np.concatenate((self._lists[term], [memory_id]))
                    self._kept += 1
        self._last_id = max(self._last_id, last_id)

    def extend(self, memory_id: int, terms: str) -> None:
        """Take note of the terms that a row has gained."""
        for term in self._lists.keys() & terms.split() if memory_id <= self._last_id else ():
            if memory_id not in self._lists[term]:
                self._lists[term] = np.concatenate((self._lists[term], [memory_id]))
                self._kept += 1

    def of(self, term: str) -> Ids:
        """It may name rows that were deleted, or lost the term, since it was read."""
        if term in self._lists:
            ids = self._lists.pop(term)
        else:
            sql = "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ?"
            ids = parse_ids(self._db.value(sql, ['"' + term.replace('"', '""') + '"']))
            ids = ids.compress(ids <= self._last_id)
            self._kept += len(ids)
        self._lists[term] = ids
        while self._kept > _MOST_IDS or len(self._lists) > _MOST_TERMS:  # the one used longest ago goes first
            self._kept -= len(self._lists.pop(next(iter(self._lists))))
        return ids


class VectorCache:
    """One model's vectors. A row is read when a search first needs it, so other projects cost no memory."""

    def __init__(self, db: SqliteDatabase, model: str, dimensions: int, sequence: int) -> None:
        self._db, self._model, self._sequence = db, model, sequence
        self._vectors, self._state = VectorArray(dimensions), np.zeros(0, np.int8)

    def catch_up(self, size: int, sequence: int) -> None:
        self._vectors.reserve(size)
        self._state = grown(self._state, size)
        if sequence > self._sequence:
            sql = "SELECT group_concat(memory_id) FROM vectors WHERE sequence > ? AND memory_id < ?"
            self._state[parse_ids(self._db.value(sql, [self._sequence, size]))] = _UNREAD
            self._sequence = sequence

    def cosines(self, vector: NDArray[np.float32], ids: Ids) -> tuple[Ids, NDArray[np.float64]]:
        """Those of the ids that have a vector, and their cosines."""
        if not ((states := self._state[ids]) == _READ).all():
            self._read(ids[states == _UNREAD])
            ids = ids[self._state[ids] == _READ]
        return ids, self._vectors.cosines(vector, ids)

    def shortlist(self, vector: NDArray[np.float32], mask: Mask, count: int) -> Ids:
        """About `count` rows of the mask, among which are nearly all of the nearest."""
        states = self._state[: len(mask)]
        if (lacking := mask & (states != _READ)).any():
            self._read(np.flatnonzero(lacking & (states == _UNREAD)))
            mask = mask & (states == _READ)
        return np.flatnonzero(mask) if np.count_nonzero(mask) <= count else self._vectors.shortlist(vector, mask, count)

    def _read(self, ids: Ids) -> None:
        """A batch comes as one blob, and as one range where it is dense, which is many times quicker than by row."""
        dimensions = self._vectors.dimensions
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
                self._state[found := parse_ids(listed)] = _READ
                self._vectors.put(found, np.frombuffer(joined, np.int8).reshape(-1, dimensions))


class Searcher:
    def __init__(self, db: SqliteDatabase, index: Index) -> None:
        self._db, self._index = db, index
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
        if (search := self._index.search).caught_up:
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
        rows = {row.id: row for row in self._index.candidates(best, where)}
        self._index.search.fetched.update(rows)
        found = [each for each in best if each in rows]
        for count in (limit * 2, limit * 16):
            if len(found) < limit and len(best) < len(ids):
                checked, best = len(best), top(ids, scores, count).tolist()
                passed = set(self._index.passing(best[checked:], where))
                found += [each for each in best if each in passed]
        return found[:limit] if len(found) >= limit or len(best) == len(ids) else None
