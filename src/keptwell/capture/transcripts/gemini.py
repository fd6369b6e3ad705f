"""Gemini CLI's chats, and those of Qwen Code, which began as a fork of it."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from keptwell.capture.events import Call, Event, Injected, Interrupted, Message, Outcome, Summary, Via, digest, message
from keptwell.capture.transcripts import tools
from keptwell.capture.transcripts.parser import Header, Parser, Row, UnknownRow, parse, prose, usable_path

ATTACHMENTS = "--- Content from referenced files ---"
HOOK_CONTEXT = re.compile(r"<(hook_context|qwen:user-prompt-submit-context)>(.*?)(?:</\1>|\Z)", re.DOTALL)
# The client writes these in the name of the user, or of the model.
CLIENTS_OWN = (
    "<session_context>", "This is the Gemini CLI.", "System: ", "[System: ",
    "I ran the following shell command:", "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context", "[The previous response was interrupted",
)  # fmt: skip
WORKSPACE = re.compile(r"\*\*Workspace Directories:\*\*\n +- (.+)")
TASK_STATE = re.compile(r"<(task_state|current_plan)>(.*?)</\1>", re.DOTALL)
EXIT_CODE = re.compile(r"^Exit Code: (-?\d+)", re.MULTILINE)
LABELS = re.compile(
    r"^(?:Output: (?:\(empty\))?|(?:Command|Directory|Exit Code|Signal|Background PIDs|Process Group PGID): .*"
    r"|Error: \(none\)|</?untrusted_context>)",
    re.MULTILINE,
)
RECENT_BYTES = 4 << 20
PLAN_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.+?)\n\nThe plan is stored at", re.DOTALL)


class GeminiParser(Parser):
    """A message is written again, under the same id, each time that one of its tool calls changes."""

    once_told_by_hooks = True

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._copying = False

    @staticmethod
    def identify(row: Row) -> Header | None:
        if "projectHash" in row and "sessionId" in row:
            return Header(row.string("sessionId"), parent="" if row.get("kind") == "subagent" else None)
        if row.get("type") in ("user", "gemini") and "id" in row and "content" in row:
            folder = WORKSPACE.search(text) if (text := _text(row["content"])).startswith("<session_context>") else None
            return Header(cwd=usable_path(folder[1]) if folder else "")
        return None

    @staticmethod
    def complete(file: Path, header: Header) -> Header:
        """Complete a chat's header from where its file is: PROJECT/chats/FILE, or PROJECT/chats/SESSION/FILE."""
        if header.parent is not None:
            file, header = file.parent, replace(header, parent=file.parent.name)
        with suppress(OSError):
            root = os.fsdecode((file.parent.parent / ".project_root").read_bytes()).strip()
            return replace(header, cwd=header.cwd or usable_path(root))
        return header

    @staticmethod
    def subagents_folder(file: Path, session: str) -> Path:
        return file.parent / session

    @staticmethod
    def rows(document: Row) -> list[Row]:
        """A chat that an older release kept as one document, as the rows that a newer one writes."""
        if "projectHash" not in document:
            return []
        messages, hashed = document.tables("messages"), document.get("projectHash")
        # It names its project only by a hash, which one of the folders of the files that it touched will match.
        calls = (call for each in messages for call in each.tables("toolCalls"))
        paths = {call.table("args").path(name) for call in calls for name in tools.PATHS}
        files = ((PureWindowsPath if "\\" in path else PurePosixPath)(path) for path in paths)
        folders = {str(folder) for file in files for folder in file.parents}
        found = [folder for folder in folders if hashlib.sha256(os.fsencode(folder)).hexdigest() == hashed]
        contexts = [f"<session_context>**Workspace Directories:**\n  - {folder}" for folder in found]
        head = document.only("sessionId", "projectHash", "kind")
        return [head, *(Row(id="", type="user", content=text) for text in contexts), *messages]

    def events(self, row: Row) -> Iterator[Event]:
        kind = row.get("type")
        if any(name in row for name in ("$set", "$patch", "$rewindTo", "projectHash")):
            self._copying = self._copying and "$patch" not in row
            if title := (row.table("$set") or row).prose("summary"):
                yield Summary("title", title)
        elif kind in ("info", "warning", "error"):
            if row.get("content") == "Request cancelled.":
                yield Interrupted()
        elif kind not in ("user", "gemini") or not isinstance(row.get("content"), str | list | dict):
            raise UnknownRow
        elif kind == "gemini":
            # Whatever the model really sent names the model. Text in parts is a copy, or the client's own.
            self._copying = self._copying and not row.get("model")
            yield from self._reply(row)
        elif (text := _text(row["content"])).startswith(("<state_snapshot>", "<scratchpad>")):
            self._copying = True  # The messages that compression keeps now follow, under new ids.
            yield from (Summary("recap", state.strip()) for _, state in TASK_STATE.findall(text))
        elif not self._copying and self._is_new(row.string("id")):
            yield from prompt(row.string("id"), text, _text(row.get("displayContent")))

    def _reply(self, row: Row) -> Iterator[Event]:
        calls, text = row.tables("toolCalls"), prose(row.string("content"))
        said, at = message("assistant", text, row.get("id"), narration=bool(calls)), None
        if text and self._is_new(said.key):
            yield said
        for call in calls:
            at = self.time(call) or at
            if call.get("status") in ("success", "error") and self._is_new(call.string("id")):
                yield from (replace(event, at=at) for event in _tool_call(call, call["status"] == "success"))

    def _is_new(self, key: str) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new


