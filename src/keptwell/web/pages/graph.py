"""The graph's page, and the drawing on it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from starlette.responses import Response

from keptwell.graph.results import Entity, Relation
from keptwell.text.clean import shorten
from keptwell.text.times import local
from keptwell.web.visit import LONG, SHORT, Visit, end_of_day

# Draw the graph: its nodes and lines, and the days on which it changes.
#
# Each connected part is laid out by stress majorisation, and then the parts side by side.

LABEL_CHARS = 24
_CHAR_WIDTH = 7.2
_BEND = 34
_STEEP = 0.15
Floats = NDArray[np.float64]
LINK = 120.0
NODE_HEIGHT = 62.0
GAP = 36.0
LEAST = (760.0, 500.0)
"""A small graph is centred in a frame of this size, not blown up."""
_ROUNDS = 60
_TRIES = 8
_ASPECT = 1.4
_PLANE = np.array([1, 1j])


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def arrange(widths: Sequence[float], links: Sequence[tuple[int, int]]) -> tuple[list[tuple[float, float]], Box]:
    """A point for each node, such that labels of these widths do not overlap, and a frame around them all."""
    if not widths:
        return [], Box(0, 0, *LEAST)
    sizes = np.array([(max(width, 30) + 14, NODE_HEIGHT) for width in widths])
    hops = _hops(len(widths), links)
    leaders = np.isfinite(hops).argmax(axis=1)
    parts = sorted((np.flatnonzero(leaders == each) for each in np.unique(leaders)), key=len, reverse=True)
    points = np.zeros_like(sizes)
    for part in parts:
        if len(part) > 1:
            points[part] = _separate(_relax(hops[np.ix_(part, part)]), sizes[part])
    _pack(points, sizes, parts)
    low, high = (points - sizes / 2).min(axis=0), (points + sizes / 2).max(axis=0)
    extent = np.maximum(high - low + GAP, LEAST)
    frame = np.concatenate([(low + high - extent) / 2, extent])
    return [(x, y) for x, y in points.round(1).tolist()], Box(*frame.round(1).tolist())


def _hops(count: int, links: Sequence[tuple[int, int]]) -> Floats:
    """The length of the shortest path between each two nodes."""
    hops = np.full((count, count), np.inf)
    for one, other in links:
        hops[one, other] = hops[other, one] = 1
    np.fill_diagonal(hops, 0)
    for via in range(count):
        hops = np.minimum(hops, hops[:, via, None] + hops[via])
    return hops


def _relax(hops: Floats) -> Floats:
    """Points whose distances follow the graph's, with the longest axis lying flat. A small part gets several tries."""
    wanted = LINK * hops**0.85
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    squares = wanted**2 - (wanted**2).mean(axis=0)
    values, axes = np.linalg.eigh(-(squares - squares.mean(axis=1, keepdims=True)) / 2)
    # Points are complex numbers here. The noise parts the nodes that the two main axes cannot tell apart.
    start = (axes[:, :-3:-1] * np.sqrt(np.maximum(values[:-3:-1], 0))) @ _PLANE
    noise = np.random.default_rng(0).normal(size=(_TRIES if 4 < len(hops) <= 40 else 1, len(hops), 2)) @ _PLANE
    points = start + noise * np.linspace(1, LINK, len(noise))[:, None]
    for _ in range(_ROUNDS if len(hops) > 2 else 0):
        apart = points[:, :, None] - points[:, None]
        pulls = points[:, None] + apart * wanted / np.maximum(np.abs(apart), 1e-6)
        points = (points + 3 * (weights * pulls).sum(axis=2) / weights.sum(axis=1)) / 4
    stress = (weights * (np.abs(points[:, :, None] - points[:, None]) - wanted) ** 2).sum(axis=(1, 2))
    best = points[stress.argmin()] - points[stress.argmin()].mean()
    best *= np.exp(-0.5j * np.angle((best**2).sum()))
    return np.column_stack([best.real * 1.1, best.imag * 0.95])


def _separate(points: Floats, sizes: Floats) -> Floats:
    """Push overlapping labels apart, each pair along the axis on which that takes less."""
    room = (sizes[:, None] + sizes) / 2
    for _ in range(3 * _ROUNDS):
        apart = points[:, None] - points
        overlap = room - np.abs(apart)
        clash = (overlap > 1).all(axis=2) & ~np.eye(len(points), dtype=bool)
        if not clash.any():
            break
        nearer = overlap == overlap.min(axis=2, keepdims=True)
        points = points + (np.sign(apart) * overlap * nearer * clash[..., None]).sum(axis=1) * 0.6
    return points


def _pack(points: Floats, sizes: Floats, parts: Sequence[NDArray[np.intp]]) -> None:
    """Move each part, largest first, to the free corner where it makes the whole grow least."""
    corners, taken = np.zeros((1, 2)), np.zeros((0, 2, 2))
    for part in parts:
        points[part] -= (points[part] - sizes[part] / 2).min(axis=0)
        extent = (points[part] + sizes[part] / 2).max(axis=0) + GAP
        clashes = (corners[:, None] < taken[:, 1] - 1) & (corners[:, None] + extent > taken[:, 0] + 1)
        free = corners[~clashes.all(axis=2).any(axis=1)]
        corner = free[((free + extent) / (_ASPECT, 1)).max(axis=1).argmin()]
        points[part] += corner
        taken = np.concatenate([taken, [[corner, corner + extent]]])
        beside = corner + np.diag(extent)
        corners = np.concatenate([corners, beside, beside * np.eye(2)])


