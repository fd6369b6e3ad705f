"""Run a transformer encoder on ONNX Runtime."""

import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from keptwell import priority
from keptwell.models.hub import ModelFiles, cache_folder
from keptwell.models.threads import in_parallel

Feed = dict[str, NDArray[np.int64]]

# Longer than any run of characters that can fill the window, so cutting there changes nothing.
CHARACTERS_PER_TOKEN = 32


class Encoder:
    """A tokenizer and a model. For an exact result, run it on one text at a time.

    A quantised model scales its activations by their range over the whole batch, so a batched
    text's result would depend on its neighbours. Bulk work is spread over threads instead.
    """

    def __init__(self, files: ModelFiles, max_tokens: int) -> None:
        tokenizer = Tokenizer.from_file(files.folder / "tokenizer.json")
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_tokens)
        self._tokenizer = tokenizer.compile()
        self._max_characters = max_tokens * CHARACTERS_PER_TOKEN
        self._session = open_session(files, lambda: _graph(files))
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def tokenise(self, *texts: str) -> Feed:
        """Return the model's inputs for a text, or for a pair of texts."""
        parts = [text[: self._max_characters].encode("utf-8", "replace").decode() for text in texts]
        tokens = self._tokenizer.encode(parts[0] if len(parts) == 1 else parts, encode_special_tokens=True)
        return self.feed(np.array([tokens.ids]), np.array([tokens.type_ids]))

    def feed(self, ids: NDArray[np.int64], segments: NDArray[np.int64] | None = None) -> Feed:
        """Return the model's inputs for rows of token ids, none of them padded."""
        priority.give_way()
        columns = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids) if segments is None else segments,
        }
        return {name: columns[name].astype(np.int64, copy=False) for name in self._inputs}

    def run(self, feed: Feed) -> NDArray[np.float32]:
        """Return the model's first output for each row."""
        priority.give_way()
        output: NDArray[np.float32] = self._session.run(self._outputs, feed)[0]
        return output


def open_session(files: ModelFiles, graph: Callable[[], str | bytes], variant: str = "") -> Any:
    """Optimise the graph once and keep the result, which opens ten times as fast and whose weights are mapped.

    `variant` tells apart the graphs that are built from the same files.
    """
    # ONNX Runtime reads this while it is imported, and sends telemetry without it.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    if files.folder.is_relative_to(cache_folder()):  # a folder of the user's may hold weights that `digest` misses
        name = f"{files.digest()[:16]}{variant}-{onnxruntime.__version__}-{platform.machine()}"
        folder = cache_folder().with_name("assets") / "keptwell" / name
        # The cache may be read-only, full or damaged. ONNX Runtime's errors share no narrower base.
        with suppress(Exception):
            if not folder.exists():
                _optimise(graph, folder)
            if _checksum(folder) == (folder / "checksum").read_bytes():
                return _session(str(folder / "model.onnx"), onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL)
        shutil.rmtree(folder, ignore_errors=True)
    return _session(graph(), onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED)


def _checksum(folder: Path) -> bytes:
    total = hashlib.sha256()
    for name in ("model.onnx", "weights"):
        with (folder / name).open("rb") as file:
            hashlib.file_digest(file, lambda: total)
    return total.digest()


def _optimise(graph: Callable[[], str | bytes], folder: Path) -> None:
    import onnxruntime

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (made := Path(scratch, "made")).mkdir()
        _session(graph(), onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED, made / "model.onnx")
        (made / "checksum").write_bytes(_checksum(made))
        with suppress(OSError):  # another process was quicker
            made.rename(folder)


def _session(graph: str | bytes, level: Any, save_as: Path | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1  # No thread pool, so nothing spins while idle.
    options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # The arena never returns what a long text needed.
    options.enable_mem_pattern = False
    options.log_severity_level = 4  # Failures are raised; do not print them as well.
    if save_as:
        options.optimized_model_filepath = str(save_as)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _graph(files: ModelFiles) -> str | bytes:
    if files.weights.suffix == ".onnx":
        return str(files.weights)
    from keptwell.models import onnx_graph

    return onnx_graph.bert(files)


# A cross-encoder: slower than comparing vectors, and a better judge of relevance.

RERANKER_MAX_TOKENS = 320


class CrossEncoder:
    def __init__(self, files: ModelFiles) -> None:
        self._encoder = Encoder(files, RERANKER_MAX_TOKENS)
        if self._logits("query", "text").shape != (1,):
            raise ValueError("it is not a cross-encoder with one score")

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        return in_parallel(lambda text: float(self._logits(query, text)[0]), texts)

    def _logits(self, query: str, text: str) -> NDArray[np.float32]:
        return np.asarray(self._encoder.run(self._encoder.tokenise(query, text))[0])
