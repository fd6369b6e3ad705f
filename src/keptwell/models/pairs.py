"""A cross-encoder that reads two texts together: a fact and a later remark, or a skill and a task.

The checkpoint is a public one. What it has learnt for each job is a low-rank adapter in the folder `adapters`, which
`benchmarks/train_judge.py` and `benchmarks/train_router.py` make.
"""

import hashlib
import threading
import unicodedata
from array import array
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from keptwell import priority
from keptwell.models.encoder import CHARACTERS_PER_TOKEN, open_session
from keptwell.models.hub import PAIR_MODEL, SAFETENSORS, ModelFiles
from keptwell.models.onnx_graph import REACH, deberta
from keptwell.text.terms import query_terms

Adapter = Literal["corrections", "routing", "inputs"]
Weights = dict[str, NDArray[np.float32]]
MAX_TOKENS = 256
# The adapters fit no other weights than these.
DIGEST = "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9"
IDLE_SECONDS = 300
OPENING, SEPARATOR, UNKNOWN = 1, 2, 3
LONGEST_PIECE, UNKNOWN_SCORE = 32, -35.0


def path_of(adapter: Adapter) -> Path:
    return Path(__file__).with_name("adapters") / f"{adapter}.safetensors"


@dataclass(frozen=True)
class PairTokens:
    ids: list[int]
    marks: list[int]
    """For each token, which text it is in (0 or 2), plus 1 if the other text has its word too."""
    starts: list[int]
    """Where each word begins, through both texts."""


class PairTokenizer:
    """SentencePiece's unigram model. The `tokenizers` library holds this vocabulary in 145 MB, and never frees them."""

    def __init__(self, files: ModelFiles) -> None:
        vocabulary = files.read_config("tokenizer.json")["model"]["vocab"]
        self._scores = array("d", (score for _, score in vocabulary))
        self._ids = {piece: number for number, (piece, score) in enumerate(vocabulary) if score}  # 0 marks a special

    def encode(self, first: Sequence[str], second: Sequence[str]) -> PairTokens:
        """Each text is given as its words, split at white space."""
        tokens = PairTokens([OPENING], [0], [])
        terms = [[set(query_terms(word)) for word in words] for words in (first, second)]
        for side, words in enumerate((first, second)):
            others = set[str]().union(*terms[1 - side])
            for word, own in zip(words, terms[side], strict=True):
                ids = [each for part in unicodedata.normalize("NFKC", word).split() for each in self._split(f"▁{part}")]
                tokens.starts.append(len(tokens.ids))
                tokens.ids.extend(ids)
                tokens.marks.extend([2 * side + bool(own & others)] * len(ids))
            tokens.ids.append(SEPARATOR)
            tokens.marks.append(2 * side)
        return tokens

    def _split(self, word: str) -> list[int]:
        """The likeliest pieces, by Viterbi's algorithm. Unknown characters in a row are one piece."""
        best: list[tuple[float, int, int]] = [(0.0, 0, UNKNOWN)]  # up to each place: score, last piece's start and id
        for end in range(1, len(word) + 1):
            pieces = ((start, self._ids.get(word[start:end])) for start in range(max(0, end - LONGEST_PIECE), end))
            ways = [(best[start][0] + self._scores[piece], start, piece) for start, piece in pieces if piece]
            best.append(max([*ways, (best[-1][0] + UNKNOWN_SCORE, end - 1, UNKNOWN)], key=itemgetter(0)))
        ids, end = list[int](), len(word)
        while end:
            _, end, piece = best[end]
            if piece != UNKNOWN or ids[-1:] != [UNKNOWN]:
                ids.append(piece)
        return ids[::-1]


@dataclass(frozen=True)
class PairReading:
    weights: Weights
    states: NDArray[np.float32]
    """The model's last state for each token."""
    starts: list[int]

    def chances(self) -> list[float]:
        """Of each of the adapter's answers for the whole pair. With only one, it is that of a yes."""
        logits = self.weights["whole"] @ (self.states[0] + self.states.mean(axis=0))
        return [float(each) for each in _softmax(logits if len(logits) > 1 else np.append(logits, 0))[: len(logits)]]

    def point(self, answers: Sequence[int]) -> list[dict[int, float]]:
        """For each of some words, the chance that the answer begins with it; and then that it ends with it."""
        logits = self.weights["span"] @ self.states[[self.starts[each] for each in answers]].T
        return [dict(zip(answers, _softmax(each).tolist(), strict=True)) for each in logits]


def _softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    odds = np.exp(logits - logits.max())
    return np.asarray(odds / odds.sum())


class PairModel:
    """Safe to share between threads. It is seldom needed and large, so it lets go of its memory when idle."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = replace(files, weights=files.folder / SAFETENSORS)
        if self._files.digest() != DIGEST:
            raise ValueError(f"it is not {PAIR_MODEL}")
        self._heads = files.read_config("config.json")["num_attention_heads"]
        self._lock = threading.Lock()
        self._tokenizer: PairTokenizer | None = None
        self._adapters: dict[Adapter, tuple[Any, Weights]] = {}
        self._timer: threading.Timer | None = None
        self.read("corrections", [], [])  # a model that cannot run fails here, and not in the middle of a save

    def read(self, adapter: Adapter, first: Sequence[str], second: Sequence[str]) -> PairReading | None:
        """Each text is given as its words. None if the two are too long to read whole, or the files have gone."""
        if sum(map(len, [*first, *second])) > MAX_TOKENS * CHARACTERS_PER_TOKEN or not self._files.weights.exists():
            return None
        tokenizer, session, weights = self._open(adapter)
        tokens = tokenizer.encode(first, second)
        if len(tokens.ids) > MAX_TOKENS:
            return None
        with safetensors.safe_open(self._files.weights, "numpy") as checkpoint:
            table = checkpoint.get_slice("deberta.embeddings.word_embeddings.weight")
            vectors = np.array([[table[each] for each in tokens.ids]])
        places = np.arange(len(tokens.ids))
        apart = np.tile(np.clip(places[:, None] - places, -REACH, REACH) + REACH, (1, self._heads, 1, 1))
        priority.give_way()
        (states,) = session.run(
            None, {"tokens": vectors, "marks": weights["marks"][None, tokens.marks], "apart": apart}
        )
        return PairReading(weights, states[0], tokens.starts)

    def _open(self, adapter: Adapter) -> tuple[PairTokenizer, Any, Weights]:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(IDLE_SECONDS, self._close)
            self._timer.daemon = True
            with suppress(RuntimeError):  # the program is ending, and may still save something
                self._timer.start()
            self._tokenizer = self._tokenizer or PairTokenizer(self._files)
            if adapter not in self._adapters:
                data = path_of(adapter).read_bytes()
                weights = {name: each.astype(np.float32) for name, each in safetensors.numpy.load(data).items()}
                variant = hashlib.sha256(data).hexdigest()[:8]
                session = open_session(self._files, lambda: deberta(self._files, weights), f"-{variant}")
                self._adapters[adapter] = session, weights
            return self._tokenizer, *self._adapters[adapter]

    def _close(self) -> None:
        with self._lock:
            self._tokenizer, self._adapters = None, {}
