"""The files that a skill may touch and the programs that it may run."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any

from keptwell.skills.standalone.shapes import is_unicode, misfits


class Stop(BaseException):
    """A failed check, a limit or a refused effect. The skill's own code cannot catch it."""


def fail(message: str) -> None:
    raise Stop(message)


def fitting(value: Any, schema: dict[str, Any], where: str) -> Any:
    """The value, if it fits."""
    if problem := next(misfits(value, schema, where), None):
        raise Stop(problem)
    return value


# The files that a skill may touch: those in its working folder that its globs name.

MAX_FILE_BYTES = 50_000_000
MAX_TOTAL_BYTES = 200_000_000
MAX_LISTED = 200_000


def path_matches(path: str, glob: str) -> bool:
    """Match as a shell does: `**` spans folders, and wildcards pass over hidden names."""
    return _match(path.split("/"), _parts(glob), partly=False)


def _parts(glob: str) -> list[str]:
    return [part for part in glob.split("/") if part not in ("", ".")]


def _match(names: list[str], parts: list[str], *, partly: bool) -> bool:
    """With `partly`, whether something below the folder `names` could match."""
    reached = _past_stars({0}, parts)
    for name in names:
        fitting = (at for at in reached if at < len(parts) and _name_matches(name, parts[at]))
        reached = _past_stars({at if parts[at] == "**" else at + 1 for at in fitting}, parts)
    return any(at < len(parts) for at in reached) if partly else len(parts) in reached


def _past_stars(reached: set[int], parts: list[str]) -> set[int]:
    for at, part in enumerate(parts):
        if part == "**" and at in reached:
            reached.add(at + 1)
    return reached


def _name_matches(name: str, part: str) -> bool:
    return (part.startswith(".") or not name.startswith(".")) and fnmatchcase(name, part)


def in_git_folder(path: str) -> bool:
    """Also under the other spellings that macOS and Windows take for `.git`."""
    names = (name.split(":")[0].rstrip(". ").lower() for name in path.split("/"))
    return any(name in (".git", "git~1") for name in names)


class Folder:
    """Reads and writes within `root`. Links are followed first, so none leads outside the globs."""

    def __init__(self, root: Path, read: Sequence[str], write: Sequence[str], barred: Sequence[Path] = ()) -> None:
        self.root = root.resolve()
        self._globs = {"read": [*read, *write], "write": list(write)}
        self._barred = [path for path in barred if path.exists()]
        self._cleared: set[Path] = set()
        self._bytes = 0

    def read_text(self, path: str) -> str:
        file = self._permitted(path, "read")
        if not file.is_file():
            raise FileNotFoundError(f"no such file: {path}")
        self._count(file.stat().st_size, path)
        try:
            return file.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text") from None

    def write_text(self, path: str, text: str) -> None:
        file = self._permitted(path, "write")
        if file.exists() and not file.is_file():
            raise IsADirectoryError(f"not a file: {path}")
        data = text.encode()
        self._count(len(data), path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)

    def exists(self, path: str) -> bool:
        return self._permitted(path, "read").exists()

    def list_files(self, glob: str = "**") -> list[str]:
        """The readable files that match, sorted."""
        found = (path for path in self._walk(_parts(glob)) if path_matches(path, glob) and is_unicode(path))
        return sorted(path for path in found if self.readable(path))

    def readable(self, path: str) -> bool:
        try:
            return self._permitted(path, "read").is_file()
        except (Stop, OSError, ValueError):
            return False

    def locate(self, path: str) -> Path:
        """Where `path` really leads, which must be inside the working folder."""
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            raise Stop(f"{path} is outside the working folder, {self.root}")
        # Compared by identity, since a file system may ignore case.
        for place in (real, *(() if real.parent in self._cleared else real.parents)):
            if place.is_dir() and any(map(place.samefile, self._barred)):
                raise Stop(f"{path} is in Keptwell's home, which no skill may touch")
        self._cleared.add(real.parent)
        return real

    def _permitted(self, path: str, access: str) -> Path:
        real = self.locate(path)
        relative = real.relative_to(self.root).as_posix()
        if access == "write" and in_git_folder(real.as_posix()):
            raise Stop(f"{path} is in .git, which no skill may write")
        globs = self._globs[access]
        if not any(path_matches(relative, glob) for glob in globs):
            allowed = ", ".join(globs) or "none"
            raise Stop(f"the skill may not {access} {relative}; its {access} globs are: {allowed}")
        return real

    def _count(self, size: int, path: str) -> None:
        self._bytes += size
        if size > MAX_FILE_BYTES:
            raise Stop(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB for one file")
        if self._bytes > MAX_TOTAL_BYTES:
            raise Stop(f"the skill read and wrote more than {MAX_TOTAL_BYTES // 10**6} MB")

    def _walk(self, parts: list[str]) -> Iterator[str]:
        seen = 0
        for folder, folders, files in os.walk(self.root):
            above = list(Path(folder).relative_to(self.root).parts)
            folders[:] = [name for name in folders if _match([*above, name], parts, partly=True)]
            seen += len(files) + 1
            if seen > MAX_LISTED:
                raise Stop(f"list_files passed {MAX_LISTED:,} files; give it a narrower glob")
            yield from ("/".join([*above, name]) for name in files)


# Real programs, run with no shell, a scrubbed environment and a time limit.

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
