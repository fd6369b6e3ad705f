"""The models that the settings name, each loaded when first needed. Nothing heavy is imported until then."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from keptwell.errors import ModelError
from keptwell.models import hub
from keptwell.models.endpoint import Endpoint, names_a_provider
from keptwell.models.hub import ModelFiles
from keptwell.models.interfaces import Embedder, Reranker
from keptwell.models.language import Allowance, LanguageModel
from keptwell.settings import Settings

if TYPE_CHECKING:
    from keptwell.models.pairs import PairModel

Model = TypeVar("Model")


class LazyModel(Generic[Model]):
    """A local model, loaded once its files are here. Another process may download them at any time."""

    def __init__(self, name: str, load: Callable[[str, hub.ModelFiles], Model]) -> None:
        self._name = name
        self._load = load
        self._lock = threading.Lock()
        self._model: Model | None = None
        self._failure: str | None = None
        self._damaged: tuple[int, ...] | None = None

    @property
    def problem(self) -> str | None:
        """Why there is no model, as far as is known without loading it."""
        if self._model is not None:
            return None
        files = hub.find(self._name)
        if files is None:
            return self._failure or hub.why_missing(self._name)
        return self._failure if self._damaged == _stamp(files) else None

    def get(self) -> Model | None:
        """Return the model if its files are here and sound. Never uses the network."""
        if self._model is None and (files := hub.find(self._name)):
            with self._lock:
                if self._model is None and self._damaged != _stamp(files):
                    self._open(files)
        return self._model

    def fetch(self, progress: bool) -> Model:
        """Return the model, downloading it if it is missing or damaged."""
        if self.get() is None:
            try:
                hub.fetch(self._name, progress=progress, again=self._damaged is not None)
            except ModelError as error:
                self._failure = str(error)
                raise
        model = self.get()
        if model is None:
            raise ModelError(self._failure or hub.why_missing(self._name))
        return model

    def _open(self, files: hub.ModelFiles) -> None:
        try:
            self._model = _loaded(self._load, self._name, files, _stamp(files))
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            self._damaged = _stamp(files)
            self._failure = (
                f"The model in {files.folder} cannot be loaded: {str(error).rstrip('. ')}. "
                "Run `keptwell init` to fetch it again, or choose another model."
            )


@lru_cache(maxsize=3)
def _loaded(load: Callable[[str, hub.ModelFiles], Any], name: str, files: hub.ModelFiles, stamp: object) -> Any:
    """A program that opens many stores loads each of its models once."""
    return load(name, files)


def _stamp(files: hub.ModelFiles) -> tuple[int, ...]:
    """Changes when the files do, so that a failed load is not repeated on every call."""
    paths = (files.weights, *(files.folder / name for name in hub.REQUIRED))
    return tuple(path.stat().st_mtime_ns for path in paths)


LEXICAL = "recall_mode is lexical, so no embedding model is used. Set it to hybrid to use one."


class Models:
    """One per process and home. Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._lexical = settings.recall_mode == "lexical"
        remote = names_a_provider(settings.embed_model)
        self._embedder = _LazyRemoteEmbedder(settings) if remote else LazyModel(settings.embed_model, _load_embedder)
        self._reranker = LazyModel(settings.rerank_model, _load_reranker)
        self._pairs = None if settings.pair_model == "off" else LazyModel(settings.pair_model, _load_pair_model)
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

    def pair_model(self, *, fetch: bool = False, progress: bool = False) -> "PairModel | None":
        """Return the pair model if it can be had: with `fetch` by a download, else without."""
        if self._pairs and fetch:
            with suppress(ModelError):  # `pair_model_problem` tells
                return self._pairs.fetch(progress)
        return self._pairs.get() if self._pairs else None

    @property
    def pair_model_problem(self) -> str | None:
        """Why there is no pair model though one is wanted, with the remedy. Does not load the model."""
        return self._pairs.problem if self._pairs else None


class _LazyRemoteEmbedder:
    """Stands in for a LazyModel when a provider serves the embeddings."""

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
    from keptwell.models.encoder import CrossEncoder

    return CrossEncoder(files)


def _load_pair_model(name: str, files: ModelFiles) -> "PairModel":
    from keptwell.models.pairs import PairModel

    return PairModel(files)
