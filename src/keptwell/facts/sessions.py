"""What each conversation was told and what it left, and forgetting all of that."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from keptwell.errors import NotFound
from keptwell.facts import lifecycle
from keptwell.records import Record
from keptwell.scope import injections
from keptwell.scope.context import Context
from keptwell.store import citations, memories, sessions, versions
from keptwell.text.clean import shorten
from keptwell.text.times import from_micros

MARK = "forgotten_with_session"
"""In `meta`. It tells what to restore from what had been forgotten on its own."""


@dataclass(frozen=True, slots=True)
class Session:
    """One conversation of the caller's."""

    id: str
    project: str
    """Its uid."""
    agent: str | None
    at: datetime
    """When it began."""
    title: str
    """The client's name for it, or else its first request. Empty if none is stored, or it is forgotten."""
    left: dict[str, int]
    """How many memories of each form come from it, less the forgotten ones."""
    forgotten: int
    told: int
    """How many memories it was told without asking."""
    tokens: int


class Sessions:
    """The sessions that left a memory or were told one, from `Memory.sessions`. It is made for one question."""

    def __init__(self, context: Context, everywhere: bool, told: bool) -> None:
        rows = injections.sessions_told(context, everywhere)
        wanted = {row[0] for row in rows}
        stored = sessions.started(context.db, context.workspace, None if everywhere else context.project.uid)
        rows += [row for row in stored if not told or row[0] in wanted]
        earliest = {row[0]: row for row in sorted(rows, key=lambda row: -row[3])}
        self._context, self._rows = context, dict(sorted(earliest.items(), key=lambda each: -each[1][3]))

    def count(self) -> int:
        """How many there are."""
        return len(self._rows)

    def newest(self, limit: int = 20, offset: int = 0) -> list[Session]:
        """`limit` of them after the first `offset`, by when they began."""
        return [self.get(name) for name in list(self._rows)[offset : offset + limit]]

    def get(self, session: str) -> Session:
        """The one whose id is `session`."""
        if session not in self._rows:
            raise NotFound(f"There is no session {session[:80]!r}. It may have been erased.")
        context, (_, project, agent, at) = self._context, self._rows[session]
        left, forgotten = Counter[str](), 0
        for form, hidden, total in sessions.holdings(context.db, context.workspace, session):
            forgotten += total * hidden
            left[form] += total * (not hidden)
        title, cost = _title(context, session), injections.cost(context, session)
        return Session(session, project, agent, from_micros(at), title, dict(+left), forgotten, *cost)


def _title(context: Context, session: str) -> str:
    own = "m.session = ? AND m.workspace || '' = ? AND m.owner = ? AND m.ended IS NULL"
    for first in ("m.form = 'episode' ORDER BY m.valid_from", "m.form = 'turn' ORDER BY m.position"):
        params = [session, context.workspace, context.db.owner]
        for each in memories.select(context.db, f"{own} AND {first} LIMIT 1", params):
            return shorten(each.meta.get("title") or each.meta.get("asked") or each.text, 200)
    return ""


def left_by(context: Context, session: str) -> list[Record]:
    """A session's memories, ended ones too, but for the facts that were also said somewhere else."""
    db = context.db
    found = memories.select(
        db, "m.session = ? AND m.workspace = ? AND m.owner = ?", [session, context.workspace, db.owner]
    )
    if not found:
        raise NotFound(f"No memory comes from a session {session[:80]!r}. `keptwell show ID` names a memory's session.")
    return [
        each
        for each in sorted(found, key=lambda each: each.id)
        if each.form != "fact" or all(cite.session == session for cite in citations.of(db, each.id))
    ]


def forget(context: Context, records: list[Record]) -> list[Record]:
    """Hide them, and return those that were not hidden yet."""
    shown = [each for each in records if each.ended != "forgotten"]
    with context.db.transaction():
        for each in shown:
            versions.change(context.db, each, meta=each.meta | {MARK: True})
            versions.end(context.db, lifecycle.stored(context, each.id), "forgotten")
    return shown


def restore(context: Context, session: str) -> list[Record]:
    hidden = [each for each in left_by(context, session) if MARK in each.meta]
    # Turns first: each fact and episode then decides again whether the turns that it cites are current.
    for each in sorted(hidden, key=lambda each: each.form != "turn"):
        if each.ended == "forgotten":
            lifecycle.restore(context, each.id)
        meta = lifecycle.stored(context, each.id).meta
        versions.change(context.db, each, meta={key: value for key, value in meta.items() if key != MARK})
    for each in hidden:
        for citing in citations.citing(context.db, [each.id]) if each.form == "turn" else ():
            citations.refresh_cited(context.db, citing)
    return hidden
