"""Vectors as int8."""

import numpy as np
import simsimd
from numpy.typing import NDArray


def quantise(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Scale each vector to fill int8. Its length is lost, which a cosine does not need."""
    peaks = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors * (127 / peaks)), dtype=np.int8)


def cosines(rows: NDArray[np.int8], vector: NDArray[np.int8]) -> NDArray[np.float64]:
    return 1 - np.asarray(simsimd.cdist(vector[None], rows, "cosine"), np.float64).ravel()
