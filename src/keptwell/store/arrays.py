"""Ranking in NumPy arrays, for both engines: ids, int8 vectors, and their signs for a first pass."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import simsimd
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]
Array = TypeVar("Array", bound=NDArray[Any])
_DIMENSIONS = 63
_BATCH = 5_000
_BIT_VALUES = np.array([128, 64, 32, 16, 8, 4, 2, 1], np.uint8)
Bits = NDArray[np.uint64]
"""One bit for each row."""


def parse_ids(text: str | None) -> Ids:
    """Read a `group_concat`, which is many times faster than fetching one row per number."""
    return np.fromstring(text or "", dtype=np.int64, sep=",")


def grown(array: Array, size: int, axis: int = 0) -> Array:
    """The array if it has room for `size` rows, or else a larger copy, padded with zeros."""
    if size <= array.shape[axis]:
        return array
    shape = list(array.shape)
    shape[axis] = size + size // 2
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger  # type: ignore[return-value]


def top(ids: Ids, scores: NDArray[Any], count: int) -> Ids:
    """Best first; among equals, the later row."""
    if len(ids) > count:
        kept = scores >= np.partition(scores, -count)[-count]
        ids, scores = ids[kept], scores[kept]
    return ids[np.lexsort((-ids, -scores))[:count]]


def quantise(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Scale each vector to fill int8. Its length is lost, which a cosine does not need."""
    peaks = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors * (127 / peaks)), dtype=np.int8)


def cosines(rows: NDArray[np.int8], vector: NDArray[np.int8]) -> NDArray[np.float64]:
    return 1 - np.asarray(simsimd.cdist(vector[None], rows, "cosine"), np.float64).ravel()


class Signs:
    """Which side of the centre each vector lies on, for a rough first pass. Each dimension is one string of bits.

    A search reads only the dimensions in which the query lies furthest from the centre. Those say nearly as much
    as all would, since in the others the query's own side is close to chance.
    """

    def __init__(self, sample: NDArray[np.int8]) -> None:
        self._centre = np.floor(sample.mean(axis=0)).astype(np.int8)
        self._bits: Bits = np.zeros((sample.shape[1], 0), np.uint64)

    def put(self, ids: Ids, vectors: NDArray[np.int8]) -> None:
        words, places = np.unique(ids // 64, return_inverse=True)
        self._bits = grown(self._bits, int(words[-1]) + 1, axis=1)
        given, signs = np.zeros(len(words) * 64, np.bool_), np.zeros((len(words) * 64, len(self._bits)), np.uint8)
        rows = places * 64 + ids % 64
        given[rows], signs[rows] = True, vectors > self._centre
        # Many times quicker than `packbits` down the columns.
        packed = np.einsum("rbd,b->rd", signs.reshape(-1, 8, len(self._bits)), _BIT_VALUES).T.copy().view(np.uint64)
        self._bits[:, words] = self._bits[:, words] & ~np.packbits(given).view(np.uint64) | packed

    def nearest(self, vector: NDArray[np.int8], mask: Mask, count: int) -> Ids:
        """At least `count` rows of the mask, if it has them: those on the vector's side in the most dimensions."""
        packed = np.packbits(mask[: self._bits.shape[1] * 64])
        rows = np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view(np.uint64)
        offsets = vector - self._centre.astype(np.int16)
        used = min(_DIMENSIONS, 2 ** (len(offsets) + 1).bit_length() // 2 - 1)
        telling = np.argsort(-np.abs(offsets))[:used].tolist()
        sides = ((self._bits[each, : len(rows)], offsets[each] > 0) for each in telling)
        best = _highest(_sum(bits if above else ~bits for bits, above in sides), rows, count)
        return np.flatnonzero(np.unpackbits(best.view(np.uint8)).view(np.bool_))


class VectorArray:
    """Quantised vectors by row number. Their signs are kept too, from when the first shortlist is asked for."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._vectors, self._filled = np.zeros((0, dimensions), np.int8), np.zeros(0, np.bool_)
        self._signs: Signs | None = None

    def reserve(self, size: int) -> None:
        self._vectors, self._filled = grown(self._vectors, size), grown(self._filled, size)

    def put(self, rows: Ids, vectors: NDArray[np.int8]) -> None:
        self._vectors[rows], self._filled[rows] = vectors, True
        if self._signs:
            self._signs.put(rows, vectors)

    def cosines(self, vector: NDArray[np.float32], rows: Ids) -> NDArray[np.float64]:
        if not len(rows):
            return np.zeros(0)
        first, last = int(rows.min()), int(rows.max())
        if len(rows) * 4 > last - first:  # scanning a range in place beats copying a quarter of it
            return cosines(self._vectors[first : last + 1], quantise(vector))[rows - first]
        return cosines(self._vectors.take(rows, axis=0), quantise(vector))

    def shortlist(self, vector: NDArray[np.float32], mask: Mask, count: int) -> Ids:
        """About `count` rows of the mask, among which are nearly all of the nearest."""
        if self._signs is None:
            rows = np.flatnonzero(self._filled)
            self._signs = Signs(self._vectors[rows[:: len(rows) // _BATCH + 1]])
            for start in range(0, len(rows), _BATCH):
                self._signs.put(batch := rows[start : start + _BATCH], self._vectors[batch])
        return self._signs.nearest(quantise(vector), mask, count)


def _sum(addends: Iterable[Bits]) -> list[Bits]:
    """For all rows at once, how many of the addends have its bit set, as binary digits with the lowest first.

    There must be 2**n - 1 addends. Three of one weight are added as soon as they meet, so few are ever held.
    """
    held: dict[int, list[Bits]] = defaultdict(list)
    for bits in addends:
        for weight in itertools.count():
            if len(held[weight]) < 2:
                held[weight].append(bits)
                break
            first, second = held[weight]
            odd = first ^ second
            held[weight], bits = [odd ^ bits], (first & second) | (odd & bits)
    return [digit for (digit,) in held.values()]


def _highest(digits: list[Bits], rows: Bits, count: int) -> Bits:
    """The `count` rows with the highest sums, and those that tie with the last."""
    chosen = np.zeros_like(rows)
    for digit in reversed(digits):
        higher = rows & digit
        if np.bitwise_count(chosen | higher).sum() >= count:
            rows = higher
        else:
            chosen, rows = chosen | higher, rows & ~digit
    return chosen | rows
