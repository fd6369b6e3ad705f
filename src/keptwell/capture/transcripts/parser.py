"""The rows that clients write, and what each client's parser of them must do. `reader.FORMATS` lists the parsers."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from keptwell.capture.events import Event
from keptwell.errors import InvalidInput
from keptwell.text.clean import clean
from keptwell.text.times import moment

TEXT_BLOCKS = ("text", "input_text", "output_text")
UNUSABLE_IN_PATH = re.compile(r"\0|[^/\\]{256}")
_JSON = json.JSONDecoder(strict=False)


class Row(dict[str, Any]):
    """A JSON object from a client. Its format is internal to the client: any field may be missing or of another type.

    Each method gives a field as one type, or else an empty value. Of several names, the first that has a value counts.
    """

    @classmethod
    def of(cls, value: object) -> "Row":
        return cls(value if isinstance(value, dict) else ())

    def first(self, *names: str) -> object:
        return next(filter(None, map(self.get, names)), None)

    def only(self, *names: str) -> "Row":
        return Row({name: self.get(name) for name in names})

    def table(self, *names: str) -> "Row":
        return Row.of(self.first(*names))

    def tables(self, name: str) -> list["Row"]:
        items = self.get(name)
        return [Row(item) for item in items if isinstance(item, dict)] if isinstance(items, list) else []

    def string(self, *names: str) -> str:
        return string(self.first(*names))

    def path(self, *names: str) -> str:
        return usable_path(self.string(*names))

    def prose(self, *names: str) -> str:
        return prose(self.first(*names))


def parse(source: str) -> Row | None:
    """The JSON object in `source`, or None if it holds anything else."""
    try:
        value = _JSON.decode(source.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return Row(value) if isinstance(value, dict) else None


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def usable_path(path: str) -> str:
    """Empty for what no file system would take as a path."""
    try:
        return "" if len(os.fsencode(path)) > 4000 or UNUSABLE_IN_PATH.search(path) else path
    except UnicodeError:
        return ""


def folder_path(given: str) -> str:
    """From a path or a `file:` URL. Editors write /c:/shop on Windows."""
    given = unquote(given.removeprefix("file://")) if given.startswith("file://") else given
    return usable_path(re.sub(r"^/(?=[A-Za-z]:)", "", given))


def prose(content: object) -> str:
    """The text of a message's content, which is a string or a list of strings and blocks."""
    parts = map(_text, content) if isinstance(content, list) else [string(content)]
    return clean("\n\n".join(filter(None, parts))).strip()


def _text(block: object) -> str:
    row = Row.of(block)
    return row.string("text") if row.string("type").lower() in TEXT_BLOCKS else string(block)


@dataclass(frozen=True, slots=True)
class Header:
    """What a transcript's first rows say of the conversation."""

    session: str = ""
    cwd: str = ""
    branch: str = ""
    scripted: bool = False
    """Its prompts come from a script."""
    parent: str | None = None
    """In a subagent's thread, where the "user" is another agent: the session that it works for, empty if unknown."""
    remote: str = ""
    commit: str = ""
    """With `remote`, it tells the project of a folder that is gone."""


class UnknownRow(Exception):
    """A row of a type, or a shape, that the client is not known to write."""


class Parser(ABC):
    """Reads one client's rows in order, from any row on."""

    is_timed = True
    """If its rows have no times, the file's own stands in."""
    once_told_by_hooks = False
    """Whether a store of format 5 may hold its conversations from hooks, and not from transcripts."""

    @staticmethod
    @abstractmethod
    def identify(row: Row) -> Header | None:
        """What the row says of the conversation, or None if it is not this client's."""

    @abstractmethod
    def events(self, row: Row) -> Iterable[Event]:
        """The reader gives them the row's `time`, unless they have their own. Raises `UnknownRow`."""

    @staticmethod
    def time(row: Row) -> datetime | None:
        with suppress(InvalidInput):
            at = moment(row.string("timestamp"))
            return at if 1970 < at.year < 9000 else None  # Programs write the calendar's first or last day for none.
        return None

    @staticmethod
    def complete(file: Path, header: Header) -> Header:
        """The header, with what only the file's place or its later rows tell."""
        return header

    @staticmethod
    def subagents_folder(file: Path, session: str) -> Path:
        return file.with_suffix("") / "subagents"

    @staticmethod
    def rows(document: Row) -> list[Row]:
        """The rows of a conversation that is kept as one JSON document. Empty if it is not this client's."""
        return []
