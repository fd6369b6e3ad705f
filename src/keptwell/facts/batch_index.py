"""Search among the facts that one call has saved so far.

The store's indexes would have to catch up after every row. So a call that saves many facts searches those as they were
when it began, and its own facts here, by the same two measures.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from keptwell.store.arrays import cosines, quantise, top
from keptwell.store.engine import Vectors
from keptwell.store.memories import Wording
from keptwell.text import bm25


class BatchIndex:
    def __init__(self, most: int) -> None:
        self.ended: set[int] = set()
        """Those that a later fact of the call has ended."""
        self.wordings: dict[int, Wording] = {}
        """The facts that the call has read since it last changed one."""
        self._most = most
        self._lengths: dict[int, int] = {}
        self._total_length = 0
        self._postings: dict[str, list[int]] = defaultdict(list)
        self._rows: dict[int, int] = {}
        self._ids: list[int] = []
        self._matrix = np.zeros((0, 0), np.int8)

    def add(self, memory_id: int, terms: Sequence[str], vector: "Vectors | None") -> None:
        self._lengths[memory_id] = len(terms)
        self._total_length += len(terms)
        for term in set(terms):
            self._postings[term].append(memory_id)
        if vector is not None:
            if not self._ids:
                self._matrix = np.zeros((self._most, len(vector)), np.int8)
            self._rows[memory_id] = len(self._ids)
            self._matrix[len(self._ids)] = quantise(vector)
            self._ids.append(memory_id)

    def match(self, terms: Sequence[str], without: Collection[int], limit: int) -> list[int]:
        """The best by BM25; among equals, the later."""
        sums: dict[int, float] = defaultdict(float)
        for ids in filter(None, map(self._postings.get, terms)):
            weight = bm25.weight(len(ids), len(self._lengths))
            for each in ids:
                sums[each] += weight
        scale, lengths = len(self._lengths) / max(self._total_length, 1), self._lengths
        scored = [(total * bm25.saturation(1, lengths[i] * scale), i) for i, total in sums.items() if i not in without]
        return [each for _, each in heapq.nlargest(limit, scored)]

    def cosines(self, vector: Vectors, without: Collection[int], limit: int, also: Sequence[int]) -> dict[int, float]:
        """Of the `limit` nearest, and `also` of these."""
        if not self._ids:
            return {}
        found = cosines(self._matrix[: len(self._ids)], quantise(vector))
        rows = top(np.arange(len(found)), found, limit + len(without)).tolist()
        nearest = [self._ids[row] for row in rows if self._ids[row] not in without][:limit]
        return {each: float(found[self._rows[each]]) for each in (*nearest, *also) if each in self._rows}
