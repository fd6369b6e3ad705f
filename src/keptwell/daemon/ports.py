"""Open the HTTP port on request. Once asked for MCP, it is opened by every daemon until one is stopped."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from keptwell import link
from keptwell.daemon.mcp_connections import McpConnections
from keptwell.daemon.services import Environ, Services
from keptwell.errors import InvalidInput
from keptwell.memory import Memory
from keptwell.settings import Settings
from keptwell.web.loopback import CannotListen

if TYPE_CHECKING:
    from keptwell.daemon.http import Port


class Ports:
    def __init__(self, home: Path, services: Services, mcp: McpConnections) -> None:
        self.current: Port | None = None
        self._home, self._services, self._mcp = home, services, mcp
        self._wish = Path(link.run_file(str(home), "http-port"))
        self._lock = threading.Lock()

    @property
    def wanted(self) -> int | None:
        """The number on which MCP over HTTP has been asked for, if no daemon has been stopped since."""
        try:
            return int(self._wish.read_text(encoding="ascii"))
        except (OSError, ValueError):
            return None

    def keeps_alive(self, idle_seconds: float) -> bool:
        """An HTTP client cannot start the daemon, so it stays for them. For the web app, it stays while in use."""
        return bool(self.current and (self.wanted or time.monotonic() - self.current.last_used < idle_seconds))

    def open_mcp(self, environ: Environ, number: int | None) -> "Port":
        port = self.open(environ, number)
        self._wish.write_text(str(port.number), encoding="ascii")
        return port

    def open_web_app(self, environ: Environ, number: int | None, cwd: str | None) -> "Port":
        from keptwell.web.app import create_app

        try:
            port = self.open(environ, number)
        except CannotListen:
            if number is not None:
                raise
            port = self.open(environ, 0)  # No client is configured with the dashboard's port, so any will do.
        memory = self._views(Settings.load(self._home, environ), environ, cwd)()
        port.web_app = port.web_app or create_app(memory, port.token)
        port.web_app.state.memory = memory
        return port

    def open(self, environ: Environ, number: int | None) -> "Port":
        from keptwell.daemon.http import Port

        with self._lock:
            if self.current is None:
                settings, token = Settings.load(self._home, environ), link.http_token(str(self._home))
                number = (self.wanted or link.DEFAULT_PORT) if number is None else number
                memory = self._views(settings, environ, None)  # An HTTP caller has no folder: each call names its own.
                self.current = Port(number, token, lambda tools: self._mcp.server(memory, tools), settings.mcp_tools)
            elif number and number != self.current.number:
                raise InvalidInput(
                    f"The daemon already listens on port {self.current.number}. Run `keptwell daemon stop` first."
                )
            self.current.last_used = time.monotonic()
            return self.current

    def _views(self, settings: Settings, environ: Environ, folder: str | None) -> Callable[[], Memory]:
        with self._services.lease(settings) as service:
            service.serves_port = True
            return service.views(settings, environ, folder)
