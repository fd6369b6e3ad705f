"""Keys that tell when two texts or names are the same. Stores and synced folders hold them, so none may ever change."""

import hashlib
import re
import unicodedata
from functools import lru_cache

_ARTICLE = re.compile(r"^(?:the|our) (?=\S)")
_SEPARATORS = re.compile(r"(?<=[^\W_])[-_ ](?=[^\W_])")
_TEAM_FIRST = re.compile(r"^team (.+)")


def digest(data: str | bytes, size: int = 12) -> str:
    """A hash of `size` bytes, in hexadecimal."""
    encoded = data.encode(errors="replace") if isinstance(data, str) else data
    return hashlib.blake2b(encoded, digest_size=size).hexdigest()


def fingerprint(text: str) -> str:
    """A hash that two texts share if they differ only in case, spacing or the punctuation of prose."""
    words = [word.rstrip(".,;:!") for word in unicodedata.normalize("NFKC", text).split()]
    # A flag's case is its meaning: -d is not -D.
    same = " ".join([word if word[0] == "-" else word.casefold() for word in words if word])
    return digest(same or text)


@lru_cache(maxsize=8192)
def fold(name: str) -> str:
    """The name without case, quoting, article or the choice of separator: `Billing-API` is `the billing api`."""
    folded = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).strip("`'\"").removesuffix("()")
    folded = _ARTICLE.sub("", folded).removeprefix("./")
    if "/" in folded or "." in folded:
        return folded
    return _TEAM_FIRST.sub(r"\1 team", _SEPARATORS.sub(" ", folded.removeprefix("@")))


def key_of(name: str) -> int:
    """A 63-bit digest of the folded name. Rows that outlive a memory hold this, and never its words."""
    return int(digest(fold(name), 8), 16) >> 1
