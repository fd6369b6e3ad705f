"""The vectors of the facts being saved, which the model makes while the store is read and written."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from typing import TypeAlias

from keptwell.errors import ModelError
from keptwell.facts import vectors
from keptwell.models.endpoint import names_a_provider
from keptwell.models.kinds import Embedder
from keptwell.models.threads import in_background
from keptwell.records import Draft
from keptwell.scope.context import Context
from keptwell.store.engine import Vectors

Embedded: TypeAlias = "tuple[str, Vectors] | None"
"""The model's name and a fact's vector, if a model is at hand."""
TEXTS_PER_PART = 32
LOCKED_SECONDS = 2.0
"""About the longest that a save waits for a local model with the store locked. It never so waits for a server."""


class Embeddings:
    """The vectors of some drafts, made in order on other threads. Once this exists, the store may be locked."""

    def __init__(self, context: Context, drafts: Sequence[Draft]) -> None:
        embedder = context.models.embedder()
        self.model = embedder.name if embedder else ""
        self._parts: list[Future[Vectors]] = []
        if embedder is None or not drafts:
            return
        texts = [vectors.passage(draft) for draft in drafts]
        is_remote = names_a_provider(context.settings.embed_model)
        self._size = len(texts) if is_remote else TEXTS_PER_PART
        if len(texts) > self._size:
            self._start_in_parts(embedder, texts)
            return
        self._parts = [embedder.start(texts)]
        if is_remote:
            wait(self._parts)

    def is_ready(self, number: int) -> bool:
        return not self._parts or self._parts[number // self._size].done()

    def get(self, number: int) -> Embedded:
        """Wait for the vector of one draft."""
        try:
            part = self._parts[number // self._size].result() if self._parts else None
        except ModelError:
            return None
        return None if part is None else (self.model, part[number % self._size])

    def _start_in_parts(self, embedder: Embedder, texts: list[str]) -> None:
        """Returns when, at the pace so far, the rest will take no longer than the store may be locked for."""
        groups = [texts[start : start + self._size] for start in range(0, len(texts), self._size)]
        self._parts = [Future() for _ in groups]

        def embed_all() -> None:
            for part, group in zip(self._parts, groups, strict=True):
                try:
                    part.set_result(embedder.embed(group))
                except BaseException as error:
                    part.set_exception(error)

        began, done, total = time.monotonic(), 0, sum(map(len, texts))
        in_background(embed_all)
        for part, group in zip(self._parts, groups, strict=True):
            wait([part])
            done += sum(map(len, group))
            if (time.monotonic() - began) * (total - done) < LOCKED_SECONDS * done:
                return
