"""Turn relations into the nodes and lines of a drawing, and the moments at which it changes."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from keptwell.text.clean import shorten
from keptwell.web.layout import Box, arrange

if TYPE_CHECKING:
    from keptwell.graph.results import Entity, Relation

LABEL_CHARS = 24
_CHAR_WIDTH = 7.2
_BEND = 34


@dataclass(frozen=True)
class Node:
    entity: "Entity"
    label: str
    relations: int
    x: float
    y: float

    @property
    def radius(self) -> float:
        return round(min(5 + 2.2 * math.sqrt(self.relations), 15), 1)


@dataclass(frozen=True)
class Line:
    """One relation, however many memories state it."""

    relation: "Relation"
    periods: list[tuple[int, int | None]]
    """When it held, as places in the picture's moments. An end is the first moment at which it no longer did."""
    bend: int
    """How far its middle is pushed aside, to part it from other lines between the same two nodes."""


@dataclass(frozen=True)
class Picture:
    nodes: dict[int, Node]
    lines: list[Line]
    moments: list[datetime]
    frame: Box


def draw(relations: Sequence["Relation"], mentioned: Sequence["Entity"] = ()) -> Picture:
    """The `mentioned` entities are drawn even if they are in no relation."""
    moments = sorted({time for each in relations for time in (each.valid_from, each.valid_to) if time})
    lines = _lines(relations, {time: place for place, time in enumerate(moments)})
    ends = [(line.relation.subject, line.relation.object) for line in lines]
    entities = list({each.id: each for group in (*ends, mentioned) for each in group}.values())
    places = {entity.id: place for place, entity in enumerate(entities)}
    degrees = Counter(end.id for pair in ends for end in pair)
    labels = [shorten(entity.name, LABEL_CHARS) for entity in entities]
    points, frame = arrange(
        [len(label) * _CHAR_WIDTH for label in labels], [(places[one.id], places[other.id]) for one, other in ends]
    )
    nodes = {
        entity.id: Node(entity, label, degrees[entity.id], *point)
        for entity, label, point in zip(entities, labels, points, strict=True)
    }
    return Picture(nodes, lines, moments, frame)


def _lines(relations: Sequence["Relation"], places: dict[datetime, int]) -> list[Line]:
    lines: dict[tuple[int, str, int], Line] = {}
    between: Counter[frozenset[int]] = Counter()
    for each in relations:
        subject, target = each.subject.id, each.object.id
        if (key := (subject, each.predicate, target)) not in lines:
            earlier = between[pair := frozenset((subject, target))]
            side = (1 if earlier % 2 else -1) * (1 if subject < target else -1)
            lines[key] = Line(each, [], side * _BEND * ((earlier + 1) // 2))
            between[pair] += 1
        lines[key].periods.append((places[each.valid_from], places[each.valid_to] if each.valid_to else None))
    return list(lines.values())