class QwenParser(Parser):
    @staticmethod
    def identify(row: Row) -> Header | None:
        if "uuid" not in row or not ("parts" in row.table("message") or "systemPayload" in row):
            return None
        session = row.string("sessionId")
        parent = session if row.get("isSidechain") else None
        return Header(session, row.path("cwd"), row.string("gitBranch"), parent=parent)

    @staticmethod
    def subagents_folder(file: Path, session: str) -> Path:
        return file.parent.parent / "subagents" / session

    def events(self, row: Row) -> Iterator[Event]:
        kind, key = row.get("type"), row.string("uuid")
        sent, payload = row.table("message"), row.table("systemPayload")
        if kind == "system":
            if title := payload.prose("customTitle"):
                yield Summary("title", title)
        elif kind not in ("user", "assistant", "tool_result") or not isinstance(sent.get("parts"), list):
            raise UnknownRow
        elif kind == "user":
            # Other subtypes are notifications, timers and the steps of a goal.
            if row.get("subtype") in (None, "mid_turn_user_message") and row.get("provenance") in (None, "real_user"):
                for event in prompt(key, _text(sent["parts"]), payload.string("displayText")):
                    yield replace(event, branch=row.string("gitBranch")) if isinstance(event, Message) else event
        elif kind == "assistant":
            calls = [part.table("functionCall") for part in sent.tables("parts") if "functionCall" in part]
            if text := _text(sent["parts"]):
                yield message("assistant", text, key, narration=bool(calls))
            for call in calls:
                yield from tools.events(call.string("id"), call.string("name"), call.get("args"))
        elif (result := row.table("toolCallResult")).get("status") == "cancelled":
            yield Interrupted()
        else:
            for reply in (part.table("functionResponse") for part in sent.tables("parts")):
                key, response = reply.string("id"), reply.table("response")
                if reply.get("name") in (*tools.SHELLS, *tools.EDITORS):
                    yield from outcome(key, response.prose("output", "error"), "error" not in response)
                for pair in result.table("resultDisplay").tables("answers"):
                    yield from tools.dialog(key, pair.prose("question"), pair.prose("answer"))


def prompt(key: str, sent: str, shown: str) -> Iterator[Event]:
    """The user's own words in what was sent to the model, of which `shown` is what the screen had."""
    yield from (Injected(context) for _, context in HOOK_CONTEXT.findall(sent))
    typed, expanded = (HOOK_CONTEXT.sub("", each).partition(ATTACHMENTS)[0].strip() for each in (shown or sent, sent))
    if typed not in ("", "Please continue.") and not typed.startswith(CLIENTS_OWN):
        # Only without a terminal does the start hook's context come in front of the prompt.
        via: Via = "script" if sent.startswith("<hook_context>") else "typed"
        via = "command" if typed.startswith("/") and typed != expanded else via
        yield message("user", typed, key, via=via)


def outcome(key: str, output: str, succeeded: bool) -> Iterator[Outcome]:
    """Nothing for a failed edit, or for a command that never ran to its end."""
    text = HOOK_CONTEXT.sub("", output)
    codes = EXIT_CODE.findall(text)
    if codes or succeeded:
        yield Outcome(key, codes[-1:] not in ([], ["0"]), LABELS.sub("", text).strip())


def last_compression(path: str) -> str:
    """A name for the latest compression near a chat's end. No hook tells that one has really taken place."""
    with suppress(OSError), Path(path).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - RECENT_BYTES, 0))
        before, mark, _ = file.read().rpartition(b'"type":"user","content":[{"text":"<state_snapshot>')
        return digest(before.rpartition(b"\n")[2]) if mark else ""
    return ""


def _text(content: object) -> str:
    parts = content if isinstance(content, list) else [content]
    rows = (Row(part) if isinstance(part, dict) else Row(text=part) for part in parts)
    return prose("".join(row.string("text") for row in rows if not row.get("thought")))


def _tool_call(call: Row, worked: bool) -> Iterator[Event]:
    """One of Gemini's that has ended."""
    key, tool, result = call.string("id"), call.string("name"), call.get("result")
    parts = [Row(result)] if isinstance(result, dict) else call.tables("result")
    response = parts[0].table("functionResponse").table("response") if parts else Row(output=result)
    meaning, output = tools.events(key, tool, call.get("args")), response.string("output")
    if any(isinstance(event, Call) for event in meaning):
        yield from (*meaning, *outcome(key, response.prose("output", "error"), worked))
    elif worked and tool == "ask_user":
        answers = Row.of(parse(HOOK_CONTEXT.sub("", output))).table("answers")
        for number, question in enumerate(call.table("args").tables("questions")):
            yield from tools.dialog(key, question.prose("question"), answers.prose(str(number)))
    elif worked and tool == "exit_plan_mode" and (feedback := PLAN_FEEDBACK.match(output)):
        yield Message(digest(key, "user", feedback[1]), "user", prose(feedback[1]), "refusal")
    elif worked:
        yield from meaning
