"""Run git, only ever to look at a repository."""

import os
import subprocess
from pathlib import Path

LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""A caller inside a git hook inherits these, and they would point git at another repository."""
_DROPPED = (*LOCATIONS, "GIT_LITERAL_PATHSPECS")
# Looking must not take a lock, run the repository's own programs, fetch or ask for a password.
_COMMAND = ("git", "-c", "core.fsmonitor=false", "-c", "core.quotepath=false", "-c", "log.showSignature=false")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}


class Unavailable(Exception):
    """Git failed, could not be started or took too long, so nothing can be concluded."""


def run(
    *arguments: str, cwd: Path | None = None, timeout: float | None = None, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Raises OSError if git cannot be started, and `subprocess.TimeoutExpired`."""
    inherited = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    return subprocess.run(
        [*_COMMAND, *arguments],
        cwd=cwd,
        env=inherited | _VARIABLES,
        input=stdin,
        capture_output=True,
        timeout=timeout,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def output(*arguments: str, cwd: Path | None, timeout: float | None = None) -> bytes:
    """What git prints, which is nothing if it fails, is not installed or takes too long."""
    try:
        done = run(*arguments, cwd=cwd, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired):
        return b""
    return b"" if done.returncode else done.stdout


def text(*arguments: str, cwd: Path, timeout: float, stdin: bytes = b"", check: bool = True) -> str:
    """What git prints. Raises `Unavailable`; without `check`, a command that fails only prints nothing."""
    try:
        done = run(*arguments, cwd=cwd, timeout=timeout, stdin=stdin)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(str(error)) from error
    if done.returncode and check:
        raise Unavailable(done.stderr.decode(errors="replace"))
    return "" if done.returncode else done.stdout.decode(errors="replace")
