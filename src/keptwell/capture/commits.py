"""What git knows of the work: commits, with their messages and files, and the files changed since."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from keptwell import git
from keptwell.errors import InvalidInput
from keptwell.text.clean import clean

TRAILER = re.compile(
    r"^(?:[A-Z][\w-]*-(?:by|to|id)|Cc|Fixes|Closes|Refs?|Link): .*$|^\(cherry picked from .*$", re.MULTILINE | re.I
)
SUBJECT_LABEL = re.compile(r"^(?:feat|fix|chore|build|ci|docs|perf|refactor|style|test)(?:\([^)\n]*\))?!?: +", re.I)
# Git's convention wraps lines at 72 columns, in the middle of sentences.
WRAPPED = re.compile(r"(?<=\S)[ \t]*\n(?![\s*•-]|\d+[.)] )")
ROBOT = re.compile(r"\[bot\]|^(?:dependabot|renovate)\b", re.IGNORECASE)
LOG = ("log", "--encoding=UTF-8", "-z", "-M", "--name-status", "--format=%x00%H%n%at%n%an%n%B")
CHANGE = re.compile(r"\n?([A-Z])\d*")
GIT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class LoggedCommit:
    hash: str
    author: str
    at: datetime
    subject: str
    text: str
    """The whole message as prose, without its trailers."""
    files: list[str]
    renames: list[tuple[str, str]]


def history(folder: str) -> list[LoggedCommit]:
    """The commits that people wrote on the current branch, oldest first."""
    if _git(folder, "rev-parse", "--git-dir").returncode:
        raise InvalidInput(f"{folder} is not in a git repository. Run this in one, or give its path.")
    if _git(folder, "rev-parse", "--verify", "HEAD").returncode:
        return []
    log = _git(folder, *LOG, "--reverse", "--no-merges", "HEAD", "--")
    if log.returncode:
        raise InvalidInput(f"Git cannot read the history of {folder}: {log.stderr.decode(errors='replace').strip()}")
    return [commit for commit in _commits(log.stdout) if not ROBOT.search(commit.author)]


def find(top: Path, short_hash: str, subject: str, made_at: datetime) -> LoggedCommit | None:
    """The commit that a command made, by its hash if it printed one, or else by its subject and time."""
    day = timedelta(days=1)
    period = (f"--since={(made_at - day).isoformat()}", f"--until={(made_at + day).isoformat()}")
    wanted = [short_hash] if short_hash else ["--all", *period, "--fixed-strings", f"--grep={clean(subject)}"]
    found = _commits(git.output(*LOG, "-1", *wanted, "--", cwd=top, timeout=GIT_SECONDS))
    return next((commit for commit in found if short_hash or commit.subject == subject), None)


def uncommitted(top: Path) -> Iterator[tuple[str, float]]:
    """The files that differ from the last commit, each with the time at which it was written or removed."""
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules")
    for entry in filter(None, git.output("status", *options, cwd=top, timeout=GIT_SECONDS).split(b"\0")):
        path = entry[3:].decode(errors="replace")
        with suppress(OSError):
            yield clean(path), (top / path if b"D" not in entry[:2] else (top / path).parent).lstat().st_mtime


def _commits(log: bytes) -> list[LoggedCommit]:
    parts, found = iter(log.decode(errors="replace").split("\0")), list[LoggedCommit]()
    for part in filter(None, parts):
        if found and (change := CHANGE.fullmatch(part)):
            paths = [clean(next(parts, "")) for _ in range(2 if change[1] in "RC" else 1)]
            found[-1].files.append(paths[-1])
            found[-1].renames.extend([(paths[0], paths[1])] if change[1] == "R" else [])
        elif part.count("\n") >= 3:
            name, seconds, author, message = part.split("\n", 3)
            subject = message.strip().partition("\n")[0].strip()
            found.append(LoggedCommit(name, author, _time(seconds), subject, _prose(message), [], []))
    return found


def _time(seconds: str) -> datetime:
    try:
        return datetime.fromtimestamp(int(seconds), UTC)
    except (ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(0, UTC)


def _prose(message: str) -> str:
    return WRAPPED.sub(" ", SUBJECT_LABEL.sub("", TRAILER.sub("", message.replace("\r\n", "\n")))).strip()


def _git(folder: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return git.run("-C", folder, *arguments)
    except FileNotFoundError as error:
        raise InvalidInput("Reading history needs git. Install it, or put it on the PATH.") from error
