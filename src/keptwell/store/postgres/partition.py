"""The terms or the vectors of one place's rows, in arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from keptwell.store.arrays import Ids, Mask, VectorArray, quantise
from keptwell.store.engine import Vectors
from keptwell.store.filters import Filter
from keptwell.text.times import to_micros

Model = tuple[str, int] | None
"""The name and dimensions of the vectors that are wanted, or None for the terms."""
SHORTLIST = 3_000
_SLOT = 2**22 - 1


class PartitionKey(NamedTuple):
    """The rows of one form in a project, in every project, or in a session apart from some projects."""

    model: Model
    workspace: str
    form: str
    project: str | None = None
    session: str | None = None
    without: tuple[str, ...] = ()

    def holds(self, workspace: str, form: str, project: str, session: str | None) -> bool:
        return (
            (workspace, form) == (self.workspace, self.form)
            and self.project in (None, project)
            and self.session in (None, session)
            and project not in self.without
        )

    def sql(self) -> tuple[str, list[Any]]:
        """The same condition, on `memories`."""
        named = {name: value for name in self._fields[1:-1] if (value := getattr(self, name)) is not None}
        return "".join(f"{name} = ? AND " for name in named) + "project NOT IN ?", [*named.values(), self.without]


class PartitionRow(NamedTuple):
    id: int
    origin: str
    valid_from: int
    length: int
    content: Any
    """The terms, or the vector as `halfvec_send` gives it."""


class Partition:
    """Each row has a slot. A row that changes takes a new one, and its old one stays empty."""

    def __init__(self, model: Model) -> None:
        self.ids, self.lengths, self._starts, self._origins = (np.zeros(0, np.int64) for _ in range(4))
        self.filled: Mask = np.zeros(0, np.bool_)
        self.vectors = VectorArray(model[1] if model else 0)
        # The hash of a term with a slot in its lowest bits, sorted. One term's slots lie together.
        self._postings: Ids = np.zeros(0, np.int64)

    @property
    def bytes(self) -> int:
        return len(self.ids) * (33 + self.vectors.dimensions) + self._postings.nbytes

    @property
    def worn(self) -> bool:
        """Whether so many slots are empty that the partition is better read afresh."""
        return len(self.ids) > min(2 * int(np.count_nonzero(self.filled)) + 1_000, _SLOT // 2)

    def add(self, rows: Sequence[PartitionRow]) -> None:
        slots = np.arange(len(rows)) + len(self.ids)
        ids, origins, starts, lengths, contents = zip(*rows, strict=True)
        self.ids, self.lengths = np.append(self.ids, ids), np.append(self.lengths, lengths)
        self._starts, self._origins = np.append(self._starts, starts), np.append(self._origins, [*map(hash, origins)])
        self.filled = np.append(self.filled, np.ones(len(rows), np.bool_))
        if self.vectors.dimensions:
            halves = np.frombuffer(b"".join(contents), ">f2").reshape(len(rows), -1)[:, 2:]  # after a 4-byte header
            self.vectors.reserve(len(self.ids))
            self.vectors.put(slots, quantise(halves.astype(np.float32)))
        else:
            terms = [set(each.split()) for each in contents]
            hashes = np.fromiter((hash(term) for own in terms for term in own), np.int64)
            new = np.sort(hashes & ~_SLOT | np.repeat(slots, [*map(len, terms)]))
            self._postings = np.insert(self._postings, np.searchsorted(self._postings, new), new)

    def remove(self, ids: Ids) -> None:
        if len(self.ids):
            self.filled[self.slots_of(ids)] = False

    def slots_of(self, ids: Ids) -> Ids:
        return np.flatnonzero(np.isin(self.ids, ids) & self.filled)

    def of_origins(self, origins: Sequence[str]) -> Mask:
        """The filled slots, or if any origins are named, those with one of them."""
        return self.filled & np.isin(self._origins, [*map(hash, origins)]) if origins else self.filled

    def within(self, mask: Mask, where: Filter) -> Mask:
        if where.after:
            mask = mask & (self._starts >= to_micros(where.after))
        return mask & (self._starts < to_micros(where.before)) if where.before else mask

    def postings(self, terms: Sequence[str], mask: Mask) -> list[Ids]:
        """For each term, the slots in the mask that hold it."""
        lowest = np.array([*map(hash, terms)], np.int64) & ~_SLOT
        ends = zip(self._postings.searchsorted(lowest), self._postings.searchsorted(lowest | _SLOT), strict=True)
        return [slots[mask[slots]] for start, end in ends for slots in [self._postings[start:end] & _SLOT]]

    def shortlist(self, vector: Vectors, mask: Mask, limit: int) -> Ids:
        """The slots in the mask, or if they are many, a part of them that holds nearly all of the nearest."""
        rows = int(np.count_nonzero(mask))
        wanted = max(SHORTLIST, rows // 12, 32 * limit)
        return np.flatnonzero(mask) if rows <= 4 * wanted else self.vectors.shortlist(vector, mask, wanted)
