"""The things that Keptwell adds to a client's files. Adding twice changes nothing, and removing undoes it."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import tomlkit

from keptwell.clients.formats import jsonc, markdown, yaml_list

NAME = "keptwell"
# How to reach the server. An entry's other keys, such as approvals and timeouts, are the user's.
TRANSPORT_KEYS = frozenset(
    {"type", "transport", "command", "args", "url", "httpUrl", "serverUrl", "headers", "http_headers", "requestOptions"}
)
STDIO_ONLY_KEYS = frozenset({"env", "env_vars", "cwd"})
OUR_HOOK = re.compile(r"""(^|[/\\'"])keptwell(\.cmd|\.exe)?['"]? hook\b""")


@dataclass(frozen=True)
class Part(ABC):
    """Methods take a file's text, empty if there is no file, and raise ValueError if they cannot read it."""

    what: ClassVar[str]
    path: Path

    @abstractmethod
    def add(self, text: str) -> str: ...

    @abstractmethod
    def remove(self, text: str) -> str: ...


@dataclass(frozen=True)
class Server(Part):
    what = "MCP server"
    entry: dict[str, Any]

    @abstractmethod
    def read(self, text: str) -> dict[str, Any] | None:
        """Return the entry that the file has now."""

    def merged(self, text: str) -> dict[str, Any]:
        old = self.read(text) or {}
        replaced = TRANSPORT_KEYS if "command" in self.entry else TRANSPORT_KEYS | STDIO_ONLY_KEYS
        return self.entry | {key: value for key, value in old.items() if key not in replaced}


@dataclass(frozen=True)
class JsonServer(Server):
    section: str = "mcpServers"
    strict: bool = False
    """The client itself rejects comments."""

    def read(self, text: str) -> dict[str, Any] | None:
        entry = jsonc.get(text, self._keys(text))
        return entry if isinstance(entry, dict) else None

    def add(self, text: str) -> str:
        return jsonc.put(_checked(text, self.strict), self._keys(text), self.merged(text))

    def remove(self, text: str) -> str:
        return jsonc.drop(text, self._keys(text))

    def _keys(self, text: str) -> tuple[str, ...]:
        return self.section, NAME


@dataclass(frozen=True)
class OpenCodeServer(JsonServer):
    """Version 2 reads version 1's layout, but a file should keep to one."""

    def _keys(self, text: str) -> tuple[str, ...]:
        nested = jsonc.get(text, ("mcp", "servers"))
        if isinstance(nested, dict) and "type" not in nested and jsonc.get(text, ("mcp", NAME)) is None:
            return "mcp", "servers", NAME
        return "mcp", NAME


@dataclass(frozen=True)
class TomlServer(Server):
    def read(self, text: str) -> dict[str, Any] | None:
        servers = tomlkit.parse(text).unwrap().get("mcp_servers", {})
        if not isinstance(servers, dict):
            raise ValueError("mcp_servers is not a table")
        return entry if isinstance(entry := servers.get(NAME), dict) else None

    def add(self, text: str) -> str:
        entry = self.merged(text)
        if self.read(text) == entry:
            return text
        document = tomlkit.parse(text)
        servers = document.setdefault("mcp_servers", tomlkit.table(is_super_table=True))
        servers[NAME] = entry
        return self._proved(tomlkit.dumps(document), text, entry)

    def remove(self, text: str) -> str:
        if self.read(text) is None:
            return text
        document: Any = tomlkit.parse(text)
        del document["mcp_servers"][NAME]
        return self._proved(tomlkit.dumps(document), text, None)

    def _proved(self, edited: str, text: str, entry: dict[str, Any] | None) -> str:
        before, after = (tomlkit.parse(each).unwrap() for each in (text, edited))
        for document in (before, after):
            document.setdefault("mcp_servers", {}).pop(NAME, None)
        if before != after or self.read(edited) != entry:
            raise ValueError("mcp_servers is written in a way that Keptwell cannot edit")
        return edited


@dataclass(frozen=True)
class YamlServer(Server):
    HEADER = "name: Keptwell\nversion: 1.0.0\nschema: v1\n"

    def read(self, text: str) -> dict[str, Any] | None:
        return yaml_list.get(text, "mcpServers", NAME)

    def add(self, text: str) -> str:
        return yaml_list.put(text or self.HEADER, "mcpServers", {"name": NAME} | self.merged(text))

    def remove(self, text: str) -> str:
        rest = yaml_list.drop(text, "mcpServers", NAME)
        return "" if rest == self.HEADER else rest


@dataclass(frozen=True)
class Hooks(Part):
    """For each event, one group of Claude Code's shape, or one bare handler of Cursor's."""

    what = "hooks"
    command: str
    groups: dict[str, dict[str, Any]]
    strict: bool = False
    versioned: bool = False

    def add(self, text: str) -> str:
        _checked(text, self.strict)
        if self.versioned and jsonc.get(text, ["version"]) is None:
            text = jsonc.put(text, ["version"], 1)
        kept = []
        for event, group in self.groups.items():
            # In place: Codex remembers approved hooks by their position, the user's own included.
            groups = jsonc.get(text, ["hooks", event]) or []
            index = next((index for index, old in enumerate(groups) if _is_wholly_ours(old)), len(groups))
            text = jsonc.put(text, ["hooks", event, index], group)
            kept.append(("hooks", event, index))
        return _drop_all(text, [keys for keys in self.find(text) if keys[:3] not in kept])

    def remove(self, text: str) -> str:
        rest = _drop_all(text, self.find(text))
        return jsonc.drop(rest, ["version"]) if rest != text and list(jsonc.load(rest)) == ["version"] else rest

    def find(self, text: str) -> list[tuple[Any, ...]]:
        """Return the place of each Keptwell hook, or of its group if it shares that with no other."""
        events = jsonc.get(text, ["hooks"]) or {}
        if not isinstance(events, dict):
            raise ValueError("hooks is not an object")
        places: list[tuple[Any, ...]] = []
        for event, groups in events.items():
            for index, group in enumerate(groups if isinstance(groups, list) else ()):
                inner = [
                    ("hooks", event, index, "hooks", at) for at, each in enumerate(_handlers(group)) if _is_ours(each)
                ]
                places += [("hooks", event, index)] if _is_wholly_ours(group) else inner
        return places


@dataclass(frozen=True)
class Permissions(Part):
    """Claude Code asks before every call of a tool that is not on this list."""

    what = "leave to search and save without asking"
    tools: tuple[str, ...]
    KEYS = ("permissions", "allow")

    def add(self, text: str) -> str:
        for rule in self._rules():
            if rule not in (allowed := self._allowed(text)):
                text = jsonc.put(text, [*self.KEYS, len(allowed)], rule)
        return text

    def remove(self, text: str) -> str:
        return _drop_all(
            text, [(*self.KEYS, at) for at, rule in enumerate(self._allowed(text)) if rule in self._rules()]
        )

    def _rules(self) -> list[str]:
        return [f"mcp__{NAME}__{tool}" for tool in self.tools]

    def _allowed(self, text: str) -> list[Any]:
        allowed = jsonc.get(text, self.KEYS) or []
        if not isinstance(allowed, list):
            raise ValueError("permissions.allow is not a list")
        return allowed


@dataclass(frozen=True)
class Rules(Part):
    what = "rules"
    body: str
    front_matter: str = ""

    def add(self, text: str) -> str:
        return markdown.put(text or self.front_matter, self.body)

    def remove(self, text: str) -> str:
        rest = markdown.drop(text)
        return "" if rest != text and rest == self.front_matter else rest


def _checked(text: str, strict: bool) -> str:
    if strict and text.strip():
        json.loads(text)
    return text


def _drop_all(text: str, places: list[tuple[Any, ...]]) -> str:
    for keys in reversed(places):
        text = jsonc.drop(text, keys)
    return text


def _handlers(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(OUR_HOOK.search(str(handler.get("command"))))


def _is_wholly_ours(group: object) -> bool:
    return all(map(_is_ours, _handlers(group) or [group]))
