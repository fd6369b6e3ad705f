"""The two halves of BM25."""

import math
from typing import Any

K1 = 1.2
B = 0.5


def weight(frequency: int, rows: int) -> float:
    """How telling a term is. It stays above zero in a store of one or two rows."""
    return math.log(1 + (max(rows - frequency, 0) + 0.5) / (frequency + 0.5))


def saturation(count: Any, relative_length: Any, k1: float = K1) -> Any:
    """What `count` occurrences are worth in a text of this length over the average. Takes numbers or arrays.

    It approaches `k1 + 1`.
    """
    return count * (k1 + 1) / (count + k1 * (1 - B + B * relative_length))
