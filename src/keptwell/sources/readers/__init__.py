"""Turn a file's bytes into text. Each reader raises `Unreadable` with the cause."""

from keptwell.sources.readers.formats import read
from keptwell.sources.readers.result import Empty, ExtractedText, Unreadable
from keptwell.text.decoding import NotText

__all__ = ["Empty", "ExtractedText", "NotText", "Unreadable", "read"]
