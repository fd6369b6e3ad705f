"""Turn a file's bytes into text. Each reader returns an `ExtractedText`, or raises `Unreadable` with the cause."""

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
