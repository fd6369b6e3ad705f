"""Load a local model once, when it is first needed and its files are here."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

from keptwell.errors import ModelError
from keptwell.models import hub

Model = TypeVar("Model")


class Slot(Generic[Model]):
    """The place of one model, which may be empty now and filled by another process later."""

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


@lru_cache(maxsize=2)
def _loaded(load: Callable[[str, hub.ModelFiles], Any], name: str, files: hub.ModelFiles, stamp: object) -> Any:
    """A program that opens many stores loads its embedder and its reranker once."""
    return load(name, files)


def _stamp(files: hub.ModelFiles) -> tuple[int, ...]:
    """Changes when the files do, so that a failed load is not repeated on every call."""
    paths = (files.weights, *(files.folder / name for name in hub.REQUIRED))
    return tuple(path.stat().st_mtime_ns for path in paths)
