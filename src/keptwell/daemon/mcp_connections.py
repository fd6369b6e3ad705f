"""Host an MCP server for each relay, and know which tool calls are under way."""

import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from keptwell import link, priority
from keptwell.errors import KeptwellError
from keptwell.hooks.client_process import ClientProcess
from keptwell.memory import Memory
from keptwell.records import new_uid

# The tool calls under way, on any connection. The daemon sees them through before it exits.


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


# Host an MCP server for each relay.

MERGING_TOOLS = ("remember", "remember_fact", "store")
"""Saving a fact again changes nothing."""


class _Wire:
    """A connection as a file to read lines from, and to write text to."""

    def __init__(self, connection: link.Connection) -> None:
        self._connection = connection
        self._writing = threading.Lock()

    def readline(self) -> bytes:
        try:
            return self._connection.lines.readline()
        except OSError:
            return b""

    def write(self, text: str) -> None:
        # If the relay has gone, the end of its input follows.
        with self._writing, suppress(OSError):
            self._connection.socket.sendall(text.encode())

    def flush(self) -> None:
        pass


class McpConnections:
    def __init__(self, home: Path, calls: Calls) -> None:
        self._home, self._calls = home, calls
        self._wires: set[_Wire] = set()

    def __len__(self) -> int:
        return len(self._wires)

    def serve(self, memory: Callable[[], Memory], tools: str, parent: int, connection: link.Connection) -> None:
        """Serve one client until it hangs up."""
        # The SDK takes most of a second to import, and hooks must not wait for that.
        import anyio

        from keptwell.mcp.catalogue import catalogue
        from keptwell.mcp.server import build_server
        from keptwell.mcp.stdio import converse

        own_session, wire, called = new_uid("session"), _Wire(connection), threading.Event()

        def view() -> Memory:
            called.set()
            return memory().using(session=own_session)

        server = build_server(view, tools, ClientProcess(self._home, parent))
        server.middleware.append(self._calls)

        readers = [name for name, tool in catalogue().items() if tool.read_only]
        connection.send({"repeatable": [*readers, *MERGING_TOOLS]})
        connection.socket.settimeout(None)
        self._wires.add(wire)
        try:
            anyio.run(converse, server, wire.readline, anyio.wrap_file(cast(Any, wire)))
        finally:
            self._wires.discard(wire)
        if called.is_set():
            with suppress(KeptwellError):
                view().capture.end_session()

    def say_goodbye(self) -> None:
        """Ask each relay to hang up as soon as its calls are answered."""
        for wire in list(self._wires):
            threading.Thread(target=wire.write, args=("\n",), daemon=True).start()
