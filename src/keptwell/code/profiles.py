"""What the code index holds for a file: counts of hashed terms, and so none of its text."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from keptwell.text.symbols import outline
from keptwell.text.terms import STOP_WORDS, index_terms

VERSION = 2
"""Raise this when `profile` changes, and every file is indexed again."""

Field = Literal["body", "names", "defines", "line", "length"]

# How surely, out of 10, someone who types a name means this definition of it.
DEFINITION_WEIGHTS = {"method": 7, "variable": 5, "impl": 4, "module": 3}
TOP_WEIGHT = 10

_WORD = re.compile(r"\w+")


def term_counts(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, times in Counter(_WORD.findall(text)).items():
        for term in _word_terms(word):
            counts[term] += times
    return counts


def profile(path: str, text: str) -> bytes:
    """Sorted keys, then their counts, as little-endian 32-bit integers."""
    symbols = outline(path, text)
    counts: dict[int, int] = {}
    fields: dict[Field, str] = {"body": text, "names": " ".join(symbol.name for symbol in symbols)}
    for field, words in fields.items():
        terms = term_counts(words)
        counts |= {key(field, term): count for term, count in terms.items()}
        counts[key("length", field)] = terms.total()
    for symbol in symbols:
        weight = DEFINITION_WEIGHTS.get(symbol.kind, TOP_WEIGHT)
        for name in (symbol.name, f"{symbol.parent}.{symbol.name}") if symbol.parent else (symbol.name,):
            if weight > counts.get(key("defines", name), 0):
                counts |= {key("defines", name): weight, key("line", name): symbol.line}
    return np.array(sorted(counts.items()), dtype="<u4").T.tobytes()


def key(field: Field, term: str) -> int:
    return zlib.crc32(f"{field} {term}".encode())


def look_up(profiles: Sequence[bytes], keys: Sequence[int]) -> NDArray[np.uint32]:
    """The count of each key in each profile, a row a profile. One scan of them all is quicker than a search of each."""
    numbers = np.frombuffer(b"".join(profiles), dtype="<u4")
    sizes = np.array([len(each) // 8 for each in profiles], dtype=np.int64)
    starts = 2 * (sizes.cumsum() - sizes)
    counts = np.zeros((len(profiles), len(keys)), dtype=np.uint32)
    for column, wanted in enumerate(keys):
        places = np.flatnonzero(numbers == wanted)
        rows = starts.searchsorted(places, side="right") - 1
        is_key = places < starts[rows] + sizes[rows]
        counts[rows[is_key], column] = numbers[(places + sizes[rows])[is_key]]
    return counts


def line_defining(packed: bytes, names: Sequence[str]) -> int:
    """The line on which a profile's file defines the first of these names that it has, or 0."""
    return next(filter(None, look_up([packed], [key("line", name) for name in names])[0].tolist()), 0)


@lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    return () if word.lower() in STOP_WORDS else tuple(index_terms(word))
