"""Embeddings from Ollama or any OpenAI-compatible server."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from openai import OpenAI

from keptwell.errors import ModelError
from keptwell.models.embedder import prefixes, unit_rows
from keptwell.models.endpoint import DEFAULT_URLS, Endpoint
from keptwell.models.interfaces import Embedder

BATCH = 64
MAX_CHARACTERS = 6000  # Servers refuse a text that overflows the model, instead of cutting it.
QUERY_SECONDS = 10
BULK_SECONDS = 120


class RemoteEmbedder(Embedder):
    """Unlike a local embedder, `embed` raises ModelError when the server fails."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._prefixes = prefixes(endpoint.model)
        self._client = OpenAI(base_url=endpoint.url, api_key=endpoint.key)
        self.name = f"{endpoint.provider}:{endpoint.model}"
        if endpoint.url != DEFAULT_URLS[endpoint.provider]:  # Some servers answer to any name.
            self.name += f"@{hashlib.sha256(endpoint.url.encode()).hexdigest()[:12]}"

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        if not texts:
            return np.empty((0, 0), dtype=np.float32)
        prefix = self._prefixes[0 if query else 1]
        inputs = [(prefix + text)[:MAX_CHARACTERS].strip() or "." for text in texts]
        try:
            batches = [self._request(inputs[start : start + BATCH], query) for start in range(0, len(inputs), BATCH)]
            rows = np.array([row for batch in batches for row in batch], dtype=np.float32)
        except Exception as error:  # A malformed answer fails in many ways, outside the client's own errors.
            raise self._endpoint.failure(error) from error
        if rows.ndim != 2 or len(rows) != len(texts) or not rows.size or not np.isfinite(rows).all():
            raise ModelError(f"{self.name} did not give one vector for each text. Choose an embedding model.")
        return unit_rows(rows)

    def _request(self, inputs: list[str], query: bool) -> list[list[float]]:
        # Someone is waiting for a query, and keyword search can answer it.
        client = self._client.with_options(
            timeout=QUERY_SECONDS if query else BULK_SECONDS, max_retries=0 if query else 2
        )
        answer = client.embeddings.create(
            model=self._endpoint.model,
            input=inputs,
            encoding_format="float",
            extra_headers={"Connection": "close"},  # Nothing closes this client, so leave no socket open.
        )
        return [item.embedding for item in sorted(answer.data, key=lambda item: item.index)]
