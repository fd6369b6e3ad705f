"""Tools that save and delete."""

from typing import Annotated

from keptwell.arguments import choice
from keptwell.mcp import replies
from keptwell.mcp.tool import tool
from keptwell.memory import Memory
from keptwell.recall import render
from keptwell.text.clean import shorten

Type = Annotated[str | None, "decision, preference, instruction, pattern, bug, finding, ...; inferred if omitted"]


@tool(cwd=True, namespace=True)
def remember(
    memory: Memory,
    facts: Annotated[list[str], "Each one standalone, naming its subject"],
    supersedes: Annotated[list[str] | None, "Ids that this fact replaces"] = None,
    type: Type = None,
    pod: Annotated[str | None, 'Another project or pod; "global" for every project'] = None,
) -> str:
    """Save lasting facts, decisions or preferences. Repeats are merged, a clear correction retires the old fact,
    and secrets are redacted."""
    return replies.saved(memory, memory.remember_all(facts, supersedes=supersedes, type=choice(type), pod=pod))


@tool(cwd=True)
def store(
    memory: Memory, content: str, type: Type = None, project: str | None = None, tags: list[str] | None = None
) -> str:
    """Save a decision, pattern, finding, bug, architecture note or milestone, here or in a named project."""
    names = [name for tag in tags or () for name in tag.split(",") if name.strip()]
    memory = memory.using(project=project)
    return replies.saved(memory, [memory.remember(content, type=choice(type), tags=names)], settle="delete")


@tool(cwd=True)
def remember_fact(memory: Memory, fact: str) -> str:
    """Save one lasting fact."""
    return replies.saved(memory, [memory.remember(fact)], settle="command")


@tool()
def delete(memory: Memory, id: str) -> str:
    """Hide a memory by its id. The user can undo it."""
    record = memory.get(memory.forget(id).id)
    return render.escape(f"Deleted [{record.id}] {shorten(record.text, 120)} (undo: keptwell restore {record.id})")
