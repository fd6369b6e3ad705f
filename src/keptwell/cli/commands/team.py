"""Commands that share with other people: `team` for a PostgreSQL store, and `share` for the repository."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keptwell import git
from keptwell.cli.commands import MEMORY_ID, Commands, OpenMemory
from keptwell.cli.terminal import agreed, as_json, entry, note, show
from keptwell.errors import InvalidInput
from keptwell.text.clean import counted, shorten

if TYPE_CHECKING:
    from keptwell import SharedFact
    from keptwell.scope.team import Team

app = Commands("Organising")
team = app.group("team", "Share a PostgreSQL store: its people, their projects, and what they can read.")

Name = Annotated[str, typer.Argument(help="The person's role in PostgreSQL.", show_default=False)]
Project = Annotated[str | None, typer.Argument(help="A project's name, id or folder. By default, this folder's.")]
Ids = Annotated[list[str] | None, typer.Argument(help="Memory ids.", show_default=False)]


@team.add(json=False)
def setup() -> None:
    """Open the store to other people, or repair its access rules."""
    with _opened() as people:
        people.set_up()
    print("The store is ready for a team. Add a person with `keptwell team add NAME`.")


@team.add()
def add(
    name: Name,
    project: Annotated[list[str] | None, typer.Option("--project", "-p", help="A project to grant as well.")] = None,
    new_password: Annotated[bool, typer.Option("--new-password", help="Replace a member's password.")] = False,
) -> None:
    """Add a person, and print the database_url for them to set."""
    with _opened() as people:
        person = people.add(name, project or (), new_password=new_password)
    show(person, str(person.database_url))
    if not as_json.get():
        command = "keptwell config set database_url URL"
        note(f"Give this to {name} for `{command}`. A password is shown only when it is new.")
    if person.administrator:
        note(f"The role {name} is a superuser or owns the tables, so with plain SQL it can read everyone's rows.")


@team.add(json=False)
def remove(
    name: Name,
    erase: Annotated[bool, typer.Option("--erase", help="Also delete what is private to them, for good.")] = False,
) -> None:
    """End a person's access. The facts that they shared stay."""
    with _opened() as people:
        people.remove(name, erase=erase)
    print(f"Removed {name}. Their private memories {'were erased' if erase else 'are kept, and hidden from the team'}.")


@team.add(json=False)
def grant(name: Name, project: Project = None) -> None:
    """Let a person read and write a project."""
    with _opened() as people:
        granted = people.grant(name, project)
    print(f"Granted {granted.name} ({granted.uid}) to {name}.")


@team.add(json=False)
def revoke(name: Name, project: Project = None) -> None:
    """Take a project away from a person."""
    with _opened() as people:
        revoked = people.revoke(name, project)
    print(f"Revoked {revoked.name} ({revoked.uid}) from {name}.")


@team.add("list")
def list_people() -> None:
    """List the people and their projects. A member sees only their own."""
    with _opened() as people:
        found = people.people()
    lines = []
    for person in found:
        lines.append(f"{person.name} (administrator)" if person.administrator else person.name)
        lines += [f"  {project.name} ({project.uid})" for project in person.projects]
    show(found, lines)


@team.add()
def share(
    memory: OpenMemory,
    ids: Ids = None,
    all: Annotated[bool, typer.Option("--all", help="Every fact that is listed without it.")] = False,
) -> None:
    """Let the team read facts that were captured for you. With no id, list those that wait in this project."""
    if ids and all:
        raise InvalidInput("Give ids or --all, not both.")
    if ids or all:
        shared = memory.sharing.share(ids or [each.id for each in memory.sharing.waiting()])
        show(shared, [*map(entry, shared), f"Shared {counted(len(shared), 'memory')}."])
    elif waiting := memory.sharing.waiting():
        show(waiting, map(entry, waiting))
        note("Only you can read these. Share them with `keptwell team share ID...`, or with --all.")
    else:
        show(waiting, "No fact waits to be shared in this project.")


@team.add()
def unshare(
    memory: OpenMemory,
    ids: Ids = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take them back without asking.")] = False,
) -> None:
    """Make memories private again. With no id, list and take back the captured facts that an earlier release shared."""
    if ids:
        taken = memory.sharing.unshare(ids)
        show(taken, f"Private again: {counted(len(taken), 'memory')}.")
    elif found := memory.sharing.shared_unasked():
        show(found, (entry(each, memory.project.uid) for each in found))
        if yes or (not as_json.get() and agreed(f"Take {counted(len(found), 'fact')} back from the team?")):
            note(f"Private again: {counted(len(memory.sharing.unshare([each.id for each in found])), 'fact')}.")
        else:
            note("Nothing was changed. Pass --yes to take them all back, or give the ids of some.")
    else:
        show(found, "No captured fact of yours is shared without your having shared it.")


@app.add("share", panel="Data")
def share_in_repository(
    memory: OpenMemory,
    ids: Annotated[list[str] | None, typer.Argument(help="Facts, or one skill. With none, list the facts.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take these out of the repository.")] = False,
    accept: Annotated[bool, typer.Option("--accept", help="Take these teammates' facts as your own word.")] = False,
) -> None:
    """Write facts or a skill into the repository, for teammates to review and pull."""
    if (remove and accept) or ((remove or accept) and not ids):
        raise InvalidInput("Give the ids of some facts, with at most one of --remove and --accept.")
    if not ids:
        facts = memory.shared.listed()
        show(facts, list(_shared_lines(facts)) or "Nothing is shared. `keptwell share ID` shares a fact.")
    elif remove:
        paths = memory.shared.remove(ids)
        show(paths, [f"Deleted {path}" for path in paths] or "None of these is in the repository.")
    elif accept:
        records = memory.shared.accept(ids)
        show(records, [f"Accepted [{each.id}] {shorten(each.text, 100)}" for each in records])
    elif len(ids) == 1 and not MEMORY_ID.fullmatch(ids[0].strip()):
        folder = memory.skills.share(ids[0])
        said = f"Wrote SKILL.md and ir.json in {folder}. Read and commit them. Each teammate approves it."
        show({"signature": ids[0], "folder": folder}, said)
    else:
        facts = memory.shared.add(ids)
        show(facts, [*(f"Wrote {each.path}" for each in facts), "Commit and push to share."])
        top = Path(memory.project.folder or ".")
        if facts and git.output("check-ignore", facts[0].path, cwd=top, timeout=5):
            note("Git ignores that folder here. Change .gitignore, or use `git add --force`.")


def _shared_lines(facts: "list[SharedFact]") -> Iterator[str]:
    for fact in facts:
        if fact.problem:
            yield f"{fact.path} was not read: {fact.problem}"
        elif fact.text:
            standing = "your word" if fact.accepted else "not accepted" if fact.id else "not current here"
            yield f"[{fact.id or '-'}] {shorten(fact.text, 200)} (shared by {fact.author or 'someone'}, {standing})"


def _opened() -> "Team":
    from keptwell.scope.team import Team

    return Team()
