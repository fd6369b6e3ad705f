"""A copy in arrays, indexed by memory id, of where each row belongs, how long it is and when it was said.

It only ever narrows a search. What it returns is checked against the database, so a deleted row does no harm here.
"""

from typing import NamedTuple, get_args

import numpy as np

from keptwell.records import Origin
from keptwell.store.filters import Filter
from keptwell.store.sqlite.arrays import Ids, Mask, grown, parse_ids
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.text.times import to_micros

_HOUR = 3_600_000_000
_SELECTIONS_KEPT = 16
_ORIGINS = " ".join(get_args(Origin))
"""An origin is numbered by where it stands in this."""


class Selection(NamedTuple):
    """The rows worth scoring, with their number and total length."""

    mask: Mask
    rows: int
    length: float


class RowCache:
    """Rows are grouped by their workspace, project and form."""

    def __init__(self) -> None:
        self.size = 1
        self.lengths = np.zeros(1024, np.int32)
        self._groups = np.zeros(1024, np.int32)
        self._hours = np.zeros(1024, np.int32)
        self._origins = np.zeros(1024, np.int8)
        self._is_fact = np.zeros(1024, np.bool_)
        self._numbers: dict[tuple[str, str, str], int] = {}
        self._selections: dict[object, Selection] = {}

    def catch_up(self, db: SqliteDatabase, last_id: int) -> None:
        if last_id < self.size:
            return
        plan = "INDEXED BY memories_shelf" if self.size == 1 else "NOT INDEXED"
        # The index is not in the order of origins, and grouping by them too would sort every row.
        groups = db.rows(
            "SELECT workspace, project, form, group_concat(instr(?, origin)), group_concat(id), group_concat(length), "
            f"group_concat(valid_from / ?) FROM memories {plan} WHERE id BETWEEN ? AND ? GROUP BY 1, 2, 3",
            [_ORIGINS, _HOUR, self.size, last_id],
        )
        self.size = last_id + 1
        self._groups, self.lengths = grown(self._groups, self.size), grown(self.lengths, self.size)
        self._hours, self._origins = grown(self._hours, self.size), grown(self._origins, self.size)
        self._is_fact = grown(self._is_fact, self.size)
        for workspace, project, form, origins, ids, lengths, hours in groups:
            rows = parse_ids(ids)
            self._groups[rows] = self._numbers.setdefault((workspace, project, form), len(self._numbers) + 1)
            self.lengths[rows], self._hours[rows] = parse_ids(lengths), parse_ids(hours)
            self._origins[rows], self._is_fact[rows] = parse_ids(origins), form == "fact"

    def select(self, where: Filter) -> Selection:
        """The rows of the groups that the filter names."""
        key = (where.workspaces, where.projects, where.forms, where.origins)
        known = self._selections.pop(key, None) or Selection(np.zeros(0, np.bool_), 0, 0.0)
        if len(known.mask) < self.size:
            new = slice(len(known.mask), self.size)
            mask = self._wanted(where)[self._groups[new]]
            if where.origins:
                wanted = np.zeros(len(_ORIGINS), np.bool_)
                wanted[[_ORIGINS.find(each) + 1 for each in where.origins]] = True
                mask &= wanted[self._origins[new]]
            rows, length = int(np.count_nonzero(mask)), float(self.lengths[new].sum(where=mask))
            known = Selection(np.concatenate([known.mask, mask]), known.rows + rows, known.length + length)
        if len(self._selections) >= _SELECTIONS_KEPT:
            del self._selections[next(iter(self._selections))]
        self._selections[key] = known
        return known

    def within(self, mask: Mask, where: Filter) -> Mask:
        """Leave out rows that surely began outside the filter's period."""
        if where.after:
            mask = mask & (self._hours[: len(mask)] >= to_micros(where.after) // _HOUR)
        if where.before:  # a repeat that is backfilled gives a fact an earlier start
            early = self._hours[: len(mask)] <= to_micros(where.before) // _HOUR + 1
            mask = mask & (early | self._is_fact[: len(mask)])
        return mask

    def with_rows(self, selection: Selection, ids: Ids) -> Selection:
        mask, rows, length = selection
        ids = ids[ids < len(mask)]
        if not len(ids := ids[~mask[ids]]):
            return selection
        mask = mask.copy()
        mask[ids] = True
        return Selection(mask, rows + len(ids), length + float(self.lengths[ids].sum()))

    def _wanted(self, where: Filter) -> Mask:
        wanted = np.zeros(len(self._numbers) + 1, np.bool_)
        for (workspace, project, form), number in self._numbers.items():
            wanted[number] = (
                workspace in where.workspaces
                and (where.projects is None or project in where.projects)
                and (not where.forms or form in where.forms)
            )
        return wanted
