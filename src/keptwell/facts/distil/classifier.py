"""How likely a user's statement is to matter in a later conversation.

A logistic regression over its cues, its reading, the shape of its grammar, its embedding and the message around it.
`python -m benchmarks.train_distil` fits the weights to model-labelled messages, written ones and people's real ones.
"""

import json
import math
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from keptwell.facts.distil import cues
from keptwell.text.sentences import Sentence
from keptwell.text.terms import STOP_WORDS

if TYPE_CHECKING:
    from keptwell.models.interfaces import Embedder

TRAINED_EMBEDDER = "all-MiniLM-L6-v2"
"""With any other embedder, or none, only the wording counts."""

# These words stand for themselves. Any other is reduced to its form, so that grammar is learnt and not topics.
_KEPT_WORDS = STOP_WORDS | {
    *("always", "never", "every", "use", "keep", "need", "needs", "let", "new", "still", "now", "please", "like"),
    *("want", "go", "goes", "going", "get", "gets", "make", "sure", "instead", "stop", "avoid", "first", "one"),
}
KEEP = 0.8
"""About one message in thirty holds something lasting, and a wrong fact is worse than none."""
Features = dict[str, float]
_TASK_VERBS = frozenset(cues.TASK_VERBS.split("|"))
_TOKEN = re.compile(r"[^\W_]+(?:[./_-]\w+)*|[,:]")
_ENDING = re.compile(r"(?:ing|ed|ly|(?<![su])s)$")


def chances(statements: Mapping[Sentence, Features], embedder: "Embedder | None") -> list[float]:
    """For each statement, from 0 to 1."""
    texts = [statement.text for statement in statements]
    if not texts or embedder is None or TRAINED_EMBEDDER.lower() not in embedder.name.lower():
        weights, meanings = _weights()["wording"], [0.0] * len(texts)
    else:
        weights = _weights()["with_meaning"]
        meanings = (embedder.embed(texts) @ _weights()["meaning"]).tolist()
    odds = (
        meaning + sum(weights.get(name, 0) * value for name, value in found.items())
        for found, meaning in zip(statements.values(), meanings, strict=True)
    )
    return [
        max(1 / (1 + math.exp(-max(odd, -30))), KEEP * cues.is_declared(text))
        for text, odd in zip(texts, odds, strict=True)
    ]


def features(sentence: str) -> Features:
    """How it opens counts in full. The rest is spread thin, so that a long sentence is not lasting by its bulk."""
    tokens = _TOKEN.findall(cues.masked(cues.without_lead_in(sentence)))
    forms = ["^", *(_form(token, opens=i == 0) for i, token in enumerate(tokens)), "$"]
    grams = dict.fromkeys(sorted({*forms, *map(" ".join, pairwise(forms))}), min(1, 6 / len(forms)))
    return {
        **grams,
        **{" ".join(forms[:length]): 1 for length in (2, 3)},
        **{f"CUE {number}": 1 for number, _ in cues.matches(sentence)},
        **{f"READ {name}": 1 for name in cues.reading(sentence)},
        "CUES": min(cues.weigh(sentence), 3),
        "SHORT": max(6 - len(tokens), 0) / 2,
        "LONG": max(len(tokens) - 16, 0) / 8,
        "BIAS": 3,
    }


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
