"""Memories that look out of date: their code is gone, or they have long been unused."""

import math
from dataclasses import dataclass, replace
from datetime import datetime

from keptwell.graph.anchors import warnings_for, with_lost_code
from keptwell.records import STATEMENTS, Record
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.store.filters import Filter
from keptwell.text.times import now, now_micros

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


def _survival(record: Record, at: datetime) -> float:
    scale, shape = CURVES.get(record.type, OTHER_CURVE)
    idle = at - max(record.said_at, record.used_at or record.said_at)
    return math.exp(-((max(idle.total_seconds(), 0) / 86_400 / scale) ** shape))


def stale(context: Context, where: Filter, limit: int) -> list[Stale]:
    """Facts and notes whose code is gone, then those long unused for their type. Age lists a memory, never hides it."""
    where = replace(where, forms=STATEMENTS)
    lost = with_lost_code(context, where, limit)
    where = replace(where, hidden=tuple(record.id for record, _ in lost))
    unused = memories.load(context.db, _unused(context, where, limit))
    renamed = warnings_for(context, unused)
    listed = [*lost, *((each, renamed.get(each.id, [])) for each in unused)]
    return [_as_stale(record, warnings) for record, warnings in listed[:limit]]


def count_stale(context: Context, where: Filter) -> int:
    where = replace(where, forms=STATEMENTS)
    return len({*(record.id for record, _ in with_lost_code(context, where, _ALL)), *_unused(context, where, _ALL)})


def _unused(context: Context, where: Filter, limit: int) -> list[int]:
    cutoffs = {name: _cutoff(*curve) for name, curve in CURVES.items()}
    return memories.unused(context.db, where, cutoffs, _cutoff(*OTHER_CURVE), limit)


def _as_stale(record: Record, warnings: list[str]) -> Stale:
    at = now()
    age, score = (at - record.at).days, round(_survival(record, at), 4)
    return Stale(**record.as_dict(), age_days=age, survival_score=score, warnings=warnings)


def _cutoff(scale: float, shape: float) -> int:
    """The time of last use before which the survival score is below the threshold."""
    return now_micros() - int(scale * math.log(1 / STALE_BELOW) ** (1 / shape) * 86_400e6)
