"""Cut a listing into pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from keptwell import limits
from keptwell.web.visit import Visit

T = TypeVar("T")
SIZE = 25


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    offset: int
    more: bool
    total: int | None = None


def counted(visit: Visit, fetch: Callable[[int, int], Sequence[T]], total: int, size: int = SIZE) -> Page[T]:
    """`fetch` takes a limit and an offset. A page past the end, as after forgetting its last row, is the last page."""
    number = min(_number(visit), max(-(-total // size), 1))
    offset = (number - 1) * size
    return Page(fetch(size, offset), number, offset, offset + size < total, total)


def sliced(visit: Visit, items: Sequence[T], size: int = SIZE) -> Page[T]:
    return counted(visit, lambda limit, offset: items[offset : offset + limit], len(items), size)


def ranked(visit: Visit, best: Callable[[int], Sequence[T]]) -> Page[T]:
    """For a ranking, whose length is not known until its end is reached. `best` takes how many to give."""
    wanted = min(_number(visit) * SIZE + 1, limits.RESULTS)
    items = best(wanted)
    page = sliced(visit, items)
    return page if len(items) < wanted else Page(page.items, page.number, page.offset, page.more)


def _number(visit: Visit) -> int:
    text = visit.given("page")
    return max(int(text), 1) if text.isascii() and text.isdigit() and len(text) < 10 else 1
