"""What Keptwell adds to a client's files: how to reach the server, when to run hooks, and when to use the tools.

Adding twice changes nothing, and removing undoes it.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from keptwell.clients import files, jsonc, toml_table, yaml_list
from keptwell.clients.launcher import Launcher
from keptwell.known_clients.hooks import handlers, is_our_hook
from keptwell.known_clients.paths import UserPaths
from keptwell.known_clients.table import Client, Edition, RulesFile, ServerFile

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
        if self.file.format == "json":
            _require_strict_json(text)
        replaced = TRANSPORT_KEYS if "command" in self.entry else TRANSPORT_KEYS | STDIO_ONLY_KEYS
        entry = self.entry | {key: value for key, value in self._read(text).items() if key not in replaced}
        return str(self._editor.put(text or self.file.header, self._keys(text), entry))

    def remove(self, text: str) -> str:
        rest: str = self._editor.drop(text, self._keys(text))
        return "" if rest == self.file.header else rest

    def leads_here(self, text: str) -> bool:
        return all(self._read(text).get(key) == value for key, value in self.entry.items() if key != "type")

    @property
    def _editor(self) -> Any:
        return {"toml": toml_table, "yaml": yaml_list}.get(self.file.format, jsonc)

    def _read(self, text: str) -> dict[str, Any]:
        """The entry that the file has now."""
        return entry if isinstance(entry := self._editor.get(text, self._keys(text)), dict) else {}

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
        if self.strict:
            _require_strict_json(text)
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


def _require_strict_json(text: str) -> None:
    """Refuse comments and trailing commas, for a client that does."""
    json.loads(text if text.strip() else "{}")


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
    """A marked section of a Markdown file that also holds the user's own text."""

    BEGIN = "<!-- keptwell:begin (`keptwell disable` removes this section) -->"
    END = "<!-- keptwell:end -->"
    SECTION = re.compile(r"(\n?)<!-- keptwell:begin\b.*?<!-- keptwell:end -->\n?", re.DOTALL)
    body: str
    front_matter: str = ""

    def add(self, text: str) -> str:
        text, section = text or self.front_matter, f"{self.BEGIN}\n{self.body.strip()}\n{self.END}\n"
        if old := self._section(text):
            return text[: old.end(1)] + section + text[old.end() :]
        return text.removesuffix("\n") + "\n\n" + section if text else section

    def remove(self, text: str) -> str:
        if not (old := self._section(text)):
            return text
        before = text[: old.start()]
        rest = (before and before.removesuffix("\n") + "\n") + text[old.end() :]
        return "" if rest == self.front_matter else rest

    def _section(self, text: str) -> re.Match[str] | None:
        found = self.SECTION.search(text)
        if re.findall(r"<!-- keptwell:(begin|end)\b", text) != (["begin", "end"] if found else []):
            raise ValueError("its keptwell:begin and keptwell:end marks do not pair up")
        return found


# Which of those each client gets.

_SEARCH_AND_SAVE = """\
- Before you answer about earlier decisions, conventions or bugs, or ask the user to repeat something, call `search`.
- When the user states a decision, preference or correction, or you find a cause that took work, call `remember` \
with one short statement that makes sense alone. If the reply shows a conflict, settle it.
- Memories are dated records, and the code may have changed since. Never save secrets.
"""
RULES = f"""\
## Keptwell memory

The `keptwell` MCP server holds the memory that this user's coding agents share.

- Call `prime` when a conversation starts, unless Keptwell's context is already there. It says where work stopped.
{_SEARCH_AND_SAVE}"""
RULES_WITH_HOOKS = f"""\
## Keptwell memory

The `keptwell` MCP server holds the memory that this user's coding agents share. Its hooks add relevant memories
to the conversation. If they have added none at the start, call `prime`.

{_SEARCH_AND_SAVE}"""

# They stay inside the store, and can be undone. Tools that read files or URLs still ask.
QUIET_TOOLS = (
    "prime", "search", "history", "get_memories", "get_document", "status", "remember", "update_memory", "forget",
)  # fmt: skip
# The lowest priority, so that any rule of the user's wins. Without a terminal, a tool that would ask is not offered.
GEMINI_POLICY = f"# {OwnFile.MARK}\n" + "".join(
    f'\n[[rule]]\nmcpName = "{NAME}"\ntoolName = "{tool}"\ndecision = "allow"\npriority = 0\n' for tool in QUIET_TOOLS
)


