"""The keyword and vector indexes on PostgreSQL. A process that keeps searching ranks on its own copy of them."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from keptwell.store.engine import Vectors
from keptwell.store.filters import Filter
from keptwell.store.index import Index, Matches
from keptwell.store.postgres.database import PostgresDatabase
from keptwell.text import bm25

if TYPE_CHECKING:
    from keptwell.store.postgres.mirror import Mirror

CALLS_BEFORE_COPYING = 16
"""More than one search makes, so that a command which searches once downloads nothing."""
EXACT_UP_TO = 2_000
"""With so few rows passing a filter, comparing them all is both exact and quicker than walking the graph."""
HNSW_DIMENSIONS = 4_000
LARGE = 1_000
"""From this many rows on, a few more hardly move the averages, and counting them for each search is slow."""
KEEP_SECONDS = 60.0
_MOST_KEPT = 256
_DISTANCE = (
    "(SELECT vector <=> ?::halfvec FROM vectors WHERE memory_id = m.id AND model = ? AND vector_dims(vector) = ?)"
)


class PostgresIndex(Index):
    _db: PostgresDatabase

    def __init__(self, db: PostgresDatabase) -> None:
        super().__init__(db)
        self._sizes: dict[Filter, tuple[float, int, float]] = {}
        self._mirror: Mirror | None = None
        self._calls, self._lock = 0, threading.Lock()

    @contextmanager
    def searching(self, *, wait: bool = False) -> Iterator[None]:
        self._copy(CALLS_BEFORE_COPYING + 1 if wait else 0)
        with super().searching(wait=wait):
            yield

    def add(self, rows: Sequence[tuple[int, str]]) -> None:
        """PostgreSQL keeps the index on `terms` by itself."""

    def match(self, terms: Sequence[str], where: Filter, limit: int) -> Matches:
        found = (mirror := self._copy()) and mirror.match(terms, where, limit)
        return found or self._match_on_server(terms, where, limit)

    def put_vectors(self, model: str, ids: Sequence[int], vectors: Vectors) -> None:
        """A vector that a teammate made is replaced only if the memory is the caller's."""
        if not len(ids):
            return
        with self._db.transaction():
            self._db.rows("SELECT keptwell_index_vectors(?, ?)", [model, vectors.shape[1]])
            self._db.execute("DELETE FROM vectors WHERE memory_id IN ? AND model = ?", [list(ids), model])
            self._db.execute(
                """INSERT INTO vectors (memory_id, model, vector)
                SELECT new.id, ?, new.vector FROM unnest(?::bigint[], ?::halfvec[]) AS new (id, vector)
                WHERE (SELECT true FROM memories WHERE id = new.id FOR KEY SHARE) ON CONFLICT DO NOTHING""",
                [model, list(ids), [_text(vector) for vector in vectors]],
            )

    def drop_vectors(self, ids: Sequence[int]) -> None:
        self._db.execute("DELETE FROM vectors WHERE memory_id IN ?", [list(ids)])
        if self._mirror:
            self._mirror.doubt(ids)

    def nearest(self, model: str, vector: Vectors, where: Filter, limit: int) -> list[int]:
        if (mirror := self._copy()) and (found := mirror.nearest(model, vector, where, limit)) is not None:
            return found
        passing = f"SELECT m.id FROM memories AS m WHERE {where.sql}"
        # What passes a filter differs too widely between calls for one plan to suit them all.
        few = f"SELECT count(*) FROM ({passing} LIMIT {EXACT_UP_TO + 1}) AS m"
        if self._db.rows(few, where.params, prepare=False)[0][0] > EXACT_UP_TO:
            found = self._walk(model, vector, where, limit)
            # The walk gives up after a while, so it falls short where the rows that pass lie far from the query.
            if len(found) == limit:
                return found
        exact = f"""SELECT id FROM (SELECT m.id, {_DISTANCE} AS distance FROM ({passing}) AS m OFFSET 0) AS scored
            WHERE distance IS NOT NULL ORDER BY distance, id DESC LIMIT ?"""
        rows = self._db.rows(exact, [_text(vector), model, len(vector), *where.params, limit], prepare=False)
        return [each for (each,) in rows]

    def similarities(self, model: str, vector: Vectors, ids: Sequence[int]) -> dict[int, float]:
        known = self._mirror.similarities(model, vector, ids) if self._mirror else {}
        sql, rest = f"SELECT m.id, {_DISTANCE} FROM unnest(?::bigint[]) AS m (id)", set(ids) - known.keys()
        rows = self._db.rows(sql, [_text(vector), model, len(vector), rest]) if rest else []
        # A vector of zeros has no direction: its distance is NaN, which is not below 3.
        return known | {each: 1 - distance if distance < 3 else 0.0 for each, distance in rows if distance is not None}

    def rebuild(self) -> int:
        with self._db.transaction(lock="keyword index"):
            self._db.rows("SELECT keptwell_index_keywords()")
            return int(self._db.value("SELECT count(*) FROM memories"))

    def drop_other_models(self, model: str) -> int:
        dropped = self._db.execute("DELETE FROM vectors WHERE model <> ? AND owner = ?", [model, self._db.owner])
        if self._mirror:
            self._mirror.clear()
        return dropped

    def _copy(self, calls: int = 1) -> "Mirror | None":
        """Count these calls, and give the copy once there have been enough."""
        with self._lock:
            self._calls += calls
            if self._mirror is None and self._calls > CALLS_BEFORE_COPYING:
                from keptwell.store.postgres.mirror import Mirror  # brings NumPy, which listing and priming do not need

                self._mirror = Mirror(self._db, self)
            return self._mirror

    def _match_on_server(self, terms: Sequence[str], where: Filter, limit: int) -> Matches:
        """`ts_rank` knows nothing of how rare a term is, so BM25 ranks the rows instead."""
        rows, average = self._size(where)
        if not rows or not terms:
            return Matches([], {}, rows, average)
        places = [where.workspaces, where.forms or None, where.origins or None, where.projects]
        field = [*places, where.sessions, where.ids, where.pods]
        [(ids, frequencies)] = self._db.rows(
            f"""SELECT ARRAY(
                SELECT best.id FROM unnest(found.ids) WITH ORDINALITY AS best (id, place)
                WHERE (SELECT {where.sql} FROM memories AS m WHERE m.id = best.id) ORDER BY place LIMIT ?
            ), frequencies FROM keptwell_match(
                ?, ?, ?, ?, ?, ?, ?::bigint[] || ARRAY(SELECT memory_id FROM pod_members WHERE pod_id IN ?), ?, ?, ?, ?
            ) AS found""",
            [*where.params, limit, list(dict.fromkeys(terms)), *field, float(rows), average, bm25.K1, bm25.B],
        )
        return Matches(ids, frequencies, rows, average)

    def _size(self, where: Filter) -> tuple[int, float]:
        """The number and the average length of the rows in the places that a filter names."""
        places = Filter(
            workspaces=where.workspaces, projects=where.projects, forms=where.forms, origins=where.origins, history=True
        )
        until, rows, average = self._sizes.get(places, (0.0, 0, 1.0))
        if time.monotonic() < until:
            return rows, average
        rows, length = self._count(places)
        if rows >= LARGE:
            if len(self._sizes) >= _MOST_KEPT:
                self._sizes.clear()
            self._sizes[places] = time.monotonic() + KEEP_SECONDS, rows, length / rows or 1.0
        elif where.projects is not None:
            # Counted apart: joined by OR, they would have the whole workspace scanned.
            for place in ({"sessions": where.sessions}, {"pods": where.pods}, {"ids": where.ids}):
                if any(place.values()):
                    more = self._count(replace(places, projects=(), **place), where.projects)
                    rows, length = rows + more[0], length + more[1]
        return rows, length / rows if length else 1.0

    def _count(self, where: Filter, without: Sequence[str] = ()) -> tuple[int, int]:
        count = f"SELECT count(*), coalesce(sum(length), 0) FROM memories AS m WHERE {where.sql} AND m.project NOT IN ?"
        [(rows, length)] = self._db.rows(count, [*where.params, without])
        return rows, length

    def _walk(self, model: str, vector: Vectors, where: Filter, limit: int) -> list[int]:
        indexed = min(len(vector), HNSW_DIMENSIONS)
        # The order and the first two conditions spell out the model's partial index; only an unprepared plan sees it.
        rows = self._db.rows(
            f"""SELECT memory_id FROM (
                SELECT memory_id, vector FROM vectors AS v WHERE model = ? AND vector_dims(vector) = {len(vector)}
                AND (SELECT {where.sql} FROM memories AS m WHERE m.id = v.memory_id)
                ORDER BY subvector(vector, 1, {indexed})::halfvec({indexed}) <=> ?::halfvec LIMIT ?
            ) AS near ORDER BY vector <=> ?::halfvec, memory_id DESC""",
            [model, *where.params, _text(vector[:indexed]), limit, _text(vector)],
            prepare=False,
        )
        return [each for (each,) in rows]


def _text(vector: Vectors) -> str:
    """Five digits are all that half precision keeps."""
    return "[" + ("%.5g," * len(vector))[:-1] % tuple(vector.tolist()) + "]"
