"""When two spellings are the same name."""

import re
import unicodedata
from functools import lru_cache

from keptwell.text.digest import digest

_ARTICLE = re.compile(r"^(?:the|our) (?=\S)")
_SEPARATORS = re.compile(r"(?<=[^\W_])[-_ ](?=[^\W_])")
_TEAM_FIRST = re.compile(r"^team (.+)")


@lru_cache(maxsize=8192)
def fold(name: str) -> str:
    """The name without case, quoting, article or the choice of separator: `Billing-API` is `the billing api`.

    Stored keys are made from this, so its results must never change.
    """
    folded = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).strip("`'\"").removesuffix("()")
    folded = _ARTICLE.sub("", folded).removeprefix("./")
    if "/" in folded or "." in folded:
        return folded
    return _TEAM_FIRST.sub(r"\1 team", _SEPARATORS.sub(" ", folded.removeprefix("@")))


def key_of(name: str) -> int:
    """A 63-bit digest of the folded name. Rows that outlive a memory hold this, and never its words."""
    return int(digest(fold(name), 8), 16) >> 1
