"""Sentence embeddings computed on this machine."""

from __future__ import annotations

import hashlib
import json
import re
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from keptwell.models.encoder import Encoder, Feed
from keptwell.models.hub import ModelFiles
from keptwell.models.interfaces import Embedder
from keptwell.models.threads import in_parallel, on_another_thread

# What local and remote embedders share.

# Model families that were trained with a prefix, but whose files do not say so: query, document.
PREFIXES = {
    r"\be5\b": ("query: ", "passage: "),
    r"\bnomic-embed-text\b": ("search_query: ", "search_document: "),
}


def prefixes(model: str) -> tuple[str, str]:
    """Return what the model expects before a query, and before a document."""
    return next((pair for family, pair in PREFIXES.items() if re.search(family, model.lower())), ("", ""))


def unit_rows(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-12), dtype=np.float32)


DEFAULT_MAX_TOKENS = 256
# Families that pool by the first token, for ONNX conversions that lack the pooling file.
FIRST_TOKEN_FAMILIES = r"\b(bge|arctic)\b"
ESTIMATED_MODEL = "all-MiniLM-L6-v2"
"""The model for which estimates were measured. Any other reads every text in full."""
STATIC_SHARE = 0.5
HALF_WEIGHT_AT = 50
TOKENS_A_RUN = 32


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
    """A sentence-transformers model. What `embed` gives never depends on the texts beside it."""

    def __init__(self, model: str, files: ModelFiles) -> None:
        self._recipe = Recipe.of(model, files)
        self._encoder = Encoder(files, self._recipe.max_tokens)
        blank = self._encoder.run(self._encoder.tokenise(""))
        self._dimensions = blank.shape[-1]
        identity = json.dumps([files.digest(), *astuple(self._recipe)])
        self.name = f"{_short_name(model)}@{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
        measured = _short_name(model) == ESTIMATED_MODEL and blank.ndim == 3
        self._static = StaticEmbedding(self._encoder, self._dimensions) if measured else None

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        return self._stack(in_parallel(self._vector, self._tokenise(texts, query)))

    def start(self, texts: Sequence[str], *, query: bool = False) -> Future[NDArray[np.float32]]:
        """Returns once the model runs, since a busy caller would keep the interpreter's lock from its thread."""
        feeds, running = self._tokenise(texts, query), threading.Event()

        def embed() -> NDArray[np.float32]:
            running.set()
            return self._stack([self._vector(feed) for feed in feeds])

        vectors = on_another_thread(embed)
        running.wait()
        return vectors

    def estimate(self, texts: Sequence[str], openings: Sequence[int | str]) -> NDArray[np.float32]:
        """The transformer's vector of the opening, which sets the scale of cosines, plus a static one of the whole."""
        if self._static is None:
            return self.embed(texts)
        rows = [feed["input_ids"][0] for feed in self._tokenise(texts, query=False)]
        tokens = [0 if isinstance(opening, str) else opening for opening in openings]
        cut = [number for number, ids in enumerate(rows) if len(ids) - 2 > tokens[number] or not tokens[number]]
        read = [number for number, count in enumerate(tokens) if count]
        feeds = [self._encoder.feed(np.delete(rows[each], slice(tokens[each] + 1, -1))[None]) for each in read]
        vectors = np.zeros((len(texts), self._dimensions), np.float32)
        titles = list(dict.fromkeys(opening for opening in openings if isinstance(opening, str)))
        for title, vector in zip(titles, self.embed(titles), strict=True):
            vectors[[opening == title for opening in openings]] = vector
        vectors[read] = self._stack(in_parallel(self._vector, feeds))
        vectors[cut] += STATIC_SHARE * self._static.embed([rows[each] for each in cut])
        return unit_rows(vectors)

    def _tokenise(self, texts: Sequence[str], query: bool) -> list[Feed]:
        prefix = self._recipe.query_prefix if query else self._recipe.document_prefix
        return [self._encoder.tokenise(prefix + text) for text in texts]

    def _vector(self, feed: Feed) -> NDArray[np.float32]:
        states: NDArray[np.float32] = self._encoder.run(feed)[0]
        if states.ndim == 1:  # The graph does its own pooling.
            return states
        return np.asarray(states[0].copy() if self._recipe.first_token else states.mean(axis=0))

    def _stack(self, rows: list[NDArray[np.float32]]) -> NDArray[np.float32]:
        return unit_rows(np.array(rows, dtype=np.float32).reshape(len(rows), self._dimensions))


class StaticEmbedding:
    """A text as a weighted sum of its tokens' vectors, each distilled from the transformer when it is first met."""

    def __init__(self, encoder: Encoder, dimensions: int) -> None:
        self._encoder, self._dimensions = encoder, dimensions
        self._table: dict[int, NDArray[np.float16]] = {}

    def embed(self, texts: Sequence[NDArray[np.int64]]) -> NDArray[np.float32]:
        """Each text is token ids between two markers. A token counts for more if it is early, and rare in the batch."""
        if not texts:
            return np.empty((0, self._dimensions), np.float32)
        bags = [np.unique(ids[1:-1], return_inverse=True) for ids in texts]
        tokens, holders = np.unique(np.concatenate([texts[0][:1], *(own for own, _ in bags)]), return_counts=True)
        table = self._look_up(tokens.tolist(), texts[0][0], texts[0][-1])
        table -= table.mean(axis=0)  # what all tokens share says nothing of a text
        table *= np.log1p(len(texts) / (1 + holders))[:, None]
        vectors = []
        for own, places in bags:
            counts = np.bincount(places, 1 / (1 + np.arange(len(places)) / HALF_WEIGHT_AT))
            vectors.append(counts.astype(np.float32) ** 0.75 @ table[np.searchsorted(tokens, own)])
        return unit_rows(np.array(vectors))

    def _look_up(self, tokens: list[int], first: int, last: int) -> NDArray[np.float32]:
        new = [token for token in tokens if token not in self._table]
        parts = [new[start : start + TOKENS_A_RUN] for start in range(0, len(new), TOKENS_A_RUN)]
        feeds = [self._encoder.feed(np.array([[first, token, last] for token in part])) for part in parts]
        for part, states in zip(parts, in_parallel(self._encoder.run, feeds), strict=True):
            self._table.update(zip(part, unit_rows(states[:, 1]).astype(np.float16), strict=True))
        return np.array([self._table[token] for token in tokens]).astype(np.float32)


def _short_name(model: str) -> str:
    return re.split(r"[/\\]", model.rstrip("/\\"))[-1]
