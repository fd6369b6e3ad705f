"""What questions to the graph return, and its lines of text for the tools and the commands alike."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from keptwell.records import Record
from keptwell.text.clean import counted
from keptwell.text.times import day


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


def entity_line(found: Entity) -> str:
    also = f"; also {', '.join(found.aliases)}" if found.aliases else ""
    return f"#{found.id} {found.name} ({found.type}{also})"


def match_line(found: EntityMatch) -> str:
    return f"- {entity_line(found.entity)}: {counted(found.memories, 'memory')}"


def relation_line(found: Relation, project: str | None = None) -> str:
    """The relation's project is named unless it is `project`, the reader's own."""
    labels = [f"fact_id {found.fact_id}", f"since {day(found.valid_from)}"]
    if found.valid_to:
        by = f" by fact {found.ended_by}" if found.ended_by else ""
        labels[1:] = [f"from {day(found.valid_from)}", f"ended {day(found.valid_to)}{by}"]
    if found.project != project:
        labels.append(f"project {found.project}")
    subject, target = (f"{end.name} (#{end.id})" for end in (found.subject, found.object))
    return f"- {subject} {found.predicate} {target} [{', '.join(labels)}]"


def fact_lines(found: FactContext, project: str | None = None) -> Iterator[str]:
    if found.entities:
        yield f"Entities: {', '.join(map(entity_line, found.entities))}"
    if found.relations:
        yield "Relations:"
        yield from (relation_line(each, project) for each in found.relations)


def walk_lines(found: Walk, action: str, depth: int, project: str | None = None) -> Iterator[str]:
    if action == "path" and found.steps:
        yield "Path: " + " -> ".join([found.start.name, *(step.entity.name for step in found.steps)])
    elif action == "path":
        yield f"No path of 1 to {depth} relations was found from {entity_line(found.start)} to the target."
    else:
        yield f"{entity_line(found.start)}: {action}{'' if found.steps else ': none'}"
    for step in found.steps:
        line = relation_line(step.relation, project)
        yield f"- {entity_line(step.entity)}, depth {step.depth}, by {line[2:]}" if action == "related" else line
    if found.truncated and action == "path":
        yield "Some entities have too many relations to search them all. Name one relation type to narrow it."
    elif found.truncated:
        yield "There are more. Raise the limit, or name one relation type."
