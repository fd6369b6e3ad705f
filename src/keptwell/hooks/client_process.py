"""Which session, and which folder, each running client is in.

A client tells its hooks the session but may not tell its MCP server, which also outlives `/clear`. Both are
children of the client's process, so hooks record the session under that process and the server looks it up.
"""

import json
from contextlib import suppress
from pathlib import Path

import psutil

from keptwell.atomic import write_json

# What may stand between a client and the command that it starts.
GO_BETWEENS = frozenset(
    {"sh", "bash", "dash", "zsh", "fish", "ksh", "env", "cmd", "powershell", "pwsh", "uv", "uvx", "pipx", "keptwell"}
)


class ClientProcess:
    def __init__(self, home: Path, parent: int) -> None:
        """`parent` is the id of the parent process of a hook or a server."""
        self._process, self._record = None, None
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while _is_go_between(process) and (above := process.parent()):
                process = above
            self._process = process
            self._record = home / "run" / "sessions" / f"{process.pid}-{round(process.create_time())}"  # ids are reused

    def session(self) -> str | None:
        return next(iter(self._read()), None)

    def folder(self) -> str | None:
        """Where its sessions have been, unless it serves several projects and so could be calling from any."""
        _, *folders = self._read() or [""]
        return folders[0] if len(folders) == 1 and Path(folders[0]).is_dir() else None

    def enter(self, session: str, folder: str) -> None:
        known = self._read()
        record = [session, *list(dict.fromkeys([*known[1:], folder]))[:2]]
        if self._record and record != known:
            with suppress(OSError):
                write_json(self._record, record, durable=False)
                _forget_the_exited(self._record.parent)

    def was_given(self, client: str, prompt: str) -> bool:
        """Whether the client was started with its prompt, as by a script, where nothing else tells of that."""
        try:
            arguments = self._process.cmdline() if self._process and client in ("gemini", "qwen", "copilot") else []
        except psutil.Error:
            return False
        options = {each.partition("=")[0] for each in arguments}
        # Qwen Code takes a bare argument as its prompt too, and puts what is piped to it before that.
        phrases = (each.strip() for each in arguments if len(each.split()) > 1)
        is_bare = client == "qwen" and any(map(prompt.endswith, phrases))
        return bool(options & {"-p", "--prompt"}) or (is_bare and not options & {"-i", "--prompt-interactive"})

    def _read(self) -> list[str]:
        """The latest session, and the first two folders."""
        with suppress(OSError, ValueError):
            if self._record and isinstance(record := json.loads(self._record.read_bytes()), list):
                return record
        return []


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
