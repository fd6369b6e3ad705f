"""Where the paths of the table of clients lead on this machine."""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from keptwell.known_clients.table import CLIENTS, Client, Edition

VARIABLES = {"XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA", *re.findall(r"\$([A-Z_]+)", repr(CLIENTS))}


@dataclass(frozen=True)
class UserPaths:
    """Where the table's paths lead for one user."""

    user: Path
    platform: str
    variables: dict[str, str]

    @classmethod
    def here(cls) -> "UserPaths":
        moved = {name: Path(to).expanduser().absolute() for name in sorted(VARIABLES) if (to := os.environ.get(name))}
        return cls(Path.home(), sys.platform, {name: str(to) for name, to in moved.items()})

    def path(self, spelling: str, inside: Path = Path()) -> Path:
        start, _, rest = self._chosen(spelling).partition("/")
        return Path(self.variables[start[1:]] if start[0] == "$" else self._root(start) or inside / start, rest)

    def installed(self, client: Client) -> list[tuple[Path, Edition]]:
        """The editions whose folders exist."""
        editions = [edition for edition in client.editions if edition.platform in ("", self.platform)]
        return [(folder, edition) for edition in editions for folder in self.find(edition.folder) if folder.is_dir()]

    def find(self, pattern: str, inside: Path = Path()) -> list[Path]:
        """What a path with wildcards matches. Only the table's own part of it can hold any."""
        fixed, *wild = re.split(r"/(?=[^/]*\*)", self._chosen(pattern), maxsplit=1)
        return sorted(self.path(fixed, inside).glob(wild[0])) if wild else [self.path(fixed, inside)]

    def _chosen(self, spelling: str) -> str:
        return next(each for each in spelling.split("|") if each[0] != "$" or each[1:].split("/")[0] in self.variables)

    def _root(self, name: str) -> Path | None:
        match name, self.platform:
            case "~", _:
                return self.user
            case "LOCAL", _:
                return self.path("$LOCALAPPDATA|~/AppData/Local")
            case "APP", "win32":  # where desktop programs keep their settings
                return self.path("$APPDATA|~/AppData/Roaming")
            case "APP", "darwin":
                return self.user / "Library/Application Support"
            case "APP" | "CONFIG", _:
                return self.path("$XDG_CONFIG_HOME|~/.config")
        return None


def transcript_files(clients: Sequence[Client] = CLIENTS, machine: UserPaths | None = None) -> list[Path]:
    """The conversation logs that the clients have on this machine."""
    machine = machine or UserPaths.here()
    patterns = [(each, machine.path(client.edition.folder)) for client in clients for each in client.transcripts]
    return [file for pattern, folder in patterns for file in machine.find(pattern, folder)]


def registration(home: Path, name: str) -> tuple[UserPaths, float | None]:
    """The machine as a client saw it, which a daemon may not; and since when it has been registered, if it is."""
    machine = UserPaths.here()
    with suppress(OSError, ValueError, LookupError, TypeError):
        entry = json.loads((home / "clients/ledger.json").read_bytes())["clients"][name]
        return replace(machine, variables=dict(entry["variables"])), entry.get("since")
    return machine, None
