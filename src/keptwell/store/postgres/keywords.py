"""Keyword candidates from PostgreSQL. `ts_rank` knows nothing of how rare a term is, so BM25 ranks them instead."""

import time
from collections.abc import Sequence
from dataclasses import replace

from keptwell.store.engine import Matches
from keptwell.store.filters import Filter
from keptwell.store.postgres.database import PostgresDatabase
from keptwell.text import bm25

LARGE = 1_000
"""From this many rows on, a few more hardly move the averages, and counting them for each search is slow."""
KEEP_SECONDS = 60.0
_MOST_KEPT = 256


class Keywords:
    def __init__(self, db: PostgresDatabase) -> None:
        self._db = db
        self._sizes: dict[Filter, tuple[float, int, float]] = {}

    def match(self, terms: Sequence[str], where: Filter, limit: int) -> Matches:
        rows, average = self._size(where)
        if not rows or not terms:
            return Matches([], {}, rows, average)
        sql, params = where.sql()
        shelves = [where.workspaces, where.forms or None, where.origins or None, where.projects]
        field = [*shelves, where.sessions, where.ids, where.pods]
        [(ids, frequencies)] = self._db.rows(
            f"""SELECT ARRAY(
                SELECT best.id FROM unnest(found.ids) WITH ORDINALITY AS best (id, place)
                WHERE (SELECT {sql} FROM memories AS m WHERE m.id = best.id) ORDER BY place LIMIT ?
            ), frequencies FROM keptwell_match(
                ?, ?, ?, ?, ?, ?, ?::bigint[] || ARRAY(SELECT memory_id FROM pod_members WHERE pod_id IN ?), ?, ?, ?, ?
            ) AS found""",
            [*params, limit, list(dict.fromkeys(terms)), *field, float(rows), average, bm25.K1, bm25.B],
        )
        return Matches(ids, frequencies, rows, average)

    def _size(self, where: Filter) -> tuple[int, float]:
        """The number and the average length of the rows on the shelves that a filter names."""
        shelves = Filter(
            workspaces=where.workspaces, projects=where.projects, forms=where.forms, origins=where.origins, history=True
        )
        until, rows, average = self._sizes.get(shelves, (0.0, 0, 1.0))
        if time.monotonic() < until:
            return rows, average
        rows, length = self._count(shelves)
        if rows >= LARGE:
            if len(self._sizes) >= _MOST_KEPT:
                self._sizes.clear()
            self._sizes[shelves] = time.monotonic() + KEEP_SECONDS, rows, length / rows or 1.0
        elif where.projects is not None:
            # Counted apart: joined by OR, they would have the whole workspace scanned.
            for place in ({"sessions": where.sessions}, {"pods": where.pods}, {"ids": where.ids}):
                if any(place.values()):
                    more = self._count(replace(shelves, projects=(), **place), where.projects)
                    rows, length = rows + more[0], length + more[1]
        return rows, length / rows if length else 1.0

    def _count(self, where: Filter, without: Sequence[str] = ()) -> tuple[int, int]:
        sql, params = where.sql()
        count = f"SELECT count(*), coalesce(sum(length), 0) FROM memories AS m WHERE {sql} AND m.project NOT IN ?"
        [(rows, length)] = self._db.rows(count, [*params, without])
        return rows, length
