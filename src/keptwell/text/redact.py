"""Remove secrets and private spans from text, before any of it is stored."""

import re
from collections.abc import Iterable, Iterator

from keptwell.text.secrets import labelled, shapes

REDACTED = "[redacted]"
PRIVATE = "[private]"

_PRIVATE_TAG = re.compile(r"<[ \t]{0,8}(/?)[ \t]{0,8}private(?:\s[^<>]{0,200})?>", re.IGNORECASE)
# Removing one secret can uncover another that was glued to it. Text settles in two passes;
# the cap keeps the time linear for text that was built not to.
_MAX_PASSES = 6


def redact(text: str) -> str:
    """Return the text with secrets as `[redacted]` and `<private>` spans as `[private]`."""
    text = _replace(text, _private_spans(text), PRIVATE)
    for _ in range(_MAX_PASSES):
        before = text
        text = _replace(text, shapes.spans(text), REDACTED)
        text = _replace(text, labelled.spans(text), REDACTED)
        if text == before:
            break
    return text


def only_redactions(text: str) -> bool:
    """Whether redaction left nothing worth keeping."""
    rest = text.replace(REDACTED, "").replace(PRIVATE, "")
    return rest != text and not any(character.isalnum() for character in rest)


def _private_spans(text: str) -> Iterator[tuple[int, int]]:
    """The outermost private spans. One that is never closed runs to the end."""
    tags = list(_PRIVATE_TAG.finditer(text))
    last_close = max((tag.start() for tag in tags if tag[1] and not _quoted(tag)), default=-1)
    depth = start = 0
    for tag in tags:
        if tag[1]:
            if depth == 1:
                yield start, tag.end()
            depth = max(depth - 1, 0)
        elif depth or tag.start() < last_close or not (_quoted(tag) or _type_argument(tag)):
            start = start if depth else tag.start()
            depth += 1
    if depth:
        yield start, len(text)


def _quoted(tag: re.Match[str]) -> bool:
    """A tag alone in backticks is being talked about, not used."""
    text = tag.string
    return text[tag.start() - 1 : tag.start()] == text[tag.end() : tag.end() + 1] == "`"


def _type_argument(tag: re.Match[str]) -> bool:
    """As in `Key<Private>`."""
    return tag[0] == "<Private>" and tag.string[tag.start() - 1 : tag.start()].isalnum()


def _replace(text: str, spans: Iterable[tuple[int, int]], mark: str) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += text[done:start], mark
        done = max(done, end)
    return "".join([*pieces, text[done:]]) if pieces else text
