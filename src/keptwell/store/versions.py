"""The versions of a memory, and the endings that do not hold for everyone yet."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from keptwell.errors import Refused
from keptwell.records import STATEMENTS, Ending, Record
from keptwell.store import citations, conflicts, memories
from keptwell.store.engine import UNLESS_THERE, Database
from keptwell.text.times import from_micros, now

# Endings that do not hold for everyone yet: the new fact's branch is not merged, or the new fact is not shared.


class BranchPoint(NamedTuple):
    """The moment on a branch at which something was said. With no branch, it only waits to be shared."""

    said_at: int
    branch: str = ""
    confined: bool = False
    """Whether the new fact is itself known only on the branch."""
    base: str | None = None
    """The branch's commit at that moment, if it was seen."""
    tip: str | None = None
    """The latest commit of the branch's own that has been seen."""

    @property
    def seconds(self) -> int:
        return self.said_at // 1_000_000


class PendingEnding(NamedTuple):
    id: int
    old: int
    new: int
    ending: Ending | None
    """None if the two only may conflict."""
    where: BranchPoint


def put_pending(db: Database, old: Record, new: Record, ending: Ending | None, where: BranchPoint) -> None:
    """A row that changes gets a new id, so that `revisions` tells."""
    drop_pending(db, [each.id for each in pending_between(db, old.id, new.id) if each.where.branch == where.branch])
    visibility = "shared" if old.visibility == new.visibility == "shared" else "private"
    place = {"workspace": new.workspace, "project": new.project, "owner": db.owner, "visibility": visibility}
    row = {**place, "old_id": old.id, "new_id": new.id, "ending": ending, **where._asdict()}
    db.insert("pending_endings", row, UNLESS_THERE)


def drop_pending(db: Database, ids: Collection[int]) -> None:
    if ids:
        db.execute("DELETE FROM pending_endings WHERE id IN ?", [list(ids)])


def set_tips(db: Database, tips: Mapping[int, str]) -> None:
    db.execute_many("UPDATE pending_endings SET tip = ? WHERE id = ?", [(tip, each) for each, tip in tips.items()])


def pending_revisions(db: Database, projects: Sequence[str] | None) -> dict[str, tuple[int, ...]]:
    """For each of these projects that has pending endings, a value that changes with them. None is all projects."""
    condition, params = ("1 = 1", []) if projects is None else ("project IN ?", [list(projects)])
    sql = f"SELECT project, count(*), max(id), max(said_at) FROM pending_endings WHERE {condition} GROUP BY project"
    return {project: tuple(revision) for project, *revision in db.rows(sql, params)}


def pending_in_project(db: Database, project: str) -> list[PendingEnding]:
    return _select_pending(db, "project = ?", [project])


def pending_involving(db: Database, ids: Collection[int]) -> list[PendingEnding]:
    return _select_pending(db, "old_id IN ? OR new_id IN ?", [list(ids)] * 2)


def pending_between(db: Database, old: int, new: int) -> list[PendingEnding]:
    return _select_pending(db, "old_id = ? AND new_id = ?", [old, new])


def _select_pending(db: Database, condition: str, params: Sequence[Any]) -> list[PendingEnding]:
    columns = f"id, old_id, new_id, ending, {', '.join(BranchPoint._fields)}"
    rows = db.rows(f"SELECT {columns} FROM pending_endings WHERE {condition} ORDER BY id", params)
    return [PendingEnding(row[0], row[1], row[2], row[3], BranchPoint(*row[4:])) for row in rows]


# The versions of a memory, and the rule that holds among them: one is current, or those that are have a conflict open.
#
# Versions are joined by what superseded what, by pending endings, by being edits of one first version, and by the
# conflict that a restore opens. Call what writes in a transaction.

_TWO_CURRENT = "two versions are current"


def change(db: Database, record: Record, **columns: object) -> None:
    if not memories.change(db, record.id, **columns):
        raise Refused(f"Memory {record.id} belongs to {record.owner} and cannot be changed by you.")


def end(
    db: Database, record: Record, ending: Ending, successor: Record | None = None, at: datetime | None = None
) -> None:
    """End a memory for everyone, and with it the turns and chunks that it cites."""
    until = record.valid_to or max(at or now(), record.at)
    following = successor.id if successor else record.superseded_by
    change(db, record, ended=ending, valid_to=until, superseded_by=following)
    citations.refresh_cited(db, record.id)
    if record.form in STATEMENTS:
        citations.add_tombstone(db, record, now() if ending == "forgotten" else until)


