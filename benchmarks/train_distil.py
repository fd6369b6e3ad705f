"""Fit the weights with which capture tells lasting statements from passing ones.

Run it after changing the labels, the cues or the features. `labels/messages.txt` and the coding-memory sets are never
trained on. Only grammar that the written labels share gets a weight, so no wording of the real sessions is kept.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.sessions import PROJECTS, Labels, typed_messages
from keptwell.facts.distil import messages
from keptwell.models.registry import Models
from keptwell.settings import Settings

LABELS = Path(__file__).parent / "labels"
WEIGHTS = Path(messages.__file__).with_name("weights.json")
RAREST_FEATURE = 3
PENALTY = 2.0
# An embedding's numbers are small beside the other features, and would be penalised away at their own scale.
MEANING_SCALE = 5.0
REAL_WEIGHT = 2.0


def labelled(path, wanted="[lasting]"):
    """Each line of a label file, and whether it is under the wanted heading."""
    heading = ""
    for line in path.read_text("utf-8").splitlines():
        if re.fullmatch(r"\[\w+\]", line):
            heading = line
        elif line and heading:
            yield line, heading == wanted


def statements(message):
    return [
        (each.text, features) for each, features in messages.candidates(message, messages.statements(message)).items()
    ]


def written_examples():
    """Rows of a statement, its features, whether it lasts, and how much it counts."""
    for name in ("sentences.txt", "loose_messages.txt"):
        for line, lasts in labelled(LABELS / name):
            parts = re.findall("«(.*?)»", line)
            for text, features in statements(re.sub("[«»]", "", line).replace("¶", "\n")):
                is_marked = not parts or any(part[:20] in text or text[:20] in part for part in parts)
                yield text, features, lasts and is_marked, 1.0


def real_examples(sessions, labels, project):
    """A label is for a whole message: its statement with the strongest cues stands for it. `maybe` is left out."""
    known = Labels(labels, project)
    for message in dict.fromkeys(typed_messages(sessions / project)):
        found, label = statements(message), known.of(message)
        if label is None:
            yield from ((*statement, False, REAL_WEIGHT) for statement in found)
        elif found and label["label"] != "maybe":
            yield *max(found, key=lambda statement: statement[1]["CUES"]), True, REAL_WEIGHT


def fit(rows, labels, counts=1.0, penalty=PENALTY):
    """Logistic regression with an L2 penalty, by Newton's method."""
    weights = np.zeros(rows.shape[1])
    for _ in range(10):
        chance = 1 / (1 + np.exp(-rows @ weights))
        curvature = (rows.T * (counts * chance * (1 - chance))) @ rows + penalty * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, rows.T @ (counts * (chance - labels)) + penalty * weights)
    return weights


def common_features():
    counts = Counter(name for _, features, _, _ in written_examples() for name in features)
    return sorted(name for name, count in counts.items() if count >= RAREST_FEATURE)


def train(embedder, real):
    texts, features, *outcomes = zip(*written_examples(), *real, strict=True)
    names, outcomes = common_features(), [np.array(each, float) for each in outcomes]
    wording = np.array([[one.get(name, 0) for name in names] for one in features], float)
    both = fit(np.hstack([wording, embedder.embed(texts) * MEANING_SCALE]), *outcomes)
    return {
        "wording": dict(zip(names, fit(wording, *outcomes).round(2).tolist(), strict=True)),
        "with_meaning": dict(zip(names, both[: len(names)].round(2).tolist(), strict=True)),
        "meaning": (both[len(names) :] * MEANING_SCALE).round(2).tolist(),
    }


def embedder():
    with tempfile.TemporaryDirectory() as home:
        return Models(Settings(home=Path(home))).fetch_embedder()


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sessions", type=Path, help="the folder that holds a folder of transcripts for each project")
    parser.add_argument("labels", type=Path, help="lasting.json")
    return parser


if __name__ == "__main__":
    options = parser_for(__doc__).parse_args()
    real = [row for project in PROJECTS for row in real_examples(options.sessions, options.labels, project)]
    WEIGHTS.write_text(json.dumps(train(embedder(), real)) + "\n", "utf-8")
    print(f"Wrote {WEIGHTS}")
