"""Possible conflicts, and how a person or an agent settles them."""

from collections.abc import Mapping
from typing import Any

from keptwell.errors import InvalidInput
from keptwell.facts import lifecycle
from keptwell.facts.embeddings import Embeddings
from keptwell.records import Conflict
from keptwell.scope.context import Context
from keptwell.store import citations, conflicts, memories, pending, versions
from keptwell.store.filters import Filter
from keptwell.text.times import now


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
