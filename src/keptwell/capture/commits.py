"""The messages of a repository's history."""

import re
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime

from keptwell import git
from keptwell.errors import InvalidInput

TRAILER = re.compile(
    r"^(?:[A-Z][\w-]*-(?:by|to|id)|Cc|Fixes|Closes|Refs?|Link): .*$|^\(cherry picked from .*$", re.MULTILINE | re.I
)
SUBJECT_LABEL = re.compile(r"^(?:feat|fix|chore|build|ci|docs|perf|refactor|style|test)(?:\([^)\n]*\))?!?: +", re.I)
# Git's convention wraps lines at 72 columns, in the middle of sentences.
WRAPPED = re.compile(r"(?<=\S)[ \t]*\n(?![\s*•-]|\d+[.)] )")
ROBOT = re.compile(r"\[bot\]|^(?:dependabot|renovate)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Commit:
    hash: str
    author: str
    at: datetime
    text: str


def history(folder: str) -> list[Commit]:
    """The commits that people wrote on the current branch, oldest first."""
    if _git(folder, "rev-parse", "--git-dir").returncode:
        raise InvalidInput(f"{folder} is not in a git repository. Run this in one, or give its path.")
    if _git(folder, "rev-parse", "--verify", "HEAD").returncode:
        return []
    options = ["--reverse", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "-z"]
    log = _git(folder, "log", *options, "--format=%H%n%at%n%an%n%B", "HEAD", "--")
    if log.returncode:
        raise InvalidInput(f"Git cannot read the history of {folder}: {log.stderr.decode(errors='replace').strip()}")
    entries = (entry.split("\n", 3) for entry in log.stdout.decode(errors="replace").split("\0") if entry)
    return [
        Commit(name, author, _time(seconds), _prose(message))
        for name, seconds, author, message in entries
        if not ROBOT.search(author)
    ]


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
