"""The keyword and vector indexes on SQLite."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from keptwell.errors import StoreBusy, StoreError
from keptwell.store.engine import Vectors
from keptwell.store.filters import Filter
from keptwell.store.index import Index, Matches
from keptwell.store.sqlite.database import KEYWORDS, RESTORE, SqliteDatabase

if TYPE_CHECKING:
    from keptwell.store.sqlite.search import Searcher


class SqliteIndex(Index):
    _db: SqliteDatabase

    @cached_property
    def _searcher(self) -> "Searcher":
        from keptwell.store.sqlite.search import Searcher  # brings NumPy, which listing and priming do not need

        return Searcher(self._db, self)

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

    @contextmanager
    def searching(self, *, wait: bool = False) -> Iterator[None]:
        with self._db.connection(), super().searching(wait=wait):
            yield

    def match(self, terms: Sequence[str], where: Filter, limit: int) -> Matches:
        return self._searcher.match(terms, where, limit)

    def put_vectors(self, model: str, ids: Sequence[int], vectors: Vectors) -> None:
        from keptwell.store.arrays import quantise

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

    def count_unembedded(self, model: str) -> int:
        """A vector goes with its memory, so two counts do in place of a look-up for each."""
        sql = "SELECT (SELECT count(*) FROM memories) - (SELECT count(*) FROM vectors WHERE model = ?)"
        return int(self._db.value(sql, [model]))

    def rebuild(self) -> int:
        """It works whatever state the index is in."""
        db = self._db
        try:
            with db.transaction():
                db.execute("DROP TABLE IF EXISTS keywords")
                return _create(db)
        except StoreBusy:
            raise
        except StoreError:
            with db.transaction():
                _unlink(db)
                count = _create(db)
        db.rows("VACUUM")  # frees the pages of the unlinked tables
        return count

    def drop_other_models(self, model: str) -> int:
        return self._drop("model <> ?", model)

    def _drop(self, condition: str, value: object) -> int:
        with self._db.transaction():
            if dropped := self._db.execute(f"DELETE FROM vectors WHERE {condition}", [value]):
                self._db.execute("UPDATE layout SET vector_revision = vector_revision + 1")
            return dropped


def _unlink(db: SqliteDatabase) -> None:
    """Take the index out of the schema without reading it: SQLite cannot drop a table that it cannot open."""
    db.rows("PRAGMA writable_schema = ON")
    try:
        db.execute("DELETE FROM sqlite_schema WHERE type = 'table' AND (name = 'keywords' OR name GLOB 'keywords_*')")
    finally:
        db.rows("PRAGMA writable_schema = RESET")


def _create(db: SqliteDatabase) -> int:
    for trigger in db.column("SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'keywords_*'"):
        db.execute(f"DROP TRIGGER {trigger}")
    db.execute(KEYWORDS.read_text(encoding="utf-8"))
    indexed = db.execute("INSERT INTO keywords (rowid, terms) SELECT id, terms FROM memories NOT INDEXED")
    # Counted through another b-tree than the one that was just read.
    stored = db.value("SELECT count(form) FROM memories INDEXED BY memories_shelf")
    if indexed != stored:
        raise StoreError(
            f"The store lists {stored:,} memories but {indexed:,} could be read, so its index was left as it was. "
            f"To restore it, {RESTORE}."
        )
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('integrity-check', 1)")
    db.execute("UPDATE layout SET revision = revision + 1")
    return indexed
