"""Stream a transcript from a saved place. It may be huge, half written, damaged or rewritten."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from keptwell.capture import fields
from keptwell.capture.events import Event, Message, digest
from keptwell.capture.transcripts import claude, codex

FORMATS = {"claude-code": claude, "codex": codex}
LONGEST_LINE = 64 << 20
OPENING_ROWS = 200
BATCH_EVENTS = 50
BATCH_BYTES = 4 << 20
SEAL_BYTES = 512


@dataclass(frozen=True, slots=True)
class Place:
    """How far a file has been read. The seal, a hash of the bytes just before, shows if it was since rewritten."""

    offset: int = 0
    seal: str = ""


@dataclass(frozen=True, slots=True)
class Batch:
    events: list[Event]
    place: Place
    damaged: int
    """Lines that were not JSON objects."""


@dataclass(frozen=True, slots=True)
class Transcript:
    path: Path
    client: str
    session: str
    cwd: str
    delegated: bool = False

    @classmethod
    def open(cls, path: Path) -> "Transcript | None":
        """Recognise a file by its first rows. None if it is no transcript, or has no conversation yet."""
        if not path.is_file():
            return None
        client, session, cwd, delegated = "", "", "", False
        with path.open("rb") as file:
            for row in filter(None, islice(_rows(file), OPENING_ROWS)):
                delegated = delegated or codex.is_delegated(row)
                for name, rules in FORMATS.items():
                    if found := rules.identify(row):
                        client, session, cwd = client or name, session or found[0], cwd or found[1]
                if cwd:
                    break
        return cls(path, client, session or path.stem, cwd, delegated) if client else None

    def read(self, start: Place) -> Iterator[Batch]:
        """The events of the complete lines after `start`, a few at a time."""
        with self.path.open("rb") as file:
            if _place(file, start.offset) != start:
                file.seek(0)
            begun = end = file.tell()
            events: list[Event] = []
            damaged = 0
            last: tuple[object, ...] = ()
            for row in _rows(file):
                end, damaged = file.tell(), damaged + (row is None)
                for event in FORMATS[self.client].events(row) if row else ():
                    if isinstance(event, Message):
                        said = (event.role, event.text, fields.table(row and row.get("payload")).get("type"))
                        # Some releases of Codex log each message as both an old and a new kind of event.
                        twin, last = said[:2] == last[:2] and said != last, said
                        if twin:
                            last = ()
                        if twin or self.delegated:
                            continue
                    events.append(event)
                if len(events) >= BATCH_EVENTS or end - begun >= BATCH_BYTES:
                    yield Batch(events, _place(file, end), damaged)
                    begun, events, damaged = end, [], 0
            if end > begun:
                yield Batch(events, _place(file, end), damaged)

    def reaches(self, place: Place) -> bool:
        """Whether the file still holds what it held up to this place."""
        with self.path.open("rb") as file:
            return _place(file, place.offset) == place

    def end(self) -> Place:
        """The place after the last byte, for passing over what is there."""
        with self.path.open("rb") as file:
            return _place(file, file.seek(0, 2))


def _place(file: BinaryIO, offset: int) -> Place:
    """Seal the place at `offset`, and leave the file there."""
    size = min(offset, SEAL_BYTES)
    file.seek(offset - size)
    return Place(offset, digest(file.read(size).hex()) if offset else "")


def _rows(file: BinaryIO) -> Iterator[fields.Row | None]:
    """A row for each complete line: empty if the line is blank, None if it is damaged."""
    while line := file.readline(LONGEST_LINE):
        row = fields.parse(line.decode(errors="replace")) if line.strip() else {}
        while len(line) == LONGEST_LINE and not line.endswith(b"\n"):
            line = file.readline(LONGEST_LINE)
        if row is None and not line.endswith(b"\n"):
            return  # Still being written.
        yield row
