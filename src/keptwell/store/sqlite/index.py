"""The keyword and vector indexes on SQLite."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from keptwell.store.engine import Candidate, Matches, Vectors
from keptwell.store.filters import Filter
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.store.sqlite.rebuild import rebuild_keywords

if TYPE_CHECKING:
    from keptwell.store.sqlite.search import Searcher

_UNEMBEDDED = "FROM memories AS m WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE memory_id = m.id AND model = ?)"


class SqliteIndex:
    def __init__(self, db: SqliteDatabase) -> None:
        self._db = db
        self._resume_at: dict[str, int] = {}

    @cached_property
    def _searcher(self) -> "Searcher":
        from keptwell.store.sqlite.search import Searcher  # brings NumPy, which listing and priming do not need

        return Searcher(self._db)

    def add(self, rows: Sequence[tuple[int, str]]) -> None:
        self._db.execute_many("INSERT INTO keywords (rowid, terms) VALUES (?, ?)", rows)

    @contextmanager
    def erasing(self, rows: int) -> Iterator[None]:
        """Wiping a row's terms costs a millisecond. For many rows, writing the whole index afresh is quicker."""
        if many := rows > 100 and rows * 100 > (self._db.value("SELECT max(id) FROM memories") or 0):
            self._db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 0)")
        yield
        if many:  # after a failure, the caller's transaction is rolled back, and the setting with it
            self._db.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")
            self._db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1)")

    def searching(self, *, wait: bool = False) -> AbstractContextManager[None]:
        return self._searcher.searching()

    def match(self, terms: Sequence[str], where: Filter, limit: int) -> Matches:
        return self._searcher.match(terms, where, limit)

    def put_vectors(self, model: str, ids: Sequence[int], vectors: Vectors) -> None:
        from keptwell.store.sqlite.matrix import quantise

        self._db.execute_many(
            "INSERT OR REPLACE INTO vectors (memory_id, model, vector) SELECT id, ?, ? FROM memories WHERE id = ?",
            [(model, vector.tobytes(), each) for each, vector in zip(ids, quantise(vectors), strict=True)],
        )

    def drop_vectors(self, ids: Sequence[int]) -> None:
        self._drop("memory_id IN ?", list(ids))

    def nearest(self, model: str, vector: Vectors, where: Filter, limit: int) -> list[int]:
        return self._searcher.nearest(model, vector, where, limit)

    def similarities(self, model: str, vector: Vectors, ids: Sequence[int]) -> dict[int, float]:
        return self._searcher.similarities(model, vector, ids)

    def candidates(self, ids: Sequence[int]) -> list[Candidate]:
        return self._searcher.candidates(ids)

    def unembedded(self, model: str, limit: int) -> list[int]:
        """Go on from the last batch, so that filling a large store is linear; at the end, look again from the top."""
        for start in dict.fromkeys((self._resume_at.pop(model, 0), 0)):
            sql = f"SELECT id {_UNEMBEDDED} AND id >= ? ORDER BY id LIMIT ?"
            if ids := [each for (each,) in self._db.rows(sql, [model, start, limit])]:
                self._resume_at[model] = ids[0]
                return ids
        return []

    def count_unembedded(self, model: str) -> int:
        """A vector goes with its memory, so two counts do in place of a look-up for each."""
        sql = "SELECT (SELECT count(*) FROM memories) - (SELECT count(*) FROM vectors WHERE model = ?)"
        return int(self._db.value(sql, [model]))

    def rebuild(self) -> int:
        return rebuild_keywords(self._db)

    def drop_other_models(self, model: str) -> int:
        return self._drop("model <> ?", model)

    def _drop(self, condition: str, value: object) -> int:
        with self._db.transaction():
            if dropped := self._db.execute(f"DELETE FROM vectors WHERE {condition}", [value]):
                self._db.execute("UPDATE layout SET vector_revision = vector_revision + 1")
            return dropped
