"""A cross-encoder: slower than comparing vectors, and a better judge of relevance."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from keptwell.models.encoder import Encoder
from keptwell.models.hub import ModelFiles
from keptwell.models.threads import in_parallel

MAX_TOKENS = 320


class CrossEncoder:
    def __init__(self, files: ModelFiles) -> None:
        self._encoder = Encoder(files, MAX_TOKENS)
        if self._logits("query", "text").shape != (1,):
            raise ValueError("it is not a cross-encoder with one score")

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        return in_parallel(lambda text: float(self._logits(query, text)[0]), texts)

    def _logits(self, query: str, text: str) -> NDArray[np.float32]:
        return np.asarray(self._encoder.run(self._encoder.tokenise(query, text))[0])
