"""Codex's rollouts. Older releases log a tool call and its output; newer ones log a finished item as well."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from keptwell.capture import shell
from keptwell.capture.events import Call, Event, Injected, Interrupted, Message, Outcome, Role, Summary, digest, message
from keptwell.capture.transcripts import tools
from keptwell.capture.transcripts.parser import Header, Parser, Row, UnknownRow, folder_path, parse, string, usable_path

ROW_TYPES = ("session_meta", "event_msg", "response_item", "turn_context")
BOOKKEEPING = ("compacted", "world_state", "token_usage_record")
FROM_USER, FROM_AGENT = ("UserMessage", "user_message"), ("AgentMessage", "agent_message")
IDE_PREAMBLE = ("# Context from my IDE setup", "## My request for Codex:")
SHELLS = ("exec_command", "shell", "shell_command", "container.exec")
STATUS = re.compile(r"^(?:(?:Process exited with code|Exit code:) (-?\d+)|Process running with session ID (\d+))", re.M)


class CodexParser(Parser):
    def __init__(self) -> None:
        self._copying_before = ""
        """While a subagent's thread is still the copy of its parent's with which it starts: its own id."""
        self._last_said: tuple[object, ...] = ()
        self._running: dict[str, tuple[str, str]] = {}
        """By process, and by the call that polls it: the call that started it, and its output so far."""

    @staticmethod
    def identify(row: Row) -> Header | None:
        if row.get("type") not in ROW_TYPES or not (payload := row.table("payload")):
            return None
        if row["type"] != "session_meta":
            return Header(cwd=payload.path("cwd"))
        source, scripted, parent = payload.table("source"), payload.get("source") == "exec", None
        if "subagent" in source:
            spawn = source.table("subagent").table("thread_spawn")
            parent = spawn.string("parent_thread_id") or payload.string("parent_thread_id")
        branch, remote, commit = map(payload.table("git").string, ("branch", "repository_url", "commit_hash"))
        return Header(payload.string("id"), payload.path("cwd"), branch, scripted, parent, remote, commit)

    @staticmethod
    def subagents_folder(file: Path, session: str) -> Path:
        """They lie among the other rollouts of the day."""
        return file.parent

    def events(self, row: Row) -> Iterator[Event]:
        kind, payload = row.get("type"), row.table("payload")
        if kind not in BOOKKEEPING and (kind not in ROW_TYPES or not payload):
            raise UnknownRow
        if payload.get("type") == "task_started" and payload.string("turn_id") >= self._copying_before:
            self._copying_before = ""  # Ids rise with time, so the parent's turns have lower ones.
        if self._copying_before:
            return
        if payload.get("forked_from_id") and (header := self.identify(row)) and header.parent is not None:
            self._copying_before = header.session
        # User-role response items also hold AGENTS.md and the environment, so messages come from events alone.
        if kind == "event_msg":
            item = payload.table("item") if payload.get("type") == "item_completed" else payload
            yield from self._event(row, item)
        elif kind == "response_item":
            yield from self._response(payload)

    def _event(self, row: Row, item: Row) -> Iterator[Event]:
        kind, key = item.string("type"), item.string("id", "call_id")
        if kind in (*FROM_USER, *FROM_AGENT):
            yield from self._message(row, item, "user" if kind in FROM_USER else "assistant")
        elif kind in ("CommandExecution", "exec_command_end") and isinstance(status := item.get("exit_code"), int):
            if kind == "CommandExecution":
                yield Call(key, command=_command(item.get("command")), cwd=folder_path(item.string("cwd")))
            yield Outcome(key, status != 0, item.prose("aggregated_output"))
        elif kind in ("FileChange", "patch_apply_end"):
            if item.get("status") in (None, "completed") and item.get("success") is not False:
                changes = item.table("changes") or Row({each.string("path"): each for each in item.tables("changes")})
                for path in changes:
                    change = changes.table(path)
                    yield tools.edit(key, path, change.string("move_path"), change.string("unified_diff", "content"))
                yield Outcome(key, False)
        elif kind == "turn_aborted":
            yield Interrupted()
        elif kind == "thread_name_updated":
            yield Summary("title", item.prose("thread_name"))
        elif kind == "Plan":
            yield Summary("plan", item.prose("text"))

    def _message(self, row: Row, item: Row, role: Role) -> Iterator[Message]:
        text, payload = item.prose("content", "message"), row.table("payload")
        if role == "user" and text.startswith(IDE_PREAMBLE[0]):
            text = text.partition(IDE_PREAMBLE[1])[2].strip()
        if not text:
            return
        # Some releases log each message as both an old and a new kind of event.
        said = (role, text, payload.get("type"))
        twin = said[:2] == self._last_said[:2] and said != self._last_said
        self._last_said = () if twin else said
        if not twin:
            # A fork writes the same items again under new times, so the time is only a stand-in for the turn.
            place = digest(payload.get("turn_id") or row.get("timestamp"), item.get("id"))
            yield message(role, text, place, narration=item.get("phase") == "commentary")

    def _response(self, item: Row) -> Iterator[Event]:
        key, tool = item.string("call_id"), item.get("name")
        arguments = item.table("action") or parse(item.string("arguments")) or Row()
        if item.get("role") == "developer":
            yield Injected(item.prose("content"))
        elif tool == "apply_patch":
            yield from tools.patch(key, item.string("input") or arguments.string("input"))
        elif tool in SHELLS or item.get("type") == "local_shell_call":
            command = _command(arguments.first("cmd", "command"))
            before, is_patch, _ = command.partition("*** Begin Patch")
            folder = arguments.path("workdir")
            if is_patch and (edits := tools.patch(key, command)):
                folder = usable_path(shell.effects(before, folder, "", failed=False).cwd)
                yield from (replace(each, cwd=folder) for each in edits)
            else:
                yield Call(key, command=command, cwd=folder)
        elif tool == "write_stdin" and (running := self._running.pop(str(arguments.get("session_id")), None)):
            self._running[key] = running
        elif tool == "update_plan":
            yield tools.steps(arguments.tables("plan"))
        elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
            yield from self._output(key, item.prose("output"))

    def _output(self, key: str, text: str) -> Iterator[Outcome]:
        key, earlier = self._running.pop(key, (key, ""))
        head, _, output = text.partition("\nOutput:")
        if status := STATUS.search(head[:300]):
            if status[2]:
                self._running[status[2]] = key, earlier + output
            else:
                yield Outcome(key, status[1] != "0", (earlier + output).strip())
        elif text.startswith("Success. Updated"):
            yield Outcome(key, False)
        elif text.startswith("{") and (result := parse(text)) and "exit_code" in result.table("metadata"):
            yield Outcome(key, result["metadata"]["exit_code"] != 0, result.prose("output"))


def _command(command: object) -> str:
    if not isinstance(command, list):
        return string(command)
    words = [string(word) for word in command]
    in_shell = len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-command", "/c")
    return words[-1] if in_shell or words[:1] == ["apply_patch"] else shlex.join(words)
