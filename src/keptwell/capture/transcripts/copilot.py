"""Copilot CLI's event logs. A subagent's events are among the session's own, marked with its id."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from keptwell.capture.events import Call, Event, Injected, Interrupted, Outcome, Steps, Summary, message
from keptwell.capture.transcripts import tools
from keptwell.capture.transcripts.parser import Header, Parser, Row, UnknownRow, prose

EXIT_CODE = re.compile(r"<[^<>\n]{0,80}with exit code (-?\d+)>")
RUNNING = re.compile(r"<command (?:with|started)\b")
UNATTENDED = re.compile(rb'"type": ?"system\.message".{0,400}running in non-interactive mode')
OPENING_BYTES = 1 << 20
# The agent keeps its to-do list in a table, which it changes with SQL.
SQL_TOKEN = re.compile(r"'(?:[^']|'')*'|\w+|[(),;]")
CLOSING = re.compile(r"update todos set (?:(?!where ).)*status 'done'|delete from todos", re.IGNORECASE | re.DOTALL)


class CopilotParser(Parser):
    def __init__(self) -> None:
        self._questions: dict[str, str] = {}

    @staticmethod
    def identify(row: Row) -> Header | None:
        if row.get("type") != "session.start":
            return None
        session, context = row.table("data").string("sessionId"), row.table("data").table("context")
        branch, commit = context.string("branch"), context.string("headCommit")
        return Header(session, context.path("cwd"), branch, commit=commit)

    @staticmethod
    def complete(file: Path, header: Header) -> Header:
        """Only its instructions to the model, which follow the first prompt, tell that nobody is there."""
        with suppress(FileNotFoundError), file.open("rb") as opened:
            return replace(header, scripted=bool(UNATTENDED.search(opened.read(OPENING_BYTES))))
        return header

    def events(self, row: Row) -> Iterator[Event]:
        kind, data = row.string("type"), row.table("data")
        if not (kind and isinstance(row.get("data"), dict)):
            raise UnknownRow
        delegated = row.get("agentId") or data.get("parentToolCallId")
        for event in self._events(row.string("id"), kind, data):
            if not delegated or isinstance(event, Call | Outcome):
                yield event

    def _events(self, id: str, kind: str, data: Row) -> Iterator[Event]:
        key, text = data.string("toolCallId"), data.prose("content")
        if kind == "user.message":
            yield Injected(data.prose("transformedContent"))
            if text and data.get("source") in (None, "user") and not data.get("isAutopilotContinuation"):
                yield message("user", text, id)
        elif kind == "assistant.message" and text:
            yield message("assistant", text, id, narration=bool(data.get("toolRequests")))
        elif kind == "tool.execution_start":
            tool, arguments = data.string("toolName"), data.table("arguments")
            yield from tools.events(key, tool, data.get("arguments"))
            if tool == "sql":
                yield from _todos(arguments.string("query"))
            elif tool == "ask_user":
                self._questions[key] = arguments.prose("question")
        elif kind == "tool.execution_complete" and data.get("success"):
            result = data.table("result").prose("content")
            if key in self._questions:
                answer = re.sub(r"^User (?:selected|responded): ", "", result)
                yield from tools.dialog(key, self._questions.pop(key), prose(answer))
            else:
                yield from outcome(key, result)
        elif kind == "abort":
            yield Interrupted()
        elif kind == "session.title_changed":
            yield Summary("title", data.prose("title"))
        elif kind == "session.task_complete" and (text := data.prose("summary")):
            yield message("assistant", text, id)


def outcome(key: str, result: str) -> Iterator[Outcome]:
    """A command that fails still counts as a success of the tool, and so does one that is left running."""
    if ended := [*EXIT_CODE.finditer(result)][-1:]:
        yield Outcome(key, ended[0][1] != "0", result[: ended[0].start()].strip())
    elif not RUNNING.search(result):
        yield Outcome(key, False)


def _todos(sql: str) -> Iterator[Steps]:
    for statement in _split(SQL_TOKEN.findall(sql), ";"):
        words = [token.lower() for token in statement]
        if words[:1] == ["insert"] and "todos" in words[:5] and "values" in words:
            names, *rows = (_split(part, ",") for part in _bracketed(statement) or [[]])
            columns = ["".join(name).lower() for name in names]
            todos = [dict(zip(columns, map(_value, row), strict=False)) for row in rows]
            texts = {row.get("id", ""): "" if row.get("status") == "done" else row.get("title", "") for row in todos}
            yield Steps(texts, whole=False)
        elif CLOSING.match(" ".join(statement)):
            condition = statement[words.index("where") :] if "where" in words else []
            named = {_value([token]): "" for token in condition if token.startswith("'")}
            yield Steps(named, whole=not condition)


def _split(tokens: list[str], separator: str) -> list[list[str]]:
    return [list(part) for separates, part in groupby(tokens, lambda token: token == separator) if not separates]


def _bracketed(tokens: list[str]) -> list[list[str]]:
    return [part[: part.index(")")] for part in _split(tokens, "(")[1:] if ")" in part]


def _value(tokens: list[str]) -> str:
    return prose("".join(tokens).removeprefix("'").removesuffix("'").replace("''", "'"))
