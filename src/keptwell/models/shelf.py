"""The models that the settings name. Nothing heavy is imported until one is used."""

from keptwell.errors import ModelError
from keptwell.models.allowance import Allowance
from keptwell.models.endpoint import Endpoint, names_a_provider
from keptwell.models.hub import ModelFiles
from keptwell.models.kinds import Embedder, Reranker
from keptwell.models.language import LanguageModel
from keptwell.models.slot import Slot
from keptwell.settings import Settings

LEXICAL = "recall_mode is lexical, so no embedding model is used. Set it to hybrid to use one."


class Models:
    """One per process and home. Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._lexical = settings.recall_mode == "lexical"
        remote = names_a_provider(settings.embed_model)
        self._embedder = _RemoteSlot(settings) if remote else Slot(settings.embed_model, _load_embedder)
        self._reranker = Slot(settings.rerank_model, _load_reranker)
        self.allowance = Allowance(settings)
        self.small, self.frontier = (
            LanguageModel(spelling, settings, self.allowance) if spelling else None
            for spelling in (settings.small_model, settings.frontier_model)
        )

    def embedder(self) -> Embedder | None:
        """Return the embedder if it can be had without a download."""
        return None if self._lexical else self._embedder.get()

    def fetch_embedder(self, progress: bool = False) -> Embedder:
        """Return the embedder, downloading it if need be. Progress goes to standard error."""
        if self._lexical:
            raise ModelError(LEXICAL)
        return self._embedder.fetch(progress)

    @property
    def embedder_problem(self) -> str | None:
        """Why there is no embedder, with the remedy. Does not load the model."""
        return LEXICAL if self._lexical else self._embedder.problem

    def reranker(self) -> Reranker | None:
        """Return the reranker if it can be had without a download."""
        return self._reranker.get()

    def fetch_reranker(self, progress: bool = False) -> Reranker:
        """Return the reranker, downloading it if need be."""
        return self._reranker.fetch(progress)


class _RemoteSlot:
    """Stands in for a Slot when a provider serves the embeddings."""

    def __init__(self, settings: Settings) -> None:
        self._endpoint: Endpoint | None = None
        self._embedder: Embedder | None = None
        self.problem: str | None = None
        try:
            if settings.embed_model.startswith("anthropic:"):
                raise ModelError("Anthropic serves no embeddings. Set embed_model to another model.")
            self._endpoint = Endpoint.parse(settings.embed_model, settings)
        except ModelError as error:
            self.problem = str(error)

    def get(self) -> Embedder | None:
        if self._embedder is None and self._endpoint is not None:
            from keptwell.models.remote import RemoteEmbedder

            self._embedder = RemoteEmbedder(self._endpoint)
        return self._embedder

    def fetch(self, progress: bool) -> Embedder:
        embedder = self.get()
        if embedder is None:
            raise ModelError(self.problem)
        embedder.embed(["Is the model there?"], query=True)
        return embedder


def _load_embedder(name: str, files: ModelFiles) -> Embedder:
    from keptwell.models.embedder import LocalEmbedder

    return LocalEmbedder(name, files)


def _load_reranker(name: str, files: ModelFiles) -> Reranker:
    from keptwell.models.reranker import CrossEncoder

    return CrossEncoder(files)
