"""`keptwell mcp`: pass a client's stdio to the daemon, and outlive the daemon's restarts.

One runs for each client, all day, so it loads only a little of the standard library.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from contextlib import suppress

from keptwell import link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable
    from typing import IO, Any

SUBSCRIPTION = "subscriptions/listen"
INTERRUPTED = "Keptwell restarted during this call, which may or may not have taken effect."
FAREWELL_SECONDS = 30.0


class Upstream:
    """The other end: the daemon, or a child process. `repeatable` names the tools that are safe to call twice."""

    def __init__(
        self, send: Callable[[bytes], object], lines: IO[bytes], close: Callable[[], None], repeatable: Collection[str]
    ) -> None:
        self.send, self.lines, self.close, self.repeatable = send, lines, close, repeatable
        self.leaving = False


class _Request:
    def __init__(self, method: str, line: bytes, repeatable: bool) -> None:
        self.method, self.line, self.repeatable = method, line, repeatable
        self.repeated = False


class Exchange:
    def __init__(self, server: Upstream, reconnect: Callable[[], Upstream], output: IO[bytes]) -> None:
        self._reconnect, self._output = reconnect, output
        self._changed = threading.Condition()
        self._initialize = self._initialized = b""
        self._unanswered: dict[object, _Request] = {}
        self._server: Upstream | None = None
        self._listen(server)

    def forward(self, lines: Iterable[bytes]) -> None:
        """Send on the client's messages until they end, then wait for the answers still due."""
        for line in lines:
            if line.strip():
                self._send(line.rstrip() + b"\n")
        with self._changed:
            self._changed.wait_for(self._is_settled, FAREWELL_SECONDS)

    def _is_settled(self) -> bool:
        return all(request.method == SUBSCRIPTION for request in self._unanswered.values())

    def _send(self, line: bytes) -> None:
        with self._changed:
            server = self._server or self._resume()
            request = self._note(_parse(line), line, server)
        try:
            server.send(line)
        except OSError:
            with self._changed:
                if request:
                    request.repeatable = True  # It reached nobody.
                self._lose(server)

    def _note(self, message: dict[str, Any], line: bytes, server: Upstream) -> _Request | None:
        method, params = message.get("method"), message.get("params")
        params = params if isinstance(params, dict) else {}
        if method == "notifications/initialized":
            self._initialized = line
        elif method == "notifications/cancelled":
            self._unanswered.pop(_key(params.get("requestId")), None)
        elif isinstance(method, str) and (request_id := _key(message.get("id"))) is not None:
            repeatable = method != "tools/call" or str(params.get("name")) in server.repeatable
            request = self._unanswered[request_id] = _Request(method, line, repeatable)
            return request
        return None

    def _listen(self, server: Upstream) -> None:
        self._server = server
        threading.Thread(target=self._receive, args=(server,), daemon=True).start()

    def _receive(self, server: Upstream) -> None:
        with suppress(OSError):
            while self._server is server and (line := server.lines.readline()).endswith(b"\n"):
                with self._changed:
                    if not line.strip():
                        server.leaving = True
                    elif self._server is server:
                        self._deliver(line)
                    # A daemon that is leaving sends an empty line, and waits for us to hang up between calls.
                    if server.leaving and self._is_settled():
                        self._lose(server)
        with self._changed:
            self._lose(server)
        server.close()

    def _deliver(self, line: bytes) -> None:
        message = _parse(line)
        request = None if "method" in message else self._unanswered.pop(_key(message.get("id")), None)
        if request and request.method == "initialize" and "result" in message:
            self._initialize = request.line
        self._write(line)

    def _lose(self, server: Upstream) -> None:
        """Of what a vanished server still owed, ask again once for what is safe, and fail the rest."""
        if self._server is not server:
            return
        self._server = None
        for request_id, request in list(self._unanswered.items()):
            if request.method != SUBSCRIPTION and (request.repeated or not request.repeatable):
                del self._unanswered[request_id]
                reply = {"jsonrpc": "2.0", "id": request_id, "error": {"code": -32603, "message": INTERRUPTED}}
                self._write(json.dumps(reply).encode() + b"\n")
            request.repeated = True
        # Otherwise wait for the client's next message, so that a stopped daemon stays stopped.
        if not self._is_settled():
            self._resume()

    def _resume(self) -> Upstream:
        """Bring a new server to where the last one was."""
        server = self._reconnect()
        with suppress(OSError):  # The listener finds that this one has gone too.
            if self._initialize:
                server.send(self._initialize)
                while server.lines.readline() == b"\n":  # The client has had this answer.
                    server.leaving = True
            server.send(b"".join([self._initialized, *(request.line for request in self._unanswered.values())]))
        self._listen(server)
        return server

    def _write(self, line: bytes) -> None:
        with suppress(OSError):  # The client has gone, and the end of its input follows.
            self._output.write(line)
            self._output.flush()
        self._changed.notify_all()


def _parse(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _key(request_id: object) -> str | int | None:
    return request_id if isinstance(request_id, str | int) else None


TOOLCHAIN = ("PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOPATH", "CARGO_HOME", "RUSTUP_HOME")
"""A skill must run this client's programs, and not those of whoever started the daemon."""


def run(tools: str | None) -> None:
    """Serve MCP on stdio: through the daemon, or in this process if there can be none."""
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    try:
        try:
            server = _daemon(tools)
        except link.LinkError:
            return _serve_here(tools)
        Exchange(server, lambda: _any_server(tools), sys.stdout.buffer).forward(sys.stdin.buffer)
    except KeyboardInterrupt:
        os._exit(130)
    os._exit(0)  # An orderly exit would wait for the thread that is reading from the server.


def _serve_here(tools: str | None) -> None:
    from pathlib import Path

    from keptwell.errors import KeptwellError
    from keptwell.hooks.client_process import ClientProcess
    from keptwell.mcp.transports import serve_stdio

    try:
        serve_stdio(tools, ClientProcess(Path(link.default_home()), os.getppid()))
    except KeptwellError as error:
        sys.exit(f"keptwell: {error}")


def _daemon(tools: str | None) -> Upstream:
    home = link.default_home()
    if not link.allowed(home):
        raise link.NotRunning("The daemon is turned off.")
    toolchain = {name: os.environ.get(name, "") for name in TOOLCHAIN}
    project_dir = link.project_folder()
    reply, connection = link.call(home, "mcp", start=True, tools=tools, project_dir=project_dir, toolchain=toolchain)
    connection.socket.settimeout(None)
    return Upstream(connection.socket.sendall, connection.lines, connection.close, reply["repeatable"])


def _any_server(tools: str | None) -> Upstream:
    """The daemon again or, failing that, a server of this client's own."""
    try:
        return _daemon(tools)
    except link.LinkError:
        import subprocess

    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "keptwell", "mcp", *(["--tools", tools] if tools else [])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "KEPTWELL_NO_DAEMON": "1"},
    )
    requests, answers = child.stdin, child.stdout
    assert requests and answers

    def send(line: bytes) -> None:
        requests.write(line)
        requests.flush()

    return Upstream(send, answers, child.terminate, ())


def _exit_with_parent(parent: int) -> None:
    """A killed client's stdin stays open if one of its other children inherited the pipe."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)
