"""The models that the settings name. Nothing heavy is imported until one is used."""

from __future__ import annotations

from typing import TYPE_CHECKING

from keptwell.errors import ModelError
from keptwell.models.hub import ModelFiles
from keptwell.models.kinds import Embedder, Reranker
from keptwell.models.slot import Slot

if TYPE_CHECKING:
    from keptwell.settings import Settings

LEXICAL = "recall_mode is lexical, so no embedding model is used. Set it to hybrid to use one."


class Models:
    """One per process and home. Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._embedder = Slot(settings.embed_model, _load_embedder)
        self.small = None
        self.frontier = None

    def embedder(self) -> Embedder | None:
        """Return the embedder if it can be had without a download."""
        return None if self._settings.recall_mode == "lexical" else self._embedder.get()

    def fetch_embedder(self, progress: bool = False) -> Embedder:
        """Return the embedder, downloading it if need be. Progress goes to standard error."""
        if self._settings.recall_mode == "lexical":
            raise ModelError(LEXICAL)
        return self._embedder.fetch(progress)

    @property
    def embedder_problem(self) -> str | None:
        """Why there is no embedder, with the remedy. Does not load the model."""
        return LEXICAL if self._settings.recall_mode == "lexical" else self._embedder.problem

    def reranker(self) -> Reranker | None:
        """Return the reranker if it can be had without a download."""
        return None


def _load_embedder(name: str, files: ModelFiles) -> Embedder:
    from keptwell.models.embedder import LocalEmbedder

    return LocalEmbedder(name, files)
