"""The ranking: keywords pick a shortlist, and the embedder judges what each of those files is about."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from keptwell.code.profiles import term_counts
from keptwell.code.questions import CodeQuestion
from keptwell.code.ranking import FileScores
from keptwell.text.redact import redact
from keptwell.text.symbols import Symbol, outline

if TYPE_CHECKING:
    from keptwell.models.kinds import Embedder

SHORTLIST = 16
MEANING_WEIGHT = 10.0
# A file that shares no word with the question needs this similarity to be listed.
MEANING_ALONE = 0.25
SHOWN_SYMBOLS = 8
DESCRIPTION_WORDS = 60

_COMMENT = re.compile(r'"""(.*?)"""|/\*(.*?)\*/|((?:^[ \t]*(?://|--|#(?![\[!\w]))[^\n]*\n)+)', re.S | re.M)
_LEGAL = re.compile("copyright|licen[sc]e", re.IGNORECASE)
_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")


@dataclass(frozen=True, slots=True)
class RankedFile:
    path: str
    """Relative to the project, with "/"."""
    score: float
    symbols: list[Symbol]
    """The definitions that bear most on the question, in the order of the file."""
    notes: list[str] = field(default_factory=list)
    """The relevant notes that name this file."""


def rank(
    question: CodeQuestion,
    matches: FileScores,
    read: Callable[[str], str],
    embedder: Embedder | None,
    noted: dict[str, list[str]],
    limit: int,
) -> list[RankedFile]:
    """The best `limit` files. `noted` maps the files that relevant notes name to those notes."""
    weighted = matches.scores * matches.priors
    order = np.lexsort((-matches.priors, -weighted)).tolist()
    places = {matches.paths[place]: place for place in order}
    listed = list(dict.fromkeys([*list(places)[: max(SHORTLIST, limit)], *noted]))
    texts = {path: read(path) for path in listed}
    symbols = {path: _best_first(outline(path, texts[path]), question, matches.rarity) for path in listed}
    scores = {path: float(weighted[places[path]]) for path in listed}
    if embedder and (shortlist := listed[:SHORTLIST]):
        cards = [card for path in shortlist for card in _cards(path, texts[path], symbols[path])]
        query = embedder.embed([_gist(question, matches.rarity)], query=True)[0]
        similarities = (embedder.embed(cards) @ query).reshape(-1, 2).mean(axis=1).clip(0)
        for path, similarity in zip(shortlist, similarities.tolist(), strict=True):
            if scores[path] or similarity >= MEANING_ALONE:
                scores[path] += MEANING_WEIGHT * similarity * float(matches.priors[places[path]])
    # A person's answer goes before the ranking's.
    lift = max(scores.values(), default=0.0) + 1
    scores |= {path: scores[path] + lift for path in noted}
    best = sorted((path for path in listed if scores[path] > 0), key=lambda path: -scores[path])[:limit]
    return [RankedFile(path, round(scores[path], 3), _shown(symbols[path]), noted.get(path, [])) for path in best]


def _best_first(symbols: list[Symbol], question: CodeQuestion, rarity: dict[str, float]) -> list[Symbol]:
    def fit(symbol: Symbol) -> tuple[bool, float, bool, bool]:
        shared = sum(rarity.get(term, 0.0) for term in term_counts(symbol.name))
        return symbol.name in question.names, shared, symbol.kind != "variable", symbol.parent is None

    return sorted(symbols, key=fit, reverse=True)


def _gist(question: CodeQuestion, rarity: dict[str, float]) -> str:
    """The question as plain words, without the project's name, which would favour the files called after it."""
    if question.is_name:
        return _as_words(question.text)
    unweighted = {term for term, weight in rarity.items() if not weight}
    return " ".join(word for word in question.text.split() if not unweighted or set(term_counts(word)) != unweighted)


def _cards(path: str, text: str, symbols: list[Symbol]) -> tuple[str, str]:
    """Two short texts that say what a file is for: its opening comments, and its most fitting names."""
    title = _as_words(" ".join(path.rpartition(".")[0].split("/")[-3:]) or path)
    comments = ["".join(groups) for groups in _COMMENT.findall(text[:8000])] or [text[:400]]
    words = [word for each in comments if not _LEGAL.search(each) for word in re.findall(r"[^\W\d_]+", each)[:40]]
    names = list(dict.fromkeys(_as_words(symbol.name) for symbol in symbols))[:5]
    return f"{title}: {' '.join(words[:DESCRIPTION_WORDS])}", f"{title}: {', '.join(names)}"


def _as_words(name: str) -> str:
    return " ".join(_NAME_PARTS.findall(name)).lower()


def _shown(symbols: list[Symbol]) -> list[Symbol]:
    chosen = sorted(symbols[:SHOWN_SYMBOLS], key=lambda symbol: symbol.line)
    return [replace(symbol, signature=redact(symbol.signature)) for symbol in chosen]
