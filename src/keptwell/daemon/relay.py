"""`keptwell mcp`: pass a client's stdio to the daemon, and outlive the daemon's restarts.

One runs for each client, all day, so it loads only a little of the standard library.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time

from keptwell import link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import IO, Any

HANDSHAKE = ("initialize", "notifications/initialized")
SUBSCRIPTION = "subscriptions/listen"
INTERRUPTED = (
    "Keptwell restarted during this call, which may or may not have taken effect. "
    "It is safe to repeat a search or a save."
)
START_SECONDS = 8.0
FAREWELL_SECONDS = 30.0


def run(tools: str | None) -> None:
    """Serve MCP on stdio: through the daemon, or in this process if there can be none."""
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    try:
        server = _daemon(tools)
    except link.LinkError:
        from keptwell.daemon import standalone

        standalone.serve(tools)
        return
    relay = Relay(server, lambda: _any_server(tools), sys.stdout.buffer)
    try:
        relay.forward(sys.stdin.buffer)
    except KeyboardInterrupt:
        os._exit(130)
    os._exit(0)  # An orderly exit would wait for the thread that is reading from the server.


class Server:
    """The other end: the daemon, or a child process."""

    def __init__(self, send: Callable[[bytes], object], lines: IO[bytes], close: Callable[[], None]) -> None:
        self.send, self.lines, self.close = send, lines, close
        self.leaving = False


class Relay:
    """Carries messages both ways, and remembers enough to resume with a new server."""

    def __init__(self, server: Server, reconnect: Callable[[], Server], output: IO[bytes]) -> None:
        self._reconnect = reconnect
        self._output = output
        self._changed = threading.Condition()
        self._handshake: dict[str, bytes] = {}
        self._unanswered: dict[str | int, tuple[str, bytes]] = {}
        self._server: Server | None = None
        self._listen(server)

    def forward(self, lines: Iterable[bytes]) -> None:
        """Send on the client's messages until they end, then wait for the answers still due."""
        for line in lines:
            if line.strip():
                self._send(line.rstrip() + b"\n")
        with self._changed:
            self._changed.wait_for(self._is_settled, FAREWELL_SECONDS)

    def _is_settled(self) -> bool:
        return all(method == SUBSCRIPTION for method, _ in self._unanswered.values())

    def _send(self, line: bytes) -> None:
        message = _parse(line)
        # A write that fails reached nobody, so it is safe to try once more on a new server.
        for _ in range(2):
            with self._changed:
                server = self._server or self._resume()
                self._note(message, line)
            try:
                server.send(line)
            except OSError:
                with self._changed:
                    if _id(message) is not None and not self._unanswered.pop(message["id"], None):
                        return
                    self._lose(server)
            else:
                return
        with self._changed:
            self._fail(_id(message))

    def _note(self, message: dict[str, Any], line: bytes) -> None:
        method, request_id = message.get("method"), _id(message)
        if method == "notifications/initialized":
            self._handshake[method] = line
        elif method == "notifications/cancelled" and isinstance(message.get("params"), dict):
            self._unanswered.pop(_id(message["params"], "requestId"), None)  # type: ignore[arg-type]
        elif isinstance(method, str) and request_id is not None:
            self._unanswered[request_id] = (method, line)

    def _resume(self) -> Server:
        """Bring a new server to where the last one was. Only a client's message prompts this."""
        server = self._reconnect()
        try:
            for method in HANDSHAKE:
                if method in self._handshake:
                    server.send(self._handshake[method])
                    if method == "initialize":
                        server.lines.readline()  # The client has had its answer.
            for _, subscription in self._unanswered.values():
                server.send(subscription)
        except OSError:
            pass  # The listener finds that this one has gone too.
        self._listen(server)
        return server

    def _listen(self, server: Server) -> None:
        self._server = server
        threading.Thread(target=self._answer, args=(server,), daemon=True).start()

    def _answer(self, server: Server) -> None:
        try:
            while self._server is server and (line := server.lines.readline()).endswith(b"\n"):
                with self._changed:
                    if not line.strip():
                        server.leaving = True
                    elif self._server is server:
                        self._deliver(line)
                    # A daemon that is leaving sends an empty line, and waits for us to hang up between calls.
                    if server.leaving and self._is_settled():
                        self._lose(server)
        except OSError:
            pass
        with self._changed:
            self._lose(server)
        server.close()

    def _deliver(self, line: bytes) -> None:
        message = _parse(line)
        if "method" not in message and (request_id := _id(message)) in self._unanswered:
            method, request = self._unanswered.pop(request_id)
            if method == "initialize" and "result" in message:
                self._handshake[method] = request
        self._write(line)

    def _lose(self, server: Server) -> None:
        """Fail what a vanished server still owed. Subscriptions wait for the next one."""
        if self._server is not server:
            return
        self._server = None
        for request_id, (method, _) in list(self._unanswered.items()):
            if method != SUBSCRIPTION:
                del self._unanswered[request_id]
                self._fail(request_id)

    def _fail(self, request_id: str | int | None) -> None:
        if request_id is not None:
            error = {"code": -32603, "message": INTERRUPTED}
            reply = {"jsonrpc": "2.0", "id": request_id, "error": error}
            self._write(json.dumps(reply).encode() + b"\n")

    def _write(self, line: bytes) -> None:
        try:
            self._output.write(line)
            self._output.flush()
        except OSError:
            pass  # The client has gone, and the end of its input follows.
        self._changed.notify_all()


def _daemon(tools: str | None) -> Server:
    home = link.default_home()
    if not link.allowed(home):
        raise link.NotRunning("The daemon is turned off.")
    fields = {"tools": tools, "project_dir": os.environ.get("CLAUDE_PROJECT_DIR")}
    _, connection = link.call(home, "mcp", start=True, timeout=START_SECONDS, **fields)
    connection.socket.settimeout(None)
    return Server(connection.socket.sendall, connection.lines, connection.close)


def _any_server(tools: str | None) -> Server:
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
    assert requests is not None
    assert answers is not None

    def send(line: bytes) -> None:
        requests.write(line)
        requests.flush()

    return Server(send, answers, child.terminate)


def _exit_with_parent(parent: int) -> None:
    """A killed client's stdin stays open if one of its other children inherited the pipe."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


def _parse(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _id(message: dict[str, Any], field: str = "id") -> str | int | None:
    value = message.get(field)
    return value if isinstance(value, str | int) else None
