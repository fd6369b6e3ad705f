"""What needs a person's or an agent's judgement: possible conflicts, and memories that look stale."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from keptwell.errors import InvalidInput
from keptwell.facts import lifecycle
from keptwell.facts.embeddings import Embeddings
from keptwell.graph.anchors.warnings import adrift, warnings_for
from keptwell.records import STATEMENTS, Conflict, Record
from keptwell.scope.context import Context
from keptwell.store import citations, conflicts, memories, pending, usage, versions
from keptwell.store.filters import Filter
from keptwell.text.times import now, now_micros, to_micros

# The scale in days and the shape of each type's survival curve.
CURVES = {
    "context": (7, 2.0),
    "decision": (14, 1.5),
    "failure": (45, 1.2),
    "pattern": (90, 0.8),
    "dependency": (180, 0.7),
}
OTHER_CURVE = (30, 1.0)
STALE_BELOW = 0.1
_ALL = 2**31 - 1


@dataclass(slots=True, kw_only=True)
class Stale(Record):
    age_days: int
    survival_score: float
    warnings: list[str]


def survival(record: Record, at: datetime) -> float:
    scale, shape = CURVES.get(record.type, OTHER_CURVE)
    idle = at - max(record.said_at, record.used_at or record.said_at)
    return math.exp(-((max(idle.total_seconds(), 0) / 86_400 / scale) ** shape))


def stale(context: Context, where: Filter, limit: int) -> list[Stale]:
    """Facts and notes whose code is gone, then those long unused for their type. Age lists a memory, never hides it."""
    where = replace(where, forms=STATEMENTS)
    lost = adrift(context, where, limit)
    where = replace(where, hidden=tuple(record.id for record, _ in lost))
    unused = memories.load(context.db, _unused(context, where, limit))
    renamed = warnings_for(context, unused)
    listed = [*lost, *((each, renamed.get(each.id, [])) for each in unused)]
    return [_as_stale(record, warnings) for record, warnings in listed[:limit]]


def count_stale(context: Context, where: Filter) -> int:
    where = replace(where, forms=STATEMENTS)
    return len({*(record.id for record, _ in adrift(context, where, _ALL)), *_unused(context, where, _ALL)})


def _unused(context: Context, where: Filter, limit: int) -> list[int]:
    cutoffs = {name: _cutoff(*curve) for name, curve in CURVES.items()}
    return usage.unused(context.db, where, cutoffs, _cutoff(*OTHER_CURVE), limit)


def _as_stale(record: Record, warnings: list[str]) -> Stale:
    at = now()
    age, score = (at - record.at).days, round(survival(record, at), 4)
    return Stale(**record.as_dict(), age_days=age, survival_score=score, warnings=warnings)


def set_last_used(context: Context, memory_id: lifecycle.Id, at: datetime | None) -> None:
    lifecycle.change(context, lifecycle.get(context, memory_id), used_at=to_micros(at) if at else None)


def open_conflicts(context: Context, where: Filter, limit: int, offset: int = 0) -> list[Conflict]:
    pairs = conflicts.open_pairs(context.db, where, limit, offset)
    records = {each.id: each for each in memories.load(context.db, {i for pair in pairs for i in pair[:2]})}
    found = []
    for first, second, reason in pairs:
        if first in records and second in records:
            older, newer = sorted((records[first], records[second]), key=lambda each: (each.said_at, each.id))
            found.append(Conflict(older, newer, reason))
    return found


def compare_arrivals(context: Context, payload: Mapping[str, Any]) -> None:
    """The job that flags what another machine's facts contradict here, which that machine may not have known."""
    for record in (each for each in memories.load(context.db, payload["ids"]) if each.current):
        embedded = Embeddings(context, [lifecycle.as_draft(record)]).get(0)
        place = lifecycle.in_project_of(context, record)
        with context.db.transaction():
            if (fresh := memories.find(context.db, record.id)) and fresh.current:
                lifecycle.flag_contradictions(place, fresh, embedded)


def settle(context: Context, keep: lifecycle.Id, other: lifecycle.Id, how: str) -> None:
    """`supersede` ends `other`; `merge` does too and moves its sources; `both` keeps both; `reopen` undoes any."""
    with context.db.transaction():
        kept, rival = lifecycle.stored(context, keep), lifecycle.stored(context, other)
        between = pending.between(context.db, rival.id, kept.id) + pending.between(context.db, kept.id, rival.id)
        if kept.id == rival.id:
            raise InvalidInput("A conflict is between two memories. Give two different ids.")
        if how == "reopen":
            if rival.superseded_by == kept.id or any(row.ending and row.old == rival.id for row in between):
                citations.drop_copies(context.db, kept.id, rival.id)
                lifecycle.take_back_marks(context, rival, kept)
                for row in between:
                    versions.apply(context.db, row._replace(ending=None), row.where)
                lifecycle.restore(context, rival.id)
                if lifecycle.stored(context, kept.id).current:
                    conflicts.part_versions(context.db, [rival.id])
            conflicts.set_kept(context.db, kept.id, rival.id, False)
        elif ended := next((each for each in (kept, rival) if not each.current), None):
            raise InvalidInput(f"Memory {ended.id} is already {ended.ended}, so there is nothing to settle.")
        elif how == "both":
            conflicts.set_kept(context.db, kept.id, rival.id, True)
            conflicts.part_versions(context.db, [kept.id, rival.id])
            pending.drop(context.db, [row.id for row in between])
        elif how in ("supersede", "merge"):
            if how == "merge":
                for cite in citations.of(context.db, rival.id):
                    citations.add(context.db, kept.id, cite)
            for row in pending.between(context.db, kept.id, rival.id):  # the branch's fact is the one that loses
                versions.apply(context.db, row._replace(ending=None), row.where)
            lifecycle.succeed(context, rival, kept, kept.said_at if kept.said_at > rival.at else now())
        else:
            raise InvalidInput(f"A conflict is settled by supersede, merge, both or reopen, not {how!r}.")


def _cutoff(scale: float, shape: float) -> int:
    """The time of last use before which the survival score is below the threshold."""
    return now_micros() - int(scale * math.log(1 / STALE_BELOW) ** (1 / shape) * 86_400e6)
