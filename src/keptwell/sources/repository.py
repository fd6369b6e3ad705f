"""The state of a checkout at a glance, and where the last session left off."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from keptwell import git
from keptwell.scope.context import Context
from keptwell.sources import browse, code_index, notes
from keptwell.sources.files import File
from keptwell.sources.folders import checkout_of, files_at
from keptwell.sources.report import Failure, note_line
from keptwell.store import checkouts
from keptwell.text.clean import clean, one_line, shorten
from keptwell.text.plurals import counted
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
        in_git = [("Branch", self.branch or "none (detached HEAD)"), ("Working tree", tree)]
        more_failed = len(self.failed) - SHOWN_FAILURES
        latest = f" (latest: {shorten(self.latest_note, 100)})" if self.latest_note else ""
        rows = [
            *(in_git if self.dirty_files is not None else []),
            ("Last index", indexed),
            *(("Not ingested", f"{each.name}: {each.reason}") for each in self.failed[:SHOWN_FAILURES]),
            *([("Not ingested", f"{more_failed:,} more; `keptwell refresh` lists them")] if more_failed > 0 else []),
            ("Notes", f"{self.notes}{latest}"),
        ]
        return [f"{label}: {value}" for label, value in rows]


def status(context: Context) -> RepositoryStatus | None:
    if not context.project.folder:
        return None
    top, log = Path(context.project.folder), notes.recent(context)
    checkout = context.checkout
    indexed_at, files, changed = _freshness(context, top)
    return RepositoryStatus(
        branch=checkout.branch() if checkout else None,
        dirty_files=_count_dirty(top) if checkout else None,
        indexed_at=from_micros(indexed_at),
        indexed_files=files,
        changed_files=changed,
        stale=changed > 0,
        failed=browse.failures(context),
        notes=len(log),
        latest_note=log[0].text if log else None,
    )


def read_memory(context: Context, limit: int) -> str:
    log = notes.with_warnings(context, notes.recent(context, limit))
    lines = [f"# Memory of {context.project.name}", "", f"## Recent notes ({len(log)})"]
    lines += map(note_line, log) if log else ["None yet. Leave one with `note`."]
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        last = json.loads(notes.read_context_file(notes.top_of(context), notes.LAST_QUERY))
        query, files = (one_line(clean(str(each))) for each in (last["query"], ", ".join(last["files"])))
        lines += [
            "",
            "## Last session",
            f"**Last query:** {shorten(query, 500)}",
            f"**Focus files:** {files or 'none'}",
        ]
    return "\n".join(lines)


def _count_dirty(top: Path) -> int | None:
    """None if git cannot tell. Its first line, for the branch, tells that apart from a clean tree."""
    listing = git.output(
        "status", "--porcelain", "--branch", "-z", "--no-renames", "--untracked-files=all", ".", cwd=top
    )
    return listing.count(b"\0") - 1 if listing else None


def _freshness(context: Context, top: Path) -> tuple[int | None, int, int]:
    """When the checkout was last indexed, by `ingest` or by `ask`; how many files; and how many differ now."""
    checkout = checkout_of(context)
    roots, stamps = checkouts.roots(context.db, checkout), checkouts.stamps(context.db, checkout)
    at, files = max((root.indexed_at for root in roots), default=0) or None, set(stamps)
    present = {name: file for root in roots for name, file in files_at(top / root.path, root.path)}
    differing = {name for name, stamp in stamps.items() if _differs(present.get(name), stamp)}
    for name in present.keys() - files - set(checkouts.removed(context.db, checkout)):
        read_at = max(root.indexed_at for root in roots if checkouts.covers(root.path, name))
        if present[name].size and present[name].touched > read_at:
            differing.add(name)
    differing -= {name for root in roots for name, _ in root.failed}
    # The index of `ask` mends itself, so it counts only while it is the newer one.
    if (asked_at := checkouts.profiled_at(context.db, checkout)) and asked_at > (at or 0):
        changed, gone = code_index.changes(context, top)
        at, files = asked_at, files | checkouts.profile_stamps(context.db, checkout).keys()
        differing |= {*(file.path for file in changed), *gone}
    return at, len(files), len(differing)


def _differs(file: File | None, stamp: str) -> bool:
    return file is None or not f"{stamp}:".startswith(f"{file.stamp}:")


def _age(then: datetime) -> str:
    seconds = (now() - then).total_seconds()
    return next((f"{seconds // size:.0f}{unit} ago" for unit, size in _UNITS if seconds >= size), "just now")
