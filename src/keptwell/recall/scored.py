"""A row on its way through the pipeline."""

from dataclasses import dataclass, field

from keptwell.store.engine import Candidate


@dataclass(slots=True, eq=False)
class RowMatch:
    """How well a row matches by itself."""

    row: Candidate
    relevance: float
    keyword: float
    meaning: float
    kind: float
    """For naming a product of a kind that the query asks for."""
    matched: list[str]


@dataclass(slots=True, eq=False)
class Scored:
    """The score is the sum of named parts, which is what `--why` prints."""

    row: Candidate
    relevance: float
    why: dict[str, float] = field(default_factory=dict)
    matched: list[str] = field(default_factory=list)
    """The query's terms that it holds."""

    @property
    def score(self) -> float:
        return sum(self.why.values())


def ranked(scored: list[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda each: (each.score, each.row.valid_from, each.row.id), reverse=True)
