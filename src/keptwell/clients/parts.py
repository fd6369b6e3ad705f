"""The things that Keptwell adds to a client's files. Adding twice changes nothing, and removing undoes it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from keptwell.clients.formats import jsonc, markdown, toml_table, yaml_list

NAME = "keptwell"
# How to reach the server. An entry's other keys, such as approvals and timeouts, are the user's.
TRANSPORT_KEYS = frozenset(
    {"type", "transport", "command", "args", "url", "httpUrl", "serverUrl", "headers", "http_headers", "requestOptions"}
)
STDIO_ONLY_KEYS = frozenset({"env", "env_vars", "cwd"})


@dataclass(frozen=True)
class Part(ABC):
    """Methods take a file's text, empty if there is no file, and raise ValueError if they cannot read it."""

    what: ClassVar[str]
    path: Path

    @abstractmethod
    def add(self, text: str) -> str: ...

    @abstractmethod
    def remove(self, text: str) -> str: ...

    def leads_here(self, text: str) -> bool:
        """Whether what the file has of this part would reach this home's Keptwell."""
        return True


@dataclass(frozen=True)
class Server(Part):
    what = "MCP server"
    entry: dict[str, Any]

    @abstractmethod
    def read(self, text: str) -> dict[str, Any] | None:
        """Return the entry that the file has now."""

    def leads_here(self, text: str) -> bool:
        return all((self.read(text) or {}).get(key) == value for key, value in self.entry.items() if key != "type")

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
        jsonc.require(text, self.strict)
        return jsonc.put(text, self._keys(text), self.merged(text))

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
        return toml_table.get(text, "mcp_servers", NAME)

    def add(self, text: str) -> str:
        return toml_table.put(text, "mcp_servers", NAME, self.merged(text))

    def remove(self, text: str) -> str:
        return toml_table.put(text, "mcp_servers", NAME, None)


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
class Permissions(Part):
    """Claude Code asks before every call of a tool that is not on this list."""

    what = "tool permissions"
    tools: tuple[str, ...]
    KEYS = ("permissions", "allow")

    def add(self, text: str) -> str:
        for rule in self._rules():
            if rule not in (allowed := self._allowed(text)):
                text = jsonc.put(text, [*self.KEYS, len(allowed)], rule)
        return text

    def remove(self, text: str) -> str:
        return jsonc.drop_all(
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
