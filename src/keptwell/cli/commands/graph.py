"""The `graph` commands."""

from functools import partial
from typing import Annotated

import typer

from keptwell.arguments import choice
from keptwell.cli.terminal import (
    Json,
    Limit,
    Offset,
    Workspace,
    entry,
    note,
    note_more,
    opened,
    outcome,
    show,
)
from keptwell.graph import results
from keptwell.text.plurals import counted

app = typer.Typer()
graph = typer.Typer(help="Entities and their relations.", no_args_is_help=True)
app.add_typer(graph, name="graph", rich_help_panel="Organising")

Entity = Annotated[str, typer.Argument(help="An entity's name, alias or id.")]
Pods = Annotated[list[str] | None, typer.Option("--pod", help="Only this pod or project; may be repeated.")]
At = Annotated[str | None, typer.Option(help="What held at this time (ISO 8601).")]
Predicate = Annotated[str | None, typer.Option(help="Only this relation, such as uses or owns.")]
Depth = Annotated[int, typer.Option(help="The most relations to follow, from 1 to 3.")]


@graph.command()
def search(
    query: Annotated[str, typer.Argument(help="A name or part of one. Without it, the most mentioned.")] = "",
    type: Annotated[str | None, typer.Option(help="person, team, service, technology, file and so on.")] = None,
    pod: Pods = None,
    at: At = None,
    limit: Limit = 20,
    offset: Offset = 0,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """Find entities."""
    from keptwell import paging

    with opened(workspace) as memory:
        listed = paging.ranked(
            lambda n: memory.graph.search(query, type=choice(type), limit=n, scope=pod or "global", at=at),
            limit,
            offset,
        )
        found = listed.items
        hint = f" {memory.graph.near(query, scope=pod or 'global')}" if query and not found else ""
        show(found, json, map(results.match_line, found) if found else f"No entity matches.{hint}")
        note_more(listed)


@graph.command("show")
def show_entity(
    entity: Entity, pod: Pods = None, at: At = None, limit: Limit = 20, workspace: Workspace = None, json: Json = False
) -> None:
    """An entity's relations, and the memories that mention it."""
    with opened(workspace) as memory:
        found = memory.graph.entity(entity, limit=limit, scope=pod or "global", at=at)
        relations = [results.relation_line(each, memory.project.name) for each in found.relations]
        memories = [entry(each, memory.project.uid) for each in found.memories]
        show(found, json, [results.entity_line(found.entity), *relations, "", *memories])
        if found.truncated or found.total_memories > len(memories):
            note("There is more: raise --limit, or page its relations with `keptwell graph query`.")


@graph.command()
def query(
    subject: Annotated[str | None, typer.Argument(help="Part of the subject's name.")] = None,
    predicate: Predicate = None,
    object: Annotated[str | None, typer.Option(help="Part of the object's name.")] = None,
    history: Annotated[bool, typer.Option(help="Whether to list ended relations too.")] = True,
    pod: Pods = None,
    at: At = None,
    limit: Limit = 50,
    offset: Offset = 0,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """List relations, with when they held."""
    from keptwell import paging

    with opened(workspace) as memory:
        ask = partial(memory.graph.query, subject, predicate, object, history=history, scope=pod or "global", at=at)
        found = paging.ranked(lambda count: ask(limit=count), limit, offset)
        relations = [results.relation_line(each, memory.project.name) for each in found.items]
        show(found.items, json, relations or "No relation matches.")
        note_more(found)


@graph.command()
def related(
    entity: Entity,
    depth: Depth = 2,
    predicate: Predicate = None,
    pod: Pods = None,
    at: At = None,
    limit: Limit = 20,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """The entities near one."""
    with opened(workspace) as memory:
        scope = pod or "global"
        walk = memory.graph.traverse(
            entity, "related", predicate=predicate, depth=depth, limit=limit, scope=scope, at=at
        )
        show(walk, json, results.walk_lines(walk, "related", depth, memory.project.name))


@graph.command()
def path(
    start: Entity,
    target: Entity,
    depth: Depth = 3,
    predicate: Predicate = None,
    pod: Pods = None,
    at: At = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """The shortest chain of relations between two entities."""
    with opened(workspace) as memory:
        scope = pod or "global"
        walk = memory.graph.traverse(start, "path", target=target, predicate=predicate, depth=depth, scope=scope, at=at)
        show(walk, json, results.walk_lines(walk, "path", depth, memory.project.name))


@graph.command()
def add(
    subject: str,
    predicate: str,
    object: str,
    at: Annotated[str | None, typer.Option(help="When it began, if not now (ISO 8601).")] = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """Save a relation as a fact."""
    with opened(workspace) as memory:
        saved = memory.relate(subject, predicate, object, at)
        show(saved, json, outcome(memory, saved))


@graph.command()
def end(fact_id: str, workspace: Workspace = None, json: Json = False) -> None:
    """End a fact and its relations. They stay in history."""
    with opened(workspace) as memory:
        record = memory.end(fact_id)
        show(record, json, [entry(record), f"Undo: keptwell restore {record.id}"])


@graph.command()
def merge(alias: Entity, into: Entity, workspace: Workspace = None, json: Json = False) -> None:
    """Make two names one entity, which goes by the second."""
    with opened(workspace) as memory:
        entity = memory.graph.merge(alias, into)
        show(entity, json, f"{alias} now means {results.entity_line(entity)}. `keptwell graph split` parts them again.")


@graph.command()
def split(name: Entity, workspace: Workspace = None) -> None:
    """Part a name from those it was merged with or renamed to."""
    with opened(workspace) as memory:
        memory.graph.split(name)
        print(f"{name} now stands alone.")


@graph.command()
def rebuild(workspace: Workspace = None) -> None:
    """Read every memory again with this version's rules."""
    with opened(workspace) as memory:
        print(f"Read {counted(memory.graph.rebuild(), 'memory')}.")
