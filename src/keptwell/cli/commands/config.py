"""Commands that change the settings: config and workspace."""

import os
from typing import Annotated

import typer

from keptwell import settings
from keptwell.cli.commands import Commands, checked_tools, opened
from keptwell.cli.terminal import note, show
from keptwell.errors import InvalidInput
from keptwell.text.clean import checked_name

app = Commands("Set-up")
Words = list[str] | None
WorkspaceWords = Annotated[Words, typer.Argument(metavar="[list | use NAME]", show_default=False)]
ConfigWords = Annotated[Words, typer.Argument(metavar="[get KEY | set KEY VALUE | unset KEY]", show_default=False)]


@app.add(panel="Organising")
def workspace(words: WorkspaceWords = None) -> None:
    """List the workspaces, or make one the active one. A workspace is a memory apart from the others."""
    match words or ["list"]:
        case ["list"]:
            pass
        case ["use" | "switch", name]:
            _set("workspace", checked_name(name, "workspace"))
        case [name] if name in _workspaces():  # only one that exists, so that a slip never hides every memory
            _set("workspace", name)
        case _:
            raise InvalidInput("Use `keptwell workspace list` or `keptwell workspace use NAME`.")
    active = settings.Settings.load().workspace
    found = [{"name": name, "memories": count, "active": name == active} for name, count in _workspaces().items()]
    show(found, (f"{'*' if each['active'] else ' '} {each['name']} ({each['memories']})" for each in found))


@app.add()
def config(words: ConfigWords = None) -> None:
    """Print the settings, or change one in config.toml."""
    match words or ["list"]:
        case ["list" | "show"]:
            values = _values()
            show(values, (f"{key} = {_text(value)}" for key, value in values.items()))
        case ["unset", key]:
            _set(key, None)
        case ["get", key] | [key] if key not in ("get", "set", "unset"):
            value = _values()["home" if key.lower() == "home" else settings.known_key(key)]
            show(value, _text(value))
        case ["set", key, text] | [key, text] if key != "set":
            _set(key, text)
        case _:
            raise InvalidInput("Use `keptwell config`, or add `get KEY`, `set KEY VALUE` or `unset KEY`.")


def _workspaces() -> dict[str, int]:
    with opened() as memory:
        return memory.workspaces()


def _values() -> dict[str, object]:
    loaded = settings.Settings.load()
    values = {key: getattr(loaded, key) for key in ("home", *settings.KEYS)}
    return values | {key: "(set)" for key in settings.SECRETS if values[key]}


def _set(key: str, value: str | None) -> None:
    if value is not None and settings.known_key(key) == "mcp_tools":
        checked_tools(value)
    settings.change(settings.home_folder(), key, value)
    if os.environ.get(variable := "KEPTWELL_" + key.upper().replace("-", "_").removeprefix("KEPTWELL_")):
        note(f"Saved, but {variable} is set and overrides it.")


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{name}={mode}" for name, mode in value.items())
    if isinstance(value, tuple):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
