"""Fine-tune a low-rank adapter for the pair model. Needs PyTorch, which Keptwell itself does not: `pip install torch`.

It is the network of `keptwell.models.onnx_graph.deberta` over again, with gradients. It computes in
bfloat16, which is quick only on processors that have it.
"""

import math
import random
import time

import torch
from safetensors.numpy import save_file
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from keptwell.models import hub, pairs
from keptwell.models.onnx_graph import REACH

BATCH, RATE, WARM_UP = 24, 1e-3, 0.06
DENSE = (
    "attention.self.query_proj",
    "attention.self.key_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Network(nn.Module):
    """The frozen checkpoint, and the weights that are learnt: the adapter, the marks, and a matrix for each head."""

    def __init__(self, files, heads, rank):
        super().__init__()
        config = files.read_config("config.json")
        self.layers, self.heads = config["num_hidden_layers"], config["num_attention_heads"]
        self.width, self.epsilon = config["hidden_size"], config["layer_norm_eps"]
        self.frozen = {key.removeprefix("deberta."): each.bfloat16() for key, each in load_file(files.weights).items()}
        self.learnt = {"marks": torch.zeros(4, self.width)}
        self.learnt |= {name: torch.randn(size, self.width) / self.width for name, size in heads.items()}
        for name in (f"encoder.layer.{layer}.{part}" for layer in range(self.layers) for part in DENSE):
            outputs, inputs = self.frozen[f"{name}.weight"].shape
            self.learnt[f"{name}.down"] = torch.randn(rank, inputs) / math.sqrt(inputs)
            self.learnt[f"{name}.up"] = torch.zeros(outputs, rank)
        for each in self.learnt.values():
            each.requires_grad_()
        distances = self._normalise(self.frozen["encoder.rel_embeddings.weight"], "encoder.LayerNorm")
        distances = distances[len(distances) // 2 - REACH :][: 2 * REACH + 1]
        self.distances = [
            [self._by_head(self._plain(distances[None], f"encoder.layer.{layer}.{part}"))[0] for part in DENSE[:2]]
            for layer in range(self.layers)
        ]

    def forward(self, batch):
        """The state of each token, and which tokens are no padding."""
        ids, marks = (_padded([getattr(each, name) for each in batch]) for name in ("ids", "marks"))
        real = _padded([[1] * len(each.ids) for each in batch]).bool()
        length = ids.shape[1]
        reach = min(REACH, length - 1)
        apart = (torch.arange(length)[:, None] - torch.arange(length)).clamp(-reach, reach) + reach
        apart = apart.expand(len(batch), self.heads, length, length)
        padding = torch.where(real, 0, -1e4)[:, None, None].bfloat16()
        states = self.frozen["embeddings.word_embeddings.weight"][ids] + self.learnt["marks"][marks].bfloat16()
        states = self._normalise(states, "embeddings.LayerNorm")
        for layer in range(self.layers):
            name = f"encoder.layer.{layer}"
            query, key, value = (self._by_head(self._dense(states, f"{name}.{part}")) for part in DENSE[:3])
            asking, asked = (each[:, REACH - reach : REACH + reach + 1] for each in self.distances[layer])
            scores = query @ key.mT + torch.einsum("bhtd,hrd->bhtr", query, asked).gather(-1, apart)
            scores = scores + torch.einsum("bhtd,hrd->bhtr", key, asking).gather(-1, apart.mT).mT
            attended = (scores / math.sqrt(3 * query.shape[-1]) + padding).softmax(-1) @ value
            attended = self._dense(attended.transpose(1, 2).flatten(2), f"{name}.{DENSE[3]}")
            states = self._normalise(states + attended, f"{name}.attention.output.LayerNorm")
            widened = functional.gelu(self._dense(states, f"{name}.{DENSE[4]}"))
            states = self._normalise(states + self._dense(widened, f"{name}.{DENSE[5]}"), f"{name}.output.LayerNorm")
        return states.float(), real

    def head(self, name, states):
        return states @ self.learnt[name].T

    def whole(self, states, real):
        """The logits of the pair, from the first token and the mean of all."""
        return self.head("whole", states[:, 0] + (states * real[..., None]).sum(1) / real.sum(1, keepdim=True))

    def save(self, adapter):
        save_file({name: each.detach().half().numpy() for name, each in self.learnt.items()}, pairs.path_of(adapter))

    def _plain(self, states, name):
        return functional.linear(states, self.frozen[f"{name}.weight"], self.frozen[f"{name}.bias"])

    def _dense(self, states, name):
        down, up = (self.learnt[f"{name}.{part}"].bfloat16() for part in ("down", "up"))
        return self._plain(states, name) + states @ down.T @ up.T

    def _normalise(self, states, name):
        weight, bias = self.frozen[f"{name}.weight"], self.frozen[f"{name}.bias"]
        return functional.layer_norm(states, (self.width,), weight, bias, self.epsilon)

    def _by_head(self, states):
        return states.unflatten(-1, (self.heads, -1)).transpose(1, 2)


def _padded(rows):
    length = max(map(len, rows))
    return torch.tensor([[*row, *[0] * (length - len(row))] for row in rows])


def start(heads, rank, resume=None):
    """A network with heads of these sizes, and the function that makes its input of two lists of words.

    `resume` names a shipped adapter to go on from.
    """
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    files = hub.fetch(hub.PAIR_MODEL)
    network = Network(files, heads, rank)
    if resume:
        shipped = load_file(pairs.path_of(resume))
        network.learnt = {name: shipped[name].float().requires_grad_() for name in network.learnt}
    return network, pairs.PairTokenizer(files).encode


def fit(network, examples, loss, passes, rate=RATE):
    """Yield after each pass. `examples()` gives the (tokens, label) of one pass, which may vary them."""
    weights = list(network.learnt.values())
    optimiser = torch.optim.AdamW(weights, RATE, fused=True)
    for finished in range(passes):
        rows = sorted(examples(), key=lambda row: len(row[0].ids) + 4 * random.random())
        batches, began, total = [rows[at : at + BATCH] for at in range(0, len(rows), BATCH)], time.process_time(), 0
        random.shuffle(batches)
        for number, batch in enumerate(batches):
            done = (finished + (number + 1) / len(batches)) / passes
            optimiser.param_groups[0]["lr"] = rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            (cost := loss(network, *zip(*batch, strict=True))).backward()
            nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            total += cost.item()
        print(f"pass {finished + 1}: loss {total / len(batches):.3f}, {time.process_time() - began:.0f} s", flush=True)
        yield


@torch.no_grad()
def report(network, examples):
    """How many of the true examples score above all but a few of the false ones."""
    tokens, truths = zip(*examples, strict=True)
    logits = torch.cat([network.whole(*network(tokens[at : at + BATCH])) for at in range(0, len(tokens), BATCH)])
    scores, truths = (logits.softmax(-1) if logits.shape[1] > 1 else logits.sigmoid())[:, 0], torch.tensor(truths)
    true, false = scores[truths], scores[~truths].sort(descending=True).values
    print(f"  area under the ROC curve: {(true[:, None] > false).float().mean():.3f}")
    for wrong in (0, 2, 5, 10):
        print(f"  above {false[wrong]:.3f}: {(true > false[wrong]).sum()} of {len(true)} true, {wrong} false")
