"""Ask git about a folder."""

import os
import subprocess
from pathlib import Path

from keptwell.text.clean import clean

# A caller inside a git hook inherits these, and they would point git at another repository.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def run_git(folder: Path, *arguments: str) -> str | None:
    """Git's output, or None if it fails or is not installed. It changes nothing and runs no file monitor."""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    env = {name: value for name, value in os.environ.items() if name not in _LOCATIONS}
    try:
        done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout)


def branch_of(folder: Path) -> str | None:
    """None outside git and on a detached HEAD."""
    return clean(run_git(folder, "branch", "--show-current") or "").strip() or None


def dirty_files(folder: Path) -> list[str] | None:
    """The paths with uncommitted changes, or None outside git."""
    listing = run_git(folder, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", ".")
    return None if listing is None else [clean(entry[3:]) for entry in listing.split("\0") if entry]
