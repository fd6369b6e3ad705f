"""Sentence embeddings computed on this machine."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from keptwell.models.encoder import Encoder
from keptwell.models.hub import ModelFiles
from keptwell.models.kinds import Embedder
from keptwell.models.threads import in_parallel
from keptwell.models.vectors import prefixes, unit_rows

DEFAULT_MAX_TOKENS = 256
# Families that pool by the first token, for ONNX conversions that lack the pooling file.
FIRST_TOKEN_FAMILIES = r"\b(bge|arctic)\b"


@dataclass(frozen=True)
class Recipe:
    """Everything besides the weights that decides a text's vector."""

    max_tokens: int
    first_token: bool
    query_prefix: str
    document_prefix: str

    @classmethod
    def of(cls, model: str, files: ModelFiles) -> Recipe:
        family = _short_name(model).lower()
        prompts = files.read_config("config_sentence_transformers.json").get("prompts") or {}
        query, document = prefixes(family)
        pooling = files.read_config("1_Pooling/config.json")
        limit = files.read_config("sentence_bert_config.json").get("max_seq_length")
        positions = files.read_config("config.json").get("max_position_embeddings", 512)
        return cls(
            max_tokens=min(limit or DEFAULT_MAX_TOKENS, positions, 512),
            first_token=bool(pooling.get("pooling_mode_cls_token", re.search(FIRST_TOKEN_FAMILIES, family))),
            query_prefix=prompts.get("query") or query,
            document_prefix=prompts.get("document") or prompts.get("passage") or document,
        )


class LocalEmbedder(Embedder):
    """A sentence-transformers model. A text's vector never depends on the texts beside it."""

    def __init__(self, model: str, files: ModelFiles) -> None:
        self._recipe = Recipe.of(model, files)
        self._encoder = Encoder(files, self._recipe.max_tokens)
        self._dimensions = len(self._vector(""))
        identity = json.dumps([files.digest(), *astuple(self._recipe)])
        self.name = f"{_short_name(model)}@{hashlib.sha256(identity.encode()).hexdigest()[:12]}"

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        prefix = self._recipe.query_prefix if query else self._recipe.document_prefix
        rows = in_parallel(self._vector, [prefix + text for text in texts])
        return unit_rows(np.array(rows, dtype=np.float32).reshape(len(texts), self._dimensions))

    def _vector(self, text: str) -> NDArray[np.float32]:
        states = self._encoder.run(text)
        if states.ndim == 1:  # The graph does its own pooling.
            return states
        pooled: NDArray[np.float32] = states[0].copy() if self._recipe.first_token else states.mean(axis=0)
        return pooled


def _short_name(model: str) -> str:
    return re.split(r"[/\\]", model.rstrip("/\\"))[-1]
