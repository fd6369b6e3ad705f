"""Check the store, the models, the background work and each client's files, and name the remedy for each problem."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from keptwell import __version__, link
from keptwell.clients import files, jsonc
from keptwell.clients.additions import Addition, ClientSetup, Hooks, Plugin, ServerEntry
from keptwell.clients.registry import Registry
from keptwell.errors import KeptwellError
from keptwell.known_clients.hooks import file_hook_missing
from keptwell.known_clients.table import BY_NAME, CLIENTS, Client
from keptwell.memory import Memory
from keptwell.recall.query import MULTILINGUAL_MODEL, knows_only_english
from keptwell.scope.injections import ShownMemories
from keptwell.status import Status
from keptwell.text.clean import counted
from keptwell.text.language import is_english

# As Claude Code and Codex record it.
ENABLED_PLUGIN = re.compile(r'"keptwell@[\w.-]+"(?:: *true|\]\s*enabled *= *true)')
RoundTrip = Callable[[tuple[str, ...]], str]


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    state: Literal["ok", "warn", "fail"]
    detail: str
    remedy: str | None = None
    """None if there is nothing to do, or `detail` is an error that says what to do."""


def examine(home: Path, deep: bool) -> Iterator[Finding]:
    """Yield each check as it is made. A broken store does not stop the clients from being checked."""
    try:
        with Memory.open(home) as memory:
            yield from (Finding("settings", "warn", warning) for warning in memory.settings.warnings)
            status = memory.status()
            yield _store(memory, status, deep)
            yield _embedder(memory, status, deep)
            yield from _pair_model(memory)
            yield from _languages(memory)
            yield from _language_models(memory, deep)
            yield _queue(status)
            yield _capture(memory)
    except KeptwellError as error:
        yield Finding("store", "fail", str(error))
    yield _daemon(str(home))
    yield from _connections(Registry(home), deep)


def _store(memory: Memory, status: Status, deep: bool) -> Finding:
    if deep and (problems := memory.context.db.check()):
        remedy = "Run `keptwell reindex`. If the damage remains, put back a copy made by `keptwell backup`."
        return Finding("store", "fail", f"{status.store} is damaged: {problems[0]}", remedy)
    if status.access_problem:
        return Finding("store", "fail", status.access_problem)
    held = f"{status.store}, {counted(status.counts['memories'], 'memory')} in {status.workspace}"
    return Finding("store", "ok", f"{held}; integrity checked" if deep else held)


def _embedder(memory: Memory, status: Status, deep: bool) -> Finding:
    if memory.settings.recall_mode == "lexical":
        return Finding("model", "ok", "none, because recall_mode is lexical")
    if status.model_problem:
        return Finding("model", "fail", "Search is by keyword only.", status.model_problem)
    if deep and (embedder := memory.context.models.embedder()):
        try:
            embedder.embed(["keptwell doctor"], query=True)
        except KeptwellError as error:
            return Finding("model", "fail", str(error))
    if status.unembedded:
        waiting = f"{status.unembedded:,} memories await their vectors."
        if status.jobs["running"]:
            return Finding("model", "ok", f"{status.model}; {waiting} Jobs are running.")
        return Finding("model", "warn", waiting, "The daemon fills them in: run `keptwell daemon start`.")
    return Finding("model", "ok", status.model)


def _pair_model(memory: Memory) -> Iterator[Finding]:
    if memory.settings.recall_mode != "lexical" and (problem := memory.context.models.pair_model_problem):
        lost = "Loose corrections are only flagged, and a skill runs at once only for a task in its own words."
        yield Finding("pair_model", "warn", lost, problem)


def _languages(memory: Memory) -> Iterator[Finding]:
    """Suggest the multilingual model once a fifth of the latest facts, or of the latest turns, is not English."""
    if memory.settings.recall_mode == "lexical" or not knows_only_english(memory.settings.embed_model):
        return
    for form in ("fact", "turn"):
        texts = [record.text for record in memory.recent(200, form=form, scope="all")]
        if (others := sum(not is_english(text) for text in texts)) >= max(5, len(texts) / 5):
            found = f"{others} of the latest {counted(len(texts), form)} are not in English, the model's one language."
            yield Finding("languages", "warn", found, f"Run `keptwell reindex --model {MULTILINGUAL_MODEL}` (470 MB).")
            return


def _language_models(memory: Memory, deep: bool) -> Iterator[Finding]:
    models = memory.context.models
    for setting, model in (("small_model", models.small), ("frontier_model", models.frontier)):
        if model is None:
            continue
        try:
            if model.problem:
                raise KeptwellError(model.problem)
            models.allowance.check()
            if deep:
                model.ask("Answer with one word.", "Say yes.", str)
            yield Finding(setting, "ok", f"{model.name}, which answers" if deep else model.name)
        except KeptwellError as error:
            yield Finding(setting, "fail", str(error))


def _queue(status: Status) -> Finding:
    counts = ", ".join(f"{count:,} {state}" for state, count in status.jobs.items())
    if not status.failed_jobs:
        return Finding("queue", "ok", counts)
    job = status.failed_jobs[0]
    detail = f"{counts}. Job {job.id} ({job.kind}): {job.error}"
    return Finding("queue", "fail", detail, "Remove the cause, then run `keptwell status --retry`.")


def _capture(memory: Memory) -> Finding:
    status = memory.capture.status()
    if status.problem:
        return Finding("capture", "fail", status.problem)
    last = f"last at {status.last_at.astimezone():%Y-%m-%d %H:%M}" if status.last_at else "nothing captured yet"
    detail = f"{last}; the mode here is {status.mode}"
    if status.waiting:
        waiting = f"{detail}; {status.waiting:,} captures have not reached the store."
        return Finding("capture", "warn", waiting, "Run `keptwell daemon start`.")
    return Finding("capture", "ok", detail)


def _daemon(home: str) -> Finding:
    try:
        running = link.status(home)
    except link.LinkError as error:
        return Finding("daemon", "fail", str(error))
    if running is None:
        return Finding("daemon", "ok", "not running; it starts on demand" if link.allowed(home) else "turned off")
    if running["version"] != __version__:
        mismatch = f"It runs version {running['version']}, and this is {__version__}."
        return Finding("daemon", "warn", mismatch, "Run `keptwell daemon stop`.")
    address = f", at {running['url']}" if running.get("url") else ""
    return Finding("daemon", "ok", f"process {running['pid']}{address}")


def _connections(registry: Registry, deep: bool) -> Iterator[Finding]:
    launcher = registry.launcher
    round_trip = cache(call_over_stdio)  # Most clients have the same command.
    yield _launcher(registry)
    if deep:
        yield _probe("server", lambda: round_trip(tuple(launcher.usable_argv("mcp"))))
        if launcher.path.exists():
            yield _probe("hook", lambda: run_hook(launcher.hook_command("claude-code"), "claude-code", launcher.home))
    installed = registry.installed()
    for client in CLIENTS:
        if client.name in registry.ledger.clients or client in installed:
            yield _client(registry, client, round_trip if deep else None)


def _launcher(registry: Registry) -> Finding:
    """The launcher is Keptwell's own file, so one that leads nowhere is repaired here and now."""
    launcher = registry.launcher
    if not (launcher.path.exists() or registry.ledger.clients):
        return Finding("launcher", "warn", f"{launcher.path} is missing.", "Run `keptwell init`.")
    python = launcher.python() if os.access(launcher.path, os.X_OK) else None
    if python and python.parent == Path(sys.executable).parent and python.exists():
        return Finding("launcher", "ok", str(launcher.path))
    if python and _has_keptwell(python):
        other = f"It runs {python}, and this installation is {sys.executable}."
        return Finding("launcher", "warn", other, "Run `keptwell init` to use this one.")
    try:
        registry.install_launcher()
    except KeptwellError as error:
        return Finding("launcher", "fail", str(error))
    return Finding("launcher", "ok", f"{launcher.path} led to no Keptwell, and was repaired to run this one.")


