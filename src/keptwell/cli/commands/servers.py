"""Commands that serve: mcp, hook, daemon and ui."""

import os
import sys
from functools import partial
from json import dumps
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from keptwell import link
from keptwell.cli.commands import Commands, Project, Tools, Workspace
from keptwell.cli.terminal import as_json, note, show
from keptwell.text.clean import checked_name

app = Commands("Serving")
daemon = app.group("daemon", "Start, stop or inspect the background process.")
_port = partial(typer.Option, min=0, max=65535)
Client = Annotated[str | None, typer.Option(help="A name as for `register`. The payload usually tells.")]


@app.add(json=False)
def mcp(tools: Tools = None) -> None:
    """Serve MCP on standard input and output. Clients run this."""
    from keptwell.daemon import relay

    relay.run(tools)


@app.add(json=False)
def hook(client: Client = None) -> None:
    """Answer the hook payload on standard input. Clients run this. It always exits 0."""
    from keptwell.hooks import process

    process.run(client)


@daemon.add()
def start(
    http: Annotated[bool, typer.Option("--http", help="Also serve MCP over HTTP, until `daemon stop`.")] = False,
    port: Annotated[int | None, _port(help="The HTTP port: 7777 unless given, any free one if 0.")] = None,
) -> None:
    """Start the daemon, and return once it is ready. Clients start it by themselves."""
    home = link.default_home()
    if http or port is not None:
        link.ask(home, "http", start=True, timeout=60, port=port)
    _show(link.ask(home, "wake", start=True, timeout=120, ready=True))


@daemon.add(json=False)
def stop() -> None:
    """Stop the daemon and close its HTTP port. The next client to need it starts another."""
    print("Stopped the daemon." if link.stop(link.default_home()) else "The daemon is not running.")


@daemon.add()
def status() -> None:
    """Say whether the daemon is running."""
    _show(link.status(link.default_home()))


def _show(state: dict[str, Any] | None) -> None:
    if state is None:
        show({"running": False}, "The daemon is not running.")
        return
    lines = [f"The daemon is running: pid {state['pid']}, version {state['version']}, clients {state['clients']}."]
    if state["url"]:
        lines.append(f"MCP over HTTP: {state['url']} (the token is in {link.run_file(state['home'], 'http-token')})")
    show({"running": True, **state}, lines)


@app.add()
def ui(
    browser: Annotated[bool, typer.Option("--open/--no-open", " /--no-browser", help="Open it in the browser.")] = True,
    port: Annotated[int | None, _port(help="The port: 7777 if it is free, any free one if 0.")] = None,
    project: Project = None,
    workspace: Workspace = None,
) -> None:
    """Open the dashboard, to see and correct what is remembered, and print its address."""
    from keptwell.web.access import Keys

    named = {"project": project, "workspace": workspace}
    place = {what: checked_name(name, what) for what, name in named.items() if name is not None}

    def announce(origin: str, token: str) -> None:
        keys = Keys(token)
        address = f"{origin}/?{urlencode({'ticket': keys.ticket(), **place})}"
        print(dumps({"url": address}) if as_json.get() else address, flush=True)
        if browser and not _open(f"{origin}/?{urlencode({'ticket': keys.ticket(once=True), **place})}"):
            note("No browser could be opened. Open the address yourself; it signs you in for the next hour.")

    if link.allowed(home := link.default_home()):
        reply = link.ask(home, "ui", start=True, timeout=60, port=port)
        announce(reply["origin"], reply["token"])
        return

    from keptwell import Memory
    from keptwell.web.app import serve

    with Memory.open() as memory:
        note("The daemon is turned off, so this command serves the dashboard. Press Ctrl+C to stop.")
        serve(memory, port or 0, announce)


def _open(address: str) -> bool:
    import webbrowser

    # With no desktop, Python would start a text browser in this terminal.
    has_desktop = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return has_desktop and webbrowser.open(address)
