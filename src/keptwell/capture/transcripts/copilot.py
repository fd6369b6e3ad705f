"""Copilot CLI's event logs. A subagent's events are among the session's own, marked with its id."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from keptwell.capture.events import Call, Event, Injected, Interrupted, Message, Outcome, Steps, Summary, digest
from keptwell.capture.transcripts import fields, tools
from keptwell.capture.transcripts.fields import Row, string, table
from keptwell.capture.transcripts.parser import Header, Parser, UnknownRow

EXIT_CODE = re.compile(r"<[^<>\n]{0,80}with exit code (-?\d+)>")
RUNNING = re.compile(r"<command (?:with|started)\b")
UNATTENDED = re.compile(rb'"type": ?"system\.message".{0,400}running in non-interactive mode')
OPENING_BYTES = 1 << 20
# The agent keeps its to-do list in a table, which it changes with SQL.
SQL_TOKEN = re.compile(r"'(?:[^']|'')*'|\w+|[(),;]")
CLOSING = re.compile(r"update todos set (?:(?!where ).)*status 'done'|delete from todos", re.IGNORECASE | re.DOTALL)


class CopilotParser(Parser):
    def __init__(self, header: Header) -> None:
        super().__init__(header)
        self._questions: dict[str, object] = {}

    @staticmethod
    def identify(row: Row) -> Header | None:
        if row.get("type") != "session.start":
            return None
        data = table(row.get("data"))
        context = table(data.get("context"))
        branch, commit = string(context.get("branch")), string(context.get("headCommit"))
        return Header(string(data.get("sessionId")), fields.path(context.get("cwd")), branch, commit=commit)

    @staticmethod
    def complete(file: Path, header: Header) -> Header:
        """Only its instructions to the model, which follow the first prompt, tell that nobody is there."""
        with suppress(FileNotFoundError), file.open("rb") as opened:
            return replace(header, scripted=bool(UNATTENDED.search(opened.read(OPENING_BYTES))))
        return header

    def events(self, row: Row) -> Iterator[Event]:
        kind, data, at = string(row.get("type")), table(row.get("data")), fields.time(row.get("timestamp"))
        if not (kind and isinstance(row.get("data"), dict)):
            raise UnknownRow
        delegated = row.get("agentId") or data.get("parentToolCallId")
        for event in self._events(string(row.get("id")), kind, data, at):
            if not delegated or isinstance(event, Call | Outcome):
                yield event

    def _events(self, id: str, kind: str, data: Row, at: datetime | None) -> Iterator[Event]:
        key, text = string(data.get("toolCallId")), fields.prose(data.get("content"))
        if kind == "user.message":
            yield Injected(fields.prose(data.get("transformedContent")))
            if text and data.get("source") in (None, "user") and not data.get("isAutopilotContinuation"):
                yield Message(digest(id, "user", text), "user", text, at)
        elif kind == "assistant.message" and text:
            yield Message(
                digest(id, "assistant", text), "assistant", text, at, narration=bool(data.get("toolRequests"))
            )
        elif kind == "tool.execution_start":
            tool, arguments = data.get("toolName"), data.get("arguments")
            yield from tools.events(key, tool, arguments, at)
            if tool == "sql":
                yield from _todos(string(table(arguments).get("query")), at)
            elif tool == "ask_user":
                self._questions[key] = table(arguments).get("question")
        elif kind == "tool.execution_complete" and data.get("success"):
            result = fields.prose(table(data.get("result")).get("content"))
            if key in self._questions:
                answer = re.sub(r"^User (?:selected|responded): ", "", result)
                yield from tools.dialog(key, self._questions.pop(key), answer, at)
            else:
                yield from outcome(key, result, at)
        elif kind == "abort":
            yield Interrupted(at)
        elif kind == "session.title_changed":
            yield Summary("title", fields.prose(data.get("title")), at)
        elif kind == "session.task_complete" and (text := fields.prose(data.get("summary"))):
            yield Message(digest(id, "assistant", text), "assistant", text, at)


def outcome(key: str, result: str, at: datetime | None = None) -> Iterator[Outcome]:
    """A command that fails still counts as a success of the tool, and so does one that is left running."""
    if ended := [*EXIT_CODE.finditer(result)][-1:]:
        yield Outcome(key, ended[0][1] != "0", result[: ended[0].start()].strip(), at)
    elif not RUNNING.search(result):
        yield Outcome(key, False, at=at)


def _todos(sql: str, at: datetime | None) -> Iterator[Steps]:
    for statement in _split(SQL_TOKEN.findall(sql), ";"):
        words = [token.lower() for token in statement]
        if words[:1] == ["insert"] and "todos" in words[:5] and "values" in words:
            columns, *rows = (_split(part, ",") for part in _bracketed(statement) or [[]])
            todos = [
                {"".join(name).lower(): _value(cell) for name, cell in zip(columns, row, strict=False)} for row in rows
            ]
            texts = {
                todo.get("id", ""): "" if todo.get("status") == "done" else todo.get("title", "") for todo in todos
            }
            yield Steps(texts, whole=False, at=at)
        elif CLOSING.match(" ".join(statement)):
            condition = statement[words.index("where") :] if "where" in words else []
            named = {_value([token]): "" for token in condition if token.startswith("'")}
            yield Steps(named, whole=not condition, at=at)


def _split(tokens: list[str], separator: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for token in tokens:
        if token == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _bracketed(tokens: list[str]) -> list[list[str]]:
    return [part[: part.index(")")] for part in _split(tokens, "(")[1:] if ")" in part]


def _value(tokens: list[str]) -> str:
    return fields.prose("".join(tokens).removeprefix("'").removesuffix("'").replace("''", "'"))
