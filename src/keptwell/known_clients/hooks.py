"""Recognise Keptwell's hooks in a client's settings, and tell whether one is missing."""

import json
import re
from pathlib import Path
from typing import Any

from keptwell.known_clients.paths import registration
from keptwell.known_clients.table import BY_NAME, Client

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
