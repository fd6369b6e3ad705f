"""The command line. Each command parses, calls `Memory`, and prints."""

import io
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from keptwell import __version__, link
from keptwell.errors import KeptwellError
from keptwell.settings import Settings

GROUPS = "setup memories search capture sources graph pods team skills data servers"
"""The modules of `commands`, in the order of the help text."""


def build(command: str = "") -> typer.Typer:
    """Every command. Given the name of one, only those of its module, so that it starts sooner."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in GROUPS.split():
        app.add_typer(commands := import_module(f"keptwell.cli.commands.{name}").app)
        if any(each.name == command for each in (*commands.registered_commands, *commands.registered_groups)):
            del app.registered_groups[:-1]
            break
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        build(*sys.argv[1:2])(prog_name="keptwell")
    except (KeptwellError, link.LinkError) as error:
        sys.exit(f"keptwell: {error}")


def _version(asked: bool) -> None:
    if asked:
        print(f"keptwell {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """One current, private memory for every coding agent."""
    with suppress(KeptwellError):  # a command that needs the settings reports a broken file
        for warning in Settings.load().warnings:
            typer.echo(f"keptwell: {warning}", err=True)
