"""The things that Keptwell adds to a client's files. Adding twice changes nothing, and removing undoes it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keptwell.clients.formats import jsonc, markdown, toml_table, yaml_list
from keptwell.known_clients.hooks import handlers, is_our_hook
from keptwell.known_clients.table import ServerFile

NAME = "keptwell"
# How to reach the server. An entry's other keys, such as approvals and timeouts, are the user's.
TRANSPORT_KEYS = frozenset(
    {"type", "transport", "command", "args", "url", "httpUrl", "serverUrl", "headers", "http_headers", "requestOptions"}
)
STDIO_ONLY_KEYS = frozenset({"env", "env_vars", "cwd"})


@dataclass(frozen=True)
class Addition(ABC):
    """Methods take a file's text, empty if there is no file, and raise ValueError if they cannot read it."""

    what: str
    """Its name in messages."""
    path: Path

    @abstractmethod
    def add(self, text: str) -> str: ...

    @abstractmethod
    def remove(self, text: str) -> str: ...

    def leads_here(self, text: str) -> bool:
        """Whether what the file has of this part would reach this home's Keptwell."""
        return True


@dataclass(frozen=True)
class ServerEntry(Addition):
    entry: dict[str, Any]
    file: ServerFile

    def add(self, text: str) -> str:
        jsonc.require(text, strict=self.file.format == "json")
        replaced = TRANSPORT_KEYS if "command" in self.entry else TRANSPORT_KEYS | STDIO_ONLY_KEYS
        entry = self.entry | {key: value for key, value in self._read(text).items() if key not in replaced}
        if self.file.format == "toml":
            return toml_table.put(text, self.file.section, NAME, entry)
        if self.file.format == "yaml":
            return yaml_list.put(text or self.file.header, self.file.section, {"name": NAME} | entry)
        return jsonc.put(text, self._keys(text), entry)

    def remove(self, text: str) -> str:
        if self.file.format == "toml":
            return toml_table.put(text, self.file.section, NAME, None)
        if self.file.format == "yaml":
            return "" if (rest := yaml_list.drop(text, self.file.section, NAME)) == self.file.header else rest
        return jsonc.drop(text, self._keys(text))

    def leads_here(self, text: str) -> bool:
        return all(self._read(text).get(key) == value for key, value in self.entry.items() if key != "type")

    def _read(self, text: str) -> dict[str, Any]:
        """The entry that the file has now."""
        if self.file.format in ("toml", "yaml"):
            return (toml_table if self.file.format == "toml" else yaml_list).get(text, self.file.section, NAME) or {}
        return entry if isinstance(entry := jsonc.get(text, self._keys(text)), dict) else {}

    def _keys(self, text: str) -> tuple[str, ...]:
        """Version 2 of OpenCode reads version 1's layout, but a file should keep to one."""
        nested = self.file.format == "opencode" and jsonc.get(text, ("mcp", "servers"))
        if isinstance(nested, dict) and "type" not in nested and jsonc.get(text, ("mcp", NAME)) is None:
            return "mcp", "servers", NAME
        return self.file.section, NAME


@dataclass(frozen=True)
class Hooks(Addition):
    """For each event, one group of Claude Code's shape, or one bare handler."""

    command: str
    groups: dict[str, dict[str, Any]]
    strict: bool = False
    versioned: bool = False

    def add(self, text: str) -> str:
        jsonc.require(text, self.strict)
        if self.versioned and jsonc.get(text, ["version"]) is None:
            text = jsonc.put(text, ["version"], 1)
        kept = []
        for event, group in self.groups.items():
            # In place: Codex remembers approved hooks by their position, the user's own included.
            groups = jsonc.get(text, ["hooks", event]) or []
            index = next((index for index, old in enumerate(groups) if _is_wholly_ours(old)), len(groups))
            text = jsonc.put(text, ["hooks", event, index], group)
            kept.append(("hooks", event, index))
        return jsonc.drop_all(text, [keys for keys in self.find(text) if keys[:3] not in kept])

    def remove(self, text: str) -> str:
        rest = jsonc.drop_all(text, self.find(text))
        return jsonc.drop(rest, ["version"]) if rest != text and list(jsonc.load(rest)) == ["version"] else rest

    def leads_here(self, text: str) -> bool:
        return not self.missing(text)

    def missing(self, text: str) -> list[str]:
        """The events for which the file does not run this home's Keptwell."""
        return [event for event in self.groups if not self._runs(jsonc.get(text, ["hooks", event]) or [])]

    def _runs(self, groups: list[Any]) -> bool:
        return any(is_our_hook(each) and each["command"] == self.command for one in groups for each in handlers(one))

    def find(self, text: str) -> list[tuple[Any, ...]]:
        """Return the place of each Keptwell hook, or of its group if it shares that with no other."""
        events = jsonc.get(text, ["hooks"]) or {}
        if not isinstance(events, dict):
            raise ValueError("hooks is not an object")
        places: list[tuple[Any, ...]] = []
        for event, groups in events.items():
            for index, group in enumerate(groups if isinstance(groups, list) else ()):
                place = ("hooks", event, index)
                inner = [(*place, "hooks", at) for at, each in enumerate(handlers(group)) if is_our_hook(each)]
                places += [place] if _is_wholly_ours(group) else inner
        return places


def _is_wholly_ours(group: object) -> bool:
    return all(map(is_our_hook, handlers(group)))


@dataclass(frozen=True)
class Items(Addition):
    """Keptwell's items in a JSON list that also holds the user's."""

    keys: tuple[str, ...]
    items: tuple[str, ...]

    def add(self, text: str) -> str:
        for item in self.items:
            if item not in (listed := self._listed(text)):
                text = jsonc.put(text, [*self.keys, len(listed)], item)
        return text

    def remove(self, text: str) -> str:
        ours = [at for at, item in enumerate(self._listed(text)) if item in self.items]
        return jsonc.drop_all(text, [(*self.keys, at) for at in ours])

    def _listed(self, text: str) -> list[Any]:
        listed = jsonc.get(text, self.keys) or []
        if not isinstance(listed, list):
            raise ValueError(f"{'.'.join(self.keys)} is not a list")
        return listed


@dataclass(frozen=True)
class OwnFile(Addition):
    """A whole file of Keptwell's, which its first line marks as that."""

    MARK = "Written by `keptwell init`; `keptwell disable` removes it."
    content: str

    def add(self, text: str) -> str:
        if self.remove(text).strip():
            raise ValueError("Keptwell did not write it")
        return self.content

    def remove(self, text: str) -> str:
        return "" if self.MARK in text.partition("\n")[0] else text

    def leads_here(self, text: str) -> bool:
        return text == self.content


class Plugin(OwnFile):
    """Hooks, as a script."""


@dataclass(frozen=True)
class Rules(Addition):
    body: str
    front_matter: str = ""

    def add(self, text: str) -> str:
        return markdown.put(text or self.front_matter, self.body)

    def remove(self, text: str) -> str:
        rest = markdown.drop(text)
        return "" if rest != text and rest == self.front_matter else rest