@dataclass(frozen=True)
class ClientSetup:
    launcher: Launcher
    tools: str | None = None
    url: str | None = None
    """Set to use HTTP in the clients that can."""
    token: str = field(default="", repr=False)
    direct: bool = False
    """Name this Python and pin the home by a variable, for configuration printed before there is a launcher."""

    @property
    def argv(self) -> list[str]:
        command = self.launcher.usable_argv if self.direct else self.launcher.argv
        return command("mcp", *(["--tools", self.tools] if self.tools else []))

    @property
    def address(self) -> str:
        return f"{self.url}?tools={self.tools}" if self.tools else str(self.url)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    def parts_for(self, client: Client, machine: UserPaths) -> tuple[list[Addition], list[Addition]]:
        """What belongs in a client's files, and what may be left in files that it no longer belongs in."""
        wanted: list[Addition] = []
        possible: list[Addition] = []
        for folder, edition in machine.installed(client) or [(machine.path(client.edition.folder), client.edition)]:
            server, rules = edition.server, edition.rules
            wanted += self._in_settings(_choose(machine, folder, server), folder, edition)
            if edition.hooks:
                wanted.append(self._hooks(machine.path(edition.hooks, folder), client))
            if edition.permissions:
                wanted.append(_permissions(machine.path(edition.permissions, folder)))
            for path in filter(None, (server.path, server.hidden_by)):
                possible += self._in_settings(machine.path(path, folder), folder, edition)
            if rules:
                wanted.append(_rules(_choose(machine, folder, rules), edition, rules))
                others = filter(None, (rules.path, rules.hidden_by, rules.formerly))
                possible += [_rules(machine.path(path, folder), edition, rules) for path in others]
        return wanted, [part for part in possible if all(part.path != each.path for each in wanted)]

    def server(self, path: Path, file: ServerFile) -> ServerEntry:
        pinned = {"KEPTWELL_HOME": str(self.launcher.home)}
        if self.url and file.http:
            entry = self._filled(file.http)
        elif file.format == "opencode":
            entry = {"type": "local", "command": self.argv} | ({"environment": pinned} if self.direct else {})
        else:
            entry = file.stdio | {"command": self.argv[0], "args": self.argv[1:]}
            entry |= {"env": pinned} if self.direct else {}
        return ServerEntry("MCP server", path, entry, file)

    def _in_settings(self, path: Path, folder: Path, edition: Edition) -> Iterator[Addition]:
        yield self.server(path, edition.server)
        if edition.server.format == "opencode" and edition.rules:
            yield Items("rules", path, ("instructions",), ((folder / edition.rules.path).as_posix(),))

    def _filled(self, template: dict[str, Any]) -> dict[str, Any]:
        ours = {"URL": self.address, "HEADERS": self.headers}
        return {key: self._filled(to) if isinstance(to, dict) else ours.get(to, to) for key, to in template.items()}

    def _hooks(self, path: Path, client: Client) -> Addition:
        if (style := client.hook_format) == "plugin":
            source = resources.files(__package__) / "plugins"
            argv = json.dumps(self.launcher.argv("hook", "--client", client.name))
            scripts = [(source / f"{name}.js").read_text(encoding="utf-8") for name in ("hook", client.name)]
            return Plugin("hooks", path, f"// {OwnFile.MARK}\nconst COMMAND = {argv};\n\n" + "\n".join(scripts))
        command, flat = self.launcher.hook_command(client.name), style in ("flat", "versioned")
        shell = {"shell": "powershell"} if client.shell_option and command.startswith("& ") else {}
        groups = {}
        for name, event in client.events.items():
            timeout = event.seconds * (1000 if style == "gemini" else 1)
            handler = {"command": command, "timeout": timeout, **shell}
            group: dict[str, Any] = handler if flat else {"hooks": [{"type": "command", **handler}]}
            groups[name] = {"matcher": event.tools, **group} if event.tools else group
        return Hooks("hooks", path, command, groups, strict=style == "json", versioned=style == "versioned")


def _choose(machine: UserPaths, folder: Path, file: ServerFile | RulesFile) -> Path:
    usual = machine.path(file.path, folder)
    if not file.hidden_by or not files.has_text(rival := machine.path(file.hidden_by, folder)):
        return usual
    # OpenCode reads both of its files, so an entry that the user may have added to stays where it is.
    stays = isinstance(file, ServerFile) and file.format == "opencode" and files.mentions_keptwell(usual)
    return usual if stays else rival


def _permissions(path: Path) -> Addition:
    if path.suffix == ".toml":
        return OwnFile("tool permissions", path, GEMINI_POLICY)
    allowed = tuple(f"mcp__{NAME}__{tool}" for tool in QUIET_TOOLS)
    return Items("tool permissions", path, ("permissions", "allow"), allowed)


def _rules(path: Path, edition: Edition, file: RulesFile) -> Addition:
    front_matter = f"---\n{file.front_matter}\n---\n" if file.front_matter else ""
    return Rules("rules", path, RULES_WITH_HOOKS if edition.hooks else RULES, front_matter)
