"""Fit the weights with which the judge tells a loose correction from a remark that only looks like one.

Run it after changing the labels, the reader or the features. `held_out.jsonl` and the coding-memory sets are never
trained on. Without `--quick`, it first reports each set as judged by weights that were fitted on all the others.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.train_distil import LABELS, embedder, fit
from keptwell.facts.judge import StoredFact, corrections, judge

WEIGHTS = Path(corrections.__file__).with_name("corrections.json")
RAREST_FEATURE = 4
PENALTY = 1.0


def labelled_sets():
    """For each file, its pairs: the earlier fact, the later one, and whether the later ends the earlier."""
    sets = {"contrasts": [], "fact_pairs": []}
    for line in (LABELS / "corrections/contrasts.txt").read_text("utf-8").splitlines()[1:]:
        old, *remarks = line.split(" | ")
        sets["contrasts"] += [(old, remark, place == 0) for place, remark in enumerate(remarks)]
    for line in (LABELS / "fact_pairs.txt").read_text("utf-8").splitlines()[1:]:
        if line.startswith("["):
            verdict = line[1:].split()[0]
        elif line and verdict != "duplicate":
            sets["fact_pairs"].append((*line.split(" | "), verdict == "replaces"))
    for file in sorted(LABELS.glob("corrections/tuning*.jsonl")):
        rows = map(json.loads, file.read_text("utf-8").splitlines())
        sets[file.stem] = [(row["old"], row["new"], row["verdict"] == "replaces") for row in rows]
    return sets


def with_similarity(pairs, model):
    old, new, ends = zip(*pairs, strict=True)
    return list(zip(old, new, (model.embed(old) * model.embed(new)).sum(axis=1).tolist(), ends, strict=True))


def mismatched(pairs, model):
    """Each correction with the nearest fact that it does not correct, as a store would offer them."""
    old, new = zip(*((old, new) for old, new, ends in pairs if ends), strict=True)
    near = model.embed(new) @ model.embed(old).T
    np.fill_diagonal(near, -1)
    return [(old[other], remark, False) for remark, other in zip(new, near.argmax(axis=1), strict=True)]


def examples(pairs):
    """The features of each pair that the judge weighs as a correction, and its label."""
    for old, new, similarity, ends in pairs:
        with patch.object(corrections.Correction, "chance", autospec=True, return_value=0) as chance:
            judge(new, [StoredFact(0, old, similarity)])
        if chance.called:
            yield chance.call_args.args[0].features(), ends


def train(rows):
    counts = Counter(name for features, _ in rows for name in features)
    names = sorted(name for name, count in counts.items() if count >= RAREST_FEATURE)
    table = np.array([[features.get(name, 0) for name in names] for features, _ in rows])
    weights = fit(table, np.array([ends for _, ends in rows], float), penalty=PENALTY)
    return {name: weight for name, weight in zip(names, weights.round(2).tolist(), strict=True) if weight}


def report(name, pairs):
    retired, totals = Counter(), Counter(ends for *_, ends in pairs)
    for old, new, similarity, ends in pairs:
        verdicts = judge(new, [StoredFact(0, old, similarity)])
        retired[ends] += any(verdict.relation in ("replaces", "retracts") for verdict in verdicts)
    print(f"{name:12} retired: {retired[True]} of {totals[True]} rightly, {retired[False]} of {totals[False]} wrongly")


def main():
    model = embedder()
    sets = {name: with_similarity(pairs, model) for name, pairs in labelled_sets().items()}
    rows = {name: list(examples(pairs)) for name, pairs in sets.items()}
    for name, pairs in labelled_sets().items():
        if name.startswith("tuning"):  # in these, each line is about another subject
            rows[name] += examples(with_similarity(mismatched(pairs, model), model))
    for name, pairs in () if "--quick" in sys.argv else sets.items():
        others = [row for other in sets if other != name for row in rows[other]]
        with patch.object(corrections, "_weights", return_value=train(others)):
            report(name, pairs)
    WEIGHTS.write_text(json.dumps(train([row for each in rows.values() for row in each])) + "\n", "utf-8")
    print(f"Wrote {WEIGHTS}")


if __name__ == "__main__":
    main()
