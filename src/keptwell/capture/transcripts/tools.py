"""What a call of a client's own tool means. Clients spell the same few tools in much the same few ways."""

import re
from collections.abc import Iterator

from keptwell.capture.events import Call, Event, Message, Opened, Steps, digest
from keptwell.capture.transcripts.parser import Row, string, usable_path

SHELLS = ("bash", "powershell", "shell", "run_shell_command", "run_terminal_command")
EDITORS = (
    "edit", "multiedit", "multi_edit", "write", "write_file", "create", "replace", "editor", "notebookedit",
    "notebook_edit", "create_new_file", "edit_existing_file", "single_find_and_replace",
)  # fmt: skip
READERS = ("read", "read_file", "view")
TODO_LISTS = ("write_todos", "todo_write", "todowrite")
PATHS = ("file_path", "filePath", "filepath", "absolute_path", "notebook_path", "path")
TEXTS = (
    "old_string", "new_string", "oldString", "newString", "old_str", "new_str", "old_text", "new_text", "content",
    "contents", "file_text",
)  # fmt: skip
BACKGROUND = ("run_in_background", "is_background", "detach")
CLOSED = ("completed", "cancelled")
PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)\n(?:\*\*\* Move to: (.+)\n)?", re.MULTILINE)


def events(key: str, tool: str, arguments: object) -> list[Event]:
    """The calls, the reading or the to-do list that a tool call stands for. A patch may be all of its arguments."""
    name, given = tool.lower(), Row.of(arguments)
    texts = (string(arguments), *map(given.string, ("input", "patchText", "patch", "command")))
    if name in ("apply_patch", *EDITORS) and (text := next((each for each in texts if "*** Begin" in each), "")):
        return list(patch(key, text))
    path = next(filter(None, map(given.path, PATHS)), "")
    if name in SHELLS and not given.first(*BACKGROUND):
        return [Call(key, command=given.string("command"))]
    if name in EDITORS and path:
        edits = given.tables("edits") or [given]
        text = "\n".join(filter(None, (edit.string(each) for edit in edits for each in TEXTS)))
        return [Call(key, path=path, text=text)]
    if name in READERS and path:
        return [Opened(path)]
    return [steps(given.tables("todos"))] if name in TODO_LISTS else []


def steps(todos: list[Row]) -> Steps:
    """The open steps of a whole to-do list."""
    left = {str(n): todo for n, todo in enumerate(todos) if todo.get("status") not in CLOSED}
    return Steps({n: todo.prose("content", "description", "step") for n, todo in left.items()})


def patch(key: str, text: str) -> list[Call]:
    """The edits of an `apply_patch` call."""
    _, *parts = PATCHED_FILE.split(text)
    files = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return [edit(key, path.strip(), (moved_to or "").strip(), lines) for path, moved_to, lines in files]


def edit(key: str, path: str, moved_to: str, text: str) -> Call:
    moved_from = usable_path(path) if moved_to else ""
    return Call(key, path=usable_path(moved_to or path), text=text, moved_from=moved_from)


def dialog(key: str, asked: str, answered: str) -> Iterator[Message]:
    """A question that the agent put in a dialog, and the user's answer."""
    if asked and answered:
        yield Message(digest(key, asked), "assistant", asked, "dialog")
        yield Message(digest(key, asked, answered), "user", answered, "dialog")
