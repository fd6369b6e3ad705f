"""What the rest of Keptwell may assume about a model, wherever it runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Embedder(Protocol):
    """Turns texts into vectors. Safe to share between threads."""

    name: str
    """Stored with each vector. It differs whenever the vectors would."""

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        """Return one row of unit length for each text."""


class Reranker(Protocol):
    """Reads a query and a text together. Safe to share between threads."""

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return a logit for each text: higher is more relevant, and 0 is even odds."""
