"""The files of an import or an export: their lines, and each field's value as it is written there."""

import io
import json
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from keptwell import atomic, limits
from keptwell.errors import InvalidInput, Refused, StoreError
from keptwell.store.tables import Column
from keptwell.text.clean import NotText, clean, decode
from keptwell.text.redact import redact
from keptwell.text.times import from_micros, moment, to_micros

Entry = dict[str, Any]
Line = tuple[int, Entry]
"""A line's number and its object."""
MARKDOWN = (".md", ".markdown", ".mdc", ".mdx")


def entries(path: Path) -> Generator[Line, None, None]:
    """The lines of a file of any size in one of JSON's encodings."""
    try:
        with (
            path.open("rb") as file,
            io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), "surrogateescape") as lines,
        ):
            for number, line in enumerate(lines, 1):
                if line.strip():
                    with at_line(path, number):
                        entry = _object(json.loads(line.encode()))
                    yield number, entry
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError:
        raise InvalidInput(f"{path} is cut short in the middle of a character. Nothing was imported.") from None


def read_text(path: Path) -> str:
    """The clean text of a file that is within the limit."""
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise Refused(f"{path} is over the limit of {limits.FILE_BYTES >> 20} MB. Nothing was imported.")
        return clean(decode(path.read_bytes()))
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except NotText as error:
        raise InvalidInput(f"{path}: {error}. Nothing was imported.") from None


def objects(path: Path) -> list[Line]:
    """The objects of a file as people save it: a line each, indented, or in one array."""
    from keptwell.sources.readers.structured import json_values

    text, found = read_text(path), []
    try:
        values = list(json_values(text.replace("\N{NO-BREAK SPACE}", " ")))
    except (ValueError, InvalidInput, Refused) as error:
        raise InvalidInput(f"{path}: {error}. Nothing was imported.") from None
    for number, value in values:
        with at_line(path, number):
            found += [(number, _object(each)) for each in (value if isinstance(value, list) else [value])]
    return found


def _object(value: object) -> Entry:
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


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


# A field's value as an export writes it, and back.

_EXPECTED = {
    "integer": "a whole number",
    "number": "a number",
    "flag": "true or false",
    "list": "a list of text",
    "object": "an object",
    "commit": "a commit's full hash",
}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def written(column: Column, value: Any) -> Any:
    if value is None:
        return None
    if column.kind == "time":
        return from_micros(value).isoformat()
    if column.kind in ("list", "object"):
        return json.loads(value)
    return bool(value) if column.kind == "flag" else value


def stored(column: Column, value: Any) -> Any:
    """Raises ValueError with what is wrong. A reference stays a uid."""
    match column.kind, value:
        case _, None if column.optional:
            return None
        case "flag", bool():
            return int(value)
        case "number", _ if _is_number(value):
            return value
        case "integer", _ if _is_number(value) and value == int(value):
            return int(value)  # some tools that rewrite JSON make 3.0 of 3
        case "list", list() if all(isinstance(each, str) for each in value):
            return _json_text(value)
        case "object", dict():
            return _json_text(value)
        case "prose", str():
            return redact(clean(value))
        case "commit", str() if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value):
            return value
        case "time", str() if not _UNSTORABLE.search(value):
            return to_micros(moment(value, f"`{column.name}`"))
        case "text" | "reference", str() if value in (column.choices or [value]) and not _UNSTORABLE.search(value):
            return value
    expected = f"one of {', '.join(column.choices)}" if column.choices else _EXPECTED.get(column.kind, "text")
    raise ValueError(f"`{column.name}` must be {expected}")


def _json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode("utf-8", "replace").decode()


def _is_number(value: Any) -> bool:
    """One that every store can hold, which is neither infinite nor NaN."""
    return type(value) in (int, float) and abs(value) < 2**63
