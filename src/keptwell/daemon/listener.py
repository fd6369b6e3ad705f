"""The daemon's private socket, and the lock that makes it the only one for its home."""

import marshal
import os
import secrets
import shutil
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from keptwell import atomic, link

LONGEST_SOCKET_PATH = 100
SECRET_BYTES = 16
HAS_UNIX_SOCKETS = hasattr(socket, "AF_UNIX")


class Listener:
    """A Unix socket in a private folder. On Windows, where Python has none, a loopback port behind two secrets."""

    def __init__(self, home: Path, lock: BaseFileLock) -> None:
        self.lock = lock
        self._published = Path(link.run_file(str(home), "address"))
        self._spare_folder: str | None = None
        self.socket, self._address = self._on_path(home) if HAS_UNIX_SOCKETS else _on_port()
        self._address["pid"] = os.getpid()
        atomic.write(self._published, marshal.dumps(self._address, link.MARSHAL_VERSION), durable=False)

    @classmethod
    def claim(cls, home: Path) -> "Listener | None":
        """Listen for this home, after any daemon that is on its way out. None if one is here to stay."""
        link.make_run_folder(str(home))
        lock = FileLock(link.run_file(str(home), "lock"), mode=0o600, thread_local=False)
        for _ in range(int(link.PATIENCE * 10)):
            try:
                lock.acquire(timeout=0.1, poll_interval=0.02)
            except Timeout:
                with suppress(link.NotRunning):
                    link.connect(str(home)).close()
                    return None
            else:
                return cls(home, lock)
        raise SystemExit(f"Another process holds {lock.lock_file} but does not listen.")

    def admit(self, connection: link.Connection) -> bool:
        if "port" not in self._address:
            return True
        connection.socket.sendall(self._address["daemon"])
        return secrets.compare_digest(connection.lines.read(SECRET_BYTES), self._address["caller"])

    @property
    def reachable(self) -> bool:
        """False once the home folder has been deleted or replaced."""
        try:
            published = marshal.loads(self._published.read_bytes())
        except (OSError, EOFError, ValueError, TypeError):
            return False
        return published == self._address and ("path" not in published or Path(published["path"]).exists())

    def withdraw(self) -> None:
        """Let no more callers find this daemon. It keeps the lock, so a successor waits its turn."""
        if self.reachable:
            self._published.unlink(missing_ok=True)
            if "path" in self._address:
                Path(self._address["path"]).unlink(missing_ok=True)

    def close(self) -> None:
        self.withdraw()
        self.socket.close()
        if self._spare_folder:
            shutil.rmtree(self._spare_folder, ignore_errors=True)

    def _on_path(self, home: Path) -> tuple[socket.socket, dict[str, Any]]:
        path = Path(link.run_file(str(home), "socket"))
        if len(bytes(path)) > LONGEST_SOCKET_PATH:
            short = len(os.fsencode(tempfile.gettempdir())) < LONGEST_SOCKET_PATH - 30
            self._spare_folder = tempfile.mkdtemp(prefix="keptwell-", dir=None if short else "/tmp")
            path = Path(self._spare_folder, "socket")
        path.unlink(missing_ok=True)
        listening = socket.socket(socket.AF_UNIX)
        listening.bind(str(path))
        path.chmod(0o600)
        listening.listen(128)
        return listening, {"path": str(path)}


def _on_port() -> tuple[socket.socket, dict[str, Any]]:
    listening = socket.create_server(("127.0.0.1", 0), backlog=128)
    proofs = {side: secrets.token_bytes(SECRET_BYTES) for side in ("daemon", "caller")}
    return listening, {"port": listening.getsockname()[1], **proofs}
