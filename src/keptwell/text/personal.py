"""Whether a statement is about the person who made it, and so is not for their team."""

import re

_ME = re.compile(r"\b(?:I|i|[Mm]e|[Mm]y)\b(?![./-]\w)")
_US = re.compile(r"\b(?:we|us|our|team)\b", re.I)
# What someone did to the project ("I fixed", "I have moved") is the project's news. How they are or work is not.
_SELF_PORTRAIT = re.compile(
    r"(?:my |call me |i['’]m |i (?:am|use|work|live|want|need|always|never|usually|don['’]?t|do not|can(?:not|['’]t))\b"
    r"|(?:the )?user (?:wants|uses|works|lives)\b)",
    re.I,
)


def is_personal(text: str, kind: str) -> bool:
    """`kind` is the memory's type."""
    if kind == "preference":
        return bool(_ME.search(text) or not _US.search(text))
    if kind == "instruction":
        return bool(_ME.search(text))
    return kind == "fact" and bool(_SELF_PORTRAIT.match(text))
