"""Commands that set Keptwell up: init, register, disable, doctor, workspace and config."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keptwell import link, settings
from keptwell.cli.commands import Commands, OpenMemory, Tools, opened
from keptwell.cli.terminal import as_json, note, show
from keptwell.errors import InvalidInput, ModelError
from keptwell.known_clients.table import BY_NAME, CLIENTS, Client, named
from keptwell.text.clean import checked_name

if TYPE_CHECKING:
    from keptwell.clients.additions import ClientSetup
    from keptwell.clients.registry import ClientEdits, Registry

app = Commands("Set-up")
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to every question.")]
Clients = Annotated[list[str] | None, typer.Option("--client", metavar="NAME", help=f"One of {', '.join(BY_NAME)}.")]
Words = list[str] | None
WorkspaceWords = Annotated[Words, typer.Argument(metavar="[list | use NAME]", show_default=False)]
ConfigWords = Annotated[Words, typer.Argument(metavar="[get KEY | set KEY VALUE | unset KEY]", show_default=False)]
COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@app.add(workspace=False, json=False)
def init(
    memory: OpenMemory,
    yes: Yes = False,
    index: Annotated[bool, typer.Option(help="Offer to index the repository that this folder is in.")] = True,
) -> int:
    """Create the store, fetch the models, test the server, and connect the clients on this machine."""
    from keptwell.clients.doctor import call_over_stdio
    from keptwell.clients.registry import Registry

    print(f"Store: {memory.context.db.location}", flush=True)
    print(f"Model: {_fetch_model(memory)}", flush=True)
    registry = Registry(memory.settings.home)
    registry.install_launcher()
    print(f"Server: an MCP client {call_over_stdio(registry.launcher.argv('mcp'))}.", flush=True)
    sound = _connect(registry, [(client, registry.setup_of(client)) for client in registry.installed()], yes)
    if index:
        _offer_to_index(memory, yes)
    return not sound


@app.add(json=False)
def register(
    client: Clients = None,
    http: Annotated[bool, typer.Option("--http", help="Use the daemon's HTTP port in place of stdio.")] = False,
    print_only: Annotated[bool, typer.Option("--print", help="Print the configuration, and edit nothing.")] = False,
    tools: Tools = None,
    yes: Yes = False,
) -> int:
    """Connect the named clients without asking, or offer to connect all that are installed."""
    from keptwell.clients.additions import ClientSetup
    from keptwell.clients.registry import Registry

    clients, registry = named(client or []), Registry(settings.home_folder())
    tools = _checked_tools(tools) if tools else None
    url, token = _http(registry.home, start=not print_only) if http else (None, "")
    setup = ClientSetup(registry.launcher, tools, url, token)
    if print_only:
        _print_configuration(registry, setup, clients)
        return 0
    return not _connect(registry, [(each, setup) for each in clients or registry.installed()], yes or bool(clients))


@app.add(json=False)
def disable(client: Clients = None) -> int:
    """Remove Keptwell from every client, or from those named. Your memories stay."""
    from keptwell.clients.registry import Registry

    registry = Registry(settings.home_folder())
    outcomes = registry.disable(named(client) if client else CLIENTS)
    print("Removed from:" if any(outcome.changes for outcome in outcomes) else "Nothing was removed.")
    _list(outcomes)
    try:
        if not client and link.stop(str(registry.home)):
            print("Stopped the daemon.")
    except link.LinkError as error:
        note(str(error))
    print(f"Your memories stay in {registry.home}. Restart any client that is running.")
    return any(outcome.problems for outcome in outcomes)


def _fetch_model(memory: OpenMemory) -> str:
    from keptwell.facts.vectors import notice_gaps

    if memory.settings.recall_mode == "lexical":
        return "none, because recall_mode is lexical"
    try:
        memory.context.models.fetch_embedder(progress=True)
    except ModelError as error:
        return f"none yet, so search is by keyword only. {error}"
    memory.retry_jobs()  # Some may have failed for want of the model.
    notice_gaps(memory.context)
    memory.context.models.pair_model(fetch=True, progress=True)
    problem = memory.context.models.pair_model_problem
    return memory.settings.embed_model + (f", but not the pair model. {problem}" if problem else "")


def _connect(registry: "Registry", wanted: Sequence[tuple[Client, "ClientSetup"]], yes: bool) -> bool:
    """Show the plan, ask, and carry it out. Return False if a client that was to be connected was not."""
    from keptwell.clients.additions import ClientSetup

    plans = [registry.plan(*each) for each in wanted]
    if not wanted:
        print("\nNo client was found. Connect one with `keptwell register --client NAME`, or give it this:")
        _print_configuration(registry, ClientSetup(registry.launcher), [])
        return True
    print("\nClients:")
    _list(plans)
    changing = [plan.client for plan in plans if plan.changes and not plan.problems]
    if changing and not _agreed("Make these changes?", yes):
        print("No client was changed. Run this again with --yes to make the changes, or give a client this:")
        _print_configuration(registry, wanted[0][1], [])
        return True
    outcomes = [registry.register(*each) for each, plan in zip(wanted, plans, strict=True) if not plan.problems]
    note(*(problem for outcome in outcomes for problem in outcome.problems))
    if connected := [outcome.client for outcome in outcomes if outcome.changes and not outcome.problems]:
        print(f"Connected {', '.join(client.title for client in connected)}. Restart any that is running.")
        print(f"Copies of the old files are in {registry.ledger.backups}, and `keptwell disable` undoes it all.")
        for step in filter(None, (client.next_step for client in connected)):
            typer.secho(step, bold=True)
    return not any(outcome.problems for outcome in (*plans, *outcomes))


def _list(outcomes: Sequence["ClientEdits"]) -> None:
    for outcome in outcomes:
        print(f"  {outcome.client.title}{'' if outcome.changes or outcome.problems else ': already connected'}")
        for change in outcome.changes:
            print(f"    {change.path}: {', '.join(change.what)}", flush=True)
        for problem in outcome.problems:
            sys.stdout.flush()
            note(f"    {problem}")


def _print_configuration(registry: "Registry", setup: "ClientSetup", clients: Sequence[Client]) -> None:
    for path, text in registry.configuration(setup, clients):
        if path:
            note(f"For {path}:")
        print(text.strip(), flush=True)


def _offer_to_index(memory: OpenMemory, yes: bool) -> None:
    project = memory.project
    if project.kind != "git" or project.folder is None:
        return
    if Path(project.folder, "src", "keptwell").resolve() == Path(link.__file__).resolve().parent:
        # `make run` runs in Keptwell's own clone, which is not what the user works on.
        print("\nTo index a repository's code and documents, run `keptwell ingest .` at its top.")
        return
    print()
    if _agreed(f"Index the code and documents of {project.name}?", yes):
        memory.ingest(project.folder, background=True)
        print(f"Indexing {project.name}. `keptwell status` shows how far it has got.", flush=True)
    else:
        print(f"To index the code and documents of {project.name}, run `keptwell ingest .` at its top.")


def _agreed(question: str, yes: bool) -> bool:
    return yes or (_has_terminal() and typer.confirm(question, default=True))


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def _http(home: Path, start: bool) -> tuple[str, str]:
    """Return the daemon's address and its token."""
    running = link.ask(str(home), "http", start=True, timeout=60, port=None) if start else link.status(str(home))
    if not (url := (running or {}).get("url")):
        note("The port is closed. Open it with `keptwell daemon start --http`.")
    return url or f"http://127.0.0.1:{link.DEFAULT_PORT}/mcp", link.http_token(str(home))


@app.add()
def doctor(
    deep: Annotated[bool, typer.Option("--deep", help="Also run the server, the hooks and the models.")] = False,
) -> int:
    """Check the store, the models, the queue, capture and each client. Exits 1 if a check fails."""
    from keptwell.clients.doctor import examine

    checks = []
    for check in examine(settings.home_folder(), deep):
        checks.append(check)
        if not as_json.get():
            typer.echo(f"{typer.style(f'{check.state:<4}', COLOURS[check.state])}  {check.name:<14}  {check.detail}")
            if check.remedy:
                typer.echo(f"{'':<22}{check.remedy}")
    show(checks, ())
    return any(check.state == "fail" for check in checks)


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
        _checked_tools(value)
    settings.change(settings.home_folder(), key, value)
    if os.environ.get(variable := "KEPTWELL_" + key.upper().replace("-", "_").removeprefix("KEPTWELL_")):
        note(f"Saved, but {variable} is set and overrides it.")


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{name}={mode}" for name, mode in value.items())
    if isinstance(value, tuple):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _checked_tools(tools: str) -> str:
    """A slip in the names would stop the server in every client."""
    from keptwell.mcp.server import select

    select(tools)
    return ",".join(name.strip() for name in tools.split(",") if name.strip())
