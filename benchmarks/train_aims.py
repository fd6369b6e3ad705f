"""Fit the weights with which injection tells work on the project from talk.

Run `python -m benchmarks.train_aims` after changing `labels/aims.txt` or the features in `recall/prompts.py`.
`labels/prompts.json` is never trained on, so the tests can measure with it.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.train_distil import fit, labelled
from keptwell.models.registry import Models
from keptwell.recall import prompts
from keptwell.settings import Settings

PROMPTS = Path(__file__).parent / "labels" / "aims.txt"
WEIGHTS = Path(prompts.__file__).with_name("aims.json")
MEANING_SCALE = 3.0


def train(embedder):
    texts, labels = zip(*labelled(PROMPTS, "[project]"), strict=True)
    wording = np.array([prompts.wording(text) for text in texts])
    weights = fit(np.hstack([wording, embedder.embed(texts) * MEANING_SCALE]), np.array(labels))
    weights[wording.shape[1] :] *= MEANING_SCALE
    return weights.round(2).tolist()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        trained = train(Models(Settings(home=Path(home))).fetch_embedder())
    WEIGHTS.write_text(json.dumps(trained) + "\n", "utf-8")
    print(f"Wrote {WEIGHTS}")
