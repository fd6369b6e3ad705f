"""Register Keptwell with clients, and take it out again."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from shutil import which

from keptwell import link
from keptwell.clients import files
from keptwell.clients.additions import Addition, ClientSetup, ServerEntry
from keptwell.clients.files import Ledger
from keptwell.clients.launcher import Launcher
from keptwell.errors import StoreError
from keptwell.known_clients.paths import UserPaths
from keptwell.known_clients.table import CLIENTS, TYPED, Client, ServerFile
from keptwell.settings import Settings


@dataclass(frozen=True)
class FileEdit:
    """One file's edit, worked out but not yet made."""

    path: Path
    what: list[str]
    before: bytes | None = field(repr=False)
    after: bytes = field(repr=False)
    without_us: bytes = field(repr=False)
    removal: bool = False


@dataclass
class ClientEdits:
    client: Client
    changes: list[FileEdit] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Registry:
    def __init__(self, home: Path, machine: UserPaths | None = None) -> None:
        self.machine = machine or UserPaths.here()
        self.home = home
        self.launcher = Launcher(home, self.machine.platform)
        self.ledger = Ledger(home)

    def installed(self) -> list[Client]:
        return [each for each in CLIENTS if self.machine.installed(each) or (each.program and which(each.program))]

    def setup_of(self, client: Client) -> ClientSetup:
        """How a client was last registered, or the default."""
        last = self.ledger.clients.get(client.name, {})
        url = last.get("url")
        return ClientSetup(self.launcher, last.get("tools"), url, link.http_token(str(self.home)) if url else "")

    def machine_of(self, client: Client) -> UserPaths:
        """The machine as it looked when a client was registered: a variable may have moved its files."""
        last = self.ledger.clients.get(client.name, {})
        return replace(self.machine, variables=last.get("variables", self.machine.variables))

    def install_launcher(self) -> None:
        Settings(home=self.home).make_home()
        try:
            self.launcher.install()
        except OSError as error:
            raise StoreError(f"Cannot write {self.launcher.path}: {error.strerror}. Check its permissions.") from error

    def configuration(self, setup: ClientSetup, clients: Sequence[Client]) -> list[tuple[Path | None, str]]:
        """The server's entry as each client spells it, and its file; or with no client, the usual spelling."""
        setup = replace(setup, direct=not self.launcher.path.exists())
        if not clients:
            return [(None, setup.server(Path(), ServerFile("", http=TYPED["http"])).add(""))]
        parts = [part for client in clients for part in setup.parts_for(client, self.machine)[0]]
        return [(part.path, part.add("")) for part in parts if isinstance(part, ServerEntry)]

    def plan(self, client: Client, setup: ClientSetup) -> ClientEdits:
        """Work out what `register` would do, and write nothing."""
        planned = _plan(client, *setup.parts_for(client, self.machine))
        return replace(planned, changes=[]) if planned.problems else planned

    def register(self, client: Client, setup: ClientSetup) -> ClientEdits:
        """Edit a client's files: none of them, if one cannot be understood."""
        self.install_launcher()
        planned = self.plan(client, setup)
        if planned.problems:
            return planned
        self.ledger.clients[client.name] = {
            "tools": setup.tools,
            "url": setup.url,
            "variables": self.machine.variables,
            "since": self.ledger.clients.get(client.name, {}).get("since") or time.time(),
        }
        self.ledger.save()
        return self._carry_out(planned, setup.token)

    def disable(self, clients: Sequence[Client] = CLIENTS) -> list[ClientEdits]:
        """Remove what `register` added; and the launcher, once no client is left to call it."""
        outcomes = [self._unregister(client) for client in clients]
        if any(outcome.changes for outcome in outcomes) or self.ledger.backups.parent.exists():
            self.ledger.remove_empty_folders()
            self.ledger.save()
        if len(clients) == len(CLIENTS) and not any(outcome.problems for outcome in outcomes):
            self.launcher.remove()
        return [outcome for outcome in outcomes if outcome.changes or outcome.problems]

    def _unregister(self, client: Client) -> ClientEdits:
        setup, machines = ClientSetup(self.launcher), (self.machine_of(client), self.machine)
        possible = [part for on in machines for parts in setup.parts_for(client, on) for part in parts]
        outcome = self._carry_out(_plan(client, [], possible))
        if not outcome.problems:
            self.ledger.clients.pop(client.name, None)
        return outcome

    def _carry_out(self, planned: ClientEdits, token: str = "") -> ClientEdits:
        outcome = ClientEdits(planned.client, problems=planned.problems)
        for change in planned.changes:
            try:
                Settings(home=self.home).make_home()
                if files.read_bytes(change.path) != change.before:
                    raise ValueError("another program has just changed it")
                if change.removal:
                    self.ledger.undo(change.path, change.before or b"", change.without_us)
                else:
                    private = bool(token) and token.encode() in change.after
                    self.ledger.write(change.path, change.before, change.after, change.without_us, private)
                outcome.changes.append(change)
            except (OSError, ValueError) as error:
                outcome.problems.append(_left_alone(change.path, error))
        return outcome


def _plan(client: Client, wanted: Sequence[Addition], unwanted: Sequence[Addition]) -> ClientEdits:
    planned = ClientEdits(client)
    for parts, removal in ((wanted, False), ([each for each in unwanted if files.mentions_keptwell(each.path)], True)):
        for path in dict.fromkeys(part.path for part in parts):
            try:
                change = _work_out(path, [part for part in parts if part.path == path], removal)
                planned.changes += [change] if change.after != change.before else []
            except (OSError, ValueError, RecursionError) as error:
                planned.problems.append(_left_alone(path, error))
    return planned


def _left_alone(path: Path, error: Exception) -> str:
    reason = error.strerror if isinstance(error, OSError) and error.strerror else error
    return f"{path} was left alone: {reason}. Correct that, then run the command again."


def _work_out(path: Path, parts: Sequence[Addition], removal: bool) -> FileEdit:
    before = files.read_bytes(path)
    edited = stripped = files.decode(before)
    what = []
    for part in parts:
        text = part.remove(edited) if removal else part.add(edited)
        if text != edited:
            what.append(part.what)
        edited, stripped = text, part.remove(stripped)
    after = files.encode(edited, before)
    # Replacing a file would get past its permissions, and its owner made it read-only for a reason.
    if before not in (after, None) and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o200):
        raise ValueError("it is read-only")
    return FileEdit(path, what, before, after, files.encode(stripped, before), removal)
