"""The `pod` commands: groups of memories."""

from functools import partial
from typing import Annotated

import typer

from keptwell import paging
from keptwell.arguments import choice
from keptwell.cli.commands import Commands, Limit, Offset, OpenMemory, pairs
from keptwell.cli.terminal import entry, note, show, show_page

app = Commands("Organising")
pods = app.group("pod", "Groups of memories: projects, sessions, people and your own.")

Name = Annotated[str, typer.Argument(help="A pod's name or uid.")]
Members = Annotated[list[str], typer.Argument(help="Memory ids or document uids.")]
_TYPES = "project, session, person, connector_workspace or custom."


@pods.add("list")
def list_pods(
    memory: OpenMemory,
    type: Annotated[str | None, typer.Option(help=_TYPES)] = None,
    status: Annotated[str, typer.Option(help="active, archived or all.")] = "active",
    limit: Limit = 50,
    offset: Offset = 0,
) -> None:
    """List the pods."""
    from keptwell.scope.pods import pod_line

    page = paging.listed(partial(memory.pods.list, choice(type), status=choice(status)), limit, offset)
    show_page(page, [pod_line(each) for each in page.items] or "No pods.")


@pods.add("show")
def show_pod(memory: OpenMemory, name: Name, limit: Limit = 50, offset: Offset = 0) -> None:
    """A pod with its documents, facts and notes."""
    from keptwell.scope.pods import document_line, heading_lines

    found = memory.pods.get(name, limit=limit, offset=offset)
    head = [*heading_lines(found.pod), *map(document_line, found.documents), ""]
    show(found, [*head, *(entry(each, memory.project.uid) for each in found.memories)])
    if found.more:
        note(f"More with --offset {offset + limit}.")


@pods.add()
def create(
    memory: OpenMemory,
    name: str,
    type: Annotated[str, typer.Option(help="custom, person, connector_workspace or project.")] = "custom",
    email: Annotated[str | None, typer.Option(help="A person's git e-mail address.")] = None,
    handle: Annotated[list[str] | None, typer.Option(help="A person's PLATFORM=HANDLE; may be repeated.")] = None,
    meta: Annotated[list[str] | None, typer.Option(help="Any other NAME=VALUE; may be repeated.")] = None,
) -> None:
    """Create a pod, or add to the details of a person's."""
    made = memory.pods.create(name, choice(type), email=email, handles=pairs(handle, "github"), metadata=pairs(meta))
    show(made, f"The {made.type} pod {made.name} is {made.uid}.")


@pods.add()
def archive(memory: OpenMemory, name: Name) -> None:
    """Close a pod. Its memories stay, and can still be searched."""
    found = memory.pods.archive(name)
    show(found, f"Archived {found.name}.")


@pods.add()
def restore(memory: OpenMemory, name: Name) -> None:
    """Make an archived pod active again."""
    found = memory.pods.restore(name)
    show(found, f"Restored {found.name}.")


@pods.add(json=False)
def delete(memory: OpenMemory, name: Name) -> None:
    """Delete a pod that you created. Its memories stay."""
    print(f"Deleted {memory.pods.delete(name).name}.")


@pods.add(json=False)
def attach(memory: OpenMemory, name: Name, members: Members) -> None:
    """Add memories or documents to a pod. Attaching to a project moves them there."""
    print(f"Memories attached to {name}: {memory.pods.attach(name, members):,}.")


@pods.add(json=False)
def detach(memory: OpenMemory, name: Name, members: Members) -> None:
    """Take memories or documents out of a pod."""
    print(f"Memories detached from {name}: {memory.pods.detach(name, members):,}.")


@pods.add(json=False)
def merge(
    memory: OpenMemory,
    source: Annotated[str, typer.Argument(help="The project that goes: its name, uid or absolute folder.")],
    target: Annotated[str, typer.Argument(help="The project that stays.")],
) -> None:
    """Make two projects one. Both folders then share every memory. This cannot be undone."""
    print(f"Memories moved from {source} to {target}: {memory.pods.merge(source, target):,}.")


@pods.add(json=False)
def move(
    memory: OpenMemory,
    project: Annotated[str, typer.Argument(help="The project's name or uid.")],
    folder: Annotated[str | None, typer.Argument(help="Its new folder. By default, this one.")] = None,
) -> None:
    """Bring a project's memory to its new folder, as after renaming one that is not in git."""
    there = memory.using(cwd=folder)
    print(f"Memories moved from {project} to {there.project.folder}: {there.pods.move(project):,}.")
