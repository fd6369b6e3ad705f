"""Edit one named item in a top-level list of a YAML file, and leave every other character alone."""

import json
from contextlib import suppress
from typing import Any

import yaml

Keys = tuple[str, str]
"""The key of the list, and the name of the item."""


def get(text: str, keys: Keys) -> Any:
    return next((item for item in _items(_load(text), keys[0]) if _is_named(item, keys[1])), None)


def put(text: str, keys: Keys, fields: dict[str, Any]) -> str:
    """Add the item at the head of the list, in place of any with its name."""
    key, item = keys[0], {"name": keys[1]} | fields
    if get(text, keys) == item:
        return text
    text = drop(text, keys)
    document, found, line = _load(text), _find(text, key), json.dumps(item, ensure_ascii=False)
    if found is None:
        edited = f"{text.rstrip()}\n{key}:\n  - {line}\n".lstrip("\n")
    elif not isinstance(node := found[1], yaml.SequenceNode):
        blank = text[: node.start_mark.index] + text[node.end_mark.index :]
        ended = blank if blank.endswith("\n") else f"{blank}\n"
        edited = _insert(ended, _next_line(blank, node.start_mark.index), f"  - {line}\n")
    elif node.flow_style:
        edited = _insert(text, node.start_mark.index + 1, f"{line}, " if node.value else line)
    else:
        dash = _dash(text, node.value[0])
        edited = _insert(text, dash, f"- {line}\n{text[_line_start(text, dash) : dash]}")
    return _checked(edited, document, key, [item, *_items(document, key)])


def drop(text: str, keys: Keys) -> str:
    key, name = keys
    document, found = _load(text), _find(text, key)
    items = _items(document, key)
    index = next((index for index, item in enumerate(items) if _is_named(item, name)), None)
    if index is None or found is None:
        return text
    label, sequence = found
    node = sequence.value[index]
    if sequence.flow_style:
        edited = text[: node.start_mark.index] + text[node.end_mark.index :].removeprefix(",").lstrip(" ")
    else:
        edited = text[: _line_start(text, _dash(text, node))] + text[_next_line(text, _end(node) - 1) :]
        start, end = label.start_mark.index, _next_line(edited, label.start_mark.index)
        if len(items) == 1 and edited[start:end].strip() == f"{key}:":
            edited = edited[:start] + edited[end:]
    return _checked(edited, document, key, items[:index] + items[index + 1 :])


def _load(text: str) -> dict[str, Any]:
    try:
        document = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"it is not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from None
    if not isinstance(document, dict):
        raise ValueError("it is not a YAML mapping")
    return document


def _items(document: dict[str, Any], key: str) -> list[Any]:
    items = document.get(key) or []
    if not isinstance(items, list):
        raise ValueError(f"{key} is not a list")
    return items


def _is_named(item: object, name: str) -> bool:
    return isinstance(item, dict) and item.get("name") == name


def _find(text: str, key: str) -> tuple[Any, Any] | None:
    root = yaml.compose(text, yaml.SafeLoader)
    return next((pair for pair in getattr(root, "value", ()) if pair[0].value == key), None)


def _checked(edited: str, before: dict[str, Any], key: str, items: list[Any]) -> str:
    """YAML has too many spellings to edit them all, so prove that this edit did only what was meant."""
    with suppress(ValueError):
        after = _load(edited)
        if _items(after, key) == items and {**after, key: None} == {**before, key: None}:
            return edited
    raise ValueError(f"{key} is written in a way that Keptwell cannot edit")


def _end(node: Any) -> int:
    """Where a node's own text ends. A block's end mark also takes in the comments after it."""
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])


def _dash(text: str, item: Any) -> int:
    return text.rfind("-", 0, item.start_mark.index)


def _line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def _next_line(text: str, position: int) -> int:
    return (text + "\n").index("\n", position) + 1


def _insert(text: str, position: int, addition: str) -> str:
    return text[:position] + addition + text[position:]
