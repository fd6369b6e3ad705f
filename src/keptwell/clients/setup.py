"""What a client is told: how to reach the server, when to run hooks, and when to use the tools."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from keptwell.clients import additions, files
from keptwell.clients.additions import NAME, Addition, OwnFile
from keptwell.clients.launcher import Launcher
from keptwell.known_clients.paths import UserPaths
from keptwell.known_clients.table import Client, Edition, RulesFile, ServerFile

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

    def server(self, path: Path, file: ServerFile) -> additions.ServerEntry:
        pinned = {"KEPTWELL_HOME": str(self.launcher.home)}
        if self.url and file.http:
            entry = self._filled(file.http)
        elif file.format == "opencode":
            entry = {"type": "local", "command": self.argv} | ({"environment": pinned} if self.direct else {})
        else:
            entry = file.stdio | {"command": self.argv[0], "args": self.argv[1:]}
            entry |= {"env": pinned} if self.direct else {}
        return additions.ServerEntry("MCP server", path, entry, file)

    def _in_settings(self, path: Path, folder: Path, edition: Edition) -> Iterator[Addition]:
        yield self.server(path, edition.server)
        if edition.server.format == "opencode" and edition.rules:
            yield additions.Items("rules", path, ("instructions",), ((folder / edition.rules.path).as_posix(),))

    def _filled(self, template: dict[str, Any]) -> dict[str, Any]:
        ours = {"URL": self.address, "HEADERS": self.headers}
        return {key: self._filled(to) if isinstance(to, dict) else ours.get(to, to) for key, to in template.items()}

    def _hooks(self, path: Path, client: Client) -> Addition:
        if (style := client.hook_format) == "plugin":
            source = resources.files(__package__) / "plugins"
            argv = json.dumps(self.launcher.argv("hook", "--client", client.name))
            scripts = [(source / f"{name}.js").read_text(encoding="utf-8") for name in ("hook", client.name)]
            return additions.Plugin(
                "hooks", path, f"// {OwnFile.MARK}\nconst COMMAND = {argv};\n\n" + "\n".join(scripts)
            )
        command, flat = self.launcher.hook_command(client.name), style in ("flat", "versioned")
        shell = {"shell": "powershell"} if client.shell_option and command.startswith("& ") else {}
        groups = {}
        for name, event in client.events.items():
            timeout = event.seconds * (1000 if style == "gemini" else 1)
            handler = {"command": command, "timeout": timeout, **shell}
            group: dict[str, Any] = handler if flat else {"hooks": [{"type": "command", **handler}]}
            groups[name] = {"matcher": event.tools, **group} if event.tools else group
        return additions.Hooks("hooks", path, command, groups, strict=style == "json", versioned=style == "versioned")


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
    return additions.Items("tool permissions", path, ("permissions", "allow"), allowed)


def _rules(path: Path, edition: Edition, file: RulesFile) -> Addition:
    front_matter = f"---\n{file.front_matter}\n---\n" if file.front_matter else ""
    return additions.Rules("rules", path, RULES_WITH_HOOKS if edition.hooks else RULES, front_matter)
