"""The type of an input, an output or a slot's answer."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}


class Shape(BaseModel):
    """A JSON Schema with only these keywords. Test patterns in a check step."""

    model_config = ConfigDict(extra="forbid", frozen=True, alias_generator=to_camel, serialize_by_alias=True)

    type: Literal["string", "integer", "number", "boolean", "array", "object"]
    description: str | None = None
    default: Any = Field(default=None, description="Makes an input optional.")
    format: Literal["path"] | None = Field(
        default=None, description="An input that is a file; it is taken from the task if that names one."
    )
    enum: list[str | int] | None = None
    items: "Shape | None" = None
    properties: "dict[str, Shape] | None" = None
    required: list[str] | None = None
    additional_properties: "bool | Shape | None" = None
    minimum: int | float | None = None
    maximum: int | float | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None
    unique_items: bool | None = None

    def json_schema(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def annotation(self) -> str:
        """The Python type that the type checker holds the value to."""
        if self.type == "array":
            return f"list[{self.items.annotation() if self.items else 'Any'}]"
        return PYTHON_TYPES.get(self.type, "dict[str, Any]")


def object_schema(fields: Mapping[str, Shape]) -> dict[str, Any]:
    """The schema of an object with exactly these fields; one with a default may be left out."""
    return {
        "type": "object",
        "properties": {name: shape.json_schema() for name, shape in fields.items()},
        "required": [name for name, shape in fields.items() if shape.default is None],
        "additionalProperties": False,
    }
