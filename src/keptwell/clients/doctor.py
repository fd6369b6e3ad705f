"""Check the store, the models, the background work and each client's files, and name the remedy for each problem."""

import os
import re
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

from keptwell import __version__, link
from keptwell.clients import files, probes
from keptwell.clients.additions import Addition, Hooks, Plugin, ServerEntry
from keptwell.clients.formats import jsonc
from keptwell.clients.launcher import Launcher
from keptwell.clients.registry import Registry
from keptwell.clients.setup import ClientSetup
from keptwell.errors import KeptwellError
from keptwell.known_clients.hooks import file_hook_missing
from keptwell.known_clients.table import CLIENTS, Client
from keptwell.memory import Memory
from keptwell.recall.query import MULTILINGUAL_MODEL, knows_only_english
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
    round_trip = cache(probes.over_stdio)  # Most clients have the same command.
    yield _launcher(registry)
    if deep:
        yield _probe("server", lambda: round_trip(tuple(launcher.usable_argv("mcp"))))
        if launcher.path.exists():
            yield _probe("hook", lambda: _run_hook(launcher, "claude-code"))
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
    if python and probes.has_keptwell(python):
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
                return probes.over_http(setup.address, setup.headers) if round_trip else None
        raise KeptwellError(f"Nothing serves {setup.url}.")
    if round_trip and isinstance(part, ServerEntry):
        return round_trip(tuple(setup.argv))
    return _run_hook(setup.launcher, client.name) if round_trip and isinstance(part, Hooks | Plugin) else None


def _run_hook(launcher: Launcher, client: str) -> str:
    return probes.hook(launcher.hook_command(client), client, launcher.home)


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
