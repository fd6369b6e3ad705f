"""Pause capture in a project, and take a session out of memory or back into it."""

from contextlib import suppress

from keptwell.capture import exclusions
from keptwell.capture.drain import drain
from keptwell.capture.exclusions import Exclusions
from keptwell.capture.open_sessions import OpenSessions
from keptwell.errors import NotFound, StoreError
from keptwell.facts import sessions
from keptwell.records import Record
from keptwell.scope.context import Context


def set_paused(context: Context, paused: bool, everywhere: bool) -> bool:
    """False if it already was so. What was said before a pause is stored first."""
    if paused:
        with suppress(StoreError):
            drain(context)
    context.settings.make_home()
    project = context.project
    if everywhere or project.kind in ("unfiled", "global"):
        return exclusions.set_paused(context.settings.home, "", "", paused)
    place = exclusions.place_of(project.folder) if project.folder else ""
    return exclusions.set_paused(context.settings.home, project.uid, place, paused)


def close_session(context: Context, name: str, *, for_good: bool) -> list[Record]:
    """Capture no more of the context's session, which its client calls `name`, and return what it has left."""
    drain(context)
    try:
        records = sessions.left_by(context, context.session or "")
    except NotFound:
        if not OpenSessions(context.settings).holds(name):
            raise
        records = []  # It is still in its first turn, or crashed in it, and would be captured later.
    if for_good:
        Exclusions.of(context).go_off_the_record()
    else:
        Exclusions.of(context).set_forgotten(True)
    return records


def reopen_session(context: Context) -> None:
    Exclusions.of(context).set_forgotten(False)
