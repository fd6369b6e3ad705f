"""The two halves of BM25."""

import math
from typing import Any

K1 = 1.2
B = 0.5


def weight(frequency: int, rows: int) -> float:
    """How telling a term is. It stays above zero in a store of one or two rows."""
    return math.log(1 + (max(rows - frequency, 0) + 0.5) / (frequency + 0.5))


def saturation(count: int, relative_length: Any) -> Any:
    """What `count` occurrences are worth in a text of this length over the average. Takes a number or an array."""
    return count * (K1 + 1) / (count + K1 * (1 - B + B * relative_length))
