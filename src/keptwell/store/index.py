"""The keyword and vector indexes: what each engine provides, and what the two have in common."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from keptwell.store.engine import Database, Vectors
from keptwell.store.filters import Filter

_UNEMBEDDED = "FROM memories AS m WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE memory_id = m.id AND model = ?)"


class Candidate(NamedTuple):
    """A memory as the scorer reads it, without its text."""

    id: int
    form: str
    terms: str
    length: int
    project: str
    session: str | None
    position: int | None
    speaker: str | None
    valid_from: int
    uses: int
    used_at: int | None
    fingerprint: str
    origin: str
    ended: str | None
    superseded_by: int | None
    kind: str | None


CANDIDATE_COLUMNS = ", ".join(f"m.{name}" for name in Candidate._fields)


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


class _ThisThread(threading.local):
    search: Search | None = None


class Index(ABC):
    """Results pass the filter, best first. Deleted rows leave by themselves."""

    def __init__(self, db: Database) -> None:
        self._db, self._thread = db, _ThisThread()
        self._resume_at: dict[str, int] = {}

    @property
    def search(self) -> Search:
        """This thread's search. Outside `searching`, each call is one of its own."""
        return self._thread.search or Search()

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
        outer = self._thread.search
        self._thread.search = outer or Search(wait)
        try:
            yield
        finally:
            self._thread.search = outer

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

    def candidates(self, ids: Sequence[int], where: Filter | None = None) -> list[Candidate]:
        """The rows that exist, and pass the filter if there is one. If not, what this search has read will do."""
        known = {} if where else self.search.fetched
        rest = [each for each in ids if each not in known]
        rows = self._select(CANDIDATE_COLUMNS, "?", [rest], where) if rest else []
        return [*(known[each] for each in ids if each in known), *map(Candidate._make, rows)]

    def passing(self, ids: Sequence[int], where: Filter) -> list[int]:
        """Those of the ids whose rows pass the filter."""
        return [each for (each,) in self._select("m.id", "?", [ids], where)]

    def around(self, turn_ids: Sequence[int], reach: int, where: Filter) -> list[Candidate]:
        """The other turns within `reach` places of these, in their own conversations."""
        near = """(SELECT near.id FROM memories AS turn CROSS JOIN memories AS near WHERE turn.id IN ?
            AND near.session = turn.session AND near.form = 'turn' AND near.id <> turn.id
            AND near.position BETWEEN turn.position - ? AND turn.position + ?)"""
        return list(map(Candidate._make, self._select(CANDIDATE_COLUMNS, near, [turn_ids, reach, reach], where)))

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

    def _select(self, columns: str, ids: str, params: list[Any], where: Filter | None) -> list[tuple[Any, ...]]:
        sql, more = where.on_rows if where else ("1 = 1", [])
        # Inside a CASE, the filter cannot tempt the planner away from the primary key.
        condition = f"m.id IN {ids} AND CASE WHEN {sql} THEN 1 ELSE 0 END = 1"
        rows = self._db.rows(f"SELECT {columns} FROM memories AS m WHERE {condition}", params + more)
        left_out = where and where.left_out()  # often more ids than are asked about, so they are not sent along
        return [row for row in rows if row[0] not in left_out] if left_out else rows
