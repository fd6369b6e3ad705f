"""Every client that Keptwell knows: where it keeps its files, which hooks it fires, and where its transcripts are.

A path may list alternatives, separated by `|`. The first counts whose `$VARIABLE` is set, or that needs none. It may
start with `~`, with `CONFIG`, `APP` or `LOCAL` (see `UserPaths`), or else is inside the edition's folder.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
