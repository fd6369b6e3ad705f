"""Build an ONNX graph from a BERT checkpoint, for models published only as safetensors.

The graph takes unpadded texts, so it needs no attention mask. Its matrices are quantised to integers.
It is written straight in ONNX's wire format, since the `onnx` package would add 24 MB to every installation.
"""

import struct
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from keptwell.models.hub import ModelFiles

FUSED = "com.microsoft"
INPUTS = ("input_ids", "token_type_ids")
# Seven bits: with eight, the products overflow on x86 processors that lack VNNI.
WEIGHT_RANGE = 63
ELEMENT_TYPES = {"float32": 1, "int8": 3, "int64": 7, "float16": 10}


def build(files: ModelFiles) -> bytes:
    """Return a graph that gives the token states, or the logits if the checkpoint has a classifier."""
    config = files.read_config("config.json")
    shape = (config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute"))
    if shape != ("bert", "gelu", "absolute"):
        raise ValueError(f"only BERT is read from safetensors, and this {shape[0]} model needs ONNX weights")
    with safe_open(files.weights, framework="numpy") as checkpoint:
        graph = _Graph(checkpoint, config)
        states = graph.embeddings()
        for layer in range(config["num_hidden_layers"]):
            states = graph.layer(states, f"encoder.layer.{layer}")
        return graph.finish(graph.classifier(states) if graph.has_classifier else states)


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, checkpoint: Any, config: dict[str, Any]) -> None:
        self._checkpoint = checkpoint
        self._keys = {key.removeprefix("bert."): key for key in checkpoint.keys()}  # noqa: SIM118 (not a dict)
        self._heads = config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []
        self._names = (f"t{number}" for number in count())
        self.has_classifier = "classifier.weight" in self._keys

    def embeddings(self) -> str:
        zero, one = self._constant(np.array(0)), self._constant(np.array(1))
        length = self._node("Gather", self._node("Shape", "input_ids"), one)
        words = self._look_up("word_embeddings", "input_ids")
        positions = self._look_up("position_embeddings", self._node("Range", zero, length, one))
        segments = self._look_up("token_type_embeddings", "token_type_ids")
        return self._add_and_normalise(self._node("Add", words, positions), segments, "embeddings.LayerNorm")

    def layer(self, states: str, name: str) -> str:
        projections = [self._dense(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = self._node("MultiHeadAttention", *projections, domain=FUSED, num_heads=self._heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        states = self._add_and_normalise(attended, states, f"{name}.attention.output.LayerNorm")
        widened = self._node("Gelu", self._dense(states, f"{name}.intermediate.dense"), domain=FUSED)
        return self._add_and_normalise(self._dense(widened, f"{name}.output.dense"), states, f"{name}.output.LayerNorm")

    def classifier(self, states: str) -> str:
        first = self._node("Gather", states, self._constant(np.array(0)), axis=1)
        pooled = self._node("Tanh", self._node("Gemm", first, *self._weight_and_bias("pooler.dense"), transB=1))
        return self._node("Gemm", pooled, *self._weight_and_bias("classifier"), transB=1)

    def finish(self, output: str) -> bytes:
        shape = _message((1, _message((2, "texts"))), (1, _message((2, "tokens"))))
        inputs = [(11, _value_info(name, (1, ELEMENT_TYPES["int64"]), (2, shape))) for name in INPUTS]
        nodes, constants = [(1, node) for node in self._nodes], [(5, constant) for constant in self._constants]
        graph = _message(
            *nodes, (2, "bert"), *constants, *inputs, (12, _value_info(output, (1, ELEMENT_TYPES["float32"])))
        )
        return _message((1, 8), (7, graph), (8, _message((1, ""), (2, 17))), (8, _message((1, FUSED), (2, 1))))

    def _look_up(self, table: str, indices: str) -> str:
        halves = self._constant(self._read(f"embeddings.{table}.weight").astype(np.float16))
        return self._node("Cast", self._node("Gather", halves, indices), to=ELEMENT_TYPES["float32"])

    def _dense(self, states: str, name: str) -> str:
        matrix = self._read(f"{name}.weight").T
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / WEIGHT_RANGE
        integers = self._constant(np.rint(matrix / scales).astype(np.int8))
        bias = self._constant(self._read(f"{name}.bias"))
        return self._node("DynamicQuantizeMatMul", states, integers, self._constant(scales), "", bias, domain=FUSED)

    def _add_and_normalise(self, states: str, skipped: str, name: str) -> str:
        parameters = self._weight_and_bias(name)
        return self._node("SkipLayerNormalization", states, skipped, *parameters, domain=FUSED, epsilon=self._epsilon)

    def _weight_and_bias(self, name: str) -> list[str]:
        return [self._constant(self._read(f"{name}.{part}")) for part in ("weight", "bias")]

    def _read(self, key: str) -> NDArray[np.float32]:
        return np.asarray(self._checkpoint.get_tensor(self._keys[key]), dtype=np.float32)

    def _constant(self, value: NDArray[Any]) -> str:
        name = next(self._names)
        dimensions, data = [(1, size) for size in value.shape], value.astype(value.dtype.newbyteorder("<")).tobytes()
        self._constants.append(_message(*dimensions, (2, ELEMENT_TYPES[value.dtype.name]), (8, name), (9, data)))
        return name

    def _node(self, operator: str, *inputs: str, domain: str = "", **attributes: float) -> str:
        name = next(self._names)
        options = [
            (5, _message((1, key), *([(2, value), (20, 1)] if isinstance(value, float) else [(3, value), (20, 2)])))
            for key, value in attributes.items()
        ]
        self._nodes.append(_message(*((1, each) for each in inputs), (2, name), (4, operator), *options, (7, domain)))
        return name


def _value_info(name: str, *tensor_type: tuple[int, int | bytes]) -> bytes:
    return _message((1, name), (2, _message((1, _message(*tensor_type)))))


def _message(*fields: tuple[int, float | str | bytes]) -> bytes:
    """A protocol buffer. Each field has the number that onnx.proto gives it, and no integer is negative."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
