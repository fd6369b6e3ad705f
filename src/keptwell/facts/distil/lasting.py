"""How likely a user's sentence is to matter in a later conversation.

A logistic regression over three things: the weight of its cues, the shape of its grammar, and its embedding.
`python -m benchmarks.train_distil` fits the weights to model-labelled sentences.
"""

import json
import math
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from keptwell.facts.distil import cues
from keptwell.text.terms import STOP_WORDS

if TYPE_CHECKING:
    from keptwell.models.kinds import Embedder

TRAINED_EMBEDDER = "all-MiniLM-L6-v2"
"""With any other embedder, or none, only the wording counts."""

# These words stand for themselves. Any other is reduced to its form, so that grammar is learnt and not topics.
_KEPT_WORDS = STOP_WORDS | {
    *("always", "never", "every", "use", "keep", "need", "needs", "let", "new", "still", "now", "please", "like"),
    *("want", "go", "goes", "going", "get", "gets", "make", "sure", "instead", "stop", "avoid", "first", "one"),
}
_TASK_VERBS = frozenset(cues.TASK_VERBS.split("|"))
_TOKEN = re.compile(r"[^\W_]+(?:[./_-]\w+)*|[,:]")
_ENDING = re.compile(r"(?:ing|ed|ly|(?<![su])s)$")


def chances(sentences: Sequence[str], embedder: "Embedder | None") -> list[float]:
    """For each sentence, from 0 to 1."""
    if not sentences or embedder is None or TRAINED_EMBEDDER.lower() not in embedder.name.lower():
        weights, meanings = _weights()["wording"], [0.0] * len(sentences)
    else:
        weights = _weights()["with_meaning"]
        meanings = (embedder.embed(sentences) @ _weights()["meaning"]).tolist()
    odds = (
        meaning + sum(weights.get(name, 0) * value for name, value in features(sentence).items())
        for sentence, meaning in zip(sentences, meanings, strict=True)
    )
    return [1 / (1 + math.exp(-max(odd, -30))) for odd in odds]


def features(sentence: str) -> dict[str, float]:
    tokens = _TOKEN.findall(cues.masked(sentence))
    forms = ["^", *(_form(token, opens=i == 0) for i, token in enumerate(tokens)), "$"]
    grams = {*forms, *map(" ".join, pairwise(forms)), " ".join(forms[:3])}
    return dict.fromkeys(sorted(grams), 1.0) | {"CUES": cues.weigh(sentence), "LENGTH": min(len(tokens), 12) / 4}


def _form(token: str, *, opens: bool) -> str:
    word = token.lower()
    if word in _KEPT_WORDS or word in ",:":
        return word
    if not word.isalpha() or (token != word and not opens):
        return "NUMBER" if word.isdigit() else "NAME"
    if opens and word in _TASK_VERBS:
        return "ORDER"
    ending = _ENDING.search(word)
    return f"-{ending[0]}" if ending else "WORD"


@cache
def _weights() -> dict[str, Any]:
    weights: dict[str, Any] = json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))
    return weights
