"""The graph as one filter shows it, and walks over it. Every read goes through here, so scope and time always hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache, cached_property

from keptwell.errors import NotFound
from keptwell.graph.mentions import candidates, tokens_of
from keptwell.graph.names import DEPENDENCIES, OTHERS_KEY, SAME_AS
from keptwell.graph.results import Entity, Relation
from keptwell.records import TRUSTED
from keptwell.scope.context import Context
from keptwell.store import graph, projects
from keptwell.store.engine import Database
from keptwell.store.filters import Filter
from keptwell.store.graph import Aliases, Edge
from keptwell.text.clean import checked_name
from keptwell.text.keys import fold, key_of
from keptwell.text.products import TECHNOLOGIES
from keptwell.text.times import from_micros, to_micros

MOST_PAGES = 20
NEAR_MATCHES = 5
MOST_COMPARED = 5_000
"""Misspellings are sought among this many of the most mentioned names."""
ALL = 10_000_000
_LARGEST_ID = 2**63 - 1
_PLACES = ("workspaces", "projects", "sessions", "pods", "ids")


class GraphView:
    """Made for one request: it keeps what it has read."""

    def __init__(self, db: Database, where: Filter) -> None:
        self.db, self.where = db, where
        self.predicates: list[str] | None = None
        """The only relations to show. None is all."""
        self.ever = Filter(history=True, **{name: getattr(where, name) for name in _PLACES})
        """The same places at any time. Names are read through this, so they do not change with the question."""
        self._anywhere = Filter(workspaces=where.workspaces, history=True, absent=where.absent)
        self._denials: dict[int, list[Edge]] = {}

    @cached_property
    def aliases(self) -> Aliases:
        return graph.load_aliases(self.db, self.ever)

    def edges(self, limit: int, subjects: list[int] | None = None, objects: list[int] | None = None) -> list[Edge]:
        """The relations that hold in this view, last saved first."""
        if [] in (subjects, objects, self.predicates):
            return []
        found: list[Edge] = []
        below = None
        for _ in range(MOST_PAGES):
            size = limit if below is None else max(limit, 100)
            page = graph.relations_page(self.db, self.where, size, subjects, objects, self.predicates, below)
            found += [edge for edge in self.dated(page) if self._holds(edge)]
            if len(found) >= limit or len(page) < size:
                break
            below = page[-1].id
        return found[:limit]

    def around(self, key: int, limit: int) -> list[Edge]:
        """The relations from an entity to others, then those from others to it."""
        group = self.aliases.group(key)
        enough = limit + len(group) - 1  # its own aliases may take up places
        found = [edge for each in group for edge in self.edges(enough, subjects=[each])]
        found += [edge for each in group for edge in self.edges(enough, objects=[each])]
        return [edge for edge in found if not (edge.subject in group and edge.object in group)][:limit]

    def far_end(self, edge: Edge, key: int) -> int:
        """The entity that an edge leads to from the one with this key."""
        subject = self.aliases.leader(edge.subject)
        return self.aliases.leader(edge.object) if subject == self.aliases.leader(key) else subject

    def dated(self, edges: Sequence[Edge]) -> list[Edge]:
        """The edges, each ended by the first later memory that denies it, unless its own memory ended sooner."""
        unread = {OTHERS_KEY, *(self.aliases.leader(edge.subject) for edge in edges)} - self._denials.keys()
        if unread:
            self._denials |= {key: [] for key in unread}
            for denial in graph.denials(self.db, self._anywhere, self.aliases.spread(unread)):
                self._denials[self.aliases.leader(denial.subject)].append(denial)
        return [self._ended(edge) for edge in edges]

    def count_denied(self) -> int:
        """How many relations of the memories in view a later memory has ended."""
        denials = graph.denials(self.db, self._anywhere)
        subjects = self.aliases.spread(denial.subject for denial in denials)
        objects = self.aliases.spread(denial.object for denial in denials if denial.subject == OTHERS_KEY)
        edges = set(graph.relations_page(self.db, self.where, ALL, subjects=subjects) if subjects else ())
        if objects:
            edges.update(graph.relations_page(self.db, self.where, ALL, objects=objects, predicates=["owns"]))
        return sum(not self._holds(edge) for edge in self.dated(list(edges)))

    def entities(self, keys: Iterable[int]) -> dict[int, Entity]:
        """The entity of each key that anything in scope has mentioned."""
        wanted = list(keys)
        named = graph.describe_entities(self.db, self.ever, self.aliases.spread(wanted))
        found = {}
        for key in wanted:
            if names := [named[member] for member in self.aliases.group(key) if member in named]:
                kind = next((each.type for each in names if each.type != "concept"), "concept")
                found[key] = Entity(names[0].id, names[0].name, kind, [each.name for each in names[1:]])
        return found

    def mentions(self, key: int) -> int:
        """How many memories in view mention an entity."""
        return graph.count_memories(self.db, self.where, self.aliases.group(key))

    def resolve(self, entity: int | str) -> int:
        """The key of the entity with exactly this id, name or alias."""
        name = checked_name(str(entity), "entity")
        number = name.removeprefix("#")
        if number.isascii() and number.isdigit():
            key = graph.key_by_id(self.db, self.ever, int(number)) if int(number) <= _LARGEST_ID else None
            if key is None:
                raise NotFound(f"No entity has the id {number}. {self.suggestion(None)}")
            return key
        if found := self.entities(keys_of(name)):
            return next(iter(found))
        raise NotFound(f"No entity is named {name!r}. {self.suggestion(name)}")

    def matching(self, text: str, kind: str | None, limit: int) -> list[int]:
        """The leading keys of the entities whose names contain the words: equal names first, then whole words."""
        words = fold(text).split()
        matches = graph.matching_entities(self.db, self.where, words, kind, limit * 4)
        matches.sort(key=lambda match: not set(words) <= set(match[1].split()))
        exact = self.entities(keys_of(text)) if words else {}
        keys = [key for key, entity in exact.items() if kind in (None, entity.type)] + [key for key, _ in matches]
        return list(dict.fromkeys(map(self.aliases.leader, keys)))[:limit]

    def named_in(self, text: str) -> dict[int, Entity]:
        """The entities that a question names, by leading key. A name inside a longer one does not count."""
        runs = sorted(candidates(tokens_of(text)[:200]))
        # Of a name's keys, the last one that is known counts.
        names = {folded: [key_of(f"{folded} service"), *keys_of(folded)] for folded in runs}
        entities = self.entities({key for keys in names.values() for key in keys})
        found = {folded: key for folded, keys in names.items() for key in keys if key in entities}
        inner = {folded for folded in found for other in found if other != folded and f" {folded} " in f" {other} "}
        return {self.aliases.leader(key): entities[key] for folded, key in found.items() if folded not in inner}

    def suggestion(self, name: str | None) -> str:
        """A sentence that names the near matches, or failing those the most mentioned entities."""
        names = {folded: key for key, folded in graph.matching_entities(self.db, self.ever, [], None, MOST_COMPARED)}
        near: list[int] = []
        if name is not None:
            wanted = fold(name)
            containing = graph.matching_entities(self.db, self.ever, wanted.split(), None, NEAR_MATCHES)
            near += [key for key, _ in containing]
            near += [names[each] for each in get_close_matches(wanted, names, cutoff=0.7)]
            first_words = {folded.partition(" ")[0] for folded in names}
            words = wanted.split()[:NEAR_MATCHES]
            alike = {each for word in words for each in get_close_matches(word, first_words, cutoff=0.8)}
            near += [key for folded, key in names.items() if folded.partition(" ")[0] in alike]
        entities = self.entities(list(dict.fromkeys(near or names.values()))[:NEAR_MATCHES]).values()
        listed = ", ".join(dict.fromkeys(f"{entity.name} (#{entity.id})" for entity in entities))
        if not listed:
            return "The graph is empty here: entities come from remembered facts."
        opening = "Near matches:" if near else "Search the entities to find it; the most mentioned are"
        return f"{opening} {listed}."

    def relations(self, edges: Sequence[Edge]) -> list[Relation]:
        entities = self.entities({key for edge in edges for key in (edge.subject, edge.object)})
        renamed = [key for edge in edges if edge.predicate == SAME_AS for key in (edge.subject, edge.object)]
        as_written = graph.describe_entities(self.db, self.ever, renamed)
        project_names = {uid: self._project_name(uid) for uid in {edge.project for edge in edges}}

        def end(edge: Edge, key: int) -> Entity:
            return replace(entities[key], name=as_written[key].name) if edge.predicate == SAME_AS else entities[key]

        return [
            Relation(
                subject=end(edge, edge.subject),
                predicate=edge.predicate,
                object=end(edge, edge.object),
                fact_id=edge.memory_id,
                span=(edge.start, edge.end),
                project=project_names[edge.project],
                valid_from=from_micros(edge.valid_from),
                valid_to=from_micros(edge.valid_to),
                ended_by=edge.ended_by,
                current=edge.valid_to is None,
            )
            for edge in edges
        ]

    def _holds(self, edge: Edge) -> bool:
        if edge.valid_to is None:
            return True
        return self.where.history if self.where.at is None else edge.valid_to > to_micros(self.where.at)

    def _ended(self, edge: Edge) -> Edge:
        for denial in (*self._denials[self.aliases.leader(edge.subject)], *self._denials[OTHERS_KEY]):
            other_host = denial.object == OTHERS_KEY and edge.object in _host_keys()
            same_object = self.aliases.leader(denial.object) == self.aliases.leader(edge.object)
            if (same_object or other_host) and _overrules(denial, edge):
                end = denial.valid_from if denial.valid_from >= edge.valid_from else denial.said_at
                if edge.valid_to is None or end < edge.valid_to:
                    edge = edge._replace(valid_to=end, ended_by=denial.memory_id)
        return edge

    def _project_name(self, uid: str) -> str:
        project = projects.find(self.db, uid)
        return project.name if project else uid or "unfiled"


def keys_of(name: str) -> list[int]:
    """The name's own key, after that of the technology for which it is another name."""
    technology = TECHNOLOGIES.get(fold(name))
    return list(dict.fromkeys([key_of(technology.name if technology else name), key_of(name)]))


