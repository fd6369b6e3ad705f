"""team."""

from typing import TYPE_CHECKING, Annotated

import typer

from keptwell.cli.frame import Json, note, show

if TYPE_CHECKING:
    from keptwell.scope.team import Team

app = typer.Typer()
team = typer.Typer(no_args_is_help=True, help="Share a PostgreSQL store: its people, and the projects of each.")
app.add_typer(team, name="team", rich_help_panel="Organising")

Name = Annotated[str, typer.Argument(help="The person's role in PostgreSQL.", show_default=False)]
Project = Annotated[str | None, typer.Argument(help="A project's name, id or folder. By default, this folder's.")]


@team.command()
def setup() -> None:
    """Open the store to other people, or repair its access rules."""
    with _opened() as front:
        front.set_up()
    print("The store is ready for a team. Add a person with `keptwell team add NAME`.")


@team.command()
def add(
    name: Name,
    project: Annotated[list[str] | None, typer.Option("--project", "-p", help="A project to grant as well.")] = None,
    new_password: Annotated[bool, typer.Option("--new-password", help="Replace a member's password.")] = False,
    json: Json = False,
) -> None:
    """Add a person, and print the database_url for them to set."""
    with _opened() as front:
        person = front.add(name, project or (), new_password=new_password)
    show(person, json, str(person.database_url))
    if not json:
        note(
            f"Give this to {name} for `keptwell config set database_url URL`. A password is shown only when it is new."
        )
    if person.administrator:
        note(f"The role {name} is a superuser or owns the tables, so with plain SQL it can read everyone's rows.")


@team.command()
def remove(
    name: Name,
    erase: Annotated[bool, typer.Option("--erase", help="Also delete what is private to them, for good.")] = False,
) -> None:
    """End a person's access. The facts that they shared stay."""
    with _opened() as front:
        front.remove(name, erase=erase)
    print(f"Removed {name}. Their private memories {'were erased' if erase else 'are kept, and hidden from the team'}.")


@team.command()
def grant(name: Name, project: Project = None) -> None:
    """Let a person read and write a project."""
    with _opened() as front:
        granted = front.grant(name, project)
    print(f"Granted {granted.name} ({granted.uid}) to {name}.")


@team.command()
def revoke(name: Name, project: Project = None) -> None:
    """Take a project away from a person."""
    with _opened() as front:
        revoked = front.revoke(name, project)
    print(f"Revoked {revoked.name} ({revoked.uid}) from {name}.")


@team.command("list")
def list_people(json: Json = False) -> None:
    """List the people and their projects. A member sees only their own."""
    with _opened() as front:
        people = front.people()
    lines = []
    for person in people:
        lines.append(f"{person.name} (administrator)" if person.administrator else person.name)
        lines += [f"  {project.name} ({project.uid})" for project in person.projects]
    show(people, json, lines)


def _opened() -> "Team":
    from keptwell.scope.team import Team

    return Team()
