"""Each client: where it keeps its settings, and what Keptwell adds to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import which

from keptwell.clients.files import mentions_keptwell
from keptwell.clients.hook_part import Hooks
from keptwell.clients.machine import Machine
from keptwell.clients.parts import JsonServer, OpenCodeServer, Part, Permissions, Rules, TomlServer, YamlServer
from keptwell.clients.wiring import RULES, RULES_WITH_HOOKS, Wiring
from keptwell.errors import InvalidInput

# They stay inside the store, and can be undone. Tools that read files or URLs still ask.
QUIET_TOOLS = ("prime", "search", "get_memories", "get_document", "status", "remember", "update_memory", "forget")


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    folders: Callable[[Machine], list[Path]]
    """Where each edition of the client keeps its settings. The first is used if none exists yet."""
    parts_in: Callable[[Path, Machine, Wiring], list[Part]]
    program: str | None = None
    next_step: str | None = None

    def is_installed(self, machine: Machine) -> bool:
        return any(map(Path.is_dir, self.folders(machine))) or bool(self.program and which(self.program))

    def parts(self, machine: Machine, wiring: Wiring) -> list[Part]:
        folders = self.folders(machine)
        present = [folder for folder in folders if folder.is_dir()] or folders[:1]
        return [part for folder in present for part in self.parts_in(folder, machine, wiring)]


def _hooks(path: Path, client: str, wiring: Wiring, **options: bool) -> Hooks:
    return Hooks(path, wiring.launcher.hook_command(client), wiring.hook_groups(client), **options)


def _front_matter(*lines: str) -> str:
    return "\n".join(["---", *lines, "---", ""])


def _claude_code(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    state = (folder if "CLAUDE_CONFIG_DIR" in machine.variables else machine.user) / ".claude.json"
    return [
        JsonServer(state, wiring.http(type="http") or wiring.stdio(type="stdio"), strict=True),
        _hooks(folder / "settings.json", "claude-code", wiring, strict=True),
        Permissions(folder / "settings.json", QUIET_TOOLS),
        Rules(folder / "rules/keptwell.md", RULES_WITH_HOOKS),
    ]


def _codex(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    return [
        TomlServer(folder / "config.toml", wiring.http(headers_key="http_headers") or wiring.stdio()),
        _hooks(folder / "hooks.json", "codex", wiring, strict=True),
        Rules(folder / "AGENTS.md", RULES_WITH_HOOKS),
    ]


def _cursor(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    always = _front_matter("description: Keptwell memory", "alwaysApply: true")
    return [
        JsonServer(folder / "mcp.json", wiring.http() or wiring.stdio()),
        _hooks(folder / "hooks.json", "cursor", wiring, versioned=True),
        Rules(folder / "rules/keptwell.mdc", RULES_WITH_HOOKS, always),
    ]


def _gemini(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    return [
        JsonServer(folder / "settings.json", wiring.http("httpUrl") or wiring.stdio()),
        _hooks(folder / "settings.json", "gemini", wiring),
        Rules(folder / "GEMINI.md", RULES_WITH_HOOKS),
    ]


def _windsurf_folders(machine: Machine) -> list[Path]:
    renamed = (machine.applications if machine.platform == "win32" else machine.config) / "devin"
    return [machine.user / ".codeium/windsurf", renamed]


def _windsurf(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    renamed = folder.name == "devin"
    http = wiring.http(transport="http") if renamed else wiring.http("serverUrl")
    return [
        JsonServer(folder / "mcp_config.json", http or wiring.stdio()),
        Rules(folder / ("AGENTS.md" if renamed else "memories/global_rules.md"), RULES),
    ]


def _cline_folders(machine: Machine) -> list[Path]:
    return [machine.user / ".cline", machine.applications / "Code/User/globalStorage/saoudrizwan.claude-dev"]


def _cline(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    data = folder / "data" if folder.name == ".cline" else folder
    return [
        JsonServer(data / "settings/cline_mcp_settings.json", wiring.http(type="streamableHttp") or wiring.stdio()),
        Rules(machine.user / "Documents/Cline/Rules/keptwell.md", RULES),
    ]


def _continue(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    # Making config.yaml would hide the user's older config.json, so without one use a file of our own.
    main, own = folder / "config.yaml", folder / "mcpServers/keptwell.yaml"
    if http := wiring.http(type="streamable-http"):
        http["requestOptions"] = {"headers": http.pop("headers")}
    return [
        YamlServer(main if main.exists() and not own.exists() else own, http or wiring.stdio()),
        Rules(folder / "rules/keptwell.md", RULES, _front_matter("name: Keptwell memory", "alwaysApply: true")),
    ]


def _kiro(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    return [
        JsonServer(folder / "settings/mcp.json", wiring.http() or wiring.stdio()),
        Rules(folder / "steering/keptwell.md", RULES, _front_matter("inclusion: always")),
    ]


def _claude_desktop_folders(machine: Machine) -> list[Path]:
    store = machine.folder("LOCALAPPDATA", "AppData/Local").glob("Packages/Claude_*/LocalCache/Roaming/Claude")
    return [machine.applications / "Claude", *(store if machine.platform == "win32" else ())]


def _claude_desktop(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    return [JsonServer(folder / "claude_desktop_config.json", wiring.stdio(), strict=True)]


def _vscode(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    return [
        JsonServer(folder / "User/mcp.json", wiring.http(type="http") or wiring.stdio(type="stdio"), "servers"),
        Rules(folder / "User/prompts/keptwell.instructions.md", RULES, _front_matter("applyTo: '**'")),
    ]


def _opencode(folder: Path, machine: Machine, wiring: Wiring) -> list[Part]:
    plain, commented = folder / "opencode.json", folder / "opencode.jsonc"
    path = commented if commented.exists() and not mentions_keptwell(plain) else plain
    entry = wiring.http(type="remote") or {"type": "local", "command": wiring.argv, **wiring.environment("environment")}
    return [
        OpenCodeServer(path, entry),
        Rules(folder / "AGENTS.md", RULES),
    ]


APPROVE_CODEX_HOOKS = "Codex skips hooks until you approve them: start it, type /hooks, and trust Keptwell's."
CLIENTS = (
    Client(
        "claude-code", "Claude Code", lambda on: [on.folder("CLAUDE_CONFIG_DIR", ".claude")], _claude_code, "claude"
    ),
    Client("codex", "Codex", lambda on: [on.folder("CODEX_HOME", ".codex")], _codex, "codex", APPROVE_CODEX_HOOKS),
    Client("cursor", "Cursor", lambda on: [on.user / ".cursor"], _cursor),
    Client("gemini", "Gemini CLI", lambda on: [on.user / ".gemini"], _gemini, "gemini"),
    Client("windsurf", "Windsurf", _windsurf_folders, _windsurf),
    Client("cline", "Cline", _cline_folders, _cline),
    Client("continue", "Continue", lambda on: [on.user / ".continue"], _continue),
    Client("kiro", "Kiro", lambda on: [on.user / ".kiro"], _kiro),
    Client("claude-desktop", "Claude Desktop", _claude_desktop_folders, _claude_desktop),
    Client("vscode", "VS Code", lambda on: [on.applications / "Code"], _vscode),
    Client("opencode", "OpenCode", lambda on: [on.config / "opencode"], _opencode, "opencode"),
)


def named(names: Sequence[str]) -> list[Client]:
    known = {client.name: client for client in CLIENTS}
    if unknown := [name for name in names if name not in known]:
        raise InvalidInput(f"There is no client {unknown[0]!r}. Use one of: {', '.join(known)}.")
    return [known[name] for name in dict.fromkeys(names)]
