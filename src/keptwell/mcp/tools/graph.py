"""Tools over the knowledge graph: entities and their relations."""

from functools import partial
from typing import Annotated, Literal

from keptwell import paging
from keptwell.arguments import choice
from keptwell.errors import InvalidInput
from keptwell.graph import results
from keptwell.mcp import replies
from keptwell.mcp.tool import AUTO, Lines, Loose, PodScope, between, scope_of, tool
from keptwell.memory import Memory
from keptwell.recall import render

Limit = Annotated[int, between(1, 200)]
Offset = Annotated[int, between(0, 999)]
PointInTime = Annotated[str | None, "ISO 8601: what held then"]
EVERYWHERE = Loose("global")


@tool(read_only=True, cwd=True, namespace=True)
def search_entity(
    memory: Memory,
    query: Annotated[str | None, "A name or part of one"] = None,
    entityType: Annotated[str | None, "person, team, project, service, technology, file, symbol, concept"] = None,
    limit: Limit = 10,
    offset: Offset = 0,
    podScope: PodScope = AUTO,
    pointInTime: PointInTime = None,
) -> Lines:
    """Find people, services, technologies, files and symbols by name or type. Better than search for "what do we
    know about X": pass the id to get_entity_context or traverse_graph."""
    kind, scope = entityType and entityType.strip().lower(), scope_of(podScope)
    search = partial(memory.graph.search, query or "", type=choice(kind), at=pointInTime)
    if search(limit=1, scope=scope):
        found = paging.ranked(partial(search, scope=scope), limit, offset)
        return [*map(results.match_line, found.items), *found.last_line()] or ["No more."]
    if scope == ["auto"] and (found := paging.ranked(partial(search, scope="global"), limit, offset)).items:
        elsewhere = f"None in project {memory.project.name}. In other projects:"
        return [elsewhere, *map(results.match_line, found.items), *found.last_line()]
    return ["No entity matches.", *([memory.graph.near(query, scope=scope)] if query else [])]


@tool(read_only=True, cwd=True, namespace=True)
def get_entity_context(
    memory: Memory,
    entityId: int | None = None,
    name: str | None = None,
    limit: Limit = 20,
    podScope: PodScope = EVERYWHERE,
    pointInTime: PointInTime = None,
) -> Lines:
    """Everything about one entity, by entityId or exact name: its relations, past ones too, and its facts."""
    entity = name if entityId is None else entityId
    if entity is None:
        raise InvalidInput("Give `entityId` or `name`. search_entity finds both.")
    found = memory.graph.entity(entity, limit=limit, scope=scope_of(podScope), at=pointInTime)
    outgoing = sum(each.subject.id == found.entity.id for each in found.relations)
    yield results.entity_line(found.entity)
    more = ", and more" if found.truncated else ""
    yield f"Relations ({outgoing} outgoing, {len(found.relations) - outgoing} incoming{more}):"
    yield from (results.relation_line(each, memory.project.name) for each in found.relations)
    yield f"Memories ({len(found.memories)} of {found.total_memories:,}):"
    yield from (render.line(each, whole=False, project=memory.project.uid) for each in found.memories)


@tool(read_only=True, cwd=True)
def traverse_graph(
    memory: Memory,
    startEntityId: Annotated[int, "From search_entity"],
    action: Literal["neighbors", "path", "related"] = "neighbors",
    targetEntityId: Annotated[int | None, "For path"] = None,
    relationType: Annotated[str | None, "uses, depends_on, runs_on, owns, replaced, part_of"] = None,
    maxDepth: Annotated[int, between(1, 3)] = 2,
    limit: Limit = 20,
    podScope: PodScope = EVERYWHERE,
    pointInTime: PointInTime = None,
) -> Lines:
    """Walk the current relations of an entity: its neighbors, the shortest path to another, or all that is related
    within maxDepth."""
    if action == "path" and targetEntityId is None:
        raise InvalidInput("A path needs `targetEntityId`. search_entity finds it.")
    walk = memory.graph.traverse(
        startEntityId,
        action,
        target=targetEntityId,
        predicate=relationType,
        depth=maxDepth,
        limit=limit,
        scope=scope_of(podScope),
        at=pointInTime,
    )
    return results.walk_lines(walk, action, maxDepth, memory.project.name)


@tool(read_only=True, cwd=True)
def kg_query(
    memory: Memory,
    subject: str | None = None,
    predicate: Annotated[str | None, "uses, depends_on, runs_on, owns, replaced, part_of, ..."] = None,
    object: str | None = None,
    history: Annotated[bool, "Ended relations too"] = True,
    limit: Limit = 20,
    offset: Offset = 0,
    podScope: PodScope = EVERYWHERE,
    pointInTime: PointInTime = None,
) -> Lines:
    """Relations with their periods of validity and the fact_id that states each. Every part matches partially."""
    scope = scope_of(podScope)
    ask = partial(memory.graph.query, subject, predicate, object, history=history, scope=scope, at=pointInTime)
    found = paging.ranked(ask, limit, offset)
    if not found.items:
        name = subject or object
        return ["No relation matches.", *([memory.graph.near(name, scope=scope)] if name else [])]
    return [*(results.relation_line(each, memory.project.name) for each in found.items), *found.last_line()]


@tool(cwd=True)
def kg_edit(
    memory: Memory,
    op: Literal["add", "end"],
    subject: str | None = None,
    predicate: str | None = None,
    object: str | None = None,
    fact_id: Annotated[str | None, "For end: from kg_query"] = None,
) -> Lines:
    """Add a relation (subject, predicate, object) as a fact, or end a fact that no longer holds; history keeps it."""
    if op == "add":
        if subject is None or predicate is None or object is None:
            raise InvalidInput("To add a relation, give `subject`, `predicate` and `object`.")
        saved = memory.relate(subject, predicate, object)
        memory_id, outcome = saved.id, replies.saved(memory, [saved], settle="forget")
    elif fact_id is None:
        raise InvalidInput("To end a fact, give its `fact_id`. kg_query shows it.")
    else:
        ended = memory.end(fact_id)
        memory_id, outcome = ended.id, [f"Ended {render.mention(ended)}"]
    relations = memory.graph.of_fact(memory_id).relations
    return [*outcome, *(results.relation_line(each, memory.project.name) for each in relations)]
