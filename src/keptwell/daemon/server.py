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
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from keptwell import __version__, link, priority
from keptwell.daemon.connections import Connections, load_mcp
from keptwell.daemon.listener import Listener
from keptwell.daemon.services import Environ, Services
from keptwell.errors import InvalidInput, KeptwellError
from keptwell.hooks.client_process import ClientProcess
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
        self._services = Services()
        self._connections = Connections(home, self._services)
        self._installed = _installation()
        self._started = time.time()
        self._idle_minutes = Settings(home=home).idle_minutes
        self._leaving = False
        self._bell, self._doorbell = socket.socketpair()
        self._callers: set[link.Connection] = set()
        self._farewells: list[socket.socket] = []

    def serve(self, overrides: Environ) -> None:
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

    def _prepare(self, overrides: Environ) -> None:
        try:
            with self._services.lease(self._settings(overrides)):
                if self._connections.wanted_port:
                    self._connections.open_port(overrides, None)
        except KeptwellError as error:
            logger.warning("%s", error)

    def _accept(self) -> None:
        try:
            connection = link.Connection(self._listener.socket.accept()[0])
        except OSError as error:
            logger.warning("Cannot take a caller: %s", error)
            time.sleep(0.1)
            return
        self._callers.add(connection)
        threading.Thread(target=self._attend, args=(connection,), daemon=True).start()

    def _attend(self, connection: link.Connection) -> None:
        with priority.urgent(), closing(connection), suppress(OSError):
            try:
                connection.socket.settimeout(link.PATIENCE)
                if self._listener.admit(connection):
                    self._answer(connection.receive(), connection)
            except (ConnectionError, TimeoutError):
                pass  # The caller has gone.
            except Exception as error:
                if not isinstance(error, KeptwellError):
                    logger.exception("A request failed")
                connection.send({"error": str(error) or type(error).__name__})
            finally:
                self._callers.remove(connection)

    def _answer(self, request: Request, connection: link.Connection) -> None:
        operation = request["operation"]
        if operation == "status":
            connection.send(self._describe())
        elif operation == "stop":
            # The caller waits for the end of this connection, which now comes with the end of the process.
            self._farewells.append(socket.socket(fileno=socket.dup(connection.socket.fileno())))
            connection.send({})
            self.leave()
        elif self._leaving or self._is_outdated(request["version"]):
            self._listener.withdraw()
            self.leave()
            connection.send({"error": "The daemon is making way for a new one.", "leaving": True})
        elif operation in ("http", "ui"):
            wish, lasting = (request["environ"], request.get("port")), self._connections
            port = lasting.open_dashboard(*wish, request["cwd"]) if operation == "ui" else lasting.open_mcp(*wish)
            connection.send({**self._describe(), "origin": port.origin, "token": port.token})
        elif operation in ("hook", "mcp", "wake"):
            self._answer_from_store(operation, request, connection)
        else:
            raise InvalidInput(f"The daemon has no operation {operation!r}. Run `keptwell daemon stop`.")

    def _answer_from_store(self, operation: str, request: Request, connection: link.Connection) -> None:
        settings = self._settings(request["environ"])
        with self._services.lease(settings) as service:
            if operation == "hook":
                connection.send(service.answer_hook(settings, request))
            elif operation == "mcp":
                folder, client = request["project_dir"] or request["cwd"], ClientProcess(self._home, request["parent"])
                memory = service.views(settings, request["environ"], folder, request["toolchain"])
                self._connections.serve(memory, request["tools"] or settings.mcp_tools, client, connection)
            else:
                service.wake()
                if request.get("ready"):
                    service.memory().warm_up()
                    load_mcp()
                connection.send(self._describe())

    def _settings(self, environ: Environ) -> Settings:
        settings = Settings.load(self._home, environ)
        self._idle_minutes = settings.idle_minutes
        return settings

    def _describe(self) -> dict[str, Any]:
        port = self._connections.port
        return {
            "pid": os.getpid(),
            "version": __version__,
            "home": str(self._home),
            "uptime_seconds": round(time.time() - self._started),
            "clients": len(self._connections.relays),
            "calls": len(self._connections.calls),
            "url": f"{port.origin}/mcp" if port else None,
        }

    def _is_outdated(self, version: str = __version__) -> bool:
        """An older caller is served, so that two installations do not take turns to evict each other."""
        upgraded = _release(version) > _release(__version__) or _installation() != self._installed
        return upgraded or any(service.store_was_replaced() for service in self._services)

    def _is_idle(self) -> bool:
        limit = self._idle_minutes * 60
        needed = self._callers or self._connections.calls or time.time() - self._started < limit
        return not (needed or self._connections.port_is_needed(limit)) and self._services.are_idle(limit)

    def _close(self) -> None:
        self._listener.close()
        if self._connections.port:
            self._connections.port.stop_listening()
        self._services.stop_work()
        self._connections.say_goodbye()
        self._listener.lock.release()  # A successor serves everyone else while a long call ends here.
        self._see_calls_through()
        if self._connections.port:
            self._connections.port.close()
        self._services.stop_work()  # which a late caller may have started again
        for service in self._services:
            service.close(GRACE_SECONDS)
        self._bell.close()
        self._doorbell.close()

    def _see_calls_through(self) -> None:
        """A suspended client never hangs up, so the wait is for its calls and only briefly for the client."""
        began, mcp = time.monotonic(), self._connections
        while time.monotonic() < began + CALL_SECONDS and (
            mcp.calls or (self._callers and time.monotonic() < max(began, mcp.last_call_ended) + GRACE_SECONDS)
        ):
            time.sleep(0.02)

    def _keep_the_port_served(self, overrides: Environ) -> None:
        """An HTTP client cannot start the new daemon. The first tries may find it half installed."""
        os.environ.update(overrides)
        for _ in range(SUCCESSOR_TRIES):
            with suppress(link.LinkError):
                if self._connections.wanted_port:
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
