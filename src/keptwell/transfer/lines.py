"""JSON Lines files: read with line numbers, and written whole or not at all."""

import io
import json
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from keptwell import atomic
from keptwell.errors import InvalidInput, Refused, StoreError

Entry = dict[str, Any]
_WIDE = (b"\xff\xfe", b"\xfe\xff")


def entries(path: Path) -> Generator[tuple[int, Entry], None, None]:
    """Each line's number and object. Windows shells redirect to UTF-16, so that is read too."""
    try:
        with path.open("rb") as file:
            wide = file.peek(2)[:2] in _WIDE
            lines: Iterable[str | bytes] = io.TextIOWrapper(file, "utf-16", "replace") if wide else file
            for number, line in enumerate(lines, 1):
                with at_line(path, number):
                    entry = _parsed(line)
                if entry is not None:
                    yield number, entry
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error


def _parsed(line: str | bytes) -> Entry | None:
    text = line if isinstance(line, str) else line.decode("utf-8-sig")
    if not text.strip():
        return None
    if not isinstance(entry := json.loads(text), dict):
        raise ValueError("it is not a JSON object")
    return entry


@contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    """Blame what goes wrong inside on a line of the file."""
    try:
        yield
    except (json.JSONDecodeError, RecursionError):
        raise bad_line(path, number, "it is cut short or is not JSON") from None
    except UnicodeError:
        raise bad_line(path, number, "it is not UTF-8. Save the file in that encoding") from None
    except (ValueError, InvalidInput, Refused) as error:
        raise bad_line(path, number, str(error).rstrip(".")) from None


def bad_line(path: Path, number: int, cause: str) -> InvalidInput:
    return InvalidInput(f"{path}, line {number}: {cause}. Nothing was imported.")


def line_of(entry: Entry) -> str:
    return json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n"


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a private file that takes the place of `path` only once it is complete."""
    try:
        with atomic.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
            yield file
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from error
