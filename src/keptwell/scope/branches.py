"""Which facts hold on the caller's branch.

A fact that ends another on an unmerged branch leaves a pending ending. Reading sorts those into the ones that hold
here and the ones that do not, and carries out those whose branch has been merged. Git is asked only when HEAD or a
trunk has moved, and its answer is kept in a file, so that a short-lived process need not ask again.
"""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from keptwell import atomic, git
from keptwell.errors import Refused, StoreError
from keptwell.records import Project, Record
from keptwell.scope.checkout import TRUNKS, Checkout, checkout_of
from keptwell.scope.merges import history_of, state_of
from keptwell.scope.secrecy import masked_branch
from keptwell.store import citations, conflicts, projects, versions
from keptwell.store.filters import Filter
from keptwell.store.versions import BranchPoint, PendingEnding
from keptwell.text.keys import digest
from keptwell.text.redact import PRIVATE
from keptwell.text.times import from_micros, now, to_micros

if TYPE_CHECKING:
    from keptwell.scope.context import Context

TRUNK = TRUNKS[0]
"""As a context's `branch`: what is said holds on every branch."""
_JUST_NOW_SECONDS = 2
_KEEP_SECONDS = 30 * 86_400
_MOST_VIEWS = 64

R = TypeVar("R", bound=Record)
log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class BranchView:
    """How the caller's facts differ from those of the store."""

    confined: Mapping[int, str] = field(default_factory=dict)
    """The facts that are known only on an unmerged branch, with its name."""
    absent: frozenset[int] = frozenset()
    """Those of them whose branch is not the caller's, and the turns that they cite."""
    ended: Mapping[int, PendingEnding] = field(default_factory=dict)
    """The facts that have ended here, but not for everyone."""
    ended_at: tuple[tuple[int, int, int], ...] = ()
    """Those facts and the turns that they cite, as a `Filter` takes them."""

    def __or__(self, other: "BranchView") -> "BranchView":
        confined, ended = {**self.confined, **other.confined}, {**self.ended, **other.ended}
        return BranchView(confined, self.absent | other.absent, ended, self.ended_at + other.ended_at)

    def hides(self, memory_id: int) -> bool:
        return memory_id in self.absent or memory_id in self.ended

    def show(self, record: R) -> R:
        """The record as it is here."""
        if record.current and (row := self.ended.get(record.id)):
            until = max(from_micros(row.where.said_at), record.at)
            record = replace(record, current=False, ended=row.ending, superseded_by=row.new, valid_to=until)
        if branch := self.confined.get(record.id):
            record = replace(record, only_on=branch, current=record.current and record.id not in self.absent)
        return record


PLAIN = BranchView()


_views: dict[object, tuple[Checkout | None, object, BranchView]] = {}
"""By place: its checkout, the state of that and of the store, and the view at that state."""


def view(context: "Context", uids: Sequence[str] | None, *, ask_git: bool = True) -> BranchView:
    """The view of these projects, or with None of all. It is `PLAIN` itself if none had a pending ending."""
    found = PLAIN
    for uid, revision in versions.pending_revisions(context.db, uids).items():
        one = _view_of(context, uid, revision, ask_git)
        found = one if found is PLAIN else found | one
    return found


def rivals(context: "Context", ids: Sequence[int], where: Filter | None = None) -> dict[int, list[int]]:
    """For each of these facts, the facts that it has an open conflict with here, or in a filter that is at hand."""
    found = conflicts.rivals(context.db, ids) if ids else {}
    if not found:
        return found
    hidden = where.left_out().__contains__ if where else view(context, None).hides
    return {each: [rival for rival in others if not hidden(rival)] for each, others in found.items()}


def current(context: "Context") -> str | None:
    """The branch on which the caller speaks, as it may be stored, unless its name shows it to be a trunk."""
    branch = context.branch or ((checkout := context.checkout) and checkout.branch()) or None
    return None if context.project.kind != "git" or branch in (*TRUNKS, "HEAD") else masked_branch(context, branch)


def where_said(context: "Context", branch: str | None, at: datetime, *, confined: bool) -> BranchPoint | None:
    """Where an ending holds that was said on this branch, or with None where the caller is.

    None if the branch has left no trace, so that nothing can tell whether it was merged.
    """
    everywhere, checkout = BranchPoint(to_micros(at)), context.checkout
    just_now = abs((now() - at).total_seconds()) < _JUST_NOW_SECONDS
    if checkout is None or (branch is None and (context.branch or not just_now or checkout.branch())):
        return everywhere
    if branch == PRIVATE and just_now and not context.branch:
        branch = None  # with no name to follow, its commit stands for it, as on a detached HEAD
    try:
        history = history_of(checkout)
        if not (point := history.point(branch, everywhere.said_at, now=just_now)):
            return everywhere
        if branch and branch != checkout.branch() and not history.knows(branch):
            return everywhere if history.named_in_merges([point]) else None
    except git.Unavailable as error:
        log.warning("Git cannot tell whether the branch %s is merged: %s", branch, error)
        return None if branch else everywhere
    return point._replace(confined=confined)


