"""Past work, by file, branch or period: for someone who asks, and as an agent is told of it without asking."""

import os
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Literal

from keptwell import git
from keptwell.recall import render
from keptwell.records import STATEMENTS, TRUSTED, Episode, Record
from keptwell.scope.checkout import find_checkout
from keptwell.scope.context import Context
from keptwell.scope.injections import InjectedItem
from keptwell.scope.paths import possible_names
from keptwell.scope.secrecy import masked_branch
from keptwell.store import episodes, graph, memories
from keptwell.store.filters import Filter
from keptwell.text.clean import checked_path, clean, shorten
from keptwell.text.redact import redact
from keptwell.text.terms import query_terms
from keptwell.text.times import day

File = str | os.PathLike[str]
GIT_SECONDS = 5
RECENT_COMMITS = 200
EARLIER = 3
SAME_SITTING = timedelta(hours=12)
LINE_CHARS = 200
FILE_CHARS = 799
FILE_FACTS, FILE_EPISODES = 2, 3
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


# What an agent is told without asking: where work stopped, and what was done to a file.


@dataclass
class Excerpt:
    lines: list[str] = field(default_factory=list)
    items: list[InjectedItem] = field(default_factory=list)

    def add(self, line: str, record: Record, room: int, heading: str = "") -> bool:
        """Add a whole item, with its heading, if all the lines then fit in `room` characters."""
        lines = [*self.lines, *([heading] if heading and heading not in self.lines else []), line]
        if fits := len("\n".join(lines)) <= room:
            self.lines = lines
            self.items.append(InjectedItem(record, line, heading.rstrip(":")))
        return fits


def hand_off(context: Context, room: int, without: tuple[int, ...] = ()) -> Excerpt:
    """The latest work on this branch, and a line each for a few pieces before it, within `room` characters."""
    where, told = context.only_here(origins=("assistant",)), Excerpt()
    checkout = find_checkout(context.cwd)
    branch = checkout.branch() if checkout and context.project.kind == "git" else None
    found = episodes.newest(context.db, where, 2 * EARLIER, branch=(branch, "") if branch else None)
    own = episodes.last_of(context.db, context.workspace, context.session) if context.session else None
    if own and own.id in without:  # a resumed conversation holds its own work, and lacks only what came after it
        found, own = [each for each in found if each.said_at > own.said_at], None
        if not found:
            return told
    if isinstance(own, Episode) and own.current and own.project == context.project.uid:
        main, heading = own, "Where this conversation's work stands:"
    elif found:
        # A question that was answered in passing does not hide the work around it.
        recent = [each for each in found if found[0].said_at - each.said_at < SAME_SITTING]
        main = next((each for each in recent if each.files or each.open_steps or each.outcome != "unknown"), found[0])
        named = masked_branch(context, branch)  # the heading is logged, as the reason for the injection
        heading = "Where work stopped" + (f" on branch {shorten(named, 60)}:" if named else ":")
    else:
        elsewhere = episodes.newest(context.db, where, 1)
        return Excerpt([render.escape(_pointer(each)) for each in elsewhere if each.id not in without])
    if main.id in without:
        return told
    heading = render.escape(heading)
    if not told.add(render.line(main), main, room, heading):
        told.add(f"- {render.brief(main, room - len(heading) - 5)}", main, room, heading)
    for each in [each for each in found if each.id != main.id and each.id not in without][:EARLIER]:
        told.add(f"- {render.brief(each, LINE_CHARS, summary=False)}", each, room, "Other recent work:")
    return told


def file_history(context: Context, path: str, room: int = FILE_CHARS) -> Excerpt:
    """The facts anchored to a file and its latest episodes, but for this session's own, within `room` characters."""
    where, told = context.only_here(), Excerpt()
    heading = render.escape(f"Earlier work on {shorten(path, 120)}, from memory:")
    facts = memories.load(context.db, graph.anchored_on_file(context.db, replace(where, forms=STATEMENTS), path))
    facts.sort(key=lambda each: (each.origin not in TRUSTED, not each.vital, -each.said_at.timestamp()))
    for fact in facts[:FILE_FACTS]:
        told.add(render.line(replace(fact, text=shorten(fact.text, LINE_CHARS))), fact, room, heading)
    found = episodes.newest(context.db, replace(where, not_session=context.session), FILE_EPISODES, paths=[path])
    for number, episode in enumerate(found):
        left = room - len("\n".join(told.lines or [heading])) - 3
        if left >= LINE_CHARS * 0.7:
            share = max(left // min(len(found) - number, 2), min(left, LINE_CHARS))
            told.add(f"- {render.brief(episode, share, files=False)}", episode, room, heading)
    return told


def _pointer(episode: Episode) -> str:
    latest = f"The latest was on branch {shorten(episode.branch, 60)}, on {day(episode.said_at)}"
    return f"No work is recorded on this branch. {latest}; `history` lists it."
