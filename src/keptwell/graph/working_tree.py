"""Ask git about one working tree, within a time limit."""

import os
import re
import time
from contextlib import suppress
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from keptwell import git
from keptwell.scope.checkout import Checkout, find_checkout

LARGEST_SOURCE = 2_000_000
_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_LEFTOVERS = ("__pycache__", ".DS_Store", "node_modules")
_LARGEST_CACHED = 50_000


class FileChange(NamedTuple):
    """A file before and after a commit. Either is None if it did not exist."""

    old: str | None
    new: str | None


class WorkingTree:
    """A working tree at one moment. Make a new one for each request."""

    def __init__(self, root: Path, seconds: float) -> None:
        self.root = root
        self._deadline = time.monotonic() + seconds

    @cached_property
    def checkout(self) -> Checkout | None:
        """None for a plain folder."""
        return found if (found := find_checkout(self.root)) and found.top == self.root else None

    @cached_property
    def head(self) -> str | None:
        """The current commit. Every write needs it, so it is read from git's files where their layout allows."""
        if self.checkout is None:
            return None
        value = _read(self.checkout.own / "HEAD").strip()
        if value.startswith("ref: "):
            common, ref = self.checkout.common, value.removeprefix("ref: ")
            value = _read(common / ref) or _read(common / "packed-refs").partition(f" {ref}\n")[0].rpartition("\n")[2]
        if not _COMMIT.fullmatch(value := value.strip()):
            value = self.git("rev-parse", "--quiet", "--verify", "HEAD").strip()
        return value or None

    @cached_property
    def state(self) -> tuple[object, ...]:
        """Differs after any commit, checkout or staging."""
        return self.root, self.head, file_stamp(self.checkout.own / "index") if self.checkout else None

    def git(self, *arguments: str) -> str:
        """The output of a command, which is empty if it fails. Raises `git.Unavailable` once the time is up."""
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise git.Unavailable("The time allowed is up.")
        return git.text(*arguments, cwd=self.root, timeout=remaining, check=False)

    def history(self, *arguments: str) -> str:
        """Like `git`, for commands that read only commits: their answers hold for as long as HEAD does."""
        if kept := _kept_output(self.root, self.head, arguments):
            return kept[0]
        if len(output := self.git(*arguments)) <= _LARGEST_CACHED:
            kept.append(output)
        return output

    def baseline(self, commit: str | None, said: datetime) -> str | None:
        """The commit that a memory spoke of: the recorded one if this clone has it, else the last one by then."""
        if commit and _COMMIT.fullmatch(commit) and self.history("cat-file", "-t", commit).strip() == "commit":
            return commit
        return self.history("rev-list", "-1", f"--before={said.isoformat(timespec='seconds')}", "HEAD").strip() or None

    def commits(self, since: str | None, *options: str) -> list[str]:
        """The commits after `since` that the options select, newest first."""
        if since == self.head:
            return []
        span = f"{since}..HEAD" if since else "HEAD"
        plain = ("--format=%H", "--no-patch", "--full-history", "--no-renames", "--no-textconv", "--no-follow")
        return self.history("log", *plain, span, *options).split()

    def changes(self, commit: str | None) -> list[FileChange]:
        """What a commit changed, or with None what is not committed yet."""
        options = ("-r", "-z", "-M", "--name-status", "--no-ext-diff")
        if commit is None:
            output = self.git("diff-index", *options, "HEAD", "--")
        else:
            output = self.history("diff-tree", "--no-commit-id", *options, commit)
        fields = iter(nul_separated(output))
        found = []
        for status in fields:
            old = next(fields)
            new = next(fields) if status[0] in "RC" else old
            found.append(FileChange(None if status[0] == "A" else old, None if status[0] == "D" else new))
        return found

    def has(self, path: str) -> bool:
        """Whether a file is there, or a folder with more in it than leftovers."""
        try:
            with os.scandir(self.root / path) as entries:
                return any(entry.name not in _LEFTOVERS for entry in entries)
        except (OSError, ValueError):
            return file_stamp(self.root / path) is not None

    def had(self, commit: str, path: str) -> bool:
        return bool(self.history("cat-file", "-t", f"{commit}:{path}"))

    def source(self, commit: str | None, path: str) -> str:
        """A file's text at a commit, or with None in the working tree. Empty if it is missing or huge."""
        if commit is not None:
            text = self.history("cat-file", "blob", f"{commit}:{path}")
            return text if len(text) <= LARGEST_SOURCE else ""
        return read_source(self.root / path)


@lru_cache(maxsize=1_000)
def _kept_output(root: Path, head: str | None, arguments: tuple[str, ...]) -> list[str]:
    """Where the output of a command is kept. It is empty until the command has run."""
    return []


def nul_separated(output: str) -> list[str]:
    return [field for field in output.split("\0") if field]


def file_stamp(path: Path) -> tuple[int, int] | None:
    """When a file was changed and its size, or None if it is not there."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_mtime_ns, found.st_size


def read_source(file: Path) -> str:
    return _read(file) if (found := file_stamp(file)) and found[1] <= LARGEST_SOURCE else ""


def _read(path: Path) -> str:
    with suppress(OSError, ValueError):
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return ""
