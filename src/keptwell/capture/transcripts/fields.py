"""Read the clients' JSON, whose formats are internal to them: any field may be missing or of another type."""

import json
import os
import re
from typing import Any
from urllib.parse import unquote

from keptwell.text.clean import clean

Row = dict[str, Any]
TEXT_BLOCKS = ("text", "input_text", "output_text")
_JSON = json.JSONDecoder(strict=False)
UNUSABLE_IN_PATH = re.compile(r"\0|[^/\\]{256}")


def parse(source: str) -> Row | None:
    """The JSON object in `source`, or None if it holds anything else."""
    try:
        value = _JSON.decode(source.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def table(value: object) -> Row:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def path(value: object) -> str:
    """Empty for what no file system would take as a path."""
    try:
        encoded = os.fsencode(string(value))
    except UnicodeError:
        return ""
    return "" if len(encoded) > 4000 or UNUSABLE_IN_PATH.search(string(value)) else string(value)


def folder(value: object) -> str:
    """From a path or a `file:` URL. Editors write /c:/shop on Windows."""
    given = string(value)
    given = unquote(given.removeprefix("file://")) if given.startswith("file://") else given
    return path(re.sub(r"^/(?=[A-Za-z]:)", "", given))


def prose(content: object) -> str:
    """The text of a message's content, which is a string or a list of strings and blocks."""
    parts = map(_text, content) if isinstance(content, list) else [string(content)]
    return clean("\n\n".join(filter(None, parts))).strip()


def _text(block: object) -> str:
    is_text = string(table(block).get("type")).lower() in TEXT_BLOCKS
    return string(table(block).get("text") if is_text else block)
