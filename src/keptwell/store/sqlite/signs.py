"""Vectors at one bit a dimension: a quick, rough first pass over a large field."""

import numpy as np
from numpy.typing import NDArray

from keptwell.store.sqlite.arrays import Ids, Mask, grown

_BLOCK = 32_768  # rows whose intermediate arrays fit in the processor's cache
_STRIDE = 16


class Signs:
    """Which side of the centre each vector lies on, in each dimension. A row is a column here, which scans faster."""

    def __init__(self, sample: NDArray[np.int8]) -> None:
        self._centre = sample.mean(axis=0, dtype=np.float32)
        self._words = np.zeros((-(-sample.shape[1] // 64), 0), np.uint64)

    def put(self, ids: Ids, vectors: NDArray[np.int8]) -> None:
        self._words = grown(self._words, int(ids.max()) + 1, axis=1)
        self._words[:, ids] = self._packed(vectors).T

    def nearest(self, vector: NDArray[np.int8], field: Mask, count: int) -> Ids:
        """About `count` rows of the field, those that differ from the vector in the fewest bits."""
        field, query = field[: self._words.shape[1]], self._packed(vector[None]).T
        distances = np.empty(len(field), np.uint16)
        for start in range(0, len(field), _BLOCK):
            block = slice(start, min(start + _BLOCK, len(field)))
            np.bitwise_count(self._words[:, block] ^ query).sum(axis=0, dtype=np.uint16, out=distances[block])
        sample = distances[::_STRIDE][field[::_STRIDE]]
        if len(sample) <= count // _STRIDE:
            return np.flatnonzero(field)
        return np.flatnonzero(field & (distances <= np.partition(sample, count // _STRIDE)[count // _STRIDE]))

    def _packed(self, vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
        bits = np.zeros((len(vectors), len(self._words) * 64), np.bool_)
        bits[:, : vectors.shape[1]] = vectors > self._centre
        return np.packbits(bits, axis=1).view(np.uint64)
