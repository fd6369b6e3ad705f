"""Remove secrets and private spans from text, before any of it is stored."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from keptwell.text.keys import digest
from keptwell.text.secrets import labels, places, shapes

REDACTED = "[redacted]"
PRIVATE = "[private]"

_PRIVATE_TAG = re.compile(r"<[ \t]{0,8}(/?)[ \t]{0,8}private(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_CODE = re.compile(
    r"^[ \t]*+(?P<fence>```|~~~)[^\n`]*+\n.*?(?:^[ \t]*+(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3}+)(?!`)[^\n]{1,1000}?(?<!`)(?P=ticks)(?!`)",
    re.MULTILINE | re.DOTALL,
)
_EXAMPLE = re.compile(r"\W*+(?:(?:secret|text|content|like this)\W*+)?")
# Removing one secret can uncover another that was glued to it. Text settles in two passes;
# the cap keeps the time linear for text that was built not to.
_MAX_PASSES = 6
_MAX_REPEATED = 50
_MAX_KNOWN = 4_096
_known_clean: set[tuple[int, int]] = set()
"""Length and hash of recent texts with nothing to remove, since each stage on the way to the store redacts."""


def redact(text: str) -> str:
    """Return the text with secrets as `[redacted]` and `<private>` spans as `[private]`."""
    if (key := (len(text), hash(text))) in _known_clean:
        return text
    given, text = text, _replace(text, private_spans(text), PRIVATE) if "<" in text else text
    for _ in range(_MAX_PASSES):
        before = text
        text = _replace(text, shapes.spans(text), REDACTED)
        lower = text.replace("İ", "i").lower()  # that letter's lower case is two characters
        found = list(labels.find(text, lower))
        spans = [*_labelled_spans(text, found), *places.spans(text, lower, found)]
        text = _replace(text, [*spans, *_repeats(text, spans)], REDACTED)
        if text == before:
            break
    if text == given:
        if len(_known_clean) >= _MAX_KNOWN:
            _known_clean.clear()
        _known_clean.add(key)
    return text


@lru_cache(maxsize=256)
def redact_name(name: str) -> str:
    """A name without its secrets. Two names that differ only in those stay apart, by a short hash."""
    return name if (redacted := redact(name)) == name else f"{redacted} ({digest(name, 5)})"


def only_redactions(text: str) -> bool:
    """Whether redaction left nothing worth keeping."""
    rest = text.replace(REDACTED, "").replace(PRIVATE, "")
    return rest != text and not any(character.isalnum() for character in rest)


def private_spans(text: str) -> Iterator[tuple[int, int]]:
    """The outermost private spans. One that is never closed runs to the end, unless it opens in Markdown's code."""
    depth = start = 0
    in_code: re.Match[str] | None = None
    tags = list(_with_code(text, list(_PRIVATE_TAG.finditer(text))))
    last_close = max((tag.start() for tag, code in tags if tag[1] and not code), default=-1)
    for tag, code in tags:
        if depth:
            depth += 0 if code else -1 if tag[1] else 1
            if not depth:
                yield start, tag.end()
        elif tag[1]:
            # A pair within one piece of code hides what is between, unless that only shows how tags are used.
            is_pair = in_code and (not code or code.start() <= in_code.start())
            if in_code and is_pair and not (code and _EXAMPLE.fullmatch(text, in_code.end(), tag.start())):
                yield in_code.start(), tag.end()
            in_code = None
        elif code:
            in_code = in_code if in_code and code.start() <= in_code.start() else tag
        elif tag.start() < last_close or not _type_argument(tag):
            depth, start, in_code = 1, tag.start(), None
    if depth:
        yield start, len(text)


def left_out(text: str) -> list[str]:
    """Say which lines a `<private>` that is never closed takes with it."""
    start, end = [(0, 0), *private_spans(text)][-1]
    closing = _PRIVATE_TAG.match(text, max(text.rfind("<", start, end), 0))
    if end < len(text) or start == end or (closing and closing[1] and closing.end() == end):
        return []
    first, last = text.count("\n", 0, start) + 1, text.rstrip().count("\n") + 1
    remedy = "close it with </private>, or put it in backticks to keep the text"
    return [f"all from line {first} to the end (line {last}), because <private> is never closed; {remedy}"]


def _labelled_spans(text: str, found: list[labels.Label]) -> Iterator[tuple[int, int]]:
    if found:  # its patterns take a while to compile, and most short texts have no label
        from keptwell.text.secrets import assignments

        yield from assignments.spans(text, found)


def _repeats(text: str, spans: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """What is a secret in one place is one in all, unless it is so short or plain that it may be a word as well."""
    secrets = dict.fromkeys(text[start:end] for start, end in spans[:_MAX_REPEATED])
    for secret in (each for each in secrets if len(each) >= 8 and re.search(r"\d\D|\D\d", each)):
        start = text.find(secret)
        while start >= 0:
            yield start, start + len(secret)
            start = text.find(secret, start + len(secret))


def _with_code(text: str, tags: list[re.Match[str]]) -> Iterator[tuple[re.Match[str], re.Match[str] | None]]:
    """Each tag, with the code span or fenced block that it stands in."""
    pieces = _CODE.finditer(text)
    code = next(pieces, None) if tags else None
    for tag in tags:
        while code and code.end() <= tag.start():
            code = next(pieces, None)
        yield tag, code if code and code.start() < tag.start() else None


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
