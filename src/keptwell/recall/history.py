"""Past work, by file, branch or period, with files followed through their renames."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Literal

from keptwell import git
from keptwell.records import Episode
from keptwell.scope.context import Context
from keptwell.scope.paths import possible_names
from keptwell.store import episodes
from keptwell.store.filters import Filter
from keptwell.text.clean import checked_path, clean
from keptwell.text.redact import redact
from keptwell.text.terms import query_terms

File = str | os.PathLike[str]
GIT_SECONDS = 5
RECENT_COMMITS = 200
_ALL = 10_000_000


class History:
    """The episodes that meet some conditions, from `Memory.episodes`. It is made for one question, and keeps counts."""

    def __init__(
        self, context: Context, where: Filter, file: File | None, branch: str | None, words: str | None
    ) -> None:
        self._db, self._where, self._branch = context.db, replace(where, forms=("episode",)), branch
        self._paths = None if file is None else _names(context, where, file)
        self._among = None if words is None else _holding(context, replace(self._where, after=None), words)

    def newest(self, limit: int = 20, offset: int = 0) -> list[Episode]:
        """`limit` of them after the first `offset`, by when they were last worked on."""
        if self._paths and "_ids" in vars(self):  # counting has found them already
            return episodes.newest(self._db, self._where, limit, offset, among=self._ids)
        conditions: dict[str, Any] = {"paths": self._paths, "branch": self._branch, "among": self._among}
        return episodes.newest(self._db, self._where, limit, offset, **conditions)

    def count(self) -> int:
        """How many there are."""
        return len(self._ids)

    def tally(self, what: Literal["file", "branch", "agent"]) -> dict[str, int]:
        """How many of them there are for each of `what`: file, branch or client. The most come first."""
        return episodes.tally(self._db, what, self._ids)

    @cached_property
    def _ids(self) -> list[int]:
        if self._among is not None and (self._paths, self._branch, self._where.after) == (None, None, None):
            return self._among
        return episodes.ids(self._db, self._where, self._paths, self._branch, self._among)


def follow_renames(context: Context) -> None:
    """Let the files that git has lately seen renamed keep their history under their new names."""
    staged = _renames(context, "diff", "--cached")
    for old, new in reversed(staged + _renames(context, "log", "--format=", f"-{RECENT_COMMITS}")):
        episodes.rename(context.db, context.workspace, context.project.uid, old, new)


def _holding(context: Context, where: Filter, words: str) -> list[int]:
    """The episodes that hold all of the words, in any of their forms."""
    found: set[int] | None = None
    with context.index.searching():
        for term in query_terms(words):
            holding = context.index.match([term], where, _ALL).ids
            if not (found := set(holding) if found is None else found.intersection(holding)):
                break
    return list(found or ())


def _names(context: Context, where: Filter, file: File) -> list[str]:
    """The project paths of a file under all its names, or of the files in a folder."""
    given = checked_path(str(file).replace("\\", "/") if isinstance(file, str) else file, "file")
    names = possible_names(context, given)
    for path in names:
        moves = [] if (context.top / path).is_dir() else _renames(context, "log", "--format=", "--follow", path=path)
        moves += [move for move in _renames(context, "diff", "--cached") if move[1] == path]
        if known := episodes.paths(context.db, where, [path, *(old for old, _ in moves)]):
            return known
    is_bare_name = len(PurePosixPath(given).parts) == 1 and not (context.top / names[0]).exists()
    return episodes.paths_named(context.db, where, clean(given.name)) if is_bare_name else []


def _renames(context: Context, *command: str, path: str | None = None) -> list[tuple[str, str]]:
    """Pairs of an old path and a new one, newest first."""
    if context.project.kind != "git" or not context.project.folder:
        return []
    options = ["-M", "--diff-filter=R", "--name-status", "-z", "--", *([f":(literal){path}"] if path else [])]
    listing = git.output(*command, *options, cwd=context.top, timeout=GIT_SECONDS)
    parts = [redact(clean(part)) for part in listing.decode(errors="replace").split("\0")]
    return list(zip(parts[1::3], parts[2::3], strict=False))