@cache
def _host_keys() -> frozenset[int]:
    return frozenset(key_of(each.name) for each in TECHNOLOGIES.values() if each.host)


def _overrules(denial: Edge, edge: Edge) -> bool:
    """As with facts, a document or a teammate cannot end what the user said."""
    loosely = denial.object != OTHERS_KEY and {denial.predicate, edge.predicate} <= set(DEPENDENCIES)
    same_kind = loosely or denial.predicate == edge.predicate
    later = (denial.said_at, denial.memory_id, denial.start) > (edge.said_at, edge.memory_id, edge.start)
    trusted = edge.origin not in TRUSTED or (denial.origin in TRUSTED and denial.owner == edge.owner)
    return same_kind and later and trusted and denial.project == edge.project


# Walks, and the facts that they add to a search. Each is bounded, and visits an entity once.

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
    route, frontier = Route(), [view.aliases.leader(start)]
    seen = set(frontier)
    for level in range(1, depth + 1):
        reached, unread = [], MOST_READ
        for key in frontier:
            size = min(2 * limit + 1, unread)
            edges = view.around(key, size) if size else []
            unread -= len(edges)
            route.truncated |= len(edges) == size
            for edge in edges:
                if (far := view.far_end(edge, key)) not in seen:
                    if len(route.steps) == limit:
                        return Route(route.steps, True)
                    seen.add(far)
                    reached.append(far)
                    route.steps.append((far, level, edge))
        frontier = reached
    return route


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
            route, key = Route(), start
            for level, edge in enumerate(edges, 1):
                key = view.far_end(edge, key)
                route.steps.append((key, level, edge))
            return route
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
