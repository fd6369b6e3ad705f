"""Open the HTTP port on request. Once asked for MCP, it is opened by every daemon until one is stopped."""

import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from keptwell import link
from keptwell.daemon.mcp_connections import Calls
from keptwell.daemon.services import Service, Services
from keptwell.errors import InvalidInput
from keptwell.settings import Settings
from keptwell.web.loopback import CannotListen

if TYPE_CHECKING:
    from keptwell.daemon.http import Port

Environ = Mapping[str, str]


class Ports:
    def __init__(self, home: Path, services: Services, calls: Calls) -> None:
        self.current: Port | None = None
        self._home, self._services, self._calls = home, services, calls
        self._wish = Path(link.run_file(str(home), "http-port"))
        self._leases = ExitStack()
        self._lock = threading.Lock()

    @property
    def wanted(self) -> bool:
        """Whether MCP over HTTP has been asked for, and no daemon has been stopped since."""
        return self._wished() is not None

    def keeps_alive(self, idle_seconds: float) -> bool:
        """An HTTP client cannot start the daemon, so it stays for them. For the web app, it stays while in use."""
        port = self.current
        return port is not None and (self.wanted or time.monotonic() - port.last_used < idle_seconds)

    def open_mcp(self, environ: Environ, number: int | None) -> "Port":
        port = self._open(environ, number)
        self._wish.write_text(str(port.number), encoding="ascii")
        return port

    def open_web_app(self, environ: Environ, number: int | None, cwd: str | None) -> "Port":
        from keptwell.web.app import create_app

        try:
            port = self._open(environ, number)
        except CannotListen:
            if number is not None:
                raise
            port = self._open(environ, 0)  # No client is configured with the dashboard's port, so any will do.
        settings, service = self._lease(environ)
        memory = service.views(settings, environ, cwd)()
        port.web_app = port.web_app or create_app(memory, port.token)
        port.web_app.state.memory = memory
        return port

    def reopen(self, environ: Environ) -> None:
        if self.wanted:
            self._open(environ, None)

    def stop_listening(self) -> None:
        if self.current:
            self.current.stop_listening()

    def close(self) -> None:
        if self.current:
            self.current.close()
        self._leases.close()

    def _lease(self, environ: Environ) -> tuple[Settings, Service]:
        settings = Settings.load(self._home, environ)
        return settings, self._leases.enter_context(self._services.lease(settings, holds=False))

    def _wished(self) -> int | None:
        try:
            return int(self._wish.read_text(encoding="ascii"))
        except (OSError, ValueError):
            return None

    def _open(self, environ: Environ, number: int | None) -> "Port":
        from keptwell.daemon.http import Port

        with self._lock:
            if self.current is None:
                settings, service = self._lease(environ)
                number = (self._wished() or link.DEFAULT_PORT) if number is None else number
                # An HTTP caller has no folder, so each call names its own project.
                memory = service.views(settings, environ, None)
                token = link.http_token(str(self._home))
                self.current = Port(number, token, memory, settings.mcp_tools, self._calls)
            elif number and number != self.current.number:
                raise InvalidInput(
                    f"The daemon already listens on port {self.current.number}. Run `keptwell daemon stop` first."
                )
            self.current.last_used = time.monotonic()
            return self.current
