"""What each client's parser of transcripts must do. `reader.FORMATS` lists them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from keptwell.capture.events import Event
from keptwell.capture.transcripts.fields import Row, string
from keptwell.errors import InvalidInput
from keptwell.text.times import moment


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

    def __init__(self, header: Header) -> None:
        self._header = header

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
            at = moment(string(row.get("timestamp")))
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
