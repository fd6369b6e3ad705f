"""Check what a language model says against the shape that was asked for."""

import json
import re
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import SchemaError, best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from keptwell.errors import InvalidInput

FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*)```", re.DOTALL)


def read_json(text: str) -> Any:
    """Parse an answer, also when it comes in a code fence. Raises ValueError."""
    try:
        return json.loads(text)
    except ValueError as error:
        if fenced := FENCED.search(text):
            return json.loads(fenced[1])
        raise ValueError(f"it is not valid JSON ({error})") from None


def require_schema(schema: dict[str, Any]) -> None:
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise InvalidInput(f"That is not a JSON schema: {error.message}.") from None


def conform(value: Any, schema: dict[str, Any]) -> Any:
    """Return the value if it fits the schema. Raises ValueError, worded for the model."""
    # With an empty registry, a `$ref` to a URL is an error and not a download.
    validator = Draft202012Validator(schema, registry=Registry())
    try:
        error = best_match(validator.iter_errors(value))
    except Unresolvable as unknown:
        raise InvalidInput(f"The schema refers to {unknown.ref}, which it does not define.") from None
    if error is not None:
        raise ValueError(f"{error.json_path}: {error.message[:500]}")
    return value
