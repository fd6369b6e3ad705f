"""Write a checkpoint that is published only as safetensors as an ONNX graph: BERT, or DeBERTa with an adapter.

A graph takes unpadded texts, so it needs no attention mask. Its matrices are quantised to integers.
It is written straight in ONNX's wire format, since the `onnx` package would add 24 MB to every installation.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from keptwell.models.hub import ModelFiles

FUSED = "com.microsoft"
# Seven bits: with eight, the products overflow on x86 processors that lack VNNI.
WEIGHT_RANGE = 63
ELEMENT_TYPES = {"float32": 1, "int8": 3, "int64": 7, "float16": 10}
REACH = 127
"""Up to this distance between two tokens DeBERTa has a vector for each. Tokens further apart count as this far."""
_PROJECTIONS = ("query", "key", "value")


def bert(files: ModelFiles) -> bytes:
    """Return a graph that gives the token states, or the logits if the checkpoint has a classifier."""
    config = files.read_config("config.json")
    shape = (config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute"))
    if shape != ("bert", "gelu", "absolute"):
        raise ValueError(f"only BERT is read from safetensors, and this {shape[0]} model needs ONNX weights")
    with safe_open(files.weights, framework="numpy") as checkpoint:
        keys = {key.removeprefix("bert."): key for key in checkpoint.keys()}  # noqa: SIM118 (not a dict)

        def read(name: str) -> NDArray[np.float32]:
            return np.asarray(checkpoint.get_tensor(keys[name]), dtype=np.float32)

        def look_up(table: str, indices: str) -> str:
            halves = graph.constant(read(f"embeddings.{table}_embeddings.weight").astype(np.float16))
            return graph.node("Cast", graph.node("Gather", halves, indices), to=ELEMENT_TYPES["float32"])

        graph = OnnxGraph(read, config)
        zero, one = graph.constant(np.array(0)), graph.constant(np.array(1))
        places = graph.node("Range", zero, graph.node("Gather", graph.node("Shape", "input_ids"), one), one)
        states = graph.node("Add", look_up("word", "input_ids"), look_up("position", places))
        states = graph.add_and_normalise(states, look_up("token_type", "token_type_ids"), "embeddings.LayerNorm")
        for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
            projected = [graph.dense(states, f"{layer}.attention.self.{part}") for part in _PROJECTIONS]
            heads = graph.node("MultiHeadAttention", *projected, domain=FUSED, num_heads=config["num_attention_heads"])
            states = graph.after_attention(states, heads, layer)
        if "classifier.weight" in keys:
            first = graph.node("Gather", states, zero, axis=1)
            pooled = graph.node("Tanh", graph.node("Gemm", first, *graph.weight_and_bias("pooler.dense"), transB=1))
            states = graph.node("Gemm", pooled, *graph.weight_and_bias("classifier"), transB=1)
        return graph.finish(dict.fromkeys(("input_ids", "token_type_ids"), ("int64", ("texts", "tokens"))), states)


def deberta(files: ModelFiles, adapter: Mapping[str, NDArray[np.float32]]) -> bytes:
    """Return a graph that gives the token states of one text, with a low-rank adapter merged into its matrices.

    It takes the vectors of the tokens and of their marks, since the table of tokens is larger than all the rest, and
    for each head and each two tokens the distance between them, plus `REACH`.
    """
    config = files.read_config("config.json")
    heads, width = config["num_attention_heads"], config["hidden_size"]
    scale = (3 * width // heads) ** -0.5  # three scores are summed
    with safe_open(files.weights, framework="numpy") as checkpoint:

        def frozen(name: str) -> NDArray[np.float32]:
            return np.asarray(checkpoint.get_tensor(f"deberta.{name}"), dtype=np.float32)

        def adapted(name: str) -> NDArray[np.float32]:
            up, down = (adapter.get(name.replace(".weight", part)) for part in (".up", ".down"))
            return frozen(name) if up is None or down is None else frozen(name) + up @ down

        def against_distances(projected: str, projection: str) -> str:
            table = distances @ frozen(f"{projection}.weight").T + frozen(f"{projection}.bias")
            columns = graph.constant(scale * table.T.reshape(heads, width // heads, -1))
            rows = graph.node("Transpose", graph.node("Reshape", projected, by_head), perm=[0, 2, 1, 3])
            return graph.node("MatMul", rows, columns)

        distances = frozen("encoder.rel_embeddings.weight")
        distances = distances[len(distances) // 2 - REACH :][: 2 * REACH + 1]
        distances = (distances - distances.mean(axis=1, keepdims=True)) / distances.std(axis=1, keepdims=True)
        distances = distances * frozen("encoder.LayerNorm.weight") + frozen("encoder.LayerNorm.bias")
        graph, swapped = OnnxGraph(adapted, config), [0, 1, 3, 2]
        by_head, turned = graph.constant(np.array([0, 0, heads, -1])), graph.node("Transpose", "apart", perm=swapped)
        states = graph.add_and_normalise("tokens", "marks", "embeddings.LayerNorm")
        for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
            names = [f"{layer}.attention.self.{part}_proj" for part in _PROJECTIONS]
            query, key, value = (graph.dense(states, name) for name in names)
            asking = graph.node("GatherElements", against_distances(query, names[1]), "apart", axis=3)
            asked = graph.node("GatherElements", against_distances(key, names[0]), turned, axis=3)
            bias = graph.node("Add", asking, graph.node("Transpose", asked, perm=swapped))
            inputs = (query, key, value, "", "", bias)
            attended = graph.node("MultiHeadAttention", *inputs, domain=FUSED, num_heads=heads, scale=scale)
            states = graph.after_attention(states, attended, layer)
        vectors, apart = ("float32", ("one", "length", "width")), ("int64", ("one", "heads", "length", "length"))
        return graph.finish({"tokens": vectors, "marks": vectors, "apart": apart}, states)


class OnnxGraph:
    """`read` gives a weight by its name in the checkpoint. Each method adds nodes, and returns their result's name."""

    def __init__(self, read: Callable[[str], NDArray[np.float32]], config: Mapping[str, Any]) -> None:
        self._read = read
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []
        self._names = (f"t{number}" for number in count())

    def after_attention(self, states: str, attended: str, layer: str) -> str:
        """The rest of an encoder layer: the projection of its heads, and the feed-forward network."""
        attended = self.dense(attended, f"{layer}.attention.output.dense")
        states = self.add_and_normalise(attended, states, f"{layer}.attention.output.LayerNorm")
        widened = self.node("Gelu", self.dense(states, f"{layer}.intermediate.dense"), domain=FUSED)
        return self.add_and_normalise(self.dense(widened, f"{layer}.output.dense"), states, f"{layer}.output.LayerNorm")

    def dense(self, states: str, name: str) -> str:
        matrix = self._read(f"{name}.weight").T
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / WEIGHT_RANGE
        integers = self.constant(np.rint(matrix / scales).astype(np.int8))
        bias = self.constant(self._read(f"{name}.bias"))
        return self.node("DynamicQuantizeMatMul", states, integers, self.constant(scales), "", bias, domain=FUSED)

    def add_and_normalise(self, states: str, skipped: str, name: str) -> str:
        parameters = self.weight_and_bias(name)
        return self.node("SkipLayerNormalization", states, skipped, *parameters, domain=FUSED, epsilon=self._epsilon)

    def weight_and_bias(self, name: str) -> list[str]:
        return [self.constant(self._read(f"{name}.{part}")) for part in ("weight", "bias")]

    def constant(self, value: NDArray[Any]) -> str:
        name = next(self._names)
        dimensions, data = [(1, size) for size in value.shape], value.astype(value.dtype.newbyteorder("<")).tobytes()
        self._constants.append(_message(*dimensions, (2, ELEMENT_TYPES[value.dtype.name]), (8, name), (9, data)))
        return name

    def node(self, operator: str, *inputs: str, domain: str = "", **attributes: float | list[int]) -> str:
        name = next(self._names)
        options = [(5, _attribute(key, value)) for key, value in attributes.items()]
        self._nodes.append(_message(*((1, each) for each in inputs), (2, name), (4, operator), *options, (7, domain)))
        return name

    def finish(self, inputs: Mapping[str, tuple[str, Sequence[str]]], output: str) -> bytes:
        """`inputs` has the element type of each, and the names of its dimensions."""
        declared = [
            _value_info(name, (1, ELEMENT_TYPES[kind]), (2, _message(*((1, _message((2, each))) for each in shape))))
            for name, (kind, shape) in inputs.items()
        ]
        graph = _message(
            *((1, each) for each in self._nodes),
            (2, "encoder"),
            *((5, each) for each in self._constants),
            *((11, each) for each in declared),
            (12, _value_info(output, (1, ELEMENT_TYPES["float32"]))),
        )
        return _message((1, 8), (7, graph), (8, _message((1, ""), (2, 17))), (8, _message((1, FUSED), (2, 1))))


def _attribute(name: str, value: float | list[int]) -> bytes:
    if isinstance(value, list):
        return _message((1, name), *((8, each) for each in value), (20, 7))
    return _message((1, name), *([(2, value), (20, 1)] if isinstance(value, float) else [(3, value), (20, 2)]))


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
