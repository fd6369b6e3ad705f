"""The `podScope` parameter, which is a word or a list but must be declared as one type."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, cast

from keptwell.mcp.parameters import Loose

PodScope = Annotated[Loose, "auto (this project), global (all projects), or pod names"]
AUTO = Loose("auto")


def scope_of(value: object) -> Sequence[str]:
    """A `podScope` arrives as a list, as a list in JSON text, or as names with commas between."""
    if not isinstance(value, str):
        return cast(Sequence[str], value)  # the filter checks it
    if value.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(value))
    return [name.strip() for name in value.split(",")]
