"""The ONNX graphs of two kinds of checkpoint: BERT, and DeBERTa with an adapter."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from keptwell.models.hub import ModelFiles
from keptwell.models.onnx_graph import ELEMENT_TYPES, FUSED, OnnxGraph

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
