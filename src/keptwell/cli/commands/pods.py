"""The `pod` commands."""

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
    pairs,
    show,
)

app = typer.Typer()
pod = typer.Typer(help="Groups of memories: projects, sessions, people and your own.", no_args_is_help=True)
app.add_typer(pod, name="pod", rich_help_panel="Organising")

Name = Annotated[str, typer.Argument(help="A pod's name or uid.")]
Members = Annotated[list[str], typer.Argument(help="Memory ids or document uids.")]
_TYPES = "project, session, person, connector_workspace or custom."


@pod.command("list")
def list_pods(
    type: Annotated[str | None, typer.Option(help=_TYPES)] = None,
    status: Annotated[str, typer.Option(help="active, archived or all.")] = "active",
    limit: Limit = 50,
    offset: Offset = 0,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """List the pods."""
    from keptwell import paging
    from keptwell.scope import pod_catalogue

    with opened(workspace) as memory:
        pods = partial(memory.pods.list, choice(type), status=choice(status))
        page = paging.listed(lambda count, start: pods(limit=count, offset=start), limit, offset)
        show(page.items, json, [pod_catalogue.pod_line(each) for each in page.items] or "No pods.")
        note_more(page)


@pod.command("show")
def show_pod(
    name: Name, limit: Limit = 50, offset: Offset = 0, workspace: Workspace = None, json: Json = False
) -> None:
    """A pod with its documents, facts and notes."""
    from keptwell.scope import pod_catalogue

    with opened(workspace) as memory:
        found = memory.pods.get(name, limit=limit, offset=offset)
        head = [
            pod_catalogue.pod_line(found.pod),
            *pod_catalogue.metadata_lines(found.pod),
            *map(pod_catalogue.document_line, found.documents),
            "",
        ]
        show(found, json, [*head, *(entry(each, memory.project.uid) for each in found.memories)])
        if found.more:
            note(f"More with --offset {offset + limit}.")


@pod.command()
def create(
    name: str,
    type: Annotated[str, typer.Option(help="custom, person, connector_workspace or project.")] = "custom",
    email: Annotated[str | None, typer.Option(help="A person's git e-mail address.")] = None,
    handle: Annotated[list[str] | None, typer.Option(help="A person's PLATFORM=HANDLE; may be repeated.")] = None,
    meta: Annotated[list[str] | None, typer.Option(help="Any other NAME=VALUE; may be repeated.")] = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """Create a pod, or add to the details of a person's."""
    with opened(workspace) as memory:
        made = memory.pods.create(
            name, choice(type), email=email, handles=pairs(handle, "github"), metadata=pairs(meta)
        )
        show(made, json, f"The {made.type} pod {made.name} is {made.uid}.")


@pod.command()
def archive(name: Name, workspace: Workspace = None, json: Json = False) -> None:
    """Close a pod. Its memories stay, and can still be searched."""
    with opened(workspace) as memory:
        found = memory.pods.archive(name)
        show(found, json, f"Archived {found.name}.")


@pod.command()
def restore(name: Name, workspace: Workspace = None, json: Json = False) -> None:
    """Make an archived pod active again."""
    with opened(workspace) as memory:
        found = memory.pods.restore(name)
        show(found, json, f"Restored {found.name}.")


@pod.command()
def delete(name: Name, workspace: Workspace = None) -> None:
    """Delete a pod that you created. Its memories stay."""
    with opened(workspace) as memory:
        print(f"Deleted {memory.pods.delete(name).name}.")


@pod.command()
def attach(name: Name, members: Members, workspace: Workspace = None) -> None:
    """Add memories or documents to a pod. Attaching to a project moves them there."""
    with opened(workspace) as memory:
        print(f"Memories attached to {name}: {memory.pods.attach(name, members):,}.")


@pod.command()
def detach(name: Name, members: Members, workspace: Workspace = None) -> None:
    """Take memories or documents out of a pod."""
    with opened(workspace) as memory:
        print(f"Memories detached from {name}: {memory.pods.detach(name, members):,}.")


@pod.command()
def merge(
    source: Annotated[str, typer.Argument(help="The project that goes: its name, uid or absolute folder.")],
    target: Annotated[str, typer.Argument(help="The project that stays.")],
    workspace: Workspace = None,
) -> None:
    """Make two projects one. Both folders then share every memory. This cannot be undone."""
    with opened(workspace) as memory:
        print(f"Memories moved from {source} to {target}: {memory.pods.merge(source, target):,}.")


@pod.command()
def move(
    project: Annotated[str, typer.Argument(help="The project's name or uid.")],
    folder: Annotated[str | None, typer.Argument(help="Its new folder. By default, this one.")] = None,
    workspace: Workspace = None,
) -> None:
    """Bring a project's memory to its new folder, as after renaming one that is not in git."""
    with opened(workspace) as memory:
        there = memory.using(cwd=folder)
        print(f"Memories moved from {project} to {there.project.folder}: {there.pods.move(project):,}.")
