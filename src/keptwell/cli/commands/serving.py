"""mcp, hook, daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from keptwell import link
from keptwell.cli.frame import Json, show
from keptwell.errors import KeptwellError

app = typer.Typer()
daemon = typer.Typer(no_args_is_help=True, help="Start, stop or inspect the background process.")
app.add_typer(daemon, name="daemon", rich_help_panel="Serving")

Tools = Annotated[str | None, typer.Option(help="Profiles and tool names, separated by commas.")]
Client = Annotated[str | None, typer.Option(help="claude-code, codex, cursor or gemini. The payload usually tells.")]


@app.command(rich_help_panel="Serving")
def mcp(tools: Tools = None) -> None:
    """Serve MCP on standard input and output. Clients run this."""
    from keptwell.daemon import relay

    relay.run(tools)


@app.command(rich_help_panel="Serving")
def hook(client: Client = None) -> None:
    """Answer the hook payload on standard input. Clients run this. It always exits 0."""
    from keptwell.hooks import process

    process.run(client)


@daemon.command()
def start(
    http: Annotated[bool, typer.Option("--http", help="Also serve MCP over HTTP, until `daemon stop`.")] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The HTTP port: 7777 unless given, any free one if 0.")
    ] = None,
    json: Json = False,
) -> None:
    """Start the daemon, and return once it is ready. Clients start it by themselves."""
    with _reaching() as home:
        if http or port is not None:
            link.ask(home, "http", start=True, timeout=60, port=port)
        _show(link.ask(home, "wake", start=True, timeout=120, ready=True), json)


@daemon.command()
def stop() -> None:
    """Stop the daemon and close its HTTP port. The next client to need it starts another."""
    with _reaching() as home:
        print("Stopped the daemon." if link.stop(home) else "The daemon is not running.")


@daemon.command()
def status(json: Json = False) -> None:
    """Say whether the daemon is running."""
    with _reaching() as home:
        _show(link.status(home), json)


@contextmanager
def _reaching() -> Iterator[str]:
    try:
        yield link.default_home()
    except link.LinkError as error:
        raise KeptwellError(str(error)) from error


def _show(state: dict[str, Any] | None, as_json: bool) -> None:
    if state is None:
        show({"running": False}, as_json, "The daemon is not running.")
        return
    lines = [f"The daemon is running: pid {state['pid']}, version {state['version']}, clients {state['clients']}."]
    if state["url"]:
        lines.append(f"MCP over HTTP: {state['url']} (the token is in {link.run_file(state['home'], 'http-token')})")
    show({"running": True, **state}, as_json, lines)
