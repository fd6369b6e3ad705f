"""List a folder as git sees it, whether or not it is in a repository."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from keptwell import git
from keptwell.text.decoding import NotText, decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_TOOL_FOLDERS = """
    .git .hg .svn .context .keptwell node_modules __pycache__ .venv site-packages .tox .mypy_cache .pytest_cache
    .ruff_cache .next .gradle .terraform
"""
SKIPPED_FOLDERS = frozenset(_TOOL_FOLDERS.split())
_SUBMODULE_MODE = "160000"

Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]


def candidates(folder: Path) -> Iterator[str]:
    """Relative paths, with "/". Git answers where it can; a folder that it ignores whole is still listed."""
    ask_git = partial(git.output, cwd=folder)
    listing = os.fsdecode(ask_git("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"))
    if not listing and ask_git("rev-parse", "--git-dir") and not ask_git("check-ignore", "."):
        return
    entries = dict(map(_entry, listing.split("\0")[:-1]))
    if entries.keys() <= {"./"}:
        yield from _scan(folder, "", ())
        return
    for path, is_repository in entries.items():
        if not SKIPPED_FOLDERS.isdisjoint(path.split("/")):
            continue
        if is_repository:
            yield from _nested(folder, path.rstrip("/"))
        else:
            yield path


def _entry(line: str) -> tuple[str, bool]:
    """The path in a line of git's listing, and whether it is a repository inside this one."""
    if line.startswith("? "):
        return line[2:], line.endswith("/")
    details, _, path = line[2:].partition("\t")
    return path, details.startswith(_SUBMODULE_MODE)


def _nested(folder: Path, path: str) -> Iterator[str]:
    """The files of a repository inside this one. A linked worktree is the same project again, and is left out."""
    inner = folder / path
    with suppress(OSError):
        if (inner / ".git").is_file() and b"/worktrees/" in (inner / ".git").read_bytes():
            return
    if (inner / ".git").exists():
        yield from (f"{path}/{name}" for name in candidates(inner))


def _scan(folder: Path, prefix: str, rules: Rules) -> Iterator[str]:
    try:
        entries = sorted(os.scandir(folder / prefix), key=lambda entry: entry.name)
    except OSError:
        return
    names = {entry.name for entry in entries}
    if prefix and "pyvenv.cfg" in names:
        return
    if ".gitignore" in names:
        rules = (*_rules(folder, prefix), *rules)
    for entry in entries:
        path = prefix + entry.name
        if not entry.is_dir(follow_symlinks=False):
            if not _ignored(path, rules):
                yield path
        elif entry.name not in SKIPPED_FOLDERS and not _ignored(f"{path}/", rules):
            yield from _scan(folder, f"{path}/", rules)


def _rules(folder: Path, prefix: str) -> Rules:
    from pathspec import GitIgnoreSpec

    valid = []
    with suppress(OSError, NotText):
        for line in decode((folder / prefix / ".gitignore").read_bytes()).splitlines():
            with suppress(ValueError):  # git passes over a malformed pattern too
                GitIgnoreSpec.from_lines([line])
                valid.append(line)
    return ((prefix, GitIgnoreSpec.from_lines(valid)),)


def _ignored(path: str, rules: Rules) -> bool:
    """The nearest .gitignore that speaks of a path decides."""
    for prefix, spec in rules:
        if (verdict := spec.check_file(path.removeprefix(prefix)).include) is not None:
            return verdict
    return False
