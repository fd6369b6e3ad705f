"""The daemon's lasting callers: an MCP server for each relay, and the HTTP port. Each has a thread of its own.

Once the port has been asked for MCP, it is opened by every daemon until one is stopped. What serves them is imported
only then: the SDK takes most of a second, and hooks must not wait for it.
"""

import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

from keptwell import link, priority
from keptwell.daemon.services import Environ, Services
from keptwell.errors import InvalidInput
from keptwell.hooks.client_process import ClientProcess
from keptwell.memory import Memory
from keptwell.settings import Settings

if TYPE_CHECKING:
    from keptwell.daemon.http import Port
    from keptwell.mcp.server import KeptwellServer

MERGING_TOOLS = ("remember", "remember_fact", "store")
"""Saving a fact again changes nothing."""
_importing = threading.Lock()
"""Two threads that enter one library by different modules can wait for each other, and Python then fails one."""


def load_mcp() -> ModuleType:
    with _importing:
        return import_module("keptwell.mcp.transports")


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


class Connections:
    def __init__(self, home: Path, services: Services) -> None:
        self.relays: set[_Wire] = set()
        self.port: Port | None = None
        self.calls: set[object] = set()
        """The tool calls under way, on any connection. The daemon sees them through before it exits."""
        self.last_call_ended = 0.0
        """By the monotonic clock."""
        self._home, self._services = home, services
        self._wish = Path(link.run_file(str(home), "http-port"))
        self._opening = threading.Lock()

    def serve(self, memory: Callable[[], Memory], tools: str, client: ClientProcess, relay: link.Connection) -> None:
        """Serve one relay's client until it hangs up."""
        load_mcp()
        import anyio

        from keptwell.mcp.server import catalogue
        from keptwell.mcp.transports import converse

        server, wire = self._server(memory, tools, client), _Wire(relay)
        relay.send({"repeatable": [*(name for name, tool in catalogue().items() if tool.read_only), *MERGING_TOOLS]})
        relay.socket.settimeout(None)
        self.relays.add(wire)
        try:
            anyio.run(converse, server, wire.readline, anyio.wrap_file(cast(Any, wire)))
        finally:
            self.relays.discard(wire)

    def say_goodbye(self) -> None:
        """Ask each relay to hang up as soon as its calls are answered."""
        for wire in list(self.relays):
            threading.Thread(target=wire.write, args=("\n",), daemon=True).start()

    @property
    def wanted_port(self) -> int | None:
        """The number on which MCP over HTTP has been asked for, if no daemon has been stopped since."""
        try:
            return int(self._wish.read_text(encoding="ascii"))
        except (OSError, ValueError):
            return None

    def port_is_needed(self, idle_seconds: float) -> bool:
        """An HTTP client cannot start the daemon, so it stays for them. For the dashboard, it stays while in use."""
        return bool(self.port and (self.wanted_port or time.monotonic() - self.port.last_used < idle_seconds))

    def open_mcp(self, environ: Environ, number: int | None) -> "Port":
        port = self.open_port(environ, number)
        self._wish.write_text(str(port.number), encoding="ascii")
        return port

    def open_dashboard(self, environ: Environ, number: int | None, cwd: str | None) -> "Port":
        with _importing:
            from keptwell.web.access import CannotListen
            from keptwell.web.app import create_app

        try:
            port = self.open_port(environ, number)
        except CannotListen:
            if number is not None:
                raise
            port = self.open_port(environ, 0)  # No client is configured with the dashboard's port, so any will do.
        memory = self._views(Settings.load(self._home, environ), environ, cwd)()
        port.web_app = port.web_app or create_app(memory, port.token)
        port.web_app.state.memory = memory
        return port

    def open_port(self, environ: Environ, number: int | None) -> "Port":
        with _importing:
            from keptwell.daemon.http import Port

        with self._opening:
            if self.port is None:
                settings, token = Settings.load(self._home, environ), link.http_token(str(self._home))
                number = (self.wanted_port or link.DEFAULT_PORT) if number is None else number
                memory = self._views(settings, environ, None)  # An HTTP caller has no folder: each call names its own.
                self.port = Port(number, token, load_mcp, partial(self._server, memory), settings.mcp_tools)
            elif number and number != self.port.number:
                taken = self.port.number
                raise InvalidInput(f"The daemon already listens on port {taken}. Run `keptwell daemon stop` first.")
            self.port.last_used = time.monotonic()
            return self.port

    def _views(self, settings: Settings, environ: Environ, folder: str | None) -> Callable[[], Memory]:
        with self._services.lease(settings) as service:
            service.serves_port = True
            return service.views(settings, environ, folder)

    def _server(
        self, memory: Callable[[], Memory], tools: str, client: ClientProcess | None = None
    ) -> "KeptwellServer":
        from keptwell.mcp.server import KeptwellServer

        server = KeptwellServer(memory, tools, client)
        server.middleware.append(self._count_call)
        return server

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
