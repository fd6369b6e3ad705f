"""Plain text: cleaned and checked as it comes in, and shortened or counted for a message."""

import os
import re
import unicodedata
from pathlib import Path

from keptwell import limits
from keptwell.errors import InvalidInput, Refused

_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))")
_LINE_ENDS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f]")
# These hide text from a reader or reorder it. The joiners U+200C and U+200D stay: scripts and emoji need them.
_INVISIBLE = re.compile("[\u00ad\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff\U000e0000-\U000e007f]")
_SURROGATES = re.compile("[\ud800-\udfff]")


def clean(text: str) -> str:
    """Return text that is safe to store and print: NFC, `\\n` line ends, nothing invisible, no lone surrogate."""
    if text.replace("\n", " ").replace("\t", " ").isprintable():  # all that is removed below is unprintable
        return unicodedata.normalize("NFC", text)
    if _SURROGATES.search(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _LINE_ENDS.sub("\n", _TERMINAL_CODES.sub("", text))
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", _CONTROLS.sub(" ", text)))


def checked(text: object, what: str, limit: int = limits.TEXT_CHARS) -> str:
    """Clean one input, refusing it if it is not text, is empty or is too long."""
    if not isinstance(text, str):
        raise InvalidInput(f"The {what} must be text, not {type(text).__name__}.")
    if len(text) > limit:
        raise Refused(f"The {what} has {len(text):,} characters; the limit is {limit:,}. Shorten or split it.")
    if not (cleaned := clean(text).strip()):
        raise InvalidInput(f"The {what} is empty. Give it some text.")
    return cleaned


def checked_name(name: object, what: str) -> str:
    return one_line(checked(name, what, limits.NAME_CHARS))


def checked_path(path: str | os.PathLike[str], what: str) -> Path:
    """A path that this system can name, with `~` expanded. It need not exist."""
    try:
        expanded = Path(path).expanduser()
        is_short = len(str(expanded)) < 4000 and all(len(os.fsencode(part)) < 256 for part in expanded.parts)
        if is_short and b"\0" not in os.fsencode(expanded):
            return expanded
    except (TypeError, ValueError, RuntimeError):
        pass
    raise InvalidInput(f"The {what} {quoted(path)} is not a valid path.")


def quoted(value: object) -> str:
    """A wrong value, short enough for an error message."""
    return shorten(repr(value), 80)


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, chars: int) -> str:
    """One line of at most `chars` characters, cut at a word where there is one."""
    line = one_line(text[: chars * 4])
    if len(line) <= chars and len(text) <= chars * 4:
        return line
    cut = line[: chars - 1]
    word_end = cut.rfind(" ")
    return (cut[:word_end] if word_end > chars // 2 else cut) + "…"


def count_tokens(text: str) -> int:
    """Estimate an LLM's token count. Counting bytes keeps it fair to scripts that cost a token a character."""
    return (len(text.encode("utf-8", "replace")) + 3) // 4


def counted(count: int, noun: str) -> str:
    """Such as "1 memory" and "1,200 memories". The noun must have a regular plural."""
    plural = f"{noun[:-1]}ies" if noun.endswith(("ry", "ty")) else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def singular(plural: str) -> str:
    return f"{plural[:-3]}y" if plural.endswith("ies") else plural.removesuffix("s")
