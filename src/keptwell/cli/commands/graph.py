"""The `graph` commands: entities and their relations."""

from functools import partial
from typing import Annotated

import typer

from keptwell import paging
from keptwell.arguments import choice
from keptwell.cli.commands import Commands, Limit, Offset, OpenMemory
from keptwell.cli.terminal import entry, note, outcome, show, show_page
from keptwell.graph import results
from keptwell.text.clean import counted

app = Commands("Organising")
graph = app.group("graph", "Entities and their relations.")

Entity = Annotated[str, typer.Argument(help="An entity's name, alias or id.")]
Pods = Annotated[list[str] | None, typer.Option("--pod", help="Only this pod or project; may be repeated.")]
At = Annotated[str | None, typer.Option(help="What held at this time (ISO 8601).")]
Predicate = Annotated[str | None, typer.Option(help="Only this relation, such as uses or owns.")]
Depth = Annotated[int, typer.Option(help="The most relations to follow, from 1 to 3.")]


@graph.add()
def search(
    memory: OpenMemory,
    query: Annotated[str, typer.Argument(help="A name or part of one. Without it, the most mentioned.")] = "",
    type: Annotated[str | None, typer.Option(help="person, team, service, technology, file and so on.")] = None,
    pod: Pods = None,
    at: At = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> None:
    """Find entities."""
    find = partial(memory.graph.search, query, type=choice(type), scope=pod or "global", at=at)
    page = paging.ranked(find, limit, offset)
    hint = f" {memory.graph.near(query, scope=pod or 'global')}" if query and not page.items else ""
    show_page(page, [results.match_line(each) for each in page.items] or f"No entity matches.{hint}")


@graph.add("show")
def show_entity(memory: OpenMemory, entity: Entity, pod: Pods = None, at: At = None, limit: Limit = 20) -> None:
    """An entity's relations, and the memories that mention it."""
    found = memory.graph.entity(entity, limit=limit, scope=pod or "global", at=at)
    relations = [results.relation_line(each, memory.project.name) for each in found.relations]
    memories = [entry(each, memory.project.uid) for each in found.memories]
    show(found, [results.entity_line(found.entity), *relations, "", *memories])
    if found.truncated or found.total_memories > len(memories):
        note("There is more: raise --limit, or page its relations with `keptwell graph query`.")


@graph.add()
def query(
    memory: OpenMemory,
    subject: Annotated[str | None, typer.Argument(help="Part of the subject's name.")] = None,
    predicate: Predicate = None,
    object: Annotated[str | None, typer.Option(help="Part of the object's name.")] = None,
    history: Annotated[bool, typer.Option(help="Whether to list ended relations too.")] = True,
    pod: Pods = None,
    at: At = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> None:
    """List relations, with when they held."""
    ask = partial(memory.graph.query, subject, predicate, object, history=history, scope=pod or "global", at=at)
    page = paging.ranked(ask, limit, offset)
    show_page(page, [results.relation_line(each, memory.project.name) for each in page.items] or "No relation matches.")


@graph.add()
def related(
    memory: OpenMemory,
    entity: Entity,
    depth: Depth = 2,
    predicate: Predicate = None,
    pod: Pods = None,
    at: At = None,
    limit: Limit = 20,
) -> None:
    """The entities near one."""
    scope = pod or "global"
    walk = memory.graph.traverse(entity, "related", predicate=predicate, depth=depth, limit=limit, scope=scope, at=at)
    show(walk, results.walk_lines(walk, "related", depth, memory.project.name))


@graph.add()
def path(
    memory: OpenMemory,
    start: Entity,
    target: Entity,
    depth: Depth = 3,
    predicate: Predicate = None,
    pod: Pods = None,
    at: At = None,
) -> None:
    """The shortest chain of relations between two entities."""
    scope = pod or "global"
    walk = memory.graph.traverse(start, "path", target=target, predicate=predicate, depth=depth, scope=scope, at=at)
    show(walk, results.walk_lines(walk, "path", depth, memory.project.name))


@graph.add()
def add(
    memory: OpenMemory,
    subject: str,
    predicate: str,
    object: str,
    at: Annotated[str | None, typer.Option(help="When it began, if not now (ISO 8601).")] = None,
) -> None:
    """Save a relation as a fact."""
    saved = memory.relate(subject, predicate, object, at)
    show(saved, outcome(memory, saved))


@graph.add()
def end(memory: OpenMemory, fact_id: str) -> None:
    """End a fact and its relations. They stay in history."""
    record = memory.end(fact_id)
    show(record, [entry(record), f"Undo: keptwell restore {record.id}"])


@graph.add()
def merge(memory: OpenMemory, alias: Entity, into: Entity) -> None:
    """Make two names one entity, which goes by the second."""
    entity = memory.graph.merge(alias, into)
    show(entity, f"{alias} now means {results.entity_line(entity)}. `keptwell graph split` parts them again.")


@graph.add(json=False)
def split(memory: OpenMemory, name: Entity) -> None:
    """Part a name from those it was merged with or renamed to."""
    memory.graph.split(name)
    print(f"{name} now stands alone.")


@graph.add(json=False)
def rebuild(memory: OpenMemory) -> None:
    """Read every memory again with this version's rules."""
    print(f"Read {counted(memory.graph.rebuild(), 'memory')}.")