def _view_of(context: "Context", uid: str, revision: object, ask_git: bool) -> BranchView:
    db = context.db
    known = (each for each in (context.project, *context.superprojects) if each.uid == uid)
    project = next(known, None) or projects.find(db, uid) or Project(uid, "", "named")
    said_on = context.branch if project is context.project else None
    place = (db.location, db.owner, uid, project.folder, said_on)
    checkout, seen_at, kept = _views.get(place, (None, None, PLAIN))
    if checkout and seen_at == (revision, state_of(checkout)):
        return kept

    checkout = checkout_of(project)
    state, checked_out = (state_of(checkout), checkout.branch()) if checkout else ([], None)
    rows = versions.pending_in_project(db, uid)
    file = context.settings.home / "branches" / f"{digest(ascii(place[:4]))}.json"
    found = _follow(context, checkout, state, rows, file, ask_git) if checkout else {}
    merged, checked, here = (set(found.get(name, ())) for name in ("merged", "checked", "here"))
    if ask_git and merged:
        with suppress(StoreError, Refused), db.transaction(lock=f"{context.workspace}/{uid}", wait=0.05):
            for row in versions.pending_in_project(db, uid):  # another process may have got there first
                if row.id in merged:
                    versions.apply(db, row)
        rows = versions.pending_in_project(db, uid)

    def holds(row: PendingEnding) -> bool:
        if not row.where.branch or row.id in merged:
            return True
        if row.id in checked and said_on in (None, checked_out):
            return row.id in here
        return row.where.branch == (said_on or checked_out)

    result = _sorted_out(context, rows, {row.id for row in rows if holds(row)})
    if ask_git and not merged:
        if len(_views) >= _MOST_VIEWS:
            _views.clear()
        _views[place] = checkout, (revision, state), result
    return result


def _sorted_out(context: "Context", rows: Sequence[PendingEnding], holding: Collection[int]) -> BranchView:
    confined = {row.new: row.where.branch for row in rows if row.where.confined}
    absent = confined.keys() - {row.new for row in rows if row.id in holding}
    ended = {row.old: row for row in rows if row.id in holding and row.ending}
    cited = citations.cited_by(context.db, [*absent, *ended])
    replaced = [(old, row.where.said_at, row.new) for old, row in ended.items()]
    replaced += [(turn, ended[fact].where.said_at, ended[fact].new) for fact, turn in cited if fact in ended]
    hidden = frozenset((*absent, *(turn for fact, turn in cited if fact in absent)))
    return BranchView(confined, hidden, ended, tuple(replaced))


def _follow(
    context: "Context", checkout: Checkout, state: object, rows: Sequence[PendingEnding], file: Path, ask_git: bool
) -> dict[str, Any]:
    """The ids of the rows that git was asked about, of those that are merged, and of those that hold here."""
    known: dict[str, Any] = {"state": None, "trunks": [], "checked": [], "merged": [], "here": []}
    known |= atomic.read_json(file)
    checked = set(known["checked"])
    # Git counts in seconds, so what was said within one is asked about once.
    points = {row.id: row.where._replace(said_at=row.where.seconds * 1_000_000) for row in rows if row.where.branch}
    asked = {each: point for each, point in points.items() if known["state"] != state or each not in checked}
    known["merged"] = [each for each in known["merged"] if each in points]
    if not asked or not ask_git:
        return known if known["state"] == state else {}
    try:
        history = history_of(checkout)
        before = {point for each, point in asked.items() if each in checked}
        progress = history.follow(set(asked.values()), before, known["trunks"])
    except git.Unavailable as error:
        log.warning("Git cannot tell which branches of %s are merged: %s", checkout.top, error)
        return {}
    known |= {
        "state": state,
        "trunks": history.trunks,
        "checked": list(points),
        "merged": known["merged"] + [each for each, point in asked.items() if progress[point].merged],
        "here": [each for each in known["here"] if each in points.keys() - asked.keys()]
        + [each for each, point in asked.items() if progress[point].checked_out],
    }
    # The branch and its reflog may be gone by the time that its work is merged.
    if tips := {each: tip for each, point in asked.items() if (tip := progress[point].tip) and tip != point.tip}:
        with suppress(StoreError, Refused), context.db.transaction(wait=0.05):
            versions.set_tips(context.db, tips)
    with suppress(OSError):
        if not file.exists():
            atomic.prune(file.parent, _KEEP_SECONDS)
        atomic.write_private(file, json.dumps(known), durable=False)
    return known
