"""The vectors of the facts being saved, which the model makes while the store is read and written."""

import os
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TypeAlias

from keptwell import priority
from keptwell.errors import ModelError
from keptwell.facts import vectors
from keptwell.models.endpoint import names_a_provider
from keptwell.models.threads import MAX_THREADS, in_background
from keptwell.records import Draft
from keptwell.scope.context import Context
from keptwell.store.engine import Vectors

Embedded: TypeAlias = "tuple[str, Vectors] | None"
"""The model's name and a fact's vector, if a model is at hand."""
TEXTS_PER_PART = 4
LOCKED_SECONDS = 2.0
"""About the longest that a save waits for the model with the store locked."""


class Embeddings:
    """The vectors of some drafts, made in parts on the other cores, and on the caller's whenever it has to wait.

    Once this exists the store may be locked: a server has answered, and a local model has not long to go.
    """

    def __init__(self, context: Context, drafts: Sequence[Draft]) -> None:
        self._embedder = embedder = context.models.embedder() if drafts else None
        self.model = embedder.name if embedder else ""
        self._parts: list[Future[Vectors]] = []
        self._unclaimed: deque[tuple[Future[Vectors], list[str]]] = deque()
        if embedder is None:
            return
        texts = [vectors.passage(draft) for draft in drafts]
        # A server may hang, and background work may be kept waiting for a core, while others wait for the lock.
        all_first = names_a_provider(context.settings.embed_model) or priority.is_background()
        self._size = len(texts) if all_first else TEXTS_PER_PART
        if len(texts) <= self._size and not all_first:
            self._parts = [embedder.start(texts)]
            return
        self._unclaimed += [(Future(), texts[at : at + self._size]) for at in range(0, len(texts), self._size)]
        self._parts = [part for part, _ in self._unclaimed]
        if all_first:
            self._embed_parts()
        else:
            self._get_ahead(texts)

    def is_ready(self, number: int) -> bool:
        return not self._parts or self._parts[number // self._size].done()

    def get(self, number: int) -> Embedded:
        """Wait for the vector of one draft."""
        if not self._parts:
            return None
        self._embed_parts(until=(part := self._parts[number // self._size]))
        try:
            return self.model, part.result()[number % self._size]
        except ModelError:
            return None

    def _get_ahead(self, texts: list[str]) -> None:
        """Start the threads, and return when at the pace so far the rest will take no more than `LOCKED_SECONDS`."""
        began, done, total = time.monotonic(), 0, sum(map(len, texts))
        for _ in range(min(MAX_THREADS, os.cpu_count() or 1, len(self._parts)) - 1):
            in_background(self._embed_parts)
        for number, text in enumerate(texts):
            self.get(number)
            done += len(text)
            if (time.monotonic() - began) * (total - done) < LOCKED_SECONDS * done:
                return

    def _embed_parts(self, until: "Future[Vectors] | None" = None) -> None:
        while self._embedder and not (until and until.done()):
            try:
                part, texts = self._unclaimed.popleft()
            except IndexError:
                return
            try:
                part.set_result(self._embedder.embed(texts))
            except Exception as error:
                part.set_exception(error)
