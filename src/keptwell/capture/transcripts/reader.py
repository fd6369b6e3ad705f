"""Stream a transcript from a saved place. It may be huge, half written, damaged or rewritten."""

import errno
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeGuard, cast

from keptwell.capture.events import Call, Event, Injected, Message, Opened, Outcome, Steps, as_scripted, digest
from keptwell.capture.transcripts import continue_dev, gemini
from keptwell.capture.transcripts.claude import ClaudeParser
from keptwell.capture.transcripts.codex import CodexParser
from keptwell.capture.transcripts.copilot import CopilotParser
from keptwell.capture.transcripts.parser import Header, Parser, Row, UnknownRow, parse

LONGEST_LINE = 64 << 20
LONGEST_DOCUMENT = 256 << 20
OPENING_ROWS = 200
BATCH_EVENTS = 1_000
BATCH_BYTES = 4 << 20
SEAL_BYTES = 512


class Bookmark(NamedTuple):
    """How far a file has been read. The seal, a hash of the bytes just before, shows if it was since rewritten."""

    offset: int = 0
    seal: str = ""


class Batch(NamedTuple):
    events: list[Event]
    start: Bookmark
    place: Bookmark
    """Where it ends."""
    damaged: int
    """Lines that were not JSON objects."""
    unknown: int
    """Rows of a type or a shape that the client is not known to write."""


FORMATS: dict[str, type[Parser]] = {
    "qwen": gemini.QwenParser,  # Its rows have all the marks of Claude Code's, and more.
    "claude-code": ClaudeParser,
    "codex": CodexParser,
    "gemini": gemini.GeminiParser,
    "copilot": CopilotParser,
    "continue": continue_dev.ContinueParser,
}


@dataclass(frozen=True, slots=True)
class Transcript:
    path: Path
    """Without `.zst`: Codex compresses a rollout that has gone cold, which is the same transcript."""
    client: str
    header: Header

    @classmethod
    def open(cls, path: Path) -> "Transcript | None":
        """Recognise a file by its first rows. None if it is no transcript, or has no conversation yet."""
        if not path.is_file():
            return None
        path, client, header = path.with_name(path.name.removesuffix(".zst")), "", Header()
        with _open(path) as file:
            for row in filter(None, (row for row, *_ in islice(_rows(file), OPENING_ROWS))):
                for name, parser in FORMATS.items():
                    if client in ("", name) and (found := parser.identify(row)):
                        known = dict(asdict(header).items() - asdict(Header()).items())
                        client, header = name, replace(found, **known)
                if header.cwd:
                    break
        if not client:
            return None
        header = FORMATS[client].complete(path, header)
        return cls(path, client, replace(header, session=header.session or path.stem))

    @property
    def parser(self) -> type[Parser]:
        return FORMATS[self.client]

    def read(self, start: Bookmark, until: Bookmark | None = None) -> Iterator[Batch]:
        """The events of the complete lines after `start`, and not after `until`, in batches."""
        parser = self.parser()
        with _open(self.path) as file:
            tail = _before(file, start.offset)
            if _place(start.offset, tail) != start:
                start, tail = Bookmark(), _before(file, 0)
            events: list[Event] = []
            end, damaged, unknown = start.offset, 0, 0
            for row, size, last_bytes in _rows(file):
                if until and end + size > until.offset:
                    break
                end, damaged, tail = end + size, damaged + (row is None), (tail + last_bytes)[-SEAL_BYTES:]
                try:
                    if row:
                        self._add(events, parser.events(row), row)
                except UnknownRow:
                    unknown += 1
                # Only what follows an agent's message shows whether it was its reply.
                full = len(events) >= BATCH_EVENTS and not _may_be_reply(events[-1])
                if full or end - start.offset >= BATCH_BYTES:
                    yield Batch(events, start, start := _place(end, tail), damaged, unknown)
                    events, damaged, unknown = [], 0, 0
            if end > start.offset or damaged:
                yield Batch(events, start, _place(end, tail), damaged, unknown)

    def subagents(self) -> list[Path]:
        """The logs that may be those of the subagents that worked for this session."""
        session = re.sub(r"[^\w-]", "_", self.header.session)
        return sorted(self.parser.subagents_folder(self.path, session).rglob("*.jsonl"))

    def _add(self, events: list[Event], new: Iterable[Event], row: Row) -> None:
        for event in (each for each in new if self.header.parent is None or isinstance(each, Call | Outcome)):
            if not (event.at or isinstance(event, Injected)):
                written = None if self.parser.is_timed else datetime.fromtimestamp(self.path.stat().st_mtime, UTC)
                event = replace(event, at=written or self.parser.time(row))
            if isinstance(event, Call | Opened | Steps) and events and _may_be_reply(said := events[-1]):
                events[-1] = replace(said, narration=True)
            events.append(as_scripted(event) if self.header.scripted else event)

    def reaches(self, place: Bookmark) -> bool:
        """Whether the file still holds what it held up to this place."""
        with _open(self.path) as file:
            return _place(place.offset, _before(file, place.offset)) == place

    def end(self) -> Bookmark:
        """The place after the last byte, for passing over what is there."""
        with _open(self.path) as file:
            return _place(end := file.seek(0, 2), _before(file, end))


def _may_be_reply(event: Event) -> TypeGuard[Message]:
    return isinstance(event, Message) and event.role == "assistant" and not event.narration


@contextmanager
def _open(path: Path) -> Iterator[BinaryIO]:
    """The transcript as lines, whether it is kept so, compressed, or as one JSON document."""
    if path.suffix == ".json":
        with path.open("rb") as file:
            document = parse(file.read(LONGEST_DOCUMENT).decode(errors="replace")) or Row()
        if rows := next(filter(None, (parser.rows(document) for parser in FORMATS.values())), None):
            yield io.BytesIO("".join(f"{json.dumps(row)}\n" for row in rows).encode())
            return
    compressed = path.with_name(f"{path.name}.zst")
    if path.exists() or not compressed.exists():
        with path.open("rb") as file:
            yield file
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(compressed) as unpacked:
            yield cast(BinaryIO, unpacked)
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(errno.EIO, f"it cannot be decompressed ({error})", str(compressed)) from error


def _before(file: BinaryIO, offset: int) -> bytes:
    """The bytes that seal the place at `offset`. The file is left there."""
    size = min(offset, SEAL_BYTES)
    file.seek(offset - size)
    return file.read(size)


def _place(offset: int, tail: bytes) -> Bookmark:
    return Bookmark(offset, digest(tail.hex()) if offset else "")


def _rows(file: BinaryIO) -> Iterator[tuple[Row | None, int, bytes]]:
    """For each complete line its row, empty if it is blank and None if it is damaged, its size and its last bytes."""
    try:
        while line := file.readline(LONGEST_LINE):
            row = Row() if line.isspace() else parse(line.decode(errors="replace"))
            size, tail = len(line), line[-SEAL_BYTES:]
            while len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                line = file.readline(LONGEST_LINE)
                size, tail = size + len(line), (tail + line[-SEAL_BYTES:])[-SEAL_BYTES:]
            if row is None and not line.endswith(b"\n"):
                return  # Still being written.
            yield row, size, tail
    except EOFError:  # A compressed file that was cut short.
        yield None, 0, b""
