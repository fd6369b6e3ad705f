"""Edit one value of a JSON file, which may have comments and trailing commas, and leave every other character alone."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Keys = Sequence[str | int]

GAP = re.compile(r"(?:[ \t\r\n]+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)
CLOSERS = {"{": "}", "[": "]"}
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    """A key and its value, or an item of a list, and where it is in the text."""

    key: str | int
    value: Any
    start: int
    value_start: int
    end: int
    comma: int | None


def load(text: str) -> dict[str, Any]:
    if _skip(text, 0) == len(text):
        return {}
    value, end = _value(text, _skip(text, 0))
    if _skip(text, end) != len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def get(text: str, keys: Keys) -> Any:
    """Return the value at `keys`, or None."""
    value: Any = load(text)
    for depth, key in enumerate(keys):
        if isinstance(key, str) and isinstance(value, dict):
            value = value.get(key)
        elif isinstance(key, int) and isinstance(value, list):
            value = value[key] if key < len(value) else None
        else:
            expected = "an object" if isinstance(key, str) else "a list"
            raise ValueError(f"{'.'.join(map(str, keys[:depth]))} is not {expected}")
        if value is None:
            break
    return value


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a value, making its parents. An index at the end of a list appends."""
    if get(text, keys) == value:
        return text
    if _skip(text, 0) == len(text):
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    *parents, key = keys
    if get(text, parents) is None:
        return put(text, parents, {key: value} if isinstance(key, str) else [value])
    members, opening, closing = _container(text, parents)
    if old := _named(members, key):
        return text[: old.value_start] + _render(text, value, _indent(text, old.start)) + text[old.end :]
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    last = members[-1] if members else None
    edge = len(text[:closing].rstrip())
    if last and "\n" not in text[opening:closing]:
        addition = " " + label + json.dumps(value, ensure_ascii=False)
    else:
        outer = _indent(text, opening)
        indent = _indent(text, last.start) if last else outer + _indent_unit(text)
        addition = f"\n{indent}{label}{_render(text, value, indent)}"
        if not last:
            return f"{text[:edge]}{addition}\n{outer}{text[closing:]}"
    if last.comma is not None:
        return f"{text[:edge]}{addition},{text[edge:]}"
    return f"{text[: last.end]},{text[last.end : edge]}{addition}{text[edge:]}"


def drop(text: str, keys: Keys) -> str:
    """Remove a value, and the parents that this leaves with nothing in them, not even a comment."""
    *parents, key = keys
    if not get(text, parents):
        return text
    members, _, _ = _container(text, parents)
    member = _named(members, key)
    if member is None:
        return text
    if member.comma is not None:
        text = text[: member.comma] + text[member.comma + 1 :]
    before, after = text[: member.start].rstrip(" \t"), text[member.end :]
    text = (before.removesuffix("\n") if after.lstrip(" \t").startswith("\n") else before) + after
    if member.comma is None and len(members) > 1 and (comma := members[-2].comma) is not None:
        text = text[:comma] + text[comma + 1 :]
    _, opening, closing = _container(text, parents)
    if text[opening + 1 : closing].strip():
        return text
    return drop(text, parents) if parents else text[: opening + 1] + text[closing:]


def drop_all(text: str, places: Sequence[Keys]) -> str:
    """Remove several values, given in the order of the text."""
    for keys in reversed(places):
        text = drop(text, keys)
    return text


def _skip(text: str, position: int) -> int:
    gap = GAP.match(text, position)
    return gap.end() if gap else position


def _value(text: str, start: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except ValueError:
        if text[start : start + 1] not in CLOSERS:
            raise
    members, closing = _members(text, start)
    values = {member.key: member.value for member in members}
    return values if text[start] == "{" else list(values.values()), closing + 1


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """Read the object or list that opens here. Return its members, and where it closes."""
    members: list[_Member] = []
    position = _skip(text, opening + 1)
    while not text.startswith(CLOSERS[text[opening]], position):
        if members and members[-1].comma is None:
            raise json.JSONDecodeError("Expecting ',' delimiter", text, position)
        key, value_start = _key(text, position) if text[opening] == "{" else (len(members), position)
        value, end = _value(text, value_start)
        following = _skip(text, end)
        comma = following if text.startswith(",", following) else None
        members.append(_Member(key, value, position, value_start, end, comma))
        position = following if comma is None else _skip(text, comma + 1)
    return members, position


def _key(text: str, start: int) -> tuple[str, int]:
    key, end = _DECODER.raw_decode(text, start)
    colon = _skip(text, end)
    if not isinstance(key, str) or not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting a name and ':'", text, start)
    return key, _skip(text, colon + 1)


def _container(text: str, keys: Keys) -> tuple[list[_Member], int, int]:
    opening = _skip(text, 0)
    members, closing = _members(text, opening)
    for key in keys:
        opening = {member.key: member.value_start for member in members}[key]
        members, closing = _members(text, opening)
    return members, opening, closing


def _named(members: list[_Member], key: str | int) -> _Member | None:
    return next((member for member in reversed(members) if member.key == key), None)


def _indent(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_unit(text: str) -> str:
    first = FIRST_INDENT.search(text)
    return first[0] if first else "  "


def _render(text: str, value: Any, indent: str) -> str:
    return json.dumps(value, indent=_indent_unit(text), ensure_ascii=False).replace("\n", "\n" + indent)
