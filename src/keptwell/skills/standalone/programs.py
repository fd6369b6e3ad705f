"""Real programs, run with no shell, a scrubbed environment and a time limit."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any

from keptwell.skills.standalone.stop import Stop

DEFAULT_SECONDS = 120
MAX_SECONDS = 1800
MAX_OUTPUT_BYTES = 1_000_000
MAX_PRINTED_BYTES = 200_000_000
NOT_FOUND = 127
KEPT_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOPATH", "CARGO_HOME", "RUSTUP_HOME"),
    *("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA"),
)


def command_matches(argv: Sequence[str], pattern: str) -> bool:
    """Each word of the pattern is a glob for one argument; a last `*` takes any that remain."""
    words = shlex.split(pattern)
    if words[-1:] == ["*"]:
        words, argv = words[:-1], argv[: len(words) - 1]
    return len(argv) == len(words) and all(
        arg == word or fnmatchcase(arg, word) for arg, word in zip(argv, words, strict=True)
    )


def permit_command(argv: Sequence[str], patterns: Sequence[str]) -> None:
    if not isinstance(argv, list) or not argv or not all(isinstance(arg, str) for arg in argv):
        raise TypeError('run() takes a list of strings, such as ["git", "status"]')
    if not any(command_matches(argv, pattern) for pattern in patterns):
        allowed = "; ".join(patterns) or "none"
        raise Stop(f"the skill may not run `{shlex.join(argv)}`; its commands are: {allowed}")


def run_program(
    argv: Sequence[str], folder: Path, seconds: float, variables: Mapping[str, str] = os.environ
) -> dict[str, Any]:
    """Return `code`, `stdout` and `stderr`. A missing program has code 127, as in a shell."""
    seconds = min(seconds, MAX_SECONDS)
    environment = {name: variables[name] for name in KEPT_VARIABLES if variables.get(name)}
    program = shutil.which(str(folder / argv[0]) if "/" in argv[0] else argv[0], path=environment.get("PATH"))
    if program is None:
        return {"code": NOT_FOUND, "stdout": "", "stderr": f"{argv[0]}: command not found"}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            [program, *argv[1:]],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            code = _wait(process, seconds, out, err)
        except Stop as stop:
            raise Stop(f"`{shlex.join(argv)}` was stopped {stop}") from None
        finally:
            _end(process)
        return {"code": code, "stdout": _tail(out), "stderr": _tail(err)}


def _wait(process: "subprocess.Popen[bytes]", seconds: float, *outputs: IO[bytes]) -> int:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, 0.25))
        if sum(os.fstat(file.fileno()).st_size for file in outputs) > MAX_PRINTED_BYTES:
            raise Stop(f"for printing more than {MAX_PRINTED_BYTES // 10**6} MB")
    raise Stop(f"after {seconds:g} s")


def _end(process: "subprocess.Popen[bytes]") -> None:
    """End a program that is still running, with the processes that it started."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES))
    return file.read().decode(errors="replace")
