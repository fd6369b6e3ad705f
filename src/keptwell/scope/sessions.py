"""What a conversation has been shown since its context was last compacted.

It is kept in small files, not in the store, so that a hook never waits for a write lock or a network.
Losing it only means that something is shown twice, so a failure to write is not an error.
"""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from keptwell.text.digest import digest

_KEEP_SECONDS = 14 * 86_400
_PRIMED = "primed"


class Shown:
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
                    _prune(self._path.parent)
                with self._path.open("a", encoding="ascii") as file:
                    file.write(lines)

    def reset(self) -> None:
        """Start again, as after compaction."""
        with suppress(OSError):
            if self._path:
                self._path.unlink(missing_ok=True)


def _prune(folder: Path) -> None:
    for path in folder.glob("*.shown"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEEP_SECONDS:
                path.unlink()
