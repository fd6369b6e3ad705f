"""Entities and relations as lines of text, for the tools and the commands alike."""

from collections.abc import Iterator

from keptwell.graph.results import Entity, EntityMatch, FactContext, Relation, Walk
from keptwell.text.plurals import counted
from keptwell.text.times import day


def entity(found: Entity) -> str:
    also = f"; also {', '.join(found.aliases)}" if found.aliases else ""
    return f"#{found.id} {found.name} ({found.type}{also})"


def match(found: EntityMatch) -> str:
    return f"- {entity(found.entity)}: {counted(found.memories, 'memory')}"


def relation(found: Relation, project: str | None = None) -> str:
    """The relation's project is named unless it is `project`, the reader's own."""
    labels = [f"fact_id {found.fact_id}", f"since {day(found.valid_from)}"]
    if found.valid_to:
        by = f" by fact {found.ended_by}" if found.ended_by else ""
        labels[1:] = [f"from {day(found.valid_from)}", f"ended {day(found.valid_to)}{by}"]
    if found.project != project:
        labels.append(f"project {found.project}")
    subject, target = (f"{end.name} (#{end.id})" for end in (found.subject, found.object))
    return f"- {subject} {found.predicate} {target} [{', '.join(labels)}]"


def of_fact(found: FactContext, project: str | None = None) -> Iterator[str]:
    if found.entities:
        yield f"Entities: {', '.join(map(entity, found.entities))}"
    if found.relations:
        yield "Relations:"
        yield from (relation(each, project) for each in found.relations)


def walk(found: Walk, action: str, depth: int, project: str | None = None) -> Iterator[str]:
    if action == "path" and found.steps:
        yield "Path: " + " -> ".join([found.start.name, *(step.entity.name for step in found.steps)])
    elif action == "path":
        yield f"No path of 1 to {depth} relations was found from {entity(found.start)} to the target."
    else:
        yield f"{entity(found.start)}: {action}{'' if found.steps else ': none'}"
    for step in found.steps:
        line = relation(step.relation, project)
        yield f"- {entity(step.entity)}, depth {step.depth}, by {line[2:]}" if action == "related" else line
    if found.truncated and action == "path":
        yield "Some entities have too many relations to search them all. Name one relation type to narrow it."
    elif found.truncated:
        yield "There are more. Raise the limit, or name one relation type."
