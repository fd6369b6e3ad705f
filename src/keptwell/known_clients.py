"""Every client that Keptwell knows: where it keeps its files, which hooks it fires, and where its transcripts are.

A path may list alternatives, separated by `|`. The first counts whose `$VARIABLE` is set, or that needs none. It may
start with `~`, with `CONFIG`, `APP` or `LOCAL` (see `UserPaths`), or else is inside the edition's folder.

Hooks and capture need this too, so it stands apart from `clients`, which edits those files.
"""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from keptwell.errors import InvalidInput

Kind = Literal["start", "prompt", "file", "tool", "stop", "compact", "end"]


@dataclass(frozen=True)
class ServerFile:
    path: str
    format: Literal["jsonc", "json", "toml", "yaml", "opencode"] = "jsonc"
    section: str = "mcpServers"
    stdio: dict[str, Any] = field(default_factory=dict)
    """What the entry needs beside the command."""
    http: dict[str, Any] | None = field(default_factory=lambda: {"url": "URL", "headers": "HEADERS"})
    """The entry for HTTP, in which URL and HEADERS stand for ours. None if the file is for stdio only."""
    hidden_by: str = ""
    """A file that is used instead if the user has it."""
    header: str = ""
    """What a new file must begin with."""


@dataclass(frozen=True)
class RulesFile:
    path: str
    front_matter: str = ""
    hidden_by: str = ""
    formerly: str = ""
    """Where an earlier release put them."""


@dataclass(frozen=True)
class Edition:
    """One way in which a client is installed, with the files that Keptwell adds to."""

    folder: str
    server: ServerFile
    rules: RulesFile | None = None
    hooks: str = ""
    permissions: str = ""
    """Where the core tools are allowed: JSON settings of Claude Code's shape, or a Gemini CLI policy."""
    platform: str = ""


@dataclass(frozen=True)
class HookEvent:
    kind: Kind
    tools: str = ""
    """The tools that the hook is limited to."""
    seconds: int = 10


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    edition: Edition
    """It is used if none is installed yet."""
    other_editions: tuple[Edition, ...] = ()
    program: str = ""
    events: dict[str, HookEvent] = field(default_factory=dict)
    file_event: str = ""
    """The event that can tell the agent a file's history."""
    hook_format: Literal["json", "jsonc", "gemini", "flat", "versioned", "plugin"] = "json"
    """Claude Code's groups, with comments allowed, with milliseconds; bare handlers, with a version; or JavaScript."""
    shell_option: bool = False
    """On Windows a hook runs in PowerShell only if it says so."""
    restarts: bool = False
    """It fires its start event again after compaction."""
    transcripts: tuple[str, ...] = ()
    """Patterns for its conversation logs. `capture.transcripts` has a parser under the client's name."""
    session_list: str = ""
    """In a client without hooks, a file that changes whenever a transcript does."""
    loads: tuple[tuple[str, ...], ...] = (("AGENTS.md",),)
    """The instruction files that it loads by itself: of each group, the first that a folder has."""
    next_step: str = ""

    @property
    def editions(self) -> tuple[Edition, ...]:
        return self.edition, *self.other_editions


def _http(url: str = "url", **more: str) -> dict[str, Any]:
    return {**more, url: "URL", "headers": "HEADERS"}


START, PROMPT, STOP = HookEvent("start"), HookEvent("prompt"), HookEvent("stop")
COMPACT, END = HookEvent("compact"), HookEvent("end")
# Claude Code's names, which other clients took over. Codex's users must approve a change to these.
OPENING = {"SessionStart": START, "SubagentStart": START, "UserPromptSubmit": PROMPT}
CLOSING = {"Stop": STOP, "PreCompact": COMPACT, "SessionEnd": END}
TYPED: dict[str, Any] = {"stdio": {"type": "stdio"}, "http": _http(type="http")}
DESKTOP = ServerFile("claude_desktop_config.json", "json", http=None)
WINDSURF = ServerFile("mcp_config.json", http=_http("serverUrl"))
DEVIN = Edition("CONFIG/devin", ServerFile("mcp_config.json", http=_http(transport="http")), RulesFile("AGENTS.md"))
CLINE = ServerFile("settings/cline_mcp_settings.json", http=_http(type="streamableHttp"))
CLINE_RULES = RulesFile("~/Documents/Cline/Rules/keptwell.md")

# Keptwell's own plugins, in `clients/plugins`, fire these.
PLUGIN_EVENTS = {"SessionStart": START, "UserPromptSubmit": PROMPT, "PostToolUse": HookEvent("tool"), "Stop": STOP}

