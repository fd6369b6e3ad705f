"""What the rest of Keptwell may assume about a model, wherever it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from keptwell.models.threads import on_another_thread

if TYPE_CHECKING:
    from concurrent.futures import Future

    import numpy as np
    from numpy.typing import NDArray


class Embedder(Protocol):
    """Turns texts into vectors. Safe to share between threads."""

    name: str
    """Stored with each vector. It differs whenever the vectors would."""

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        """Return one row of unit length for each text."""

    def start(self, texts: Sequence[str], *, query: bool = False) -> Future[NDArray[np.float32]]:
        """Begin `embed` on another thread, so that the caller can read the store meanwhile."""
        return on_another_thread(lambda: self.embed(texts, query=query))

    def estimate(self, texts: Sequence[str], openings: Sequence[int | str]) -> NDArray[np.float32]:
        """Like `embed`, for a large batch. The transformer may read only each text's first `openings` tokens.

        An opening that is a text, such as a path, is read in their place, once for all the texts that share it.
        """
        return self.embed(texts)


class Reranker(Protocol):
    """Reads a query and a text together. Safe to share between threads."""

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return a logit for each text: higher is more relevant, and 0 is even odds."""


@dataclass(frozen=True)
class ModelTool:
    """Something that a language model may call.

    `call` gets arguments that fit `schema`, on the caller's thread. Its result goes to the model, as JSON
    unless it is text. So does the message of an InvalidInput, NotFound or Refused; other errors end the run.
    """

    name: str
    description: str
    schema: dict[str, Any]
    call: Callable[[dict[str, Any]], object]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str | dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """A language model's answer to one request."""

    text: str
    calls: list[ToolCall]
    tokens: int
    cut_off: bool
