"""Fit the weights by which routing scores an order, and estimate them by leaving each labelled file out in turn."""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.routing import as_skill
from benchmarks.scratch import scratch_memory
from keptwell.skills.gates.tracing import with_cited_mandates
from keptwell.skills.ir.procedure import Procedure
from keptwell.skills.routing import scoring
from keptwell.skills.routing.objections import objection
from keptwell.skills.routing.profile import SkillProfile
from keptwell.skills.routing.scoring import Embed, OrderFeatures
from keptwell.skills.routing.values import TaskReading

LEAST = {"vectors": 0.85, "words": 0.85}
"""The likelihood from which a skill runs. A wrong run costs far more than an offer."""
PENALTY = 0.25
STEPS, RATE = 500, 0.08


@dataclass
class Case:
    file: str
    evidence: OrderFeatures
    task: str
    is_fair: bool
    """Whether a run would be right, or would ask for its inputs."""
    runs_at_once: bool
    is_labelled: bool
    """False for a fair task that is put to the skill next nearest to it."""


def cases(path: Path, nearest: Embed, embed: Embed | None) -> Iterator[Case]:
    """Those of a file's tasks that the rules leave to the score."""
    labels, skills = json.loads(path.read_bytes()), {}
    for signature, skill in labels["skills"].items():
        source, ir = as_skill(signature, skill)
        skills[signature] = SkillProfile(with_cited_mandates(Procedure.model_validate(ir), source))
    for case in labels["tasks"]:
        others = [each for name, each in skills.items() if name != case.get("skill")]
        others.sort(key=lambda each: -(nearest(each.wordings) @ nearest([case["task"]])[0]).max())
        for skill in filter(None, [skills.get(case.get("skill")), *others[: case["kind"] in ("fair", "unrelated")]]):
            reading = TaskReading(case["task"], skill)
            if reading.mood != "order" or reading.unread or objection(reading):
                continue
            defaults = {name: shape.default for name, shape in reading.shapes.items()}
            read, wanted = defaults | reading.values, defaults | case.get("inputs", {})
            asks = bool(reading.doubtful) or None in read.values()
            is_right = all(str(read[name]).rstrip("/") == str(wanted[name]).rstrip("/") for name in read)
            is_labelled = skill not in others
            is_fair = case["kind"] == "fair" and is_labelled and (asks or is_right)
            yield Case(
                path.name, OrderFeatures(reading, embed), case["task"], is_fair, is_fair and not asks, is_labelled
            )


def fit(given: Sequence[Case]) -> dict[str, Any]:
    """Penalised maximum likelihood of `Evidence.likelihood`, by Adam from zero, so the result is repeatable."""
    evidence, fair = [each.evidence for each in given], np.array([each.is_fair for each in given])
    order_names = list(evidence[0].of_order)
    word_names = sorted({name for each in evidence for word in each.of_words for name in word})
    orders = np.array([[each.of_order[name] for name in order_names] for each in evidence], dtype=np.float32)
    words = np.array([[w.get(name, 0) for name in word_names] for e in evidence for w in e.of_words], dtype=np.float32)
    if evidence[0].embed:
        words = np.hstack([words, np.concatenate([each.vectors() for each in evidence])])
    owner = np.array([place for place, each in enumerate(evidence) for _ in each.of_words])
    weights, mean, spread = np.zeros((3, orders.shape[1] + words.shape[1]), dtype=np.float32)
    for step in range(1, STEPS + 1):
        score, cost = orders @ weights[: len(order_names)], words @ weights[len(order_names) :]
        surprise = np.logaddexp(0, -score) + np.bincount(owner, np.logaddexp(0, cost), len(given)) + 1e-6
        slope = np.where(fair, 1, -1 / np.expm1(surprise)).astype(np.float32)
        gradient = np.concatenate([orders.T @ (-slope * _sigmoid(-score)), words.T @ (slope[owner] * _sigmoid(cost))])
        gradient += PENALTY * weights
        mean, spread = 0.9 * mean + 0.1 * gradient, 0.99 * spread + 0.01 * gradient**2
        weights -= RATE * (1 - step / STEPS) * mean / (np.sqrt(spread / (1 - 0.99**step)) + 1e-6)
    rounded = iter(round(float(each), 2) for each in weights)
    order, word = ({name: next(rounded) for name in names} for names in (order_names, word_names))
    return {"order": order, "word": word, "vector": list(rounded)}


def _sigmoid(values: Any) -> Any:
    return np.exp(-np.logaddexp(0, -values))


def estimate(every: list[Case], path: Path, least: float) -> None:
    weights = fit([each for each in every if each.file != path.name])
    own = [(each.evidence.likelihood(weights), each) for each in every if each.file == path.name and each.is_labelled]
    fair = sum(case["kind"] == "fair" for case in json.loads(path.read_bytes())["tasks"])
    run = sum(each.runs_at_once for likelihood, each in own if likelihood >= least)
    wrong = [each.task for likelihood, each in own if likelihood >= least and not each.is_fair]
    print(f"  {path.name}: {run} of {fair} fair requests run at once; wrong: {wrong}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="the tuning files of benchmarks/labels/routing")
    parser.add_argument("--estimate", action="store_true", help="print the estimates, and write no weights")
    arguments, fitted = parser.parse_args(), {}
    with scratch_memory() as memory:
        embedder = memory.context.models.fetch_embedder()
        vector = cache(lambda text: embedder.embed([text], query=True)[0])

        def embed(texts: Sequence[str]) -> Any:
            return np.array([vector(text) for text in texts])

        for kind, least in LEAST.items():
            every = [
                each for path in arguments.data for each in cases(path, embed, embed if kind == "vectors" else None)
            ]
            fitted[kind] = {"least": least} | fit(every)
            print(f"With {kind}: {len(every)} orders.")
            for path in arguments.data if arguments.estimate else ():
                estimate(every, path, least)
    if not arguments.estimate:
        Path(scoring.__file__).with_name(scoring.WEIGHTS).write_text(json.dumps(fitted) + "\n", "utf-8")


if __name__ == "__main__":
    main()