CLIENTS = (
    Client(
        "claude-code",
        "Claude Code",
        Edition(
            "$CLAUDE_CONFIG_DIR|~/.claude",
            ServerFile("$CLAUDE_CONFIG_DIR/.claude.json|~/.claude.json", "json", **TYPED),
            RulesFile("rules/keptwell.md"),
            hooks="settings.json",
            permissions="settings.json",
        ),
        program="claude",
        events={
            **OPENING,
            "PreToolUse": HookEvent("file", "Read|Edit|MultiEdit|Write|NotebookEdit"),
            "PostToolUse": HookEvent("tool", "Bash|PowerShell|Edit|MultiEdit|Write"),
            "PostToolUseFailure": HookEvent("tool", "Bash|PowerShell"),
            **CLOSING,
        },
        file_event="PreToolUse",
        shell_option=True,
        restarts=True,
        transcripts=("projects/**/*.jsonl",),
        loads=(("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"), ("CLAUDE.local.md",)),
    ),
    Client(
        "codex",
        "Codex",
        Edition(
            "$CODEX_HOME|~/.codex",
            ServerFile("config.toml", "toml", "mcp_servers", http={"url": "URL", "http_headers": "HEADERS"}),
            RulesFile("AGENTS.md", hidden_by="AGENTS.override.md"),
            hooks="hooks.json",
        ),
        program="codex",
        # An approval is a hash of the hook, so a change to one of these makes every user approve it again.
        events={
            **OPENING,
            "PreToolUse": HookEvent("file", "apply_patch"),
            **CLOSING,
            "SessionEnd": HookEvent("end", seconds=3),
        },
        file_event="PreToolUse",
        restarts=True,
        transcripts=("sessions/**/*.jsonl*", "archived_sessions/**/*.jsonl*"),
        next_step="Codex skips hooks until you approve them: start it, type /hooks, and trust Keptwell's.",
        loads=(("AGENTS.override.md", "AGENTS.md"),),
    ),
    Client(
        "cursor",
        "Cursor",
        Edition(
            "~/.cursor",
            ServerFile("mcp.json"),
            RulesFile("rules/keptwell.mdc", "description: Keptwell memory\nalwaysApply: true"),
            hooks="hooks.json",
        ),
        events={
            "sessionStart": START,
            "beforeSubmitPrompt": PROMPT,
            "afterAgentResponse": STOP,
            "afterFileEdit": HookEvent("tool"),
            "postToolUse": HookEvent("tool", "Shell"),
            "postToolUseFailure": HookEvent("tool", "Shell"),
            "preCompact": COMPACT,
        },
        hook_format="versioned",
        loads=(("AGENTS.md",), (".cursorrules",)),
    ),
    Client(
        "gemini",
        "Gemini CLI",
        Edition(
            "$GEMINI_CLI_HOME/.gemini|~/.gemini",
            ServerFile("settings.json", http=_http("httpUrl")),
            RulesFile("GEMINI.md"),
            hooks="settings.json",
            permissions="policies/keptwell.toml",
        ),
        program="gemini",
        events={
            "SessionStart": START,
            "BeforeAgent": PROMPT,
            "AfterAgent": STOP,
            "AfterTool": HookEvent("tool", "read_file|run_shell_command|replace|write_file"),
            "PreCompress": COMPACT,
            "SessionEnd": END,
        },
        file_event="AfterTool",  # BeforeTool can add nothing to the context.
        hook_format="gemini",
        transcripts=("tmp/*/chats/**/*.json*",),
        loads=(("GEMINI.md",),),
    ),
    Client(
        "windsurf",
        "Windsurf",
        Edition("~/.codeium/windsurf", WINDSURF, RulesFile("memories/global_rules.md")),
        (DEVIN, replace(DEVIN, folder="APP/devin", platform="win32")),
    ),
    Client(
        "cline",
        "Cline",
        Edition(
            "$CLINE_DIR|~/.cline",
            replace(CLINE, path=f"$CLINE_MCP_SETTINGS_PATH|$CLINE_DATA_DIR/{CLINE.path}|data/{CLINE.path}"),
            CLINE_RULES,
            hooks="plugins/keptwell.js",
        ),
        (Edition("APP/Code/User/globalStorage/saoudrizwan.claude-dev", CLINE, CLINE_RULES),),
        program="cline",
        events=PLUGIN_EVENTS,
        file_event="PostToolUse",
        hook_format="plugin",
    ),
    Client(
        "continue",
        "Continue",
        Edition(
            "$CONTINUE_GLOBAL_DIR|~/.continue",
            # Its command line reads only config.yaml, but making that would hide an older config.json.
            ServerFile(
                "mcpServers/keptwell.yaml",
                "yaml",
                http={"type": "streamable-http", "url": "URL", "requestOptions": {"headers": "HEADERS"}},
                hidden_by="config.yaml",
                header="name: Keptwell\nversion: 1.0.0\nschema: v1\n",
            ),
            RulesFile("rules/keptwell.md", "name: Keptwell memory\nalwaysApply: true"),
        ),
        transcripts=("sessions/*-*.json",),
        session_list="sessions/sessions.json",
    ),
    Client(
        "kiro",
        "Kiro",
        Edition("~/.kiro", ServerFile("settings/mcp.json"), RulesFile("steering/keptwell.md", "inclusion: always")),
    ),
    Client(
        "claude-desktop",
        "Claude Desktop",
        Edition("APP/Claude", DESKTOP),
        (Edition("LOCAL/Packages/Claude_*/LocalCache/Roaming/Claude", DESKTOP, platform="win32"),),
        loads=(),
    ),
    Client(
        "vscode",
        "VS Code",
        Edition(
            "APP/Code",
            ServerFile("User/mcp.json", section="servers", **TYPED),
            RulesFile("User/prompts/keptwell.instructions.md", "applyTo: '**'"),
        ),
        loads=(("AGENTS.md",), (".github/copilot-instructions.md",)),
    ),
    Client(
        "opencode",
        "OpenCode",
        Edition(
            "CONFIG/opencode",
            ServerFile("opencode.json", "opencode", "mcp", http=_http(type="remote"), hidden_by="opencode.jsonc"),
            # An AGENTS.md here would hide the user's ~/.claude/CLAUDE.md, so the settings name a file of our own.
            RulesFile("keptwell.md", formerly="AGENTS.md"),
            hooks="plugins/keptwell.js",
        ),
        program="opencode",
        events=PLUGIN_EVENTS | {"SessionEnd": END},
        file_event="PostToolUse",
        hook_format="plugin",
        restarts=True,
        loads=(("AGENTS.md", "CLAUDE.md"),),
    ),
    Client(
        "copilot",
        "Copilot CLI",
        Edition(
            "$COPILOT_HOME|~/.copilot",
            ServerFile("mcp-config.json", "json", **TYPED),
            RulesFile("copilot-instructions.md"),
            hooks="settings.json",  # VS Code would also run those in hooks/, beside Claude Code's.
        ),
        # With these names it sends Claude Code's payloads. A PreToolUse hook that failed would deny the tool.
        events={
            "SessionStart": START,
            "UserPromptSubmit": PROMPT,
            "PostToolUse": HookEvent("tool", "Read|Edit|Write|Bash|powershell|apply_patch"),
            **CLOSING,
        },
        file_event="PostToolUse",
        hook_format="flat",
        transcripts=("session-state/*/events.jsonl",),
        loads=(("AGENTS.md",), (".github/copilot-instructions.md",)),
    ),
    Client(
        "qwen",
        "Qwen Code",
        Edition(
            "$QWEN_HOME|~/.qwen",
            ServerFile("settings.json", http=_http("httpUrl")),
            RulesFile("rules/keptwell.md"),
            hooks="settings.json",
            permissions="settings.json",
        ),
        program="qwen",
        events={
            **OPENING,
            "PostToolUse": HookEvent("tool", "read_file|run_shell_command|edit|write_file|notebook_edit"),
            "PostToolUseFailure": HookEvent("tool", "run_shell_command"),
            **CLOSING,
        },
        file_event="PostToolUse",  # What PreToolUse adds to the context does not reach the model.
        hook_format="jsonc",
        shell_option=True,
        restarts=True,
        transcripts=("$QWEN_RUNTIME_DIR/projects/**/*.jsonl|projects/**/*.jsonl",),
        loads=(("QWEN.md",),),
    ),
)
BY_NAME = {client.name: client for client in CLIENTS}


