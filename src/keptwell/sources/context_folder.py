"""The `.context` folder of a checkout. Only `note` and `ask` create it, and git sees nothing in it but the notes."""

import os
from contextlib import suppress
from pathlib import Path

from keptwell import atomic
from keptwell.errors import InvalidInput, Refused
from keptwell.scope.context import Context
from keptwell.sources.files import read_bytes

NOTES = "notes.ndjson"
QUERY_CONTEXT = "query-context.md"
LAST_QUERY = "last-query.json"
IGNORE_RULES = f"*\n!{NOTES}\n"


def top_of(context: Context) -> Path:
    if not context.project.folder:
        raise InvalidInput("This needs a project's folder, and the present one is none. Go there, or pass it as cwd.")
    return Path(context.project.folder)


def path_of(top: Path, name: str) -> Path:
    return top / ".context" / name


def read(top: Path, name: str) -> bytes:
    """The file's content, or none if it is missing or a link."""
    with suppress(InvalidInput, Refused):
        return read_bytes(path_of(top, name))
    return b""


def prepare(top: Path, name: str) -> Path:
    """The path to write to. A cloned repository could hold links here, to have some other file overwritten."""
    path = path_of(top, name)
    if path.parent.is_symlink() or path.is_symlink():
        raise Refused(f"{path} leads through a symbolic link, so it was not written. Make it a real file.")
    path.parent.mkdir(exist_ok=True)
    if not os.path.lexists(rules := path.with_name(".gitignore")):
        rules.write_text(IGNORE_RULES, encoding="utf-8", newline="\n")
    return path


def write(top: Path, name: str, text: str) -> None:
    atomic.write(prepare(top, name), text.encode(), mode=0o666, durable=False)
