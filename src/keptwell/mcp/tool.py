"""How a function becomes a tool: a flat JSON schema from its annotations, and arguments coerced to fit it."""

import inspect
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NewType, Union, cast, get_args, get_origin

from keptwell.errors import InvalidInput
from keptwell.memory import Memory
from keptwell.recall.render import escape
from keptwell.sources.files import check_visit
from keptwell.text.clean import clean

# Clients differ in what they accept (no `$ref`, no unions) and in what they send (numbers and lists as strings).

Schema = dict[str, Any]
Loose = NewType("Loose", object)
"""Declared as a string, but passed on as it came: text, or any JSON value."""
NumberOrUid = NewType("NumberOrUid", int)
"""Declared as an integer, but passed on as it came, so that a uid will do as well."""
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object"}
_LOOSE_TYPES = {Loose: "string", NumberOrUid: "integer"}
_EXPECTED = {"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false"}
PodScope = Annotated[Loose, "auto (this project), global (all projects), or pod names"]
AUTO = Loose("auto")
Cwd = Annotated[str | None, "Project folder"]
Lines = Iterable[str]
Handler = Callable[..., str | Lines]
"""Its reply is sent as it is, unless it is lines. Those are escaped, so that stored text cannot pass for markup."""
PLACE = {
    "namespace": {"type": "string"},
    "cwd": {"type": "string", "description": "Project folder"},
    "workspace": {"type": "string"},
}
"""The parameters that every tool takes, whether or not it lists them."""


def between(least: int, most: int) -> Schema:
    """Bounds for a number, in `Annotated`."""
    return {"minimum": least, "maximum": most}


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    handler: Handler
    parameters: dict[str, Schema]
    """The handler takes a `Memory`, and these by keyword."""
    required: Sequence[str] = ()
    loose: Sequence[str] = ()
    """The parameters that are passed on as they came."""
    read_only: bool = False
    destructive: bool = False
    open_world: bool = False
    cwd: bool = False
    """Whether it depends on the project, and so lists `cwd`."""
    namespace: bool = False
    """Whether it lists `namespace`, the other spelling of `workspace`."""

    @property
    def schema(self) -> Schema:
        listed = {"namespace": self.namespace, "cwd": self.cwd, "workspace": True}
        place = {name: each for name, each in PLACE.items() if listed[name]}
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": self.parameters | place, **required}

    def __call__(self, memory: Memory, arguments: Mapping[str, Any]) -> str:
        given = self._coerced(arguments)
        place = {name: given.pop(name) for name in PLACE if name in given and name not in self.parameters}
        workspace = place.get("workspace") or place.get("namespace")
        if workspace != place.get("namespace", workspace):
            raise InvalidInput("`workspace` and `namespace` are one thing. Give just one of them.")
        # A call that names its folder means that project alone, wherever else the session has been.
        view = memory.using(workspace=workspace, cwd=place.get("cwd"), session_in_scope="cwd" not in place)
        reply = self.handler(view, **given)
        return reply if isinstance(reply, str) else escape("\n".join(reply))

    def _coerced(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        known = PLACE | self.parameters
        # An empty string for an optional parameter is how many models leave it out.
        given = {name: each for name, each in arguments.items() if each not in (None, "")}
        given |= {name: "" for name in self.required if arguments.get(name) == ""}
        for name in given.keys() - known.keys():
            near = get_close_matches(name, self.parameters, 1)
            hint = f"Did you mean `{near[0]}`?" if near else f"It takes: {', '.join(self.parameters)}."
            raise InvalidInput(f"There is no parameter `{clean(name)[:60]}`. {hint}")
        for name in self.required:
            if name not in given:
                raise InvalidInput(f"`{name}` is required: give {_expected(known[name])}.")
        for name, value in given.items():
            try:
                given[name] = value if name in self.loose else _coerce(known[name], value)
            except (ValueError, OverflowError, RecursionError):
                shown = clean(json.dumps(value, ensure_ascii=False)[:80])
                raise InvalidInput(f"`{name}` must be {_expected(known[name])}, not {shown}.") from None
        return given


def tool(**traits: Any) -> Callable[[Handler], Tool]:
    """Make a tool of a function: its name, its docstring, and its parameters after the first."""

    def make(handler: Handler) -> Tool:
        _, *own = inspect.signature(handler).parameters.values()
        schemas = {each.name: _schema(each.annotation) for each in own}
        for each in own:
            if each.default not in (each.empty, None):
                schemas[each.name]["default"] = each.default
        return Tool(
            name=handler.__name__,
            description=" ".join((handler.__doc__ or "").split()),
            handler=handler,
            parameters=schemas,
            required=[each.name for each in own if each.default is each.empty],
            loose=[name for name, schema in schemas.items() if schema.pop("loose", False)],
            **traits,
        )

    return make


def _schema(hint: Any) -> Schema:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        schema = _schema(parts[0])
        for note in parts[1:]:
            schema |= note if isinstance(note, dict) else {"description": note}
        return schema
    if origin in (Union, UnionType):
        [only] = [part for part in parts if part is not NoneType]
        return _schema(only)
    if origin is Literal:
        return {"type": "string", "enum": list(parts)}
    if origin is list:
        return {"type": "array", "items": _schema(parts[0])}
    if hint in _LOOSE_TYPES:
        return {"type": _LOOSE_TYPES[hint], "loose": True}
    return {"type": _TYPES[origin or hint]}


def _coerce(schema: Schema, value: Any) -> Any:
    kind = schema.get("type")
    if kind == "string":
        return _text(schema, value)
    if isinstance(value, str):
        with suppress(ValueError):
            parsed = json.loads(value.lower() if kind == "boolean" else value)
            value = parsed if kind != "array" or isinstance(parsed, list) else value
    if kind == "array":
        return [_coerce(schema.get("items", {}), item) for item in (value if isinstance(value, list) else [value])]
    if kind in ("integer", "number"):
        return _number(schema, value)
    if (kind == "boolean" and value not in (True, False)) or (kind == "object" and not isinstance(value, dict)):
        raise ValueError
    return bool(value) if kind == "boolean" else value


def _text(schema: Schema, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError
    if "enum" not in schema:
        return str(value)
    choices: list[str] = schema["enum"]
    for choice in choices:
        if str(choice).lower() == str(value).strip().lower():
            return choice
    raise ValueError


def _number(schema: Schema, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError
    if not schema.get("minimum", -(2**62)) <= value <= schema.get("maximum", 2**62) or not math.isfinite(value):
        raise ValueError
    if schema["type"] == "integer" and value != int(value):
        raise ValueError
    return int(value) if schema["type"] == "integer" else value


def _expected(schema: Schema) -> str:
    if "enum" in schema:
        return f"one of {', '.join(map(str, schema['enum']))}"
    if schema.get("type") == "array":
        return f"a list, each item {_expected(schema.get('items', {}))}"
    bounds = f" from {schema['minimum']} to {schema['maximum']}" if {"minimum", "maximum"} <= schema.keys() else ""
    return _EXPECTED.get(schema.get("type", ""), "a JSON object") + bounds


def scope_of(value: object) -> Sequence[str]:
    """A `podScope` arrives as a list, as a list in JSON text, or as names with commas between."""
    if not isinstance(value, str):
        return cast(Sequence[str], value)  # the filter checks it
    if value.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(value))
    return [name.strip() for name in value.split(",")]


def working_in(memory: Memory, cwd: str | None) -> Memory:
    """For a tool that reads or writes files, in a folder that an agent may name. It may not name just any."""
    there = memory.using(cwd=cwd, session_in_scope=cwd is None)
    check_visit(memory.context, there.context)
    return there