def named(names: Sequence[str]) -> list[Client]:
    if unknown := [name for name in names if name not in BY_NAME]:
        raise InvalidInput(f"There is no client {unknown[0]!r}. Use one of: {', '.join(BY_NAME)}.")
    return [BY_NAME[name] for name in dict.fromkeys(names)]


# Where the table's paths lead on this machine.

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


# Keptwell's hooks in a client's settings.

# The whole command, so that a script of the user's that also calls Keptwell stays theirs.
OUR_HOOK = re.compile(r"""(& )?(['"].*[/\\]|\S*[/\\])?keptwell(\.cmd|\.exe)?['"]? hook( --client [\w-]+)?""")


def lacks_file_hook(home: Path, name: str) -> bool:
    """Whether a client's settings hold Keptwell's hooks as a release without file history installed them."""
    client, (machine, _) = BY_NAME.get(name), registration(home, name)
    if not (client and client.file_event and client.hook_format != "plugin"):
        return False
    try:
        file = machine.path(client.edition.hooks, machine.path(client.edition.folder))
        events = json.loads(file.read_bytes())["hooks"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False  # `doctor` reads files with comments, and reports damaged ones.
    return isinstance(events, dict) and file_hook_missing(client, events)


def file_hook_missing(client: Client, events: dict[str, Any]) -> bool:
    """Whether these hooks, by event, include Keptwell's but none that runs for the client's first file tool."""
    ours = [
        (event, str(group.get("matcher") or "*"))
        for event, groups in events.items()
        for group in (groups if isinstance(groups, list) else ())
        if any(map(is_our_hook, handlers(group)))
    ]
    if not (ours and client.file_event):
        return False
    tool = client.events[client.file_event].tools.split("|")[0]
    return not any(event == client.file_event and {tool, "*"} & set(tools.split("|")) for event, tools in ours)


def handlers(group: object) -> list[Any]:
    """The handlers of one group of Claude Code's shape. A bare handler is a group of one."""
    inner = group.get("hooks") if isinstance(group, dict) else None
    return inner if inner and isinstance(inner, list) else [group]


def is_our_hook(handler: object) -> bool:
    return isinstance(handler, dict) and bool(OUR_HOOK.fullmatch(str(handler.get("command"))))
