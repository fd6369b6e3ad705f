"""How sure a rule is that one claim ends another."""

from enum import IntEnum


class Evidence(IntEnum):
    APART = -1
    """The two are about different things, so no other rule need look."""
    NONE = 0
    WEAK = 1
    """Enough to flag a possible conflict."""
    LIKELY = 2
    """Enough to retire a fact, unless it fits another just as well."""
    STRONG = 3
