"""What questions to the graph return."""

from dataclasses import dataclass, field
from datetime import datetime

from keptwell.records import Record


@dataclass(frozen=True, slots=True)
class Entity:
    id: int
    name: str
    type: str
    aliases: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Relation:
    subject: Entity
    predicate: str
    object: Entity
    fact_id: int
    """The memory that states it, in the characters that `span` gives."""
    span: tuple[int, int]
    project: str
    """The name of that memory's project."""
    valid_from: datetime
    valid_to: datetime | None
    ended_by: int | None
    """The memory that ended it, if one did."""
    current: bool


@dataclass(frozen=True, slots=True)
class EntityMatch:
    entity: Entity
    memories: int
    """How many memories in scope mention it."""


@dataclass(frozen=True, slots=True)
class EntityContext:
    entity: Entity
    relations: list[Relation]
    """The current ones first."""
    memories: list[Record]
    total_memories: int
    truncated: bool
    """It has more relations than these."""


@dataclass(frozen=True, slots=True)
class FactContext:
    entities: list[Entity]
    relations: list[Relation]


@dataclass(frozen=True, slots=True)
class Step:
    entity: Entity
    depth: int
    relation: Relation
    """How it was reached."""


@dataclass(frozen=True, slots=True)
class Walk:
    start: Entity
    steps: list[Step]
    truncated: bool
    """A limit stopped the walk, so there may be more."""
