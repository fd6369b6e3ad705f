"""Continue's sessions. Each is one document, written again as it grows, and without times."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from keptwell.capture.events import Call, Event, Interrupted, Message, Outcome, Steps, digest
from keptwell.capture.transcripts import tools
from keptwell.capture.transcripts.parser import Header, Parser, Row, UnknownRow, folder_path, parse, prose

OPEN_ITEM = re.compile(r"^\s*[-*] \[ \] (.+)", re.MULTILINE)
ENDED = ("done", "errored", "canceled")
KEPT = ("toolCallStates", "conversationSummary")
EXIT_CODE = re.compile(r"Error \(exit code -?\d+\): ")


class ContinueParser(Parser):
    is_timed = False

    @staticmethod
    def identify(row: Row) -> Header | None:
        if "workspaceDirectory" not in row or "sessionId" not in row:
            return None
        return Header(row.string("sessionId"), folder_path(row.string("workspaceDirectory")))

    @staticmethod
    def complete(file: Path, header: Header) -> Header:
        """Nothing tells `cn -p` from the start of a conversation, so a lone prompt is taken for a script's."""
        document = parse(file.read_bytes().decode(errors="replace")) or Row()
        prompts = [row for row in ContinueParser.rows(document) if row.get("role") == "user"]
        in_editor = document.string("workspaceDirectory").startswith("file://")
        return replace(header, scripted=len(prompts) == 1 and not in_editor)

    @staticmethod
    def rows(document: Row) -> list[Row]:
        """The header, and each item of the history with a key that compaction does not change."""
        if not {"history", "sessionId"} <= document.keys():
            return []
        found = [document.only("sessionId", "workspaceDirectory")]
        said: Counter[str] = Counter()
        history = document.tables("history")
        # A row must not change once it is read, so a step that is still under way is left for the next reading.
        last_calls = history[-1].tables("toolCallStates") if history else []
        if any(each.get("status") not in ENDED for each in last_calls):
            history.pop()
        for item in history:
            message = item.table("message").only("role", "content")
            said[words := digest(document.get("sessionId"), message)] += 1
            found.append(Row(key=digest(words, said[words]), **message, **item.only(*KEPT)))
        return found

    def events(self, row: Row) -> Iterator[Event]:
        if "workspaceDirectory" in row:
            return
        role, text, states = row.get("role"), row.prose("content"), row.get("toolCallStates")
        if not role:
            raise UnknownRow
        if role in ("user", "assistant") and text and not row.get("conversationSummary"):
            yield Message(row.string("key"), role, text, narration=bool(states))
        for state in row.tables("toolCallStates"):
            yield from _tool_call(state)


def _tool_call(state: Row) -> Iterator[Event]:
    key, arguments, status = state.string("toolCallId"), state.table("parsedArgs"), state.get("status")
    tool = state.table("toolCall").table("function").string("name")
    output = prose([item.get("content") for item in state.tables("output")])
    if status == "canceled":
        yield Interrupted()
    elif tool == "Checklist":
        items = OPEN_ITEM.findall(arguments.prose("checklist"))
        yield Steps({str(number): step for number, step in enumerate(items)})
    for event in tools.events(key, tool, arguments):
        yield event
        if isinstance(event, Call) and event.path and status == "done":
            yield Outcome(key, False)
        # A command that fails with nothing on standard error is recorded like one that works, so only failure is known.
        elif isinstance(event, Call) and status == "errored" and (failure := EXIT_CODE.search(output)):
            yield Outcome(key, True, output[failure.end() :])
