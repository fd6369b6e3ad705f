"""doctor."""

from typing import Annotated

import typer

from keptwell.cli.frame import Json, show
from keptwell.settings import home_folder

app = typer.Typer()

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@app.command(rich_help_panel="Set-up")
def doctor(
    deep: Annotated[bool, typer.Option("--deep", help="Also run the server, the hooks and the models.")] = False,
    json: Json = False,
) -> None:
    """Check the store, the models, the queue, capture and each client. Exits 1 if a check fails."""
    from keptwell.clients.doctor import examine

    checks = []
    for check in examine(home_folder(), deep):
        checks.append(check)
        if not json:
            typer.echo(f"{typer.style(f'{check.state:<4}', COLOURS[check.state])}  {check.name:<14}  {check.detail}")
            if check.remedy:
                typer.echo(f"{'':<22}{check.remedy}")
    show(checks, json, ())
    if any(check.state == "fail" for check in checks):
        raise typer.Exit(1)
