"""The daemon's MCP servers: one for each relay, and those of the HTTP port. Each has a thread of its own."""

import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from keptwell import link, priority
from keptwell.errors import KeptwellError
from keptwell.hooks.client_process import ClientProcess
from keptwell.memory import Memory
from keptwell.records import new_uid

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server

MERGING_TOOLS = ("remember", "remember_fact", "store")
"""Saving a fact again changes nothing."""


class _Wire:
    """A connection as a file to read lines from, and to write text to."""

    def __init__(self, connection: link.Connection) -> None:
        self._connection = connection
        self._writing = threading.Lock()

    def readline(self) -> bytes:
        with suppress(OSError):
            return self._connection.lines.readline()
        return b""

    def write(self, text: str) -> None:
        # If the relay has gone, the end of its input follows.
        with self._writing, suppress(OSError):
            self._connection.socket.sendall(text.encode())

    def flush(self) -> None:
        pass


class McpConnections:
    def __init__(self) -> None:
        self.relays: set[_Wire] = set()
        self.calls: set[object] = set()
        """The tool calls under way, on any connection. The daemon sees them through before it exits."""
        self.last_call_ended = 0.0
        """By the monotonic clock."""

    def server(self, memory: Callable[[], Memory], tools: str, client: ClientProcess | None = None) -> "Server[Any]":
        from keptwell.mcp.server import build_server  # The SDK takes most of a second, and hooks must not wait for it.

        server = build_server(memory, tools, client)
        server.middleware.append(self._count_call)
        return server

    def serve(self, memory: Callable[[], Memory], tools: str, client: ClientProcess, relay: link.Connection) -> None:
        """Serve one client until it hangs up."""
        import anyio

        from keptwell.mcp.catalogue import catalogue
        from keptwell.mcp.stdio import converse

        own_session, wire, called = new_uid("session"), _Wire(relay), threading.Event()

        def view() -> Memory:
            called.set()
            return memory().using(session=own_session)

        server = self.server(view, tools, client)
        readers = [name for name, tool in catalogue().items() if tool.read_only]
        relay.send({"repeatable": [*readers, *MERGING_TOOLS]})
        relay.socket.settimeout(None)
        self.relays.add(wire)
        try:
            anyio.run(converse, server, wire.readline, anyio.wrap_file(cast(Any, wire)))
        finally:
            self.relays.discard(wire)
        if called.is_set():
            with suppress(KeptwellError):
                view().capture.end_session()

    def say_goodbye(self) -> None:
        """Ask each relay to hang up as soon as its calls are answered."""
        for wire in list(self.relays):
            threading.Thread(target=wire.write, args=("\n",), daemon=True).start()

    async def _count_call(self, ctx: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        if ctx.method != "tools/call":
            return await call_next(ctx)
        self.calls.add(call := object())
        try:
            with priority.urgent():
                return await call_next(ctx)
        finally:
            self.last_call_ended = time.monotonic()
            self.calls.remove(call)
