"""Fine-tune the adapter with which the judge tells a loose correction from a remark that only looks like one.

It learns from `labels/corrections/training` and `labels/fact_pairs.txt`, and after each pass reports on the tuning
sets, which it does not learn from. It takes about 15 minutes of one core.
"""

import json
import random

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from benchmarks import fine_tuning
from benchmarks.train_distil import LABELS, embedder

PASSES, RANK = 3, 16
# What a pair is to score, by whether the remark ends the fact. Labels err, so none is quite certain.
ENDS, UNCLEAR, LEAVES = 0.995, 0.4, 0.001
STRANGERS = 0.12
"""The share of remarks that are also set beside the nearest fact of another group, as a store would offer them."""


def groups(file):
    """Each group's facts, and its remarks with their labels."""
    for block in file.read_text("utf-8").split("\n\n")[1:]:
        lines = [line.split(" ", 1) for line in block.strip().splitlines()]
        yield dict(line for line in lines if line[0].isdigit()), [line for line in lines if line[0].endswith(">")]


def training_pairs(model):
    """The earlier fact, the later remark, and the score that they should get."""
    for file in sorted(LABELS.glob("corrections/training/*.txt")):
        found = list(groups(file))
        firsts = [facts["1"] for facts, _ in found]
        vectors = model.embed(firsts)
        for place, (facts, remarks) in enumerate(found):
            for label, remark in remarks:
                for number, fact in facts.items():
                    yield fact, remark, {f"{number}>": ENDS, "?>": UNCLEAR}.get(label, LEAVES)
                if random.random() < STRANGERS:
                    near = vectors @ model.embed([remark])[0]
                    near[vectors @ vectors[place] > 0.7] = -1  # its own fact, or the same in other words
                    yield firsts[near.argmax()], remark, LEAVES
    for line in (LABELS / "fact_pairs.txt").read_text("utf-8").splitlines()[1:]:
        if line.startswith("["):
            verdict = line[1:].split()[0]
        elif line:
            yield *line.split(" | "), ENDS if verdict == "replaces" else LEAVES


def retyped(text):
    """Now and then in lower case, or as a sentence, so that how a text is typed tells nothing."""
    chance, bare = random.random(), text.rstrip(".")
    return bare.lower() if chance < 0.15 else f"{bare[0].upper()}{bare[1:]}." if chance < 0.22 else text


def loss(network, tokens, scores):
    return binary_cross_entropy_with_logits(network.whole(*network(tokens))[:, 0], torch.tensor(scores))


def main():
    network, encode = fine_tuning.start({"whole": 1}, RANK)
    pairs = list(training_pairs(embedder()))

    def examples():
        return ((encode(retyped(old).split(), retyped(new).split()), score) for old, new, score in pairs)

    lines = [line for file in LABELS.glob("corrections/tuning*.jsonl") for line in file.read_text("utf-8").splitlines()]
    rows = list(map(json.loads, lines))
    tuning = [(encode(row["old"].split(), row["new"].split()), row["verdict"] == "replaces") for row in rows]
    print(len(pairs), "pairs")
    for _ in fine_tuning.fit(network, examples, loss, PASSES):
        fine_tuning.report(network, tuning)
        network.save("corrections")


if __name__ == "__main__":
    main()