def _probe(name: str, run: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", run())
    except KeptwellError as error:
        return Finding(name, "fail", str(error), "Run `keptwell init`, which repairs the launcher.")


def _client(registry: Registry, client: Client, round_trip: RoundTrip | None) -> Finding:
    setup, finding = registry.setup_of(client), partial(Finding, client.name)
    parts, misplaced = setup.parts_for(client, registry.machine_of(client))
    options = (f" --tools {setup.tools}" if setup.tools else "") + (" --http" if setup.url else "")
    register = f"Run `keptwell register --client {client.name}{options}`."
    try:
        found = [(part, text) for part in parts if (text := _text_holding(part))]
        left = [part for part in misplaced if files.mentions_keptwell(part.path) and _text_holding(part)]
    except KeptwellError as error:
        return finding("fail", str(error), f"Correct the file. {register}")
    if not found and client.name not in registry.ledger.clients:
        if any(ENABLED_PLUGIN.search(files.read(part.path)) for part in parts if isinstance(part, ServerEntry | Hooks)):
            return finding("ok", "connected by Keptwell's plugin")
        return finding("warn", "Installed, but not connected.", register)
    working = [part for part, text in found if part.leads_here(text) or _lacks_only_file_hook(client, part, text)]
    if broken := [part for part in parts if isinstance(part, ServerEntry | Hooks | Plugin) and part not in working]:
        places = "; ".join(f"{part.what} in {part.path}" for part in broken)
        return finding("fail", f"Missing or out of date: {places}.", register)
    try:
        proofs = [proof for part in working if (proof := _prove(part, client, setup, round_trip))]
    except KeptwellError as error:
        return finding("fail", str(error), register)
    summary = "; ".join([", ".join(dict.fromkeys(part.what for part in working)), *proofs])
    if any(_lacks_only_file_hook(client, part, text) for part, text in found):
        return finding("warn", "It lacks the file hook, so the agent is not told a file's history.", register)
    if left:
        return finding("warn", f"{left[0].path} is no longer the place for the {left[0].what}.", register)
    reasons = (_held_back(client, part, text) for part, text in found if isinstance(part, Hooks))
    remedy = next(filter(None, reasons), None)
    return finding("warn" if remedy else "ok", summary, remedy)


def _lacks_only_file_hook(client: Client, part: Addition, text: str) -> bool:
    if not isinstance(part, Hooks) or len(part.missing(text)) == len(part.groups):
        return False
    return file_hook_missing(client, jsonc.get(text, ["hooks"]))


def _text_holding(part: Addition) -> str | None:
    """Return the text of a part's file, if the part is in it."""
    try:
        text = files.read(part.path)
        part.add(text)  # Unlike `remove`, this refuses what the client itself could not read.
        return text if part.remove(text) != text else None
    except (OSError, ValueError, RecursionError) as error:
        raise KeptwellError(f"{part.path} cannot be read: {error}.") from error


def _prove(part: Addition, client: Client, setup: ClientSetup, round_trip: RoundTrip | None) -> str | None:
    """Run what the part names if the check is deep, and say what happened."""
    if isinstance(part, ServerEntry) and "command" not in part.entry:
        home = str(setup.launcher.home)
        with suppress(link.LinkError):
            if (link.status(home) or {}).get("url") == setup.url:
                return call_over_http(setup.address, setup.headers) if round_trip else None
        raise KeptwellError(f"Nothing serves {setup.url}.")
    if round_trip and isinstance(part, Hooks | Plugin):
        return run_hook(setup.launcher.hook_command(client.name), client.name, setup.launcher.home)
    return round_trip(tuple(setup.argv)) if round_trip and isinstance(part, ServerEntry) else None


def _held_back(client: Client, hooks: Hooks, text: str) -> str | None:
    """Say why a client will not run hooks that are in place."""
    if jsonc.load(text).get("disableAllHooks"):
        return f"Its hooks are turned off: remove disableAllHooks from {hooks.path}."
    if client.name != "codex":
        return None
    config = tomllib.loads(files.read(hooks.path.with_name("config.toml")))
    # An approval's key is FILE:EVENT:GROUP:INDEX, with the event in snake case.
    approved = {tuple(key.replace("_", "").split(":")[-3:-1]) for key in config.get("hooks", {}).get("state", {})}
    ours = {(event.lower(), str(group)) for _, event, group, *_ in hooks.find(text)}
    return None if ours <= approved else client.next_step


# Run the server and the hooks the way a client does, to prove that they work.

SERVER_SECONDS = 60
HOOK_SECONDS = 60
# Any profile has one of these, and none of them changes anything.
HARMLESS_CALLS: dict[str, dict[str, Any]] = {
    "status": {},
    "list_recent": {},
    "read_memory": {},
    "recall_memory": {"query": "keptwell doctor"},
    "search": {"query": "keptwell doctor"},
}


def call_over_stdio(argv: Sequence[str]) -> str:
    """Start the server, list its tools and call one. Return what happened, or raise KeptwellError."""
    from mcp import StdioServerParameters, stdio_client

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        server = StdioServerParameters(command=argv[0], args=list(argv[1:]), env=dict(os.environ))
        try:
            return asyncio.run(_round_trip(stdio_client(server, errlog=log)))
        except Exception as error:  # The SDK raises groups of whatever went wrong beneath it.
            log.seek(0)
            raise KeptwellError(f"The MCP server failed: {_last_line(log.read()) or _reason(error)}") from error


def call_over_http(url: str, headers: dict[str, str]) -> str:
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    async def round_trip() -> str:
        async with httpx2.AsyncClient(headers=headers, timeout=SERVER_SECONDS, trust_env=False) as http:
            return await _round_trip(streamable_http_client(url, http_client=http))

    try:
        return asyncio.run(round_trip())
    except Exception as error:
        raise KeptwellError(f"The MCP server at {url} failed: {_reason(error)}") from error


def run_hook(command: str, client: str, home: Path) -> str:
    """Run a hook's command line through a shell, and raise KeptwellError unless the store in `home` answers it."""
    session = f"doctor-{uuid.uuid4()}"
    start = next(name for name, event in BY_NAME[client].events.items() if event.kind == "start")  # It stores nothing.
    payload = {"hook_event_name": start, "source": "startup", "cwd": str(Path.cwd())}
    payload |= {"conversation_id" if client == "cursor" else "session_id": session}
    # As a subagent, it cannot be taken for a new session of the client from which `doctor` may have been run.
    payload["agent_id"] = "probe"
    given, unhurried = json.dumps(payload).encode(), os.environ | {"KEPTWELL_HOOK_SECONDS": str(HOOK_SECONDS)}
    shell = ["/bin/sh", "-c"]
    if os.name == "nt":
        shell, command = ["powershell", "-NoProfile", "-Command"], f"& {command.removeprefix('& ')}"
    try:
        done = subprocess.run(
            [*shell, command], input=given, env=unhurried, capture_output=True, timeout=HOOK_SECONDS + 5
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KeptwellError(f"The hook failed: {error}") from error
    # A hook always exits 0, and reports a failure on standard error.
    if (complaint := _last_line(done.stderr.decode(errors="replace"))) or done.returncode:
        raise KeptwellError(f"The hook failed: {complaint or f'exit status {done.returncode}'}")
    shown = ShownMemories(home, f"{session}/probe")
    if not shown.primed:
        raise KeptwellError(f"The hook ran, but left no sign of it in {home}.")
    shown.reset()
    return "ran the start hook, which reached the store"


def _has_keptwell(python: Path) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run([python, "-P", "-c", "import keptwell.link"], capture_output=True, timeout=30)
        return not done.returncode
    return False


async def _round_trip(transport: Any) -> str:
    import mcp

    async with asyncio.timeout(SERVER_SECONDS), mcp.Client(transport) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        name = next((name for name in HARMLESS_CALLS if name in names), None)
        if name is None:
            return f"listed {len(names)} tools"
        result = await client.call_tool(name, HARMLESS_CALLS[name])
    if result.is_error:
        raise KeptwellError(" ".join(getattr(block, "text", "") for block in result.content))
    return f"listed {len(names)} tools and called {name}"


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or ("it did not answer in time" if isinstance(error, TimeoutError) else type(error).__name__)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
