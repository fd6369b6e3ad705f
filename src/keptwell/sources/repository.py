"""The state of a checkout at a glance."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from keptwell import git
from keptwell.scope.context import Context
from keptwell.sources import code_index, notes
from keptwell.sources.files import checkout_of, files_at, top_of
from keptwell.sources.report import Failure
from keptwell.store import checkouts, profiles
from keptwell.text.clean import counted, shorten
from keptwell.text.times import from_micros, now

SHOWN_FAILURES = 5
_UNITS = (("d", 86400), ("h", 3600), ("m", 60))


@dataclass(frozen=True, slots=True)
class RepositoryStatus:
    branch: str | None
    dirty_files: int | None
    """None outside git."""
    indexed_at: datetime | None
    indexed_files: int
    changed_files: int
    """How many were changed, added or deleted since they were indexed."""
    stale: bool
    failed: list[Failure]
    """The files that could not be ingested."""
    notes: int
    latest_note: str | None

    def lines(self) -> list[str]:
        indexed = "never; run `keptwell ingest .` or `keptwell ask`"
        if self.indexed_at:
            indexed = f"{_age(self.indexed_at)} ({counted(self.indexed_files, 'file')})"
            indexed += f", STALE: {counted(self.changed_files, 'file')} changed since" if self.stale else ", up to date"
        elif self.changed_files:
            indexed = f"not finished: {counted(self.indexed_files, 'file')} read, {self.changed_files:,} to go"
        tree = f"{counted(self.dirty_files, 'file')} changed" if self.dirty_files else "clean"
        in_git = [f"Branch: {self.branch or 'none (detached HEAD)'}", f"Working tree: {tree}"]
        lines = [*(in_git if self.dirty_files is not None else []), f"Last index: {indexed}"]
        lines += [f"Not ingested: {each.name}: {each.reason}" for each in self.failed[:SHOWN_FAILURES]]
        if (more_failed := len(self.failed) - SHOWN_FAILURES) > 0:
            lines.append(f"Not ingested: {more_failed:,} more; `keptwell refresh` lists them")
        latest = f" (latest: {shorten(self.latest_note, 100)})" if self.latest_note else ""
        return [*lines, f"Notes: {self.notes}{latest}"]


def status(context: Context, failed: list[Failure]) -> RepositoryStatus:
    top, log, checkout = top_of(context), notes.recent(context), context.checkout
    branch, dirty = (checkout.branch(), _count_dirty(top)) if checkout else (None, None)
    at, files, changed = _freshness(context, top)
    latest = log[0].text if log else None
    return RepositoryStatus(branch, dirty, from_micros(at), files, changed, changed > 0, failed, len(log), latest)


def _count_dirty(top: Path) -> int | None:
    """None if git cannot tell. Its first line, for the branch, tells that apart from a clean tree."""
    options = "--porcelain", "--branch", "-z", "--no-renames", "--untracked-files=all"
    listing = git.output("status", *options, ".", cwd=top)
    return listing.count(b"\0") - 1 if listing else None


def _freshness(context: Context, top: Path) -> tuple[int | None, int, int]:
    """When the checkout was last indexed, by `ingest` or by `ask`; how many files; and how many differ now."""
    checkout = checkout_of(context)
    roots, stamps = checkouts.roots(context.db, checkout), checkouts.stamps(context.db, checkout)
    at, files = max((root.indexed_at for root in roots), default=0) or None, set(stamps)
    present = {name: file for root in roots for name, file in files_at(top / root.path, root.path)}
    differing = {name for name in stamps if name not in present or not present[name].has_stamp(stamps[name])}
    for name in present.keys() - files - set(checkouts.removed(context.db, checkout)):
        read_at = max(root.indexed_at for root in roots if checkouts.covers(root.path, name))
        if present[name].size and present[name].touched > read_at:
            differing.add(name)
    differing -= {name for root in roots for name, _ in root.failed}
    # The index of `ask` mends itself, so it counts only while it is the newer one.
    if (asked_at := profiles.made_at(context.db, checkout)) and asked_at > (at or 0):
        changed, gone = code_index.changes(context, top)
        at, files = asked_at, files | profiles.stamps(context.db, checkout).keys()
        differing |= {*(file.path for file in changed), *gone}
    return at, len(files), len(differing)


def _age(then: datetime) -> str:
    seconds = (now() - then).total_seconds()
    return next((f"{seconds // size:.0f}{unit} ago" for unit, size in _UNITS if seconds >= size), "just now")
