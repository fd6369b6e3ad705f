"""What a reader gives back."""

from dataclasses import dataclass

from keptwell.errors import InvalidInput


@dataclass(frozen=True, slots=True)
class ExtractedText:
    text: str
    title: str | None = None
    left_out: tuple[str, ...] = ()
    """What the text lacks that a person would expect in it, with the cause."""


class Unreadable(InvalidInput):
    """The content is corrupt, encrypted or needs a reader that is not installed."""


class Empty(Unreadable):
    """The content holds no text."""
