"""A copy in arrays, indexed by memory id, of where each row lies, how long it is and when it was said.

It only ever narrows the field. What it returns is checked against the database, so a deleted row does no harm here.
"""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from keptwell.store.filters import Filter
from keptwell.store.sqlite.arrays import Mask, grown, parse_ids
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.text.times import to_micros

_HOUR = 3_600_000_000
_FIELDS_KEPT = 16


class Field(NamedTuple):
    """The rows worth scoring, with their number and total length."""

    mask: Mask
    rows: int
    length: float


class Shelves:
    """A shelf is a workspace, a project, a form and an origin."""

    def __init__(self) -> None:
        self.size = 1
        self.lengths = np.zeros(1024, np.int32)
        self._codes = np.zeros(1024, np.int32)
        self._hours = np.zeros(1024, np.int32)
        self._movable = np.zeros(1024, np.bool_)
        self._names: dict[tuple[str, str, str, str], int] = {}
        self._fields: dict[object, Field] = {}

    def catch_up(self, db: SqliteDatabase, last_id: int) -> None:
        if last_id < self.size:
            return
        plan = "INDEXED BY memories_shelf" if self.size == 1 else "NOT INDEXED"
        groups = db.rows(
            "SELECT workspace, project, form, origin, group_concat(id), group_concat(length), "
            f"group_concat(valid_from / ?) FROM memories {plan} WHERE id BETWEEN ? AND ? GROUP BY 1, 2, 3, 4",
            [_HOUR, self.size, last_id],
        )
        self.size = last_id + 1
        self._codes, self.lengths = grown(self._codes, self.size), grown(self.lengths, self.size)
        self._hours, self._movable = grown(self._hours, self.size), grown(self._movable, self.size)
        for workspace, project, form, origin, ids, lengths, hours in groups:
            rows = parse_ids(ids)
            self._codes[rows] = self._names.setdefault((workspace, project, form, origin), len(self._names) + 1)
            self.lengths[rows], self._hours[rows] = parse_ids(lengths), parse_ids(hours)
            self._movable[rows] = form == "fact"  # a repeat that is backfilled gives a fact an earlier start

    def select(self, where: Filter) -> Field:
        """The rows on the shelves that the filter names."""
        key = (where.workspaces, where.projects, where.forms, where.origins)
        known = self._fields.pop(key, None) or Field(np.zeros(0, np.bool_), 0, 0.0)
        if len(known.mask) < self.size:
            new = slice(len(known.mask), self.size)
            mask = self._wanted(where)[self._codes[new]]
            rows, length = int(np.count_nonzero(mask)), float(self.lengths[new].sum(where=mask))
            known = Field(np.concatenate([known.mask, mask]), known.rows + rows, known.length + length)
        if len(self._fields) >= _FIELDS_KEPT:
            del self._fields[next(iter(self._fields))]
        self._fields[key] = known
        return known

    def within(self, mask: Mask, after: datetime | None, before: datetime | None) -> Mask:
        """Leave out rows that surely began outside the period."""
        hours, movable = self._hours[: len(mask)], self._movable[: len(mask)]
        if after:
            mask = mask & (hours >= to_micros(after) // _HOUR)
        if before:
            mask = mask & (movable | (hours <= to_micros(before) // _HOUR + 1))
        return mask

    def _wanted(self, where: Filter) -> Mask:
        wanted = np.zeros(len(self._names) + 1, np.bool_)
        for (workspace, project, form, origin), code in self._names.items():
            wanted[code] = (
                workspace in where.workspaces
                and (where.projects is None or project in where.projects)
                and (not where.forms or form in where.forms)
                and (not where.origins or origin in where.origins)
            )
        return wanted
