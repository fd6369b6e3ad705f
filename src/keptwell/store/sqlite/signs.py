"""Vectors at one bit a dimension: a quick, rough first pass over many rows."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from keptwell.store.sqlite.arrays import Ids, Mask, grown

_DIMENSIONS = 63
_BIT_VALUES = np.array([128, 64, 32, 16, 8, 4, 2, 1], np.uint8)
Bits = NDArray[np.uint64]
"""One bit for each row."""


class Signs:
    """Which side of the centre each vector lies on. Each dimension is one string of bits.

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
