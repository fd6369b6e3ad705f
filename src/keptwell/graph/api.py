"""The knowledge graph, as `memory.graph`."""

from dataclasses import replace
from typing import get_args

from keptwell import limits
from keptwell.arguments import checked_choice, checked_count, checks_arguments
from keptwell.errors import InvalidInput
from keptwell.graph.anchors import Tie, ties
from keptwell.graph.linking import predicate_of, relink
from keptwell.graph.names import PREDICATES
from keptwell.graph.results import Entity, EntityContext, EntityMatch, FactContext, Relation, Step, Walk
from keptwell.graph.view import ALL, MOST_DEPTH, GraphView, keys_of, neighbors, path, related
from keptwell.records import EntityType, Record, WalkAction
from keptwell.scope import pods
from keptwell.scope.context import Context
from keptwell.scope.filters import Scope, filter_for_scope
from keptwell.store import graph, memories
from keptwell.text.clean import checked, checked_name
from keptwell.text.times import Moment, moment

MOST_MATCHED = 200
"""Entities that one partial name stands for."""
_BATCH = 200


@checks_arguments
class Graph:
    """Entities and their relations. An `entity` is given by its id, its name or an alias.

    `scope` is `auto`, `global` for the whole workspace, or a list of pods. `at` asks what held at that time. `limit` is
    the most to return, after leaving out `offset`.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def search(
        self,
        query: str = "",
        *,
        type: EntityType | None = None,
        limit: int = 10,
        scope: Scope = "auto",
        at: Moment | None = None,
    ) -> list[EntityMatch]:
        """Entities of any `type`, or one, whose names contain the `query` or that it names; else the most mentioned."""
        if type is not None:
            checked_choice(type, "entity type", get_args(EntityType))
        view, text = self._view(scope, at), checked(query, "query", limits.QUERY_CHARS) if query else ""
        keys = view.matching(text[: limits.NAME_CHARS], type, checked_count(limit, "limit"))
        keys = keys or [key for key, each in view.named_in(text).items() if type in (None, each.type)][:limit]
        found = [EntityMatch(entity, view.mentions(key)) for key, entity in view.entities(keys).items()]
        return [match for match in found if match.memories]

    def browse(
        self, query: str = "", *, limit: int = 20, offset: int = 0, scope: Scope = "auto", at: Moment | None = None
    ) -> tuple[list[EntityMatch], int]:
        """A page of what `search` finds, and how many there are. A `query` also finds those of the past."""
        view, text = self._view(scope, at), checked(query, "query", limits.QUERY_CHARS) if query else ""
        searched = self._view(scope, at, history=True) if text else view
        keys = searched.matching(text[: limits.NAME_CHARS], None, ALL) or list(view.named_in(text))
        entities = view.entities(keys[_page(limit, offset)])
        return [EntityMatch(entity, view.mentions(key)) for key, entity in entities.items()], len(keys)

    def near(self, name: str, *, scope: Scope = "global") -> str:
        """A sentence that suggests entities for a `name` that matched none."""
        return self._view(scope).suggestion(checked(name, "name")[: limits.NAME_CHARS])

    def entity(
        self, entity: int | str, *, limit: int = 20, scope: Scope = "global", at: Moment | None = None
    ) -> EntityContext:
        """An entity with its relations, ended ones too unless `at` is given, and the memories that mention it."""
        view, history = self._view(scope, at), self._view(scope, at, history=True)
        key = view.resolve(entity)
        edges = view.around(key, checked_count(limit, "limit") + 1)
        edges += [edge for edge in history.around(key, 2 * limit + 1) if edge not in edges]
        ids = graph.memory_ids(view.db, view.where, view.aliases.group(key), limit)
        relations, mentioning = view.relations(edges[:limit]), memories.load(view.db, ids)
        return EntityContext(view.entities([key])[key], relations, mentioning, view.mentions(key), len(edges) > limit)

    def relations_of(
        self, entity: int | str, *, limit: int = 20, offset: int = 0, scope: Scope = "global", at: Moment | None = None
    ) -> tuple[list[Relation], int]:
        """A page of an entity's relations, the ended ones last, and how many there are."""
        view = self._view(scope, at, history=True)
        edges = view.around(view.resolve(entity), ALL)
        edges.sort(key=lambda edge: at is None and edge.valid_to is not None)
        return view.relations(edges[_page(limit, offset)]), len(edges)

    def memories_of(
        self, entity: int | str, *, limit: int = 20, offset: int = 0, scope: Scope = "global", at: Moment | None = None
    ) -> tuple[list[Record], int]:
        """A page of the memories that mention an entity, ended ones too, last saved first, and how many there are."""
        view = self._view(scope, at, history=True)
        ids = graph.memory_ids(view.db, view.where, view.aliases.group(view.resolve(entity)), ALL)
        return memories.load(view.db, ids[_page(limit, offset)]), len(ids)

    def traverse(
        self,
        start: int | str,
        action: WalkAction = "neighbors",
        *,
        target: int | str | None = None,
        predicate: str | None = None,
        depth: int = 2,
        limit: int = 20,
        scope: Scope = "global",
        at: Moment | None = None,
    ) -> Walk:
        """Follow relations in both directions.

        Args:
            start: The entity to start from.
            action: Its "neighbors", all that is "related" within `depth`, or a "path" to `target`.
            target: The entity at which a path ends.
            predicate: Follow only this relation.
            depth: The most relations in a row, from 1 to 3.
        """
        checked_choice(action, "action", get_args(WalkAction))
        if depth not in range(1, MOST_DEPTH + 1):
            raise InvalidInput(f"The depth must be from 1 to {MOST_DEPTH}, not {str(depth)[:60]}.")
        view = self._view(scope, at)
        key = view.resolve(start)
        view.predicates = [_checked_predicate(view, predicate)] if predicate else None
        if action == "neighbors":
            route = neighbors(view, key, checked_count(limit, "limit"))
        elif action == "related":
            route = related(view, key, int(depth), checked_count(limit, "limit"))
        elif target is None:
            raise InvalidInput("A path needs a target entity.")
        else:
            route = path(view, key, view.resolve(target), int(depth))
        entities = view.entities([key, *(reached for reached, _, _ in route.steps)])
        ways = view.relations([edge for _, _, edge in route.steps])
        steps = [Step(entities[end], level, way) for (end, level, _), way in zip(route.steps, ways, strict=True)]
        return Walk(entities[key], steps, route.truncated)

    def query(
        self,
        subject: str | None = None,
        predicate: str | None = None,
        object: str | None = None,
        *,
        history: bool = True,
        limit: int = 20,
        scope: Scope = "global",
        at: Moment | None = None,
    ) -> list[Relation]:
        """Relations whose `subject`, `predicate` and `object` contain the given texts.

        The current ones come first, last saved first, and then with `history` the ended ones.
        """
        view, ever = self._view(scope, at), self._view(scope, at, history=history)
        subjects, objects = (_matching(ever, name) for name in (subject, object))
        if predicate:
            wanted, used = predicate_of(predicate), graph.predicates(view.db, ever.where)
            ever.predicates = view.predicates = [name for name in used if wanted in name]
        edges = view.edges(checked_count(limit, "limit"), subjects, objects)
        if history and at is None and len(edges) < limit:
            edges += [edge for edge in ever.edges(2 * limit, subjects, objects) if edge.valid_to is not None]
        return view.relations(edges[:limit])

    def of_fact(self, memory_id: int | str) -> FactContext:
        """The entities that the memory `memory_id` mentions and the relations that it states. None if forgotten."""
        view, record = self._view("global", history=True), self._record(memory_id)
        keys = [] if record.ended == "forgotten" else graph.keys_in(view.db, [record.id])
        entities = {entity.id: entity for entity in view.entities(keys).values()}
        edges = view.dated(graph.stated_in(view.db, view.where, record.id))
        return FactContext(list(entities.values()), view.relations(edges))

    def anchors(self, memory_id: int | str) -> list[Tie]:
        """The files and symbols that the memory `memory_id` is tied to, judged against this checkout."""
        return ties(self._context, self._record(memory_id))

    def merge(self, alias: int | str, into: int | str) -> Entity:
        """Make two entities one, under the name of `into`. `alias` may be a name that nothing has mentioned yet."""
        view = self._view("global")
        target = view.resolve(into)
        is_name = isinstance(alias, str) and not alias.strip().removeprefix("#").isdigit()
        key = keys_of(checked_name(alias, "alias"))[0] if is_name else view.resolve(alias)
        if key == target:
            raise InvalidInput("Those are the same name. Give two different entities.")
        graph.add_aliases(view.db, self._context.workspace, key, target)
        return self._view("global").entities([target])[target]

    def split(self, name: int | str) -> None:
        """Part a `name` from those that it was merged with or renamed to. Its own facts and relations go with it."""
        view = self._view("global")
        key = view.resolve(name)
        if len(view.aliases.group(key)) == 1:
            alone = view.entities([key])[key].name
            raise InvalidInput(f"{alone!r} is not merged with anything, so it cannot be split.")
        graph.add_aliases(view.db, self._context.workspace, key, key)

    def counts(self, *, scope: Scope = "global") -> dict[str, int]:
        """How many entities and relations current memories hold."""
        view = self._view(scope)
        merged = graph.describe_entities(view.db, view.where, view.aliases.merged())
        repeats = len(merged) - len({view.aliases.leader(key) for key in merged})
        relations = graph.count_relations(view.db, view.where) - view.count_denied()
        return {"entities": graph.count_keys(view.db, view.where) - repeats, "relations": relations}

    def rebuild(self) -> int:
        """Read the workspace's memories again with today's rules, and return how many. Edits by hand stay."""
        db = self._context.db
        ids = graph.linkable(db, self._context.workspace)
        for start in range(0, len(ids), _BATCH):
            with db.transaction():
                for record in memories.load(db, ids[start : start + _BATCH]):
                    relink(self._context, record)
        return len(ids)

    def _record(self, memory_id: int | str) -> Record:
        return pods.records_of(self._context, [memory_id])[0]

    def _view(self, scope: Scope, at: Moment | None = None, *, history: bool = False) -> GraphView:
        where = replace(filter_for_scope(self._context, scope), at=moment(at), history=history and at is None)
        return GraphView(self._context.db, where)


def _matching(view: GraphView, name: str | None) -> list[int] | None:
    """The keys that a part of a name has ever stood for. None, without a name, is any."""
    ever = GraphView(view.db, view.ever)
    return view.aliases.spread(ever.matching(checked_name(name, "name"), None, MOST_MATCHED)) if name else None


def _checked_predicate(view: GraphView, predicate: str) -> str:
    wanted = predicate_of(predicate)
    if wanted not in PREDICATES and wanted not in (used := graph.predicates(view.db, view.ever)):
        raise InvalidInput(f"There is no relation {wanted!r}. Use one of: {', '.join(sorted({*PREDICATES, *used}))}.")
    return wanted


def _page(limit: int, offset: int) -> slice:
    return slice(checked_count(offset, "offset", 0, ALL), offset + checked_count(limit, "limit"))