class Node(NamedTuple):
    entity: Entity
    label: str
    relations: int
    x: float
    y: float
    label_above: bool
    """Its lines mostly go down, and would cross a label below it."""

    @property
    def radius(self) -> float:
        return round(min(5 + 2.2 * math.sqrt(self.relations), 15), 1)


class DrawnLine(NamedTuple):
    """One relation, however many memories state it."""

    relation: Relation
    periods: list[tuple[int, int | None]]
    """When it held, as places in the picture's days. An end is the day on which it ended."""
    bend: int
    """How far its middle is pushed aside, to part it from other lines between the same two nodes."""


class Picture(NamedTuple):
    nodes: dict[int, Node]
    lines: list[DrawnLine]
    days: list[date]
    frame: Box


def draw(relations: Sequence[Relation], mentioned: Sequence[Entity] = ()) -> Picture:
    """The `mentioned` entities are drawn even if they are in no relation."""
    # A renaming relates an entity to itself, and draws no line.
    mentioned = [*mentioned, *(each.object for each in relations if each.subject.id == each.object.id)]
    relations = [each for each in relations if each.subject.id != each.object.id]
    days = sorted({local(time).date() for each in relations for time in (each.valid_from, each.valid_to) if time})
    lines = _lines(relations, {day: place for place, day in enumerate(days)})
    ends = [(line.relation.subject, line.relation.object) for line in lines]
    entities = list({each.id: each for group in (*ends, mentioned) for each in group}.values())
    places = {entity.id: place for place, entity in enumerate(entities)}
    degrees = Counter(end.id for pair in ends for end in pair)
    labels = [shorten(entity.name, LABEL_CHARS) for entity in entities]
    links = [(places[one.id], places[other.id]) for one, other in ends]
    points, frame = arrange([len(label) * _CHAR_WIDTH for label in labels], links)
    nodes = {
        entity.id: Node(entity, label, degrees[entity.id], *point, label_above=pull > _STEEP)
        for entity, label, point, pull in zip(entities, labels, points, _downward(points, links), strict=True)
    }
    return Picture(nodes, lines, days, frame)


def _downward(points: Sequence[tuple[float, float]], links: Sequence[tuple[int, int]]) -> list[float]:
    """For each point, the sum of the sines of its lines' slopes."""
    pulls = [0.0] * len(points)
    for one, other in links:
        sine = (points[other][1] - points[one][1]) / (math.dist(points[one], points[other]) or 1)
        pulls[one] += sine
        pulls[other] -= sine
    return pulls


def _lines(relations: Sequence[Relation], places: dict[date, int]) -> list[DrawnLine]:
    lines: dict[tuple[int, str, int], DrawnLine] = {}
    between: Counter[frozenset[int]] = Counter()
    for each in relations:
        subject, target = each.subject.id, each.object.id
        if (key := (subject, each.predicate, target)) not in lines:
            earlier = between[pair := frozenset((subject, target))]
            side = (1 if earlier % 2 else -1) * (1 if subject < target else -1)
            lines[key] = DrawnLine(each, [], side * _BEND * ((earlier + 1) // 2))
            between[pair] += 1
        end = places[local(each.valid_to).date()] if each.valid_to else None
        lines[key].periods.append((places[local(each.valid_from).date()], end))
    return list(lines.values())


MOST_DRAWN = 80
LISTED = 14
_SECOND_STEPS = 8


def show(visit: Visit) -> Response:
    graph, at = visit.memory.graph, end_of_day(visit.given("at"), "day")
    view: dict[str, Any] = {"scope": visit.scope, "at": at}
    drawn = graph.query(limit=MOST_DRAWN + 1, **view)
    is_partial, query = len(drawn) > MOST_DRAWN, visit.given("q")
    shown: dict[str, Any] = {"chosen": None}
    if entity := visit.given("entity"):
        chosen = graph.entity(entity, limit=1, **view)
        relations = visit.with_total(partial(graph.relations_of, entity, **view), LONG, "relations")
        memories = visit.with_total(partial(graph.memories_of, entity, **view), SHORT, "memories")
        shown, mentioned = {"chosen": chosen, "relations": relations, "memories": memories}, [chosen.entity]
        if is_partial:
            drawn = [*relations.items, *_beyond(visit, chosen.entity.id, list(relations.items), at)]
    else:
        matches = shown["matches"] = visit.with_total(partial(graph.browse, query, **view), LISTED, "matches")
        mentioned = [] if is_partial else [each.entity for each in matches.items if each.memories]
        shown["hidden"] = graph.browse(query, limit=1, scope=visit.scope)[1] if at and not matches.items else 0
        shown["elsewhere"] = visit.elsewhere(matches.items, lambda: graph.browse(query, limit=1, scope="global")[1])
    if at:  # on that day, nothing in it had ended yet
        drawn = [replace(each, valid_to=None, current=True) for each in drawn]
    return visit.page("graph.html", **shown, picture=draw(drawn[:MOST_DRAWN], mentioned), partial=is_partial, day=at)


def _beyond(visit: Visit, centre: int, relations: list[Relation], at: datetime | None) -> list[Relation]:
    """A few relations of each of the nearest neighbours, which give a chosen entity its setting."""
    neighbours = dict.fromkeys(end.id for each in relations for end in (each.subject, each.object) if end.id != centre)
    nearest = list(neighbours)[:_SECOND_STEPS]
    walks = (visit.memory.graph.traverse(each, limit=4, scope=visit.scope, at=at) for each in nearest)
    return [step.relation for walk in walks for step in walk.steps if step.entity.id != centre]
