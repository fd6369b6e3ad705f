"""Find, start and talk to the daemon.

A connection opens with one message each way: a request that names an operation and describes the caller, then the
reply. After the operation `mcp` it carries that protocol.

Every hook runs this module, so it keeps to what the interpreter has built in. Importing `json`, `socket` and
`pathlib` would take longer than the daemon takes to answer. Messages are therefore plain data in a fixed version of
`marshal`, which is safe because only the user's own processes can connect.
"""

# ruff: noqa: PTH100, PTH103, PTH107, PTH109, PTH110, PTH111, PTH112, PTH118, PTH120, PTH123

from __future__ import annotations

import _socket
import io
import marshal
import os
import sys

from keptwell import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULT_PORT = 7777
PATIENCE = 20.0
MARSHAL_VERSION = 4
LISTENING = b"listening\n"
PROGRAM_FOLDERS = ("%SystemRoot%", "%ProgramFiles%", r"%LOCALAPPDATA%\Programs", r"%LOCALAPPDATA%\AnthropicClaude")
TRUE_WORDS = ("1", "true", "yes", "on")


class LinkError(Exception):
    """The daemon could not be reached, or refused the request."""


class NotRunning(LinkError):
    """No daemon took the request, so nothing was done."""


class Connection(io.RawIOBase):
    """Messages, and then lines, to and from the daemon."""

    def __init__(self, socket: _socket.socket) -> None:
        self.socket = socket
        self.lines = io.BufferedReader(self)

    def send(self, message: dict[str, Any]) -> None:
        data = marshal.dumps(message, MARSHAL_VERSION)
        self.socket.sendall(len(data).to_bytes(4) + data)

    def receive(self) -> dict[str, Any]:
        size = int.from_bytes(self.lines.read(4))
        try:
            return dict(marshal.loads(self.lines.read(size)))
        except (EOFError, ValueError, TypeError):
            raise ConnectionResetError("the connection closed") from None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self.socket.recv_into(buffer)

    def close(self) -> None:
        super().close()
        self.socket.close()


def default_home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("KEPTWELL_HOME") or "~/.keptwell"))


def run_file(home: str, name: str) -> str:
    """The path of a file in the private folder that holds the daemon's state."""
    return os.path.join(home, "run", name)


def make_run_folder(home: str) -> None:
    for folder in (home, run_file(home, "")):
        os.makedirs(folder, mode=0o700, exist_ok=True)


def connect(home: str, timeout: float = PATIENCE) -> Connection:
    """Reach the running daemon, at the address that it published."""
    connection = None
    try:
        with open(run_file(home, "address"), "rb") as file:
            address = marshal.load(file)
        on_port = "port" in address
        connection = Connection(_socket.socket(_socket.AF_INET if on_port else _socket.AF_UNIX))
        connection.socket.settimeout(timeout)
        connection.socket.connect(("127.0.0.1", address["port"]) if on_port else address["path"])
        if on_port:
            # A port has no file permissions, so each side proves that it can read the address.
            if connection.lines.read(len(address["daemon"])) != address["daemon"]:
                raise ConnectionRefusedError("another program has the port")
            connection.socket.sendall(address["caller"])
    except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
        if connection:
            connection.close()
        raise NotRunning("The daemon is not running. Run `keptwell daemon start`.") from error
    return connection


def caller() -> dict[str, Any]:
    """What the daemon must know of this process to act on its behalf."""
    try:
        cwd = os.getcwd()
    except OSError:
        cwd = None
    overrides = {name: value for name, value in os.environ.items() if name.startswith("KEPTWELL_")}
    return {"version": __version__, "cwd": cwd, "environ": overrides, "parent": os.getppid()}


def project_folder() -> str | None:
    """Where a server is to work, if not where it started. Editors start it at home, at the root or where they are."""
    if named := os.environ.get("CLAUDE_PROJECT_DIR"):
        return named
    here, user = caller()["cwd"] or os.sep, os.path.realpath(os.path.expanduser("~"))
    windows = [os.path.expandvars(folder).lower() + os.sep for folder in PROGRAM_FOLDERS if sys.platform == "win32"]
    if here not in (user, os.path.dirname(here)) and not f"{here}{os.sep}".lower().startswith(tuple(windows)):
        return None
    cursor = os.environ.get("WORKSPACE_FOLDER_PATHS", "")  # With several folders in it, this is no folder.
    return cursor if os.path.isdir(cursor) else user


def call(
    home: str, operation: str, *, start: bool = False, timeout: float = PATIENCE, **fields: Any
) -> tuple[dict[str, Any], Connection]:
    """Send a request; return the reply and the connection, still open."""
    request = {"operation": operation, **caller(), **fields}
    try:
        return _exchange(home, request, timeout)
    except NotRunning:
        if not start:
            raise
    launch(home, wait=timeout)
    return _exchange(home, request, timeout)


