"""The `podScope` parameter, which is a word or a list but must be declared as one type."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from keptwell.mcp.parameters import Loose

PodScope = Annotated[Loose, "auto (this project), global (all projects), or pod names"]
AUTO = Loose("auto")


def scope_of(value: object) -> Sequence[str]:
    """A `podScope` arrives as a list, as a list in JSON text, or as names with commas between."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value) if value.startswith("[") else value
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value  # type: ignore[return-value]
