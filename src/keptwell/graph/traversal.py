"""Walks over the graph, and the facts that they add to a search. Each is bounded, and visits an entity once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from keptwell.graph.view import GraphView
from keptwell.scope.context import Context
from keptwell.store import graph
from keptwell.store.filters import Filter
from keptwell.store.graph import Edge

MOST_DEPTH = 3
FAN_OUT = 500
"""Relations that a search for a path reads from one entity."""
MOST_READ = 5_000
"""Relations that one step of a walk reads in all."""
MOST_STARTS = 5

Frontier = dict[int, list[Edge]]
"""Entities, each with the way to it."""


@dataclass(slots=True)
class Route:
    steps: list[tuple[int, int, Edge]] = field(default_factory=list)
    """The entity reached, its depth, and the relation that led there."""
    truncated: bool = False


def neighbors(view: GraphView, start: int, limit: int) -> Route:
    """Every distinct relation of an entity."""
    edges = view.around(start, 2 * limit + 1)
    distinct = {(view.aliases.leader(e.subject), e.predicate, view.far_end(e, start)): e for e in reversed(edges)}
    steps = [(far, 1, edge) for (_, _, far), edge in reversed(distinct.items())]
    return Route(steps[:limit], len(steps) > limit or len(edges) > 2 * limit)


def related(view: GraphView, start: int, depth: int, limit: int) -> Route:
    """The entities within `depth` relations, nearest first."""
    trail, frontier = Route(), [view.aliases.leader(start)]
    seen = set(frontier)
    for level in range(1, depth + 1):
        reached, unread = [], MOST_READ
        for key in frontier:
            size = min(2 * limit + 1, unread)
            edges = view.around(key, size) if size else []
            unread -= len(edges)
            trail.truncated |= len(edges) == size
            for edge in edges:
                if (far := view.far_end(edge, key)) not in seen:
                    if len(trail.steps) == limit:
                        return Route(trail.steps, True)
                    seen.add(far)
                    reached.append(far)
                    trail.steps.append((far, level, edge))
        frontier = reached
    return trail


def path(view: GraphView, start: int, target: int, depth: int) -> Route:
    """A shortest path in either direction. It grows from the end with fewer relations, so a hub is seldom read."""
    start, target = view.aliases.leader(start), view.aliases.leader(target)
    if start == target:
        return Route()
    near: Frontier = {start: []}
    far: Frontier = {target: []}
    seen, truncated = {start, target}, False
    for length in range(1, depth + 1):
        if edges := _bridge(view, near, far):
            trail, key = Route(), start
            for level, edge in enumerate(edges, 1):
                key = view.far_end(edge, key)
                trail.steps.append((key, level, edge))
            return trail
        if length == depth:
            break
        (near_next, near_cut), (far_next, far_cut) = (_grow(view, side, seen) for side in (near, far))
        if (near_cut, len(near_next)) <= (far_cut, len(far_next)):
            near, truncated = near_next, truncated or near_cut
        else:
            far, truncated = far_next, truncated or far_cut
        seen |= near.keys() | far.keys()
    return Route([], truncated)


def _grow(view: GraphView, frontier: Frontier, seen: set[int]) -> tuple[Frontier, bool]:
    """The entities one relation further, and whether any were left unread."""
    grown: Frontier = {}
    unread, cut = MOST_READ, False
    for key, way in frontier.items():
        if unread <= 0:
            return grown, True
        edges = view.around(key, FAN_OUT)
        unread -= len(edges)
        cut |= len(edges) == FAN_OUT
        for edge in edges:
            if (other := view.far_end(edge, key)) not in seen:
                grown.setdefault(other, [*way, edge])
    return grown, cut


def _bridge(view: GraphView, near: Frontier, far: Frontier) -> list[Edge]:
    """The whole way from start to target, if one relation joins the two frontiers."""
    ours, theirs = view.aliases.spread(near), view.aliases.spread(far)
    for subjects, objects in ((ours, theirs), (theirs, ours)):
        for edge in view.edges(1, subjects=subjects, objects=objects):
            first, second = view.aliases.leader(edge.subject), view.aliases.leader(edge.object)
            if first not in near:
                first, second = second, first
            return [*near[first], edge, *reversed(far[second])]
    return []


def related_facts(context: Context, where: Filter, query: str, seeds: Sequence[int], limit: int) -> list[int]:
    """The facts that state relations near the entities of the query, or failing those, of its best hit.

    Nearest first, and all within the filter. A project is related to everything in it, so no walk passes through one.
    """
    view = GraphView(context.db, where)
    starts = view.named_in(query) or view.entities(graph.keys_in(context.db, seeds[:1]))
    frontier = [key for key, entity in starts.items() if entity.type != "project" or len(starts) == 1][:MOST_STARTS]
    found: dict[int, None] = {}
    for _ in range(2):
        steps = [step for key in frontier for step in neighbors(view, key, limit).steps]
        found |= dict.fromkeys(edge.memory_id for _, _, edge in steps)
        reached = view.entities(dict.fromkeys(key for key, _, _ in steps))
        frontier = [key for key, entity in reached.items() if entity.type != "project"][:limit]
    return list(found)[:limit]
