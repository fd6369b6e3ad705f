"""Vectors at one bit a dimension: a quick, rough first pass over many rows."""

import numpy as np
from numpy.typing import NDArray

from keptwell.store.sqlite.arrays import Ids, Mask, grown

_BLOCK = 32_768  # rows whose intermediate arrays fit in the processor's cache
_STRIDE = 16


class Signs:
    """Which side of the centre each vector lies on, in each dimension. A row is a column here, which scans faster."""

    def __init__(self, sample: NDArray[np.int8]) -> None:
        self._centre = np.floor(sample.mean(axis=0)).astype(np.int8)
        self._words = np.zeros((-(-sample.shape[1] // 64), 0), np.uint64)

    def put(self, ids: Ids, vectors: NDArray[np.int8]) -> None:
        self._words = grown(self._words, int(ids.max()) + 1, axis=1)
        self._words[:, ids] = self._packed(vectors).T

    def nearest(self, vector: NDArray[np.int8], mask: Mask, count: int) -> Ids:
        """About `count` rows of the mask, those that differ from the vector in the fewest bits."""
        mask = mask[: self._words.shape[1]]
        if (rows := np.count_nonzero(mask)) <= count:
            return np.flatnonzero(mask)
        if rows * 3 < len(mask):  # copying a third of the rows is quicker than scanning all
            ids = np.flatnonzero(mask)
            distances = self._distances(self._words.take(ids, axis=1), vector)
            return ids[distances <= _cut(distances[::_STRIDE], count)]
        distances = self._distances(self._words[:, : len(mask)], vector)
        return np.flatnonzero(mask & (distances <= _cut(distances[::_STRIDE][mask[::_STRIDE]], count)))

    def _distances(self, words: NDArray[np.uint64], vector: NDArray[np.int8]) -> NDArray[np.uint16]:
        query, distances = self._packed(vector[None]).T, np.empty(words.shape[1], np.uint16)
        for start in range(0, len(distances), _BLOCK):
            block = slice(start, start + _BLOCK)
            np.bitwise_count(words[:, block] ^ query).sum(axis=0, dtype=np.uint16, out=distances[block])
        return distances

    def _packed(self, vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
        bits = np.zeros((len(vectors), len(self._words) * 64), np.bool_)
        bits[:, : vectors.shape[1]] = vectors > self._centre
        return np.packbits(bits, axis=1).view(np.uint64)


def _cut(sample: NDArray[np.uint16], count: int) -> int:
    """The distance within which about `count` rows lie, from one row in every `_STRIDE`."""
    place = count // _STRIDE
    return int(np.partition(sample, place)[place]) if place < len(sample) else 2**16 - 1
