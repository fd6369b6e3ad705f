"""One page of a listing, for commands, tools and the dashboard alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from keptwell import limits
from keptwell.arguments import checked_count

Item = TypeVar("Item")
Fetch = Callable[..., Sequence[Item]]
"""Takes `limit` and `offset` by name, as the listings of the API do."""


@dataclass(frozen=True, slots=True)
class Page(Generic[Item]):
    items: Sequence[Item]
    limit: int
    offset: int
    more: bool
    total: int | None = None
    capped: bool = False
    """Whether the listing goes no further than this, though there may be more."""
    key: str = "page"
    """In the dashboard, the parameter that holds its number. Each list of a page has its own."""

    @property
    def number(self) -> int:
        return self.offset // self.limit + 1

    def last_line(self, option: str = "offset=", shown: int | None = None) -> list[str]:
        """How to go on, if there is more. `option` is how the reader writes an offset; `shown`, how many items fit."""
        if self.capped:
            return [f"There may be more, but only the first {limits.RESULTS:,} are listed. Narrow the request."]
        shown = len(self.items) if shown is None else shown
        return [f"More with {option}{self.offset + shown}."] if self.more or shown < len(self.items) else []


def listed(fetch: Fetch[Item], limit: int, offset: int) -> Page[Item]:
    """A page of a listing whose length is not known."""
    if 0 < limit < limits.RESULTS:
        found = fetch(limit=limit + 1, offset=offset)
        return Page(found[:limit], limit, offset, len(found) > limit)
    found = fetch(limit=limit, offset=offset)  # One more might be past what it allows.
    return Page(found, limit, offset, len(found) == limit and bool(fetch(limit=1, offset=offset + limit)))


def sliced(items: Sequence[Item], limit: int, offset: int) -> Page[Item]:
    """A page of a listing that is at hand."""
    return Page(items[offset : offset + limit], limit, offset, offset + limit < len(items), len(items))


def ranked(first: Fetch[Item], limit: int, offset: int) -> Page[Item]:
    """A page of a ranking, which takes no offset."""
    end = checked_count(offset, "offset", 0, limits.RESULTS - 1) + checked_count(limit, "limit")
    found = first(limit=min(end + 1, limits.RESULTS))
    return Page(found[offset:end], limit, offset, len(found) > end, capped=end >= len(found) == limits.RESULTS)
