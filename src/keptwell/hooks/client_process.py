"""Which session each running client is in.

A client tells its hooks the session but may not tell its MCP server, which also outlives `/clear`. Both are
children of the client's process, so hooks record the session under that process and the server looks it up.
"""

from contextlib import suppress
from pathlib import Path

import psutil

from keptwell.capture.private import write_private

# What may stand between a client and the command that it starts.
GO_BETWEENS = frozenset(
    {"sh", "bash", "dash", "zsh", "fish", "ksh", "env", "cmd", "powershell", "pwsh", "uv", "uvx", "pipx", "keptwell"}
)


class ClientProcess:
    def __init__(self, home: Path, parent: int) -> None:
        """`parent` is the id of the parent process of a hook or a server."""
        name = _identify(parent)
        self._record = home / "run" / "sessions" / name if name else None

    def session(self) -> str | None:
        try:
            return self._record.read_text(encoding="utf-8") if self._record else None
        except OSError:
            return None

    def enter(self, session: str) -> None:
        if self._record and self.session() != session:
            with suppress(OSError):
                write_private(self._record, session, durable=False)
                _forget_the_exited(self._record.parent)


def _identify(pid: int) -> str | None:
    """The client's process id with its start time, since ids are reused."""
    try:
        process = psutil.Process(pid)
        while _is_go_between(process) and (parent := process.parent()):
            process = parent
        return f"{process.pid}-{round(process.create_time())}"
    except psutil.Error:
        return None


def _is_go_between(process: psutil.Process) -> bool:
    name = process.name().lower()
    if name == "python.exe":  # A virtual environment's python.exe starts the real one as a child.
        return "keptwell" in process.cmdline()
    return name.removesuffix(".exe") in GO_BETWEENS


def _forget_the_exited(folder: Path) -> None:
    for record in folder.iterdir():
        pid = record.name.partition("-")[0]
        if pid.isdigit() and not psutil.pid_exists(int(pid)):
            record.unlink(missing_ok=True)
