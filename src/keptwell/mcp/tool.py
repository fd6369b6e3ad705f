"""What a tool is, and how a function becomes one."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from keptwell.errors import InvalidInput
from keptwell.mcp.parameters import Schema, coerce, describe
from keptwell.memory import Memory
from keptwell.sources.confinement import check_visit

Handler = Callable[..., str]
Cwd = Annotated[str | None, "Project folder"]
_PLACE = {"type": "object", "properties": {name: {"type": "string"} for name in ("workspace", "namespace", "cwd")}}


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    schema: Schema
    """The handler's own parameters. The handler takes a `Memory`, and these by keyword."""
    handler: Handler
    read_only: bool = False
    destructive: bool = False
    open_world: bool = False
    cwd: bool = False
    """Whether it depends on the project, and so lists `cwd`."""
    namespace: bool = False
    """Whether it lists `namespace`, the other spelling of `workspace`."""
    loose: frozenset[str] = frozenset()

    @property
    def listed_schema(self) -> Schema:
        place: Schema = {"namespace": {"type": "string"}} if self.namespace else {}
        if self.cwd:
            place["cwd"] = {"type": "string", "description": "Project folder"}
        return self.schema | {
            "properties": self.schema.get("properties", {}) | place | {"workspace": {"type": "string"}}
        }

    def __call__(self, memory: Memory, arguments: Mapping[str, Any]) -> str:
        own = self.schema.get("properties", {})
        placing = {name for name in arguments if name in _PLACE["properties"] and name not in own}
        place = coerce(_PLACE, {name: arguments[name] for name in placing})
        given = coerce(
            self.schema, {name: value for name, value in arguments.items() if name not in placing}, self.loose
        )
        workspaces = {place[name] for name in ("workspace", "namespace") if name in place}
        if len(workspaces) > 1:
            raise InvalidInput("`workspace` and `namespace` are one thing. Give just one of them.")
        # A call that names its folder means that project alone, wherever else the session has been.
        view = memory.using(
            workspace=next(iter(workspaces), None), cwd=place.get("cwd"), session_in_scope="cwd" not in place
        )
        return self.handler(view, **given)


def tool(**traits: Any) -> Callable[[Handler], Tool]:
    """Make a tool of a function: its name, its docstring, and its parameters after the first."""

    def make(handler: Handler) -> Tool:
        schema, loose = describe(handler)
        description = " ".join((inspect.getdoc(handler) or "").split())
        return Tool(
            name=handler.__name__, description=description, schema=schema, handler=handler, loose=loose, **traits
        )

    return make


def working_in(memory: Memory, cwd: str | None) -> Memory:
    """For a tool that reads or writes files, in a folder that an agent may name. It may not name just any."""
    there = memory.using(cwd=cwd, session_in_scope=cwd is None)
    check_visit(memory.context, there.context)
    return there