def replace(db: Database, old: Record, new: Record, ending: Ending | None, where: BranchPoint) -> list[int]:
    """Have `new` end `old`: on its branch until that is merged, and for its owner until it is shared.

    With no `ending` the two only may conflict. Returns the other versions that `new` now has a conflict with.
    """
    around = pending_involving(db, [old.id])
    contested = bool(around or conflicts.rivals(db, [old.id]))
    if where.branch or (ending and db.owner and (old.visibility, new.visibility) == ("shared", "private")):
        put_pending(db, old, new, ending, where)
    elif ending:
        drop_pending(db, [each.id for each in around if each.new == new.id and each.old == old.id])
        end(db, old, ending, new, from_micros(where.said_at))
        for each in around:  # what the old one ended only for its owner, the new one ends
            if each.new == old.id and not each.where.branch and each.old != new.id:
                apply(db, each._replace(new=new.id))
    return flag_rivals(db, new.id) if ending and contested else []


def apply(db: Database, row: PendingEnding, where: BranchPoint | None = None) -> None:
    """Carry out a pending ending as far as it can be, as when its branch is merged; or make it that of `where`."""
    drop_pending(db, [row.id])
    pair = memories.load(db, [row.old, row.new])
    if len(pair) == 2 and pair[0].current:
        replace(db, pair[0], pair[1], row.ending, where or BranchPoint(row.where.said_at))
    elif len(pair) == 2 and row.ending:
        conflicts.join_versions(db, row.old, row.new)
        if where and where.branch:
            put_pending(db, pair[0], pair[1], row.ending, where)
        for each in of(db, [row.new]) if not pair[1].current else pair[1:]:
            flag_rivals(db, each.id)


def flag_rivals(db: Database, memory_id: int) -> list[int]:
    """Open a conflict with each other version that can be current at the same place as this one."""
    family = of(db, [memory_id])
    current = {each.id for each in family if each.current}
    if memory_id not in current or len(current) == 1:
        return []
    rows = [each for each in pending_involving(db, [each.id for each in family]) if each.ending]
    links = [(each.old, each.new) for each in rows] + [(each.id, each.superseded_by or 0) for each in family]
    in_line = _following(memory_id, links) | _following(memory_id, [(new, old) for old, new in links])
    branches: dict[int, set[str]] = defaultdict(set)
    for row in rows:
        branches[row.new] |= {row.where.branch} if row.where.confined else set()
    rivals = [
        each
        for each in sorted(current - in_line - conflicts.kept_with(db, memory_id))
        if not branches[each] or not branches[memory_id] or branches[each] & branches[memory_id]
    ]
    for each in rivals:
        conflicts.flag(db, memory_id, each, _TWO_CURRENT)
    return rivals


def of(db: Database, ids: Collection[int]) -> list[Record]:
    """These memories and all their other versions."""
    found: dict[int, Record] = {}
    while generation := memories.load(db, [each for each in ids if each not in found]):
        found |= {each.id: each for each in generation}
        new = [each.id for each in generation]
        ids = {
            *(each.superseded_by for each in generation if each.superseded_by),
            *db.column("SELECT id FROM memories WHERE superseded_by IN ?", [new]),
            *(end for each in pending_involving(db, new) if each.ending for end in (each.old, each.new)),
            *conflicts.versions_joined(db, new),
            *edits_with(db, new),
        }
    return list(found.values())


def edits_with(db: Database, ids: Sequence[int]) -> set[int]:
    """These memories, those that they were edited from, and every other edit of those."""
    firsts = db.column("SELECT DISTINCT coalesce(version_of, uid) FROM memories WHERE id IN ?", [ids])
    sql = "SELECT id FROM memories WHERE uid IN ? UNION SELECT id FROM memories WHERE version_of IN ?"
    return set(db.column(sql, [firsts, firsts]))


def mark_edit(db: Database, new_id: int, old_id: int) -> None:
    first = db.value("SELECT coalesce(version_of, uid) FROM memories WHERE id = ?", [old_id])
    memories.change(db, new_id, version_of=first)


def _following(start: int, links: Sequence[tuple[int, int]]) -> set[int]:
    successors = defaultdict(list)
    for old, new in links:
        successors[old].append(new)
    found, waiting = set(), [start]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += successors[each]
    return found
