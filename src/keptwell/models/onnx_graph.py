"""Write a transformer as an ONNX graph, for models that are published only as safetensors.

A graph takes unpadded texts, so it needs no attention mask. Its matrices are quantised to integers.
It is written straight in ONNX's wire format, since the `onnx` package would add 24 MB to every installation.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

FUSED = "com.microsoft"
# Seven bits: with eight, the products overflow on x86 processors that lack VNNI.
WEIGHT_RANGE = 63
ELEMENT_TYPES = {"float32": 1, "int8": 3, "int64": 7, "float16": 10}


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
