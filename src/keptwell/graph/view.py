"""The graph as one filter shows it. Every read goes through here, so scope and time hold on every path."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, cached_property
from typing import Any

from keptwell.errors import NotFound
from keptwell.graph.mentions import candidates, tokens_of
from keptwell.graph.names import DEPENDENCIES, OTHERS_KEY, SAME_AS
from keptwell.graph.results import Entity, Relation
from keptwell.records import TRUSTED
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
        self.predicates: Sequence[str] | None = None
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
        wanted: dict[str, Any] = {"subjects": subjects, "objects": objects, "predicates": self.predicates}
        if any(each is not None and not each for each in wanted.values()):
            return []
        found: list[Edge] = []
        below = None
        for _ in range(MOST_PAGES):
            size = limit if below is None else max(limit, 100)
            page = graph.relations_page(self.db, self.where, size, below=below, **wanted)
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
        names = {
            folded: [key_of(f"{folded} service"), *keys_of(folded)] for folded in runs
        }  # the last known one counts
        entities = self.entities({key for keys in names.values() for key in keys})
        found = {folded: key for folded, keys in names.items() for key in keys if key in entities}
        whole = [
            key for folded, key in found.items() if not any(f" {folded} " in f" {o} " for o in found if o != folded)
        ]
        return {self.aliases.leader(key): entities[key] for key in whole}

    def suggestion(self, name: str | None) -> str:
        """A sentence that names the near matches, or failing those the most mentioned entities."""
        names = {folded: key for key, folded in graph.matching_entities(self.db, self.ever, [], None, MOST_COMPARED)}
        near: list[int] = []
        if name is not None:
            wanted = fold(name)
            containing = graph.matching_entities(self.db, self.ever, wanted.split(), None, NEAR_MATCHES)
            near = [key for key, _ in containing] + [
                names[each] for each in get_close_matches(wanted, names, cutoff=0.7)
            ]
            first_words = {folded.partition(" ")[0] for folded in names}
            words = wanted.split()[:NEAR_MATCHES]
            alike = {each for word in words for each in get_close_matches(word, first_words, cutoff=0.8)}
            near += [key for folded, key in names.items() if folded.partition(" ")[0] in alike]
        entities = self.entities(list(dict.fromkeys(near or names.values()))[:NEAR_MATCHES]).values()
        listed = ", ".join(dict.fromkeys(f"{entity.name} (#{entity.id})" for entity in entities))
        if not listed:
            return "The graph is empty here: entities come from remembered facts."
        return (
            f"Near matches: {listed}." if near else f"Search the entities to find it; the most mentioned are {listed}."
        )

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