def ask(home: str, operation: str, *, start: bool = False, timeout: float = PATIENCE, **fields: Any) -> dict[str, Any]:
    """Send a request and return the reply, starting the daemon first if need be and allowed."""
    reply, connection = call(home, operation, start=start, timeout=timeout, **fields)
    connection.close()
    return reply


def status(home: str) -> dict[str, Any] | None:
    """What the daemon says about itself, or None if none is running."""
    try:
        return ask(home, "status")
    except NotRunning:
        return None


def stop(home: str) -> bool:
    """Stop the daemon, wait until it has gone, and say whether one was running."""
    # Otherwise the next daemon would open the HTTP port again.
    try:
        os.remove(run_file(home, "http-port"))
    except OSError as error:
        if os.path.exists(run_file(home, "http-port")):
            raise LinkError(f"Cannot close the HTTP port for good: {error}. Make {home} writable.") from error
    try:
        _, connection = call(home, "stop")
    except NotRunning:
        return False
    try:
        connection.lines.read()
    except TimeoutError as error:
        raise LinkError("The daemon is finishing a tool call, and will exit when that is done.") from error
    except OSError:
        pass
    finally:
        connection.close()
    return True


def wake(home: str) -> bool:
    """Have the daemon see to waiting work, without waiting for it. False if it may not run."""
    if not allowed(home):
        return False
    try:
        try:
            ask(home, "wake", timeout=1)
        except NotRunning:
            launch(home, wait=0)
    except LinkError:
        return False
    return True


def allowed(home: str) -> bool:
    """Whether the `no_daemon` setting leaves the daemon on."""
    value = os.environ.get("KEPTWELL_NO_DAEMON")
    if not value:
        try:
            with open(os.path.join(home, "config.toml"), "rb") as file:
                config = file.read()
            if b"daemon" in config.lower().replace(b"\0", b""):
                import json
                import tomllib

                table = tomllib.loads(config.decode(json.detect_encoding(config)).replace("\xa0", " "))
                settings = {key.lower().replace("-", "_"): item for key, item in table.items()}
                value = str(settings.get("no_daemon"))
        except (OSError, ValueError):
            pass  # Whoever opens the store reports a broken file.
    return (value or "").strip().lower() not in TRUE_WORDS


def launch(home: str, *, wait: float) -> None:
    """Start a daemon, and wait up to `wait` seconds until it, or a rival, is listening."""
    if not allowed(home):
        raise NotRunning("The daemon is turned off. Unset the setting `no_daemon` to use it.")
    log_path = os.path.join(home, "daemon.log")
    try:
        make_run_folder(home)
        with open(log_path, "ab") as log:
            process = _detached([sys.executable, "-P", "-m", "keptwell.daemon", home], log)
    except OSError as error:
        raise _cannot_start(home, str(error)) from error
    line = _announcement(process, wait)
    if line and line != LISTENING:
        raise _cannot_start(home, line.decode(errors="replace").strip())
    if wait and not line:
        raise NotRunning(f"The daemon did not start. The reason is in {log_path}.")


def http_token(home: str) -> str:
    """The bearer token of the HTTP port, made on first use."""
    import secrets

    path = run_file(home, "http-token")
    make_run_folder(home)
    with open(path, "a+", encoding="ascii", opener=lambda p, f: os.open(p, f, 0o600)) as file:
        if not file.tell():
            print(secrets.token_urlsafe(32), file=file, flush=True)
        # Of two processes that both found it empty, the first to write wins.
        file.seek(0)
        return file.readline().strip()


def _detached(argv: list[str], log: Any) -> Any:
    import subprocess

    options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": log}
    if sys.platform != "win32":
        return subprocess.Popen(argv, start_new_session=True, **options)
    # A client may keep its children in a job that ends them all when it exits. Not every job lets one leave.
    flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        return subprocess.Popen(argv, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB, **options)
    except PermissionError:
        return subprocess.Popen(argv, creationflags=flags, **options)


def _cannot_start(home: str, reason: str) -> NotRunning:
    return NotRunning(f"The daemon could not start: {reason}. Check that {home} is writable and its disk has room.")


def _announcement(process: Any, wait: float) -> bytes:
    """The one line that a starting daemon prints, if it comes in time. Pipes have no portable timeout."""
    import threading

    lines: list[bytes] = []

    def listen() -> None:
        with process.stdout:
            lines.append(process.stdout.readline())
        if sys.platform != "win32":
            process.wait()  # It forked, and this is the half that exits at once.

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    listener.join(wait)
    return b"".join(lines)


def _exchange(home: str, request: dict[str, Any], timeout: float) -> tuple[dict[str, Any], Connection]:
    connection = connect(home, timeout)
    try:
        connection.send(request)
        reply = connection.receive()
    except OSError as error:
        connection.close()
        kind = LinkError if isinstance(error, TimeoutError) else NotRunning
        raise kind(f"The daemon did not answer ({error}). Run `keptwell daemon stop`.") from error
    if "error" in reply:
        connection.close()
        raise (NotRunning if reply.get("leaving") else LinkError)(reply["error"])
    return reply, connection
