"""Fit the weights with which the distiller tells lasting statements from passing ones.

Run `python -m benchmarks.train_distil` after changing `labels/sentences.txt`, the cues or the features.
`labels/messages.txt` is never trained on, so the tests can measure with it.
"""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from keptwell.facts.distil import lasting
from keptwell.models.shelf import Models
from keptwell.settings import Settings

SENTENCES = Path(__file__).parent / "labels" / "sentences.txt"
WEIGHTS = Path(lasting.__file__).with_name("weights.json")
RAREST_FEATURE = 3
PENALTY = 2.0
# An embedding's numbers are small beside the other features, and would be penalised away at their own scale.
MEANING_SCALE = 5.0


def labelled(path, wanted="[lasting]"):
    """Each line of a label file, and whether it is under the wanted heading."""
    heading = ""
    for line in path.read_text("utf-8").splitlines():
        if re.fullmatch(r"\[\w+\]", line):
            heading = line
        elif line and heading:
            yield line, heading == wanted


def fit(rows, labels):
    """Logistic regression with an L2 penalty, by Newton's method."""
    weights = np.zeros(rows.shape[1])
    for _ in range(10):
        chance = 1 / (1 + np.exp(-rows @ weights))
        curvature = (rows.T * (chance * (1 - chance))) @ rows + PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, rows.T @ (chance - labels) + PENALTY * weights)
    return weights


def common_features():
    counts = Counter(name for sentence, _ in labelled(SENTENCES) for name in lasting.features(sentence))
    return sorted(name for name, count in counts.items() if count >= RAREST_FEATURE)


def train(embedder):
    sentences, labels = zip(*labelled(SENTENCES), strict=True)
    features, names = [lasting.features(sentence) for sentence in sentences], common_features()
    wording = np.array([[one.get(name, 0) for name in names] for one in features])
    both = fit(np.hstack([wording, embedder.embed(sentences) * MEANING_SCALE]), np.array(labels))
    return {
        "wording": dict(zip(names, fit(wording, np.array(labels)).round(2).tolist(), strict=True)),
        "with_meaning": dict(zip(names, both[: len(names)].round(2).tolist(), strict=True)),
        "meaning": (both[len(names) :] * MEANING_SCALE).round(2).tolist(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        trained = train(Models(Settings(home=Path(home))).fetch_embedder())
    WEIGHTS.write_text(json.dumps(trained) + "\n", "utf-8")
    print(f"Wrote {WEIGHTS}")
