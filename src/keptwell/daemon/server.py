"""Take callers until told to stop, idle, out of date or cut off from the home folder."""

import ctypes
import logging
import os
import re
import select
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from keptwell import __version__, link, priority
from keptwell.daemon import hooks
from keptwell.daemon.listener import Listener
from keptwell.daemon.mcp_connections import Calls, McpConnections
from keptwell.daemon.ports import Ports
from keptwell.daemon.services import Services
from keptwell.errors import InvalidInput, KeptwellError
from keptwell.settings import Settings

logger = logging.getLogger(__name__)
Request = dict[str, Any]
TICK_SECONDS = 1.0
TRIM_AFTER_CPU_SECONDS = 0.2
GRACE_SECONDS = 3.0
"""On exit, how long an idle caller has to hang up, and a job to finish."""
CALL_SECONDS = 600.0
"""On exit, how long the tool calls under way may take."""
SUCCESSOR_TRIES = 10


class Daemon:
    def __init__(self, home: Path, listener: Listener) -> None:
        self._home, self._listener = home, listener
        self._services, self._calls = Services(), Calls()
        self._conversations = McpConnections(home, self._calls)
        self._ports = Ports(home, self._services, self._calls)
        self._installed = _installation()
        self._started = time.time()
        self._idle_minutes = Settings(home=home).idle_minutes
        self._leaving = False
        self._bell, self._doorbell = socket.socketpair()
        self._callers: dict[threading.Thread, link.Connection] = {}
        self._operations: dict[str, Callable[[Request, link.Connection], None]] = {
            "hook": self._hook,
            "mcp": self._mcp,
            "wake": self._wake,
            "http": self._http,
            "ui": self._http,
            "status": self._status,
            "stop": self._stop,
        }
        self._farewells: list[socket.socket] = []

    def serve(self, overrides: Mapping[str, str]) -> None:
        """`overrides` are the variables of the process that started this one, whose work may be waiting."""
        threading.Thread(target=self._prepare, args=(overrides,), daemon=True).start()
        last_call, trimmed_at = time.monotonic(), 0.0
        next_check = last_call + TICK_SECONDS
        while not self._leaving:
            rest = priority.rest(last_call, TICK_SECONDS)
            ready, _, _ = select.select([self._listener.socket, self._doorbell], [], [], rest)
            if self._listener.socket in ready:
                last_call = time.monotonic()
                self._accept()
            elif time.process_time() > trimmed_at + TRIM_AFTER_CPU_SECONDS:
                _trim_heap()
                trimmed_at = time.process_time()
            if time.monotonic() >= next_check:
                next_check = time.monotonic() + TICK_SECONDS
                self._services.close_unused()
                if not self._listener.reachable or self._is_outdated() or self._is_idle():
                    self.leave()
        self._close()
        if self._is_outdated():
            self._keep_the_port_served(overrides)

    def leave(self) -> None:
        self._leaving = True
        with suppress(OSError):
            self._bell.send(b".")

    def _prepare(self, overrides: Mapping[str, str]) -> None:
        try:
            settings = self._settings({"environ": overrides})
            with self._services.lease(settings):
                self._ports.reopen(overrides)
        except KeptwellError as error:
            logger.warning("%s", error)

    def _accept(self) -> None:
        try:
            connection = link.Connection(self._listener.socket.accept()[0])
        except OSError as error:
            logger.warning("Cannot take a caller: %s", error)
            time.sleep(0.1)
            return
        thread = threading.Thread(target=self._attend, args=(connection,), daemon=True)
        self._callers[thread] = connection
        thread.start()

    def _attend(self, connection: link.Connection) -> None:
        try:
            with priority.urgent(), closing(connection), suppress(OSError):
                connection.socket.settimeout(link.PATIENCE)
                if self._listener.admit(connection):
                    self._answer(connection)
        finally:
            del self._callers[threading.current_thread()]

    def _answer(self, connection: link.Connection) -> None:
        try:
            request = connection.receive()
            name = request["operation"]
            if name not in ("status", "stop") and (self._leaving or self._is_outdated(request["version"])):
                self._listener.withdraw()
                self.leave()
                connection.send({"error": "The daemon is making way for a new one.", "leaving": True})
            elif name in self._operations:
                self._operations[name](request, connection)
            else:
                raise InvalidInput(f"The daemon has no operation {name!r}. Run `keptwell daemon stop`.")
        except (ConnectionError, TimeoutError):
            raise
        except Exception as error:
            if not isinstance(error, KeptwellError):
                logger.exception("A request failed")
            connection.send({"error": str(error) or type(error).__name__})

    def _settings(self, request: Request) -> Settings:
        settings = Settings.load(self._home, request["environ"])
        self._idle_minutes = settings.idle_minutes
        return settings

    def _hook(self, request: Request, connection: link.Connection) -> None:
        settings = self._settings(request)
        with self._services.lease(settings) as service:
            connection.send(hooks.answer(service, settings, request))

    def _mcp(self, request: Request, connection: link.Connection) -> None:
        settings = self._settings(request)
        folder = request["project_dir"] or request["cwd"]
        with self._services.lease(settings) as service:
            memory = service.views(settings, request["environ"], folder, request["toolchain"])
            self._conversations.serve(memory, request["tools"] or settings.mcp_tools, request["parent"], connection)

    def _wake(self, request: Request, connection: link.Connection) -> None:
        with self._services.lease(self._settings(request)) as service:
            service.wake()
            if request.get("ready"):
                service.memory().warm_up()
                import_module("keptwell.mcp.server")
            self._status(request, connection)

    def _http(self, request: Request, connection: link.Connection) -> None:
        if request["operation"] == "ui":
            port = self._ports.open_web_app(request["environ"], request.get("port"), request["cwd"])
        else:
            port = self._ports.open_mcp(request["environ"], request.get("port"))
        connection.send({**self._describe(), "origin": port.origin, "token": port.token})

    def _status(self, request: Request, connection: link.Connection) -> None:
        connection.send(self._describe())

    def _stop(self, request: Request, connection: link.Connection) -> None:
        # The caller waits for the end of this connection, which now comes with the end of the process.
        self._farewells.append(socket.socket(fileno=socket.dup(connection.socket.fileno())))
        connection.send({})
        self.leave()

    def _describe(self) -> dict[str, Any]:
        port = self._ports.current
        return {
            "pid": os.getpid(),
            "version": __version__,
            "home": str(self._home),
            "uptime_seconds": round(time.time() - self._started),
            "clients": len(self._conversations),
            "calls": len(self._calls),
            "url": f"{port.origin}/mcp" if port else None,
        }

    def _is_outdated(self, version: str = __version__) -> bool:
        """An older caller is served, so that two installations do not take turns to evict each other."""
        upgraded = _release(version) > _release(__version__) or _installation() != self._installed
        return upgraded or self._services.store_was_replaced()

    def _is_idle(self) -> bool:
        limit = self._idle_minutes * 60
        needed = self._callers or self._calls or time.time() - self._started < limit or self._ports.keeps_alive(limit)
        return not needed and self._services.are_idle(limit)

    def _close(self) -> None:
        self._listener.close()
        self._ports.stop_listening()
        self._services.stop_work()
        self._conversations.say_goodbye()
        self._listener.release()  # A successor serves everyone else while a long call ends here.
        self._see_calls_through()
        self._ports.close()
        self._services.close(GRACE_SECONDS)
        self._bell.close()
        self._doorbell.close()

    def _see_calls_through(self) -> None:
        """A suspended client never hangs up, so the wait is for its calls and only briefly for the client."""
        began = time.monotonic()
        while (self._callers or self._calls) and time.monotonic() < began + CALL_SECONDS:
            if time.monotonic() > max(began, self._calls.last_active) + GRACE_SECONDS:
                return
            time.sleep(0.02)

    def _keep_the_port_served(self, overrides: Mapping[str, str]) -> None:
        """An HTTP client cannot start the new daemon. The first tries may find it half installed."""
        os.environ.update(overrides)
        for _ in range(SUCCESSOR_TRIES):
            with suppress(link.LinkError):
                if self._ports.wanted:
                    link.ask(str(self._home), "wake", start=True)
                return
            time.sleep(GRACE_SECONDS)


def _trim_heap() -> None:
    """Give freed memory back to the system. Only glibc needs telling."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _installation() -> tuple[int, int] | None:
    """Changes when this copy of Keptwell is upgraded, reinstalled or removed."""
    try:
        stat = Path(link.__file__).with_name("__init__.py").stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns
