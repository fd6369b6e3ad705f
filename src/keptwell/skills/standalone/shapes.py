"""Validation for the part of JSON Schema that skills use.

It has no `pattern` and no `$ref`: both would let a skill's author make the host do unbounded work.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

JSON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
YES_AND_NO = {"y": "true", "yes": "true", "n": "false", "no": "false"}
SURROGATE = re.compile(r"[\ud800-\udfff]")
BOUNDS = {
    "string": ("minLength", "maxLength", " characters"),
    "array": ("minItems", "maxItems", " items"),
    "integer": ("minimum", "maximum", ""),
    "number": ("minimum", "maximum", ""),
}


def misfits(value: Any, schema: dict[str, Any], where: str = "the value") -> Iterator[str]:
    """Say each way in which `value` does not fit `schema`."""
    kind = schema["type"]
    is_a = isinstance(value, JSON_TYPES[kind]) and isinstance(value, bool) == (kind == "boolean")
    if not is_a or (isinstance(value, float) and not math.isfinite(value)):
        yield f"{where} must be of type {kind}, not {json.dumps(value, default=str)[:60]}"
        return
    if kind == "string" and not is_unicode(value):
        yield f"{where} must be valid Unicode"
    if "enum" in schema and value not in schema["enum"]:
        yield f"{where} must be one of {json.dumps(schema['enum'])}"
    if kind in BOUNDS:
        low, high, unit = BOUNDS[kind]
        size, verb = (len(value), "have") if unit else (value, "be")
        if size < schema.get(low, size):
            yield f"{where} must {verb} at least {schema[low]}{unit}"
        if size > schema.get(high, size):
            yield f"{where} must {verb} at most {schema[high]}{unit}"
    if kind == "array":
        yield from _misfit_items(value, schema, where)
    if kind == "object":
        yield from _misfit_fields(value, schema, where)


def from_text(value: Any, schema: dict[str, Any]) -> Any:
    """Read a value that may have been sent as JSON text. Text that is wanted stays text."""
    if not isinstance(value, str) or schema["type"] == "string":
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def from_typed(text: str, schema: dict[str, Any]) -> Any:
    """Read a person's answer, in which yes and no are booleans too."""
    return from_text(YES_AND_NO.get(text.strip().lower(), text) if schema["type"] == "boolean" else text, schema)


def is_unicode(text: str) -> bool:
    """A lone surrogate, from JSON or from a file's name, cannot enter the sandbox."""
    return SURROGATE.search(text) is None


def _misfit_items(items: list[Any], schema: dict[str, Any], where: str) -> Iterator[str]:
    if schema.get("uniqueItems") and len({repr(item) for item in items}) < len(items):
        yield f"{where} must not repeat an item"
    if "items" in schema:
        for index, item in enumerate(items):
            yield from misfits(item, schema["items"], f"{where}[{index}]")


def _misfit_fields(fields: dict[str, Any], schema: dict[str, Any], where: str) -> Iterator[str]:
    known = schema.get("properties", {})
    others = schema.get("additionalProperties", True)
    for name in schema.get("required", ()):
        if name not in fields:
            yield f"{where} must have {name!r}"
    for name, field in fields.items():
        wanted = known.get(name, others)
        if wanted is False:
            yield f"{where} cannot have {name!r}, only {', '.join(known) or 'nothing'}"
        elif wanted is not True:
            yield from misfits(field, wanted, f"{where}[{name!r}]")
