"""The tool calls under way, on any connection. The daemon sees them through before it exits."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from keptwell import priority


class Calls:
    """Middleware for the MCP servers, each of which has a thread of its own."""

    def __init__(self) -> None:
        self._running: set[object] = set()
        self._last_ended = 0.0

    async def __call__(self, ctx: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        if ctx.method != "tools/call":
            return await call_next(ctx)
        self._running.add(call := object())
        try:
            with priority.urgent():
                return await call_next(ctx)
        finally:
            self._last_ended = time.monotonic()
            self._running.remove(call)

    def __len__(self) -> int:
        return len(self._running)

    @property
    def last_active(self) -> float:
        """By the monotonic clock."""
        return time.monotonic() if self._running else self._last_ended
