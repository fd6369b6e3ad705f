"""One finding of `keptwell doctor`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    state: Literal["ok", "warn", "fail"]
    detail: str
    remedy: str | None = None
    """None if there is nothing to do, or `detail` is an error that says what to do."""
