"""What each session has been told without asking: since its last compaction, and as a log.

Both are kept in small files, so that a hook never waits for a write lock or a network. They name memories by uid and
hold none of their text. Losing one only means that something is shown twice or not listed, so a failure to write is
no error.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from keptwell import atomic
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.text.clean import count_tokens
from keptwell.text.keys import digest
from keptwell.text.times import from_micros, now_micros

MOST_SESSIONS = 200
MOST_BYTES = 128 << 10
"""Of one session's log. Past it, the older half goes."""
_KEEP_SECONDS = 14 * 86_400
_PRIMED = "primed"


class ShownMemories:
    """What one session's conversation has been given so far. Memories are named by uid."""

    def __init__(self, home: Path, session: str | None) -> None:
        self._path = home / "sessions" / f"{digest(session)}.shown" if session else None

    def uids(self) -> set[str]:
        """The memories that it has been given."""
        with suppress(OSError, ValueError):
            if self._path:
                return set(self._path.read_text(encoding="ascii").split())
        return set()

    @property
    def primed(self) -> bool:
        """Whether it has been given the hot context."""
        return _PRIMED in self.uids()

    def add(self, uids: Iterable[str], *, primed: bool = False) -> None:
        """Record that it was given these `uids`, and with `primed` the hot context."""
        names = [*uids, _PRIMED] if primed else uids
        lines = "".join(f"{name}\n" for name in names)
        with suppress(OSError):
            if self._path and lines:
                if not self._path.exists():
                    self._path.parent.mkdir(mode=0o700, exist_ok=True)
                    atomic.prune(self._path.parent, _KEEP_SECONDS)
                with self._path.open("a", encoding="ascii") as file:
                    file.write(lines)

    def reset(self) -> None:
        """Start again, as after compaction."""
        with suppress(OSError):
            if self._path:
                self._path.unlink(missing_ok=True)


class InjectedItem(NamedTuple):
    """One memory as an agent is given it."""

    record: Record
    line: str
    reason: str


@dataclass(frozen=True, slots=True)
class Injection:
    """A memory that a session was told. `text` is as it is stored now."""

    id: int
    uid: str
    form: str
    text: str
    current: bool
    session: str
    agent: str | None
    at: datetime
    reason: str
    tokens: int


def log(context: Context, items: Iterable[InjectedItem]) -> None:
    place = {"workspace": context.workspace, "project": context.project.uid, "session": context.session}
    common = place | {"agent": context.agent, "at": now_micros()}
    told = [{"uid": each.record.uid, "reason": each.reason, "tokens": count_tokens(each.line) + 1} for each in items]
    if not (told and context.session):
        return
    path = _path(context.settings.home, context.session)
    with suppress(OSError):
        if not path.exists():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            for old in _newest_first(path.parent)[MOST_SESSIONS - 1 :]:
                old.unlink()
        with path.open("a", encoding="ascii") as file:
            file.write("".join(json.dumps(common | each) + "\n" for each in told))
        if path.stat().st_size > MOST_BYTES:
            _rewrite(path, (entries := list(_entries(path)))[len(entries) // 2 :])


def listed(context: Context, session: str | None, everywhere: bool, limit: int, offset: int) -> list[Injection]:
    """Newest first. A session's subagents are listed with it."""
    home = context.settings.home
    entries = [
        entry
        for path in ([_path(home, session)] if session else _newest_first(home / "injected"))
        for entry in _entries(path)
        if entry["workspace"] == context.workspace
        and (session or everywhere or entry["project"] == context.project.uid)
    ]
    ids = memories.ids_of(context.db, list({entry["uid"] for entry in entries}))
    page = sorted((entry for entry in entries if entry["uid"] in ids), key=lambda entry: -entry["at"])[offset:][:limit]
    records = {each.uid: each for each in memories.load(context.db, {ids[entry["uid"]] for entry in page})}
    return [
        Injection(
            **{name: getattr(records[entry["uid"]], name) for name in ("id", "uid", "form", "text", "current")},
            **{name: entry[name] for name in ("session", "agent", "reason", "tokens")},
            at=from_micros(entry["at"]),
        )
        for entry in page
        if entry["uid"] in records
    ]


def sessions_told(context: Context, everywhere: bool) -> list[tuple[str, str, str | None, int]]:
    """Rows of session, project, client and first time, for each log. Only one line of each is parsed."""
    place = {"workspace": context.workspace} | ({} if everywhere else {"project": context.project.uid})
    opening, rows = json.dumps(place)[:-1].encode() + b",", []
    for path in _newest_first(context.settings.home / "injected"):
        with suppress(OSError, ValueError, StopIteration), path.open("rb") as file:
            entry = json.loads(next(line for line in file if line.startswith(opening)))
            rows.append((entry["session"].partition("/")[0], entry["project"], entry["agent"], entry["at"]))
    return rows


def cost(context: Context, session: str) -> tuple[int, int]:
    """How many memories a session was told, and in how many tokens."""
    entries = _entries(_path(context.settings.home, session))
    tokens = [entry["tokens"] for entry in entries if entry["workspace"] == context.workspace]
    return len(tokens), sum(tokens)


def erase(home: Path, uids: Collection[str], session: str | None = None) -> None:
    """Take out the entries of purged memories, and all those of a purged session."""
    if session:
        _path(home, session).unlink(missing_ok=True)
    for path in _newest_first(home / "injected"):
        entries = list(_entries(path))
        if len(kept := [entry for entry in entries if entry["uid"] not in uids]) < len(entries):
            _rewrite(path, kept)


def _path(home: Path, session: str) -> Path:
    return home / "injected" / f"{digest(session.partition('/')[0])}.jsonl"


def _newest_first(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.glob("*.jsonl"), key=lambda path: -path.stat().st_mtime)
    return []


def _entries(path: Path) -> Iterator[dict[str, Any]]:
    with suppress(OSError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # cut by a crash
                yield json.loads(line)


def _rewrite(path: Path, entries: list[dict[str, Any]]) -> None:
    atomic.write(path, "".join(json.dumps(each) + "\n" for each in entries).encode(), durable=False)
