"""A search request, and what is read from it before any row is touched."""

import re
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import NamedTuple

from keptwell.errors import ModelError
from keptwell.models.interfaces import Embedder
from keptwell.scope.context import Context
from keptwell.store.engine import Vectors
from keptwell.store.filters import Filter
from keptwell.store.index import Candidate
from keptwell.text.periods import Period, find_period
from keptwell.text.products import JOBS, spellings
from keptwell.text.terms import is_latin, query_terms
from keptwell.text.times import now

MOST_TERMS = 64
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MULTILINGUAL_FLOOR = 0.05
"""It gives loosely related texts higher cosines than the default model does. Chosen with `benchmarks.languages`."""
_UNRELATED = ("The tide was out by noon.", "Fold the eggs into the batter.", "Rates rose in May.", "Tune the violin.")
_ENGLISH_ONLY = re.compile(r"all-(?:minilm|mpnet)|multi-qa-|e5-\w+-v2|-en\b", re.IGNORECASE)
_ROLES = frozenset({"user", "assistant", "system", "tool", "human", "agent"})
_UNSAID = frozenset(query_terms("JavaScript Python system tool provider library style"))
"""The words of a job's name that a question may leave out."""
_floors: dict[str, float] = {}


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    where: Filter
    limit: int = 5
    offset: int = 0
    deep: bool = False
    use_graph: bool = False
    asked_at: datetime | None = None
    """What "last week" is counted from, if not from now."""
    vectors: "QueryVectors | None" = None
    """If the caller has already started them."""


class QueryVectors:
    """The vectors of a query and of its rewordings.

    Embedding is most of a search's time, so it starts at once, on another thread.
    """

    def __init__(self, context: Context, text: str) -> None:
        self._embedder: Embedder | None = None
        self._started: dict[str, Future[Vectors]] = {}
        self.index, self.model, self.floor = context.index, "", 0.0
        with suppress(ModelError):
            if (embedder := context.models.embedder()) and understands(embedder.name, text):
                self._embedder, self.model, self.floor = embedder, embedder.name, floor(context)
        self.start(text)

    def start(self, text: str) -> None:
        if self._embedder and text not in self._started:
            self._started[text] = self._embedder.start([text], query=True)

    def of(self, text: str) -> "Vectors | None":
        """Wait for a text's vector. None if there is no model, or it fails."""
        self.start(text)
        try:
            return self._started[text].result()[0] if self._embedder else None
        except ModelError:
            return None


class ProductKind(NamedTuple):
    """A question names a kind of thing, and the fact names the thing: "which database?" and "we run on CockroachDB"."""

    terms: frozenset[str]
    """Those of the query that name it."""
    products: tuple[frozenset[str], ...]
    """The terms of each product of this kind."""

    def is_named_in(self, terms: set[str]) -> bool:
        return any(product <= terms for product in self.products)


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    text: str
    terms: list[str]
    period: Period | None
    kinds: Sequence[ProductKind]
    by_keyword: bool
    vectors: QueryVectors
    floor: float
    """The cosine that the model gives to unrelated texts."""

    @property
    def vector(self) -> "Vectors | None":
        return self.vectors.of(self.text)

    def nearest(self, where: Filter, limit: int) -> list[int]:
        vector = self.vector
        return [] if vector is None else self.vectors.index.nearest(self.vectors.model, vector, where, limit)

    def cosines(self, ids: Collection[int]) -> dict[int, float]:
        """For each of these rows that has a vector, if the query has one."""
        vector = self.vector if ids else None
        return {} if vector is None else self.vectors.index.similarities(self.vectors.model, vector, [*ids])

    def meanings(self, ids: Collection[int]) -> dict[int, float]:
        """The same, counted from the floor."""
        return {each: (cosine - self.floor) / (1 - self.floor) for each, cosine in self.cosines(ids).items()}


def parse_query(context: Context, query: Query) -> ParsedQuery:
    vectors = query.vectors or QueryVectors(context, query.text)
    terms = query_terms(query.text)[:MOST_TERMS]
    period = find_period(query.text, query.asked_at or query.where.at or now())
    by_keyword = context.settings.recall_mode != "vector" or vectors.of(query.text) is None
    present = set(terms)  # a query that names a product does not ask for its kind
    kinds = [kind for kind in _kinds() if kind.terms <= present and not kind.is_named_in(present)]
    return ParsedQuery(query.text, terms, period, kinds, by_keyword, vectors, vectors.floor)


def understands(model: str, text: str) -> bool:
    """To a model that knows only English, any two texts in another script look alike."""
    return is_latin(text) or not knows_only_english(model)


def knows_only_english(model: str) -> bool:
    return bool(_ENGLISH_ONLY.search(model))


def floor(context: Context) -> float:
    """The cosine of unrelated texts, from which thresholds start. It differs widely: MiniLM 0.0, e5 0.75."""
    if (embedder := context.models.embedder()) is None:
        return 0.0
    if embedder.name.lower().startswith(MULTILINGUAL_MODEL.partition("/")[2].lower()):
        return _MULTILINGUAL_FLOOR
    if embedder.name not in _floors:
        cosines = embedder.embed(_UNRELATED[:2], query=True) @ embedder.embed(_UNRELATED[2:]).T
        mean = float(cosines.mean())
        _floors[embedder.name] = min(mean, 0.95) if mean > 0.15 else 0.0
    return _floors[embedder.name]


def named_speakers(text: str, rows: Iterable[Candidate]) -> set[str]:
    """Those of the speakers whom the query names. Roles are ordinary words too, and name nobody."""
    speakers = {row.speaker for row in rows}
    return {name for name in speakers if name and name.lower() not in _ROLES and _mention(name).search(text)}


def in_first_person(text: str, speakers: set[str]) -> str:
    """The query as the speakers would put it, since nobody tells of themselves by name."""
    for name in sorted(speakers):
        text = _mention(name).sub(lambda match: "my" if match["possessive"] else "I", text)
    return text


def _mention(name: str) -> re.Pattern[str]:
    first, *others = map(re.escape, name.split())
    surname = "".join(rf"(?:\s+{each})?" for each in others)
    return re.compile(rf"(?<!\w){first}{surname}(?P<possessive>['’]s)?(?!\w)", re.I)


def product_terms(kinds: Sequence[ProductKind]) -> list[str]:
    return sorted({term for kind in kinds for product in kind.products for term in product})


@cache
def _kinds() -> list[ProductKind]:
    kinds = []
    for job in sorted(JOBS):
        products = tuple(frozenset(query_terms(name.replace("-", " "))) for name in spellings(job))
        kinds.append(ProductKind(frozenset(query_terms(job)) - _UNSAID or frozenset(query_terms(job)), products))
    return kinds
