"""What a client is told: how to reach the server, when to run hooks, and when to use the tools."""

from dataclasses import dataclass, field
from typing import Any

from keptwell.clients.launcher import Launcher

_SEARCH_AND_SAVE = """\
- Before you answer about earlier decisions, conventions or bugs, or ask the user to repeat something, call `search`.
- When the user states a decision, preference or correction, or you find a cause that took work, call `remember` \
with one short statement that makes sense alone. If the reply shows a conflict, settle it.
- Memories are dated records, and the code may have changed since. Never save secrets.
"""
RULES = f"""\
## Keptwell memory

The `keptwell` MCP server holds the memory that this user's coding agents share.

- Call `prime` when a conversation starts, unless Keptwell's context is already there.
{_SEARCH_AND_SAVE}"""
RULES_WITH_HOOKS = f"""\
## Keptwell memory

The `keptwell` MCP server holds the memory that this user's coding agents share. Its hooks add relevant memories
to the conversation. If they have added none at the start, call `prime`.

{_SEARCH_AND_SAVE}"""

# Each event, with the tools that it is limited to.
EVENTS = {
    "claude-code": {
        "SessionStart": "",
        "SubagentStart": "",
        "UserPromptSubmit": "",
        "PostToolUse": "Bash|Edit|MultiEdit|Write",
        "PostToolUseFailure": "Bash",
        "Stop": "",
        "PreCompact": "",
        "SessionEnd": "",
    },
    "codex": dict.fromkeys(
        ("SessionStart", "SubagentStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"), ""
    ),
    "cursor": {
        "sessionStart": "",
        "beforeSubmitPrompt": "",
        "afterAgentResponse": "",
        "afterFileEdit": "",
        "postToolUse": "Shell",
        "postToolUseFailure": "Shell",
        "preCompact": "",
    },
    "gemini": {
        "SessionStart": "",
        "BeforeAgent": "",
        "AfterAgent": "",
        "AfterTool": "run_shell_command|replace|write_file",
        "PreCompress": "",
    },
}
HOOK_SECONDS = 10
CODEX_END_SECONDS = 3


@dataclass(frozen=True)
class Wiring:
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

    def environment(self, key: str = "env") -> dict[str, Any]:
        return {key: {"KEPTWELL_HOME": str(self.launcher.home)}} if self.direct else {}

    def stdio(self, **more: Any) -> dict[str, Any]:
        return {**more, "command": self.argv[0], "args": self.argv[1:], **self.environment()}

    def http(self, url_key: str = "url", headers_key: str = "headers", **more: Any) -> dict[str, Any]:
        """The entry for HTTP, or nothing if the server is to run over stdio."""
        if self.url is None:
            return {}
        url = f"{self.url}?tools={self.tools}" if self.tools else self.url
        return {**more, url_key: url, headers_key: {"Authorization": f"Bearer {self.token}"}}

    def hook_groups(self, client: str) -> dict[str, dict[str, Any]]:
        groups = {}
        for event, matcher in EVENTS[client].items():
            seconds = CODEX_END_SECONDS if (client, event) == ("codex", "SessionEnd") else HOOK_SECONDS
            timeout = seconds * 1000 if client == "gemini" else seconds
            handler = {"command": self.launcher.hook_command(client), "timeout": timeout}
            group: dict[str, Any] = handler if client == "cursor" else {"hooks": [{"type": "command", **handler}]}
            groups[event] = {"matcher": matcher, **group} if matcher else group
        return groups
