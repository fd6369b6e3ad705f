"""What local and remote embedders share."""

import re

import numpy as np
from numpy.typing import NDArray

# Model families that were trained with a prefix, but whose files do not say so: query, document.
PREFIXES = {
    r"\be5\b": ("query: ", "passage: "),
    r"\bnomic-embed-text\b": ("search_query: ", "search_document: "),
}


def prefixes(model: str) -> tuple[str, str]:
    """Return what the model expects before a query, and before a document."""
    return next((pair for family, pair in PREFIXES.items() if re.search(family, model.lower())), ("", ""))


def unit_rows(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-12), dtype=np.float32)
