"""Claude Code's transcripts."""

import re
from collections.abc import Iterator
from dataclasses import replace

from keptwell.capture import events
from keptwell.capture.events import Call, Event, Injected, Interrupted, Message, Opened, Outcome, Role, Steps, Summary
from keptwell.capture.transcripts import tools
from keptwell.capture.transcripts.parser import Header, Parser, Row, UnknownRow, prose

TITLES = {"ai-title": "aiTitle", "custom-title": "customTitle"}
BOOKKEEPING = re.compile(
    r"api-request.*|file-history-\w+|queue-operation|last-prompt|(?:permission-)?mode|pr-link|bridge-session|progress"
    r"|agent-\w+|atis-latch|tools-used|cost-state|call-started|tag|attribution-snapshot|worktree-state"
    r"|summary"  # the title of another session
)
NOT_SAID = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "isVisibleInTranscriptOnly")
# These come as ordinary user rows, with nothing else to tell them from a prompt.
HARNESS_TEXT = re.compile(
    r"<(?:command-(?:name|message|args)|local-command-\w+|bash-(?:input|stdout|stderr)|task-notification"
    r"|teammate-message|user-prompt-submit-hook)\b"
)
INTERRUPTION = "[Request interrupted by user"
PASTED_PLAN = "Implement the following plan:"
COMMAND_PART = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)
SETTING_COMMANDS = ("/compact", "/model", "/clear", "/rename", "/resume", "/config", "/export", "/add-dir", "/mcp")
"""Their arguments are for the client, and never reach the agent as a request."""
REFUSAL = "The user doesn't want to proceed with this tool use"
REFUSAL_REASON = re.compile(r"the user said:\s*(.+?)(?:\n\nNote: The user's next message.*)?\Z", re.DOTALL)
CURRENT_WORK = re.compile(r"^[#*\d. ]*Current Work\W*\n(.+?)(?:^If you need specific details|\Z)", re.DOTALL | re.M)
EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
READERS = ("Read", "Grep", "Glob")
SUBAGENTS = ("Task", "Agent")
# Other errors mean that the command never ran to its end: it was refused, interrupted or malformed.
EXIT_STATUS = re.compile(r"(?:Error: )?(?:Exit code|Command exited with non-zero status code) -?\d+\s*")
TASK_CREATED = re.compile(r"Task #(\S+) created successfully: (.+)")


class ClaudeParser(Parser):
    def __init__(self) -> None:
        self._tools: dict[str, str] = {}

    @staticmethod
    def identify(row: Row) -> Header | None:
        if row.get("type") in ("user", "assistant", "attachment", "system") and ("uuid" in row or "sessionId" in row):
            session = row.string("sessionId")
            parent = session if row.get("isSidechain") and row.get("agentId") else None
            return Header(session, row.path("cwd"), _branch(row), parent=parent)
        return None

    def events(self, row: Row) -> Iterator[Event]:
        # Other rows repeat prompts and injected text under the role "user", so only the row's own type counts.
        kind = row.string("type")
        if kind in ("user", "assistant"):
            yield from self._conversation(row, "user" if kind == "user" else "assistant")
        elif kind == "attachment":
            yield from _attachment(row, row.table("attachment"))
        elif kind in TITLES:
            yield Summary("title", row.prose(TITLES[kind]))
        elif kind == "system":
            if row.get("subtype") == "away_summary":
                yield Summary("recap", row.prose("content").partition("(disable recaps")[0])
        elif not BOOKKEEPING.fullmatch(kind):
            raise UnknownRow

    def _conversation(self, row: Row, role: Role) -> Iterator[Event]:
        message = row.table("message")
        if not isinstance(message.get("content"), str | list):
            raise UnknownRow
        text = message.prose("content")
        if row.get("isCompactSummary") and (current := CURRENT_WORK.search(text)):
            yield Summary("recap", current[1])
        if message.get("model") != "<synthetic>":
            yield from _message(row, role, text)
        for block in message.tables("content"):
            if block.get("type") == "tool_use":
                self._tools[block.string("id")] = block.string("name")
                yield from _tool_use(row, block)
            elif block.get("type") == "tool_result":
                yield from _tool_result(row, block, self._tools.pop(block.string("tool_use_id"), ""))


