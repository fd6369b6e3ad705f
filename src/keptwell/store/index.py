"""The keyword and vector indexes: what each engine provides, and what the two have in common."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from keptwell.store import candidates
from keptwell.store.engine import Candidate, Database, Vectors
from keptwell.store.filters import Filter

_UNEMBEDDED = "FROM memories AS m WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE memory_id = m.id AND model = ?)"


@dataclass(frozen=True, slots=True)
class Matches:
    """The best keyword matches, and what BM25 needs to know about the rows that were searched."""

    ids: list[int]
    frequencies: dict[str, int]
    rows: int
    average_length: float


@dataclass(slots=True)
class Search:
    """What one search has read so far, and so need not read again."""

    wait: bool = False
    caught_up: bool = False
    """Whether it has looked for the store's changes."""
    fetched: dict[int, Candidate] = field(default_factory=dict)
    """The rows that have passed a filter."""
    places: set[Any] = field(default_factory=set)
    """The parts of the process's copy in which it has looked."""


class Searches(threading.local):
    under_way: Search | None = None

    def current(self) -> Search:
        """This thread's search. Outside `Index.searching`, each call is one of its own."""
        return self.under_way or Search()


class Index(ABC):
    """Results pass the filter, best first. Deleted rows leave by themselves."""

    def __init__(self, db: Database) -> None:
        self._db, self._searches = db, Searches()
        self._resume_at: dict[str, int] = {}

    @abstractmethod
    def add(self, rows: Sequence[tuple[int, str]]) -> None:
        """Index the `terms` of rows just inserted, in their transaction."""

    def erasing(self, rows: int) -> AbstractContextManager[None]:
        """Within a transaction, about this many rows are deleted or reworded. Their terms are gone at the end."""
        return nullcontext()

    @contextmanager
    def searching(self, *, wait: bool = False) -> Iterator[None]:
        """This thread's calls make one search, so what is saved meanwhile may be missed.

        With `wait`, whatever makes later searches quick is read now and not in the background.
        """
        outer = self._searches.under_way
        self._searches.under_way = outer or Search(wait)
        try:
            yield
        finally:
            self._searches.under_way = outer

    @abstractmethod
    def match(self, terms: Sequence[str], where: Filter, limit: int) -> Matches: ...

    @abstractmethod
    def put_vectors(self, model: str, ids: Sequence[int], vectors: Vectors) -> None:
        """Store or replace vectors, passing over ids that no longer exist."""

    @abstractmethod
    def drop_vectors(self, ids: Sequence[int]) -> None: ...

    @abstractmethod
    def nearest(self, model: str, vector: Vectors, where: Filter, limit: int) -> list[int]: ...

    @abstractmethod
    def similarities(self, model: str, vector: Vectors, ids: Sequence[int]) -> dict[int, float]:
        """The cosine with each of these rows that has a vector from `model`."""

    def candidates(self, ids: Sequence[int]) -> list[Candidate]:
        """These rows as the scorer reads them. Those that this search has fetched are not read again."""
        fetched = self._searches.current().fetched
        rest = [each for each in ids if each not in fetched]
        return [fetched[each] for each in ids if each in fetched] + (candidates.load(self._db, rest) if rest else [])

    def unembedded(self, model: str, limit: int) -> list[int]:
        """Some rows that have no vector from `model`.

        It goes on from the last batch, so that filling a large store is linear, and at the end looks from the top.
        """
        sql = f"SELECT id {_UNEMBEDDED} AND id >= ? ORDER BY id LIMIT ?"
        for start in dict.fromkeys((self._resume_at.pop(model, 0), 0)):
            if ids := [each for (each,) in self._db.rows(sql, [model, start, limit], prepare=False)]:
                self._resume_at[model] = ids[0]
                return ids
        return []

    def count_unembedded(self, model: str) -> int:
        return int(self._db.rows(f"SELECT count(*) {_UNEMBEDDED}", [model], prepare=False)[0][0])

    @abstractmethod
    def rebuild(self) -> int:
        """Make the keyword index afresh from `terms`, all or nothing, and count its rows. Not in a transaction."""

    @abstractmethod
    def drop_other_models(self, model: str) -> int:
        """Delete the vectors that the caller made with any other model, and say how many."""
