"""ui."""

import json as json_format
import os
import sys
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from keptwell import link
from keptwell.cli.frame import Json, Project, Workspace, note
from keptwell.errors import KeptwellError
from keptwell.text.clean import checked_name
from keptwell.web.keys import Keys

app = typer.Typer()


@app.command(rich_help_panel="Serving")
def ui(
    browser: Annotated[bool, typer.Option("--open/--no-open", " /--no-browser", help="Open it in the browser.")] = True,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The port: 7777 if it is free, any free one if 0.")
    ] = None,
    project: Project = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """Open the dashboard, to see and correct what is remembered, and print its address."""
    named = {"project": project, "workspace": workspace}
    place = {what: checked_name(name, what) for what, name in named.items() if name is not None}

    def announce(origin: str, token: str) -> None:
        keys = Keys(token)
        address = f"{origin}/?{urlencode({'ticket': keys.ticket(), **place})}"
        print(json_format.dumps({"url": address}) if json else address, flush=True)
        if browser and not _open(f"{origin}/?{urlencode({'ticket': keys.ticket(once=True), **place})}"):
            note("No browser could be opened. Open the address yourself; it signs you in for the next hour.")

    if link.allowed(home := link.default_home()):
        reply = _from_daemon(home, port)
        announce(reply["origin"], reply["token"])
        return

    from keptwell.memory import Memory
    from keptwell.web.serving import serve

    with Memory.open() as memory:
        note("The daemon is turned off, so this command serves the dashboard. Press Ctrl+C to stop.")
        serve(memory, port or 0, announce)


def _from_daemon(home: str, port: int | None) -> dict[str, Any]:
    try:
        return link.ask(home, "ui", start=True, timeout=60, port=port)
    except link.LinkError as error:
        raise KeptwellError(str(error)) from error


def _open(address: str) -> bool:
    import webbrowser

    # With no desktop, Python would start a text browser in this terminal.
    has_desktop = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return has_desktop and webbrowser.open(address)
