"""`memory.capture`, and how `Memory` pauses capture and takes a session out of it."""

import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from keptwell.arguments import checks_arguments
from keptwell.capture import backfill, drain, exclusions, pipeline, tidy
from keptwell.capture.backfill import Backfilled, Progress
from keptwell.capture.exclusions import Exclusions
from keptwell.capture.spool import OpenSessions, Spool
from keptwell.capture.tidy import Tidying, Untidied
from keptwell.errors import NotFound, StoreError
from keptwell.facts import sessions
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import capture
from keptwell.text.clean import checked_path


@dataclass(frozen=True, slots=True)
class CaptureStatus:
    mode: str
    """In this project: `all`, `facts` or `off`."""
    last_at: datetime | None
    waiting: int
    """Captures in the spool that have yet to reach the store."""
    problem: str | None


@checks_arguments
class Capture:
    """Memories from conversations and git history."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def backfill(self, path: str | os.PathLike[str] | None = None, *, progress: Progress | None = None) -> Backfilled:
        """Take in the clients' transcripts, each into its own project: those at `path`, or all there are.

        `progress` is called with how much is done and the total.
        """
        Spool(self._context.settings).retry()
        self.drain()
        root = None if path is None else self._context.cwd / checked_path(path, "path")
        return backfill.from_transcripts(self._context, root, progress or (lambda done, total: None))

    def backfill_git(self, *, progress: Progress | None = None) -> Backfilled:
        """Take in this project's commits as episodes, and their decisions as facts. `progress` is as for `backfill`."""
        return backfill.from_git(self._context, progress or (lambda done, total: None))

    def plan_tidy(self) -> Tidying:
        """Judge again, in every project, the facts and conflicts that an earlier release drew. Nothing is changed."""
        return tidy.plan(self._context)

    def tidy(self, plan: Tidying | None = None) -> Tidying:
        """Apply `plan`, or a new one, and return it. What a person saved, edited or marked is never set aside."""
        plan = self.plan_tidy() if plan is None else plan
        tidy.apply(self._context, plan)
        return plan

    def untidy(self) -> Untidied:
        """Take back what `tidy` did in this workspace, and say how many facts and conflicts that restored."""
        return tidy.undo(self._context)

    def drain(self, stop: threading.Event | None = None) -> int:
        """Store what hooks have left in the spool, until done or `stop` is set, and return the number of entries."""
        return drain.drain(self._context, stop)

    def end_session(self) -> None:
        """Record that this session's conversation is over."""
        drain.set_ended(self._context, True)

    def why_no_history(self, *, narrowed: bool) -> str:
        """What to tell someone whose `history`, `narrowed` by conditions or not, came back empty."""
        name, mode = self._context.project.name, pipeline.mode_in(self._context)
        if mode != "all":
            return f"No work is being recorded in {name}, since capture is `{mode}` there. It needs `all`."
        if narrowed:
            return f"No recorded work in {name} matches."
        return f"No work is recorded in {name} yet. `keptwell backfill` reads past sessions, and with --git commits."

    def status(self) -> CaptureStatus:
        """The mode of capture in this project, when it last ran, and what waits or has failed."""
        spool = Spool(self._context.settings)
        failures = spool.failures()
        problem = spool.blockage()
        if failures and not problem:
            problem = f"{len(failures)} of the captures failed ({failures[-1]}). `keptwell backfill` retries them."
        last_at = capture.last_marked(self._context.db)
        return CaptureStatus(pipeline.mode_in(self._context), last_at, len(spool.waiting()), problem)


def set_paused(context: Context, paused: bool, everywhere: bool) -> bool:
    """False if it already was so. What was said before a pause is stored first."""
    if paused:
        with suppress(StoreError):
            drain.drain(context)
    context.settings.make_home()
    project = context.project
    if everywhere or project.kind in ("unfiled", "global"):
        return exclusions.set_paused(context.settings.home, "", "", paused)
    place = exclusions.place_of(project.folder) if project.folder else ""
    return exclusions.set_paused(context.settings.home, project.uid, place, paused)


def close_session(context: Context, name: str, *, for_good: bool) -> list[Record]:
    """Capture no more of the context's session, which its client calls `name`, and return what it has left."""
    drain.drain(context)
    try:
        records = sessions.left_by(context, context.session or "")
    except NotFound:
        if not OpenSessions(context.settings).holds(name):
            raise
        records = []  # It is still in its first turn, or crashed in it, and would be captured later.
    if for_good:
        Exclusions.of(context).go_off_the_record()
        Spool(context.settings).erase(name, context.session or name)
    else:
        Exclusions.of(context).set_forgotten(True)
    return records


def reopen_session(context: Context) -> None:
    Exclusions.of(context).set_forgotten(False)
