"""Ask git about a folder."""

import os
from pathlib import Path

from keptwell import git
from keptwell.text.clean import clean


def run_git(folder: Path, *arguments: str) -> str | None:
    """Git's output, or None if it fails or is not installed."""
    try:
        done = git.run(*arguments, cwd=folder)
    except OSError:
        return None
    return None if done.returncode else os.fsdecode(done.stdout)


def branch_of(folder: Path) -> str | None:
    """None outside git and on a detached HEAD."""
    return clean(run_git(folder, "branch", "--show-current") or "").strip() or None


def dirty_files(folder: Path) -> list[str] | None:
    """The paths with uncommitted changes, or None outside git."""
    listing = run_git(folder, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", ".")
    return None if listing is None else [clean(entry[3:]) for entry in listing.split("\0") if entry]
