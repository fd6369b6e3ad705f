"""Background work stands still while a person waits, and looks for work less often the longer there is none.

The threads of a process share the interpreter's lock. Beside a busy one, a hook would wait for it after every query.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

URGENT_SECONDS = 0.25
"""How long one request keeps its priority, and the longest that background work stands still at a time."""
TURN_SECONDS = 0.1
"""How long background work then runs, however many requests there are."""
LONGEST_REST_SECONDS = 20.0

_deadlines: dict[object, float] = {}


class _Thread(threading.local):
    background = False
    runs_until = 0.0


_this = _Thread()


@contextmanager
def urgent() -> Iterator[None]:
    """Mark a request that someone is waiting for."""
    _deadlines[request := object()] = time.monotonic() + URGENT_SECONDS
    try:
        yield
    finally:
        del _deadlines[request]


def enter_background() -> None:
    """Make the calling thread one that gives way."""
    _this.background = True


@contextmanager
def foreground() -> Iterator[None]:
    """For a transaction, in which no thread gives way: the request may be waiting for its lock."""
    was_background, _this.background = _this.background, False
    try:
        yield
    finally:
        _this.background = was_background


def is_background() -> bool:
    return _this.background


def give_way() -> None:
    """Call this often. In a transaction it does nothing."""
    if _deadlines and _this.background and (began := time.monotonic()) > _this.runs_until:
        while max(_deadlines.copy().values(), default=0.0) > (now := time.monotonic()):
            if now > began + URGENT_SECONDS:
                _this.runs_until = now + TURN_SECONDS
                return
            time.sleep(0.003)


def rest(last_active: float, shortest: float) -> float:
    """The seconds until the next look: as long as it has been quiet, by the monotonic clock, within limits."""
    return max(shortest, min(time.monotonic() - last_active, LONGEST_REST_SECONDS))
