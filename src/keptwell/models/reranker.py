"""A cross-encoder: slower than comparing vectors, and a better judge of relevance."""

from collections.abc import Sequence

from keptwell.models.encoder import Encoder
from keptwell.models.hub import ModelFiles
from keptwell.models.threads import in_parallel

MAX_TOKENS = 320


class CrossEncoder:
    def __init__(self, files: ModelFiles) -> None:
        self._encoder = Encoder(files, MAX_TOKENS)
        if self._encoder.run("query", "text").shape != (1,):
            raise ValueError("it is not a cross-encoder with one score")

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        return in_parallel(lambda text: float(self._encoder.run(query, text)[0]), texts)
