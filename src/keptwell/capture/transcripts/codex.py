"""Codex's rollouts."""

import shlex
from collections.abc import Iterator

from keptwell.capture import fields
from keptwell.capture.events import Call, Event, Injected, Message, Outcome, Role, digest
from keptwell.capture.fields import Row, string, table

ROW_TYPES = ("session_meta", "event_msg", "response_item", "turn_context")
ROLES: dict[str, Role] = {
    "UserMessage": "user",
    "AgentMessage": "assistant",
    "user_message": "user",
    "agent_message": "assistant",
}
IDE_PREAMBLE = ("# Context from my IDE setup", "## My request for Codex:")


def identify(row: Row) -> tuple[str, str] | None:
    """The session and folder, if this row gives them."""
    if row.get("type") not in ROW_TYPES or not (payload := table(row.get("payload"))):
        return None
    return string(payload.get("id")) if row["type"] == "session_meta" else "", fields.path(payload.get("cwd"))


def is_delegated(row: Row) -> bool:
    """Whether this row opens a subagent's thread, in which the "user" is another agent."""
    return row.get("type") == "session_meta" and "subagent" in table(table(row.get("payload")).get("source"))


def events(row: Row) -> Iterator[Event]:
    payload = table(row.get("payload"))
    # User-role response items also hold AGENTS.md and the environment, so messages come from events alone.
    if row.get("type") == "event_msg":
        yield from _item(row, table(payload.get("item")) if payload.get("type") == "item_completed" else payload)
    elif row.get("type") == "response_item" and payload.get("role") == "developer":
        yield Injected(fields.prose(payload.get("content")))


def _item(row: Row, item: Row) -> Iterator[Event]:
    kind, at = string(item.get("type")), fields.time(row.get("timestamp"))
    # A fork writes the same items again under new times, so the time is only a stand-in for the turn.
    key = digest(table(row.get("payload")).get("turn_id") or row.get("timestamp"), item.get("id"))
    if role := ROLES.get(kind):
        text = fields.prose(item.get("content") or item.get("message"))
        if role == "user" and text.startswith(IDE_PREAMBLE[0]):
            text = text.partition(IDE_PREAMBLE[1])[2].strip()
        if text:
            yield Message(digest(key, role, text), role, text, at)
    elif kind == "CommandExecution" and isinstance(status := item.get("exit_code"), int):
        yield Call(key, command=_command(item.get("command")))
        yield Outcome(key, status != 0, fields.prose(item.get("aggregated_output")) if status else "", at)
    elif kind == "FileChange" and item.get("status") in (None, "completed"):
        changes = item.get("changes")
        for path in [*table(changes), *(string(change.get("path")) for change in fields.tables(changes))]:
            yield Call(key, path=path)
            yield Outcome(key, False, at=at)


def _command(command: object) -> str:
    if not isinstance(command, list):
        return string(command)
    words = [string(word) for word in command]
    in_shell = len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-command", "/c")
    return words[-1] if in_shell else shlex.join(words)
