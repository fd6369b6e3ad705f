"""What a reader gives back."""

from dataclasses import dataclass

from keptwell.errors import InvalidInput


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    title: str | None = None


class Unreadable(InvalidInput):
    """The content is corrupt, encrypted or needs a reader that is not installed."""


class Empty(Unreadable):
    """The content holds no text."""


class NotText(Unreadable):
    """The content is binary, in no format that has a reader."""
