"""Find a memory, end it, bring it back, and trace what it replaced."""

import re
from datetime import datetime

from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import STATEMENTS, Ending, Record
from keptwell.scope.context import Context
from keptwell.store import citations, conflicts, memories
from keptwell.text.clean import clean, quoted
from keptwell.text.times import now, to_micros

Id = int | str
"""The integer, the integer as text, or the uid."""
_NUMBER = re.compile("[0-9]{1,18}")  # what fits in 64 bits


def get(context: Context, memory_id: Id) -> Record:
    if isinstance(memory_id, bool) or not isinstance(memory_id, int | str) or not str(memory_id).strip():
        raise InvalidInput(f"{quoted(memory_id)} is not a memory id. Give the number or the uid that a search showed.")
    text = clean(str(memory_id)).strip().removeprefix("#")
    record = memories.find(context.db, int(text) if _NUMBER.fullmatch(text) else text)
    if record is None or record.workspace != context.workspace:
        raise NotFound(f"Memory {text[:80]!r} was not found in workspace {context.workspace!r}. Search for its id.")
    return record


def end(
    context: Context, record: Record, ending: Ending, successor: Record | None = None, at: datetime | None = None
) -> None:
    """End a memory, and with it the turns and chunks that it cites. Call it in a transaction."""
    until = record.valid_to or max(at or now(), record.at)
    following = successor.id if successor else record.superseded_by
    change(context, record, ended=ending, valid_to=to_micros(until), superseded_by=following)
    citations.refresh_cited(context.db, record.id)
    if record.form in STATEMENTS:
        citations.bury(context.db, record, now() if ending == "forgotten" else until)


def forget(context: Context, memory_id: Id, agent: str | None = None) -> Record:
    with context.db.transaction():
        record = get(context, memory_id)
        if agent is not None and record.agent != agent:
            raise Refused(f"Memory {record.id} does not belong to the agent {agent!r}, so it was kept.")
        if record.ended != "forgotten":
            end(context, record, "forgotten")
        return get(context, record.id)


def restore(context: Context, memory_id: Id) -> Record:
    """Undo the last thing that ended a memory. One that was superseded comes back beside its successor."""
    with context.db.transaction():
        record = get(context, memory_id)
        if record.ended == "forgotten" and record.superseded_by:
            change(context, record, ended="superseded")
        elif not record.current:
            change(context, record, ended=None, valid_to=None, superseded_by=None)
            citations.unbury(context.db, record.workspace, record.project, record.text)
            if record.superseded_by:
                conflicts.set_kept(context.db, record.id, record.superseded_by, True)
        citations.refresh_cited(context.db, record.id)
        return get(context, record.id)


def lineage(context: Context, memory_id: Id) -> list[Record]:
    """Every version of a memory, oldest first."""
    head = get(context, memory_id)
    seen = {head.id}
    while head.superseded_by and head.superseded_by not in seen:
        if not (successor := memories.find(context.db, head.superseded_by)):
            break
        head = successor
        seen.add(head.id)
    versions: dict[int, Record] = {}
    generation = [head]
    while generation := [each for each in generation if each.id not in versions]:
        versions |= {each.id: each for each in generation}
        generation = memories.predecessors(context.db, [each.id for each in generation])
    # The head goes last even when an older fact was chosen over a newer one.
    return sorted(versions.values(), key=lambda each: (each.id == head.id, each.at, each.id))


def change(context: Context, record: Record, **columns: object) -> None:
    if not memories.change(context.db, record.id, **columns):
        raise Refused(f"Memory {record.id} belongs to {record.owner} and cannot be changed by you.")