def _message(row: Row, role: Role, text: str) -> Iterator[Event]:
    if not text or row.first(*NOT_SAID) or row.table("origin").get("kind") not in (None, "human"):
        return
    if role == "assistant":
        yield replace(_said(row, role, text), narration=row.table("message").get("stop_reason") == "tool_use")
    elif text.startswith(INTERRUPTION):
        yield Interrupted()
    elif not HARNESS_TEXT.match(text):
        yield _said(row, role, text, "plan" if row.get("planContent") or text.startswith(PASTED_PLAN) else "typed")
    elif parts := dict(COMMAND_PART.findall(text)):
        name, arguments = parts.get("name", "").strip(), parts.get("args", "").strip()
        # A command that prompts the agent is logged with its message first, and one of the client's own name first.
        if text.startswith("<command-message>") or (len(arguments.split()) > 2 and name not in SETTING_COMMANDS):
            yield _said(row, role, f"{name} {arguments}".strip(), "command")


def _said(row: Row, role: Role, text: str, via: events.Via = "typed") -> Message:
    if role == "user" and row.get("promptSource", row.string("entrypoint")[:3]) == "sdk":
        via = "script"
    # A forked session copies rows with their uuids, so the session is no part of the key.
    said = events.message(role, text, row.string("uuid"), row.get("timestamp"), via=via)
    return replace(said, branch=_branch(row))


def _branch(row: Row) -> str:
    return "" if (name := row.string("gitBranch")) == "HEAD" else name


def _attachment(row: Row, attachment: Row) -> Iterator[Event]:
    if attachment.get("type") == "hook_additional_context":
        yield Injected(attachment.prose("content"))
    elif attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
        # Typed while the agent was still working.
        yield from _message(Row(attachment | row), "user", attachment.prose("prompt"))


def _tool_use(row: Row, block: Row) -> Iterator[Event]:
    tool, arguments = block.string("name"), block.table("input")
    if tool in READERS or tool in SUBAGENTS:
        yield Opened(arguments.path("file_path", "path"))
    for event in tools.events(block.string("id"), tool, arguments):
        if isinstance(event, Call):
            yield replace(event, cwd=row.path("cwd"))
        elif isinstance(event, Steps) and not row.get("isSidechain"):
            yield event
    if tool == "TaskUpdate" and arguments.get("status") in ("completed", "deleted") and not row.get("isSidechain"):
        yield Steps({str(arguments.get("taskId")): ""}, whole=False)


def _tool_result(row: Row, block: Row, tool: str) -> Iterator[Event]:
    """`tool` is empty if the call came before the rows that are being read."""
    key, result = block.string("tool_use_id"), row.table("toolUseResult")
    if block.get("is_error"):
        error = block.prose("content")
        if status := EXIT_STATUS.match(error):
            yield Outcome(key, True, error[status.end() :])
        elif error.startswith(REFUSAL) and not row.get("isSidechain") and (reason := REFUSAL_REASON.search(error)):
            yield _said(row, "user", reason[1].strip(), "refusal")
        return
    output = "" if tool in (*READERS, *EDITORS, *SUBAGENTS) else block.prose("content")
    yield Outcome(key, False, output)
    if row.get("isSidechain"):
        return
    if tool in ("TaskCreate", "") and (task := TASK_CREATED.match(output)):
        yield Steps({task[1]: task[2]}, whole=False)
    elif tool in ("ExitPlanMode", "") and (plan := result.prose("plan")):
        yield Summary("plan", plan)
    elif tool in ("AskUserQuestion", ""):
        for question, answer in result.table("answers").items():
            asked = _said(row, "assistant", prose(question), "dialog")
            answered = _said(row, "user", prose(answer).removesuffix(" (Recommended)"), "dialog")
            yield from (asked, replace(answered, key=events.digest(asked.key, answered.key)))
