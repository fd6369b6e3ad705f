"""Claude Code's transcripts."""

import re
from collections.abc import Iterator

from keptwell.capture import fields
from keptwell.capture.events import Call, Event, Injected, Message, Outcome, Role, digest
from keptwell.capture.fields import Row, string, table

NOT_SAID = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "isVisibleInTranscriptOnly")
# These come as ordinary user rows, with nothing else to tell them from a prompt.
HARNESS_TEXT = re.compile(
    r"<(?:command-(?:name|message|args)|local-command-\w+|bash-(?:input|stdout|stderr)|task-notification"
    r"|teammate-message|user-prompt-submit-hook)\b|\[Request interrupted by user"
)
EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
# Other errors mean that the command never ran to its end: it was refused, interrupted or malformed.
EXIT_STATUS = re.compile(r"(?:Error: )?(?:Exit code|Command exited with non-zero status code) -?\d+\s*")


def identify(row: Row) -> tuple[str, str] | None:
    """The session and folder, if this row gives them."""
    if row.get("type") in ("user", "assistant", "attachment", "system") and ("uuid" in row or "sessionId" in row):
        return string(row.get("sessionId")), fields.path(row.get("cwd"))
    return None


def events(row: Row) -> Iterator[Event]:
    # Other rows repeat prompts and injected text under the role "user", so only the row's own type counts.
    kind, message = row.get("type"), table(row.get("message"))
    if kind == "attachment":
        yield from _attachment(row, table(row.get("attachment")))
    elif kind in ("user", "assistant"):
        if message.get("model") != "<synthetic>":
            yield from _message(row, kind, message.get("content"))
        for block in fields.tables(message.get("content")):
            yield from _tool(row, block)


def call(key: str, tool: object, arguments: Row) -> Call | None:
    if tool in ("Bash", "PowerShell") and not arguments.get("run_in_background"):
        return Call(key, command=string(arguments.get("command")))
    if tool in EDITORS:
        return Call(key, path=string(arguments.get("file_path") or arguments.get("notebook_path")))
    return None


def _message(row: Row, role: Role, content: object) -> Iterator[Message]:
    if any(row.get(flag) for flag in NOT_SAID) or table(row.get("origin")).get("kind") not in (None, "human"):
        return
    text = fields.prose(content)
    if text and not (role == "user" and HARNESS_TEXT.match(text)):
        # A forked session copies rows with their uuids, so the session is no part of the key.
        key = digest(string(row.get("uuid")), row.get("timestamp"), role, text)
        yield Message(key, role, text, fields.time(row.get("timestamp")))


def _attachment(row: Row, attachment: Row) -> Iterator[Event]:
    if attachment.get("type") == "hook_additional_context":
        yield Injected(fields.prose(attachment.get("content")))
    elif attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
        # Typed while the agent was still working.
        yield from _message({**attachment, **row}, "user", attachment.get("prompt"))


def _tool(row: Row, block: Row) -> Iterator[Event]:
    if block.get("type") == "tool_use":
        if started := call(string(block.get("id")), block.get("name"), table(block.get("input"))):
            yield started
    elif block.get("type") == "tool_result":
        key, at = string(block.get("tool_use_id")), fields.time(row.get("timestamp"))
        if not block.get("is_error"):
            yield Outcome(key, False, at=at)
        elif status := EXIT_STATUS.match(error := fields.prose(block.get("content"))):
            yield Outcome(key, True, error[status.end() :], at)
