"""Find a memory, end it, bring it back, and trace its versions."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from keptwell import limits
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.facts.compare import compare
from keptwell.facts.vectors import Embedded, Embeddings
from keptwell.records import STANDING, STATEMENTS, TRUSTED, Draft, Ending, Record
from keptwell.scope import branches, projects
from keptwell.scope.context import Context
from keptwell.store import citations, conflicts, memories, pods, versions
from keptwell.store.versions import BranchPoint
from keptwell.text.clean import clean, quoted
from keptwell.text.statement_types import infer_type
from keptwell.text.times import now, to_micros

Id = int | str
"""The integer, the integer as text, or the uid."""
Ids = Id | Sequence[Id]
_NUMBER = re.compile("[0-9]{1,18}")  # what fits in 64 bits


def get(context: Context, memory_id: Id) -> Record:
    """A memory as it is on the caller's branch."""
    record = stored(context, memory_id)
    if (view := branches.view(context, [record.project])) is branches.PLAIN:
        return record
    return view.show(stored(context, record.id))  # looking may have carried out a merge


def get_all(context: Context, ids: Ids) -> list[Record]:
    """The memories of one id or of several, each once."""
    listed = [ids] if isinstance(ids, str) or not isinstance(ids, Sequence) else ids
    return list({record.id: record for record in (get(context, each) for each in listed)}.values())


def stored(context: Context, memory_id: Id) -> Record:
    """A memory as it is for everyone."""
    if isinstance(memory_id, bool) or not isinstance(memory_id, int | str) or not str(memory_id).strip():
        raise InvalidInput(f"{quoted(memory_id)} is not a memory id. Give the number or the uid that a search showed.")
    text = clean(str(memory_id)).strip().removeprefix("#")
    record = memories.find(context.db, int(text) if _NUMBER.fullmatch(text) else text)
    if record is None or record.workspace != context.workspace:
        raise NotFound(f"Memory {text[:80]!r} was not found in workspace {context.workspace!r}. Search for its id.")
    return record


def lineage(context: Context, memory_id: Id) -> list[Record]:
    """Every version of a memory, oldest first. What is current goes last, even when an older fact was chosen."""
    record = get(context, memory_id)
    found = map(branches.view(context, [record.project]).show, versions.of(context.db, [record.id]))
    return sorted(found, key=lambda each: (each.current, not each.superseded_by, each.at, each.id))


def end(
    context: Context, record: Record, ending: Ending, successor: Record | None = None, at: datetime | None = None
) -> None:
    """End a memory for everyone, and with it the turns and chunks that it cites. Call it in a transaction."""
    versions.end(context.db, stored(context, record.id), ending, successor, at)


def change(context: Context, record: Record, **columns: object) -> None:
    versions.change(context.db, record, **columns)


def forget(context: Context, memory_id: Id, agent: str | None = None) -> Record:
    with context.db.transaction():
        record = stored(context, memory_id)
        if agent is not None and record.agent != agent:
            raise Refused(f"Memory {record.id} does not belong to the agent {agent!r}, so it was kept.")
        if record.ended != "forgotten":
            versions.end(context.db, record, "forgotten")
        return stored(context, record.id)


def restore(context: Context, memory_id: Id) -> Record:
    """Undo the last thing that ended a memory, or have one that is confined to another branch hold here too.

    It takes the place of an edit of it. With any other fact that replaced or contradicts it, a conflict is opened.
    """
    record = get(context, memory_id)
    if record.current:
        return record
    context = in_project_of(context, record)
    embedded = Embeddings(context, [record]).get(0) if record.form == "fact" else None
    with context.db.transaction(lock=f"{context.workspace}/{record.project}"):
        record = stored(context, record.id)
        if record.ended == "forgotten" and record.superseded_by:
            change(context, record, ended="superseded")
        elif record.ended:
            change(context, record, ended=None, valid_to=None, superseded_by=None)
            citations.remove_tombstone(context.db, record.workspace, record.project, record.text)
            if record.superseded_by:
                conflicts.join_versions(context.db, record.id, record.superseded_by)
        citations.refresh_cited(context.db, record.id)
        if (record := stored(context, record.id)).current and record.form in STATEMENTS:
            bring_here(context, record)
            flag_contradictions(context, stored(context, record.id), embedded)
    return get(context, record.id)


def bring_here(context: Context, record: Record) -> None:
    """Make a memory that has not ended for everyone hold where the caller is, in place of its edits and copies."""
    db, view = context.db, branches.view(context, [record.project], ask_git=False)
    _adopt(context, record.id, view)
    for row in versions.pending_involving(db, [record.id]):
        if row.old == record.id and row.ending and row.new not in view.absent:
            versions.apply(db, row._replace(ending=None), row.where)
            conflicts.join_versions(db, row.old, row.new)
    view = branches.view(context, [record.project], ask_git=False)
    same = memories.same_words(db, record.text, record.workspace, record.project) if record.form == "fact" else []
    copies = [each for each in same if (each.owner, each.visibility) == (record.owner, record.visibility)]
    edits = memories.load(db, versions.edits_with(db, [record.id]))
    for other in {each.id: each for each in (*edits, *copies)}.values():
        if other.id != record.id and other.current and not view.hides(other.id):
            succeed(context, other, stored(context, record.id), now())
    versions.flag_rivals(db, record.id)


def succeed(context: Context, old: Record, new: Record, at: datetime) -> None:
    """Have one stored memory take the place and the marks of another, as widely as it holds itself."""
    db = context.db
    if new.owner == db.owner and (marks := carried_over(new, [old], typed=is_typed_by_hand(new))):
        before = {name: getattr(new, name) for name in marks}
        _mark(context, new, marks, new.meta | {"before": {old.uid: before}})
    pods.inherit(db, old.id, new.id)
    rows = [row for row in versions.pending_involving(db, [new.id]) if row.new == new.id and row.where.confined]
    for where in {row.where.branch: row.where for row in rows}.values() or [BranchPoint(to_micros(at))]:
        versions.replace(db, old, new, "superseded", where)


def take_back_marks(context: Context, old: Record, new: Record) -> None:
    """Undo what `succeed` carried over, if it was the last to do so."""
    if new.owner == context.db.owner and (marks := new.meta.get("before", {}).get(old.uid)):
        _mark(context, new, marks, {key: value for key, value in new.meta.items() if key != "before"})


def carried_over(new: Draft | Record, olds: Sequence[Record], *, typed: bool) -> dict[str, Any]:
    """The vital mark, tags and type that a memory gains from those it replaces. `typed` if it has a type by choice."""
    known_to_its_readers = [old for old in olds if not old.owner or old.visibility in ("shared", new.visibility)]
    tags = list(dict.fromkeys([*new.tags, *(tag for old in known_to_its_readers for tag in old.tags)]))[: limits.TAGS]
    trusted = new.origin in TRUSTED
    marks: dict[str, Any] = {"tags": tags} if tags != list(new.tags) else {}
    if not new.vital and (trusted or isinstance(new, Record)) and any(old.vital for old in olds):
        marks["vital"] = True
    for old in reversed(olds) if not typed else ():
        chosen = old.origin in TRUSTED and old.form in STATEMENTS and (new.type == "fact" or is_typed_by_hand(old))
        if chosen and old.type != new.type and (trusted or old.type not in STANDING):
            marks["type"] = old.type
    return marks


def is_typed_by_hand(record: Record) -> bool:
    return record.type != infer_type(record.text)


def flag_contradictions(context: Context, record: Record, embedded: Embedded) -> None:
    """Open a conflict with each current fact that contradicts this one, which they were not compared with."""
    if record.form != "fact":
        return
    view = branches.view(context, [record.project], ask_git=False)
    effects = compare(context, _as_draft(record), embedded, record, view)
    replacing = [each for each, _ in effects.ends]
    if effects.ended_by:
        later = versions.of(context.db, [effects.ended_by[0].id])
        replacing += [each for each in later if each.current and each.id != record.id]
    for rival, reason in [*effects.conflicts, *((each, "one would replace the other") for each in replacing)]:
        conflicts.flag(context.db, record.id, rival.id, reason)


def in_project_of(context: Context, record: Record) -> Context:
    return context.within(projects.named(context.db, record.project or "unfiled", context.project))


def _as_draft(record: Record) -> Draft:
    same = ("text", "form", "origin", "type", "visibility", "meta", "source", "speaker")
    return Draft(at=record.said_at, **{name: getattr(record, name) for name in same})


def _adopt(context: Context, memory_id: int, view: branches.BranchView) -> None:
    """Have what a fact of another branch ended there end here too, as if it had been said here."""
    db, waiting, absent = context.db, [memory_id], set(view.absent)
    while waiting:
        if (new := waiting.pop()) not in absent:
            continue
        absent.remove(new)
        where = branches.where_said(context, branches.current(context), now(), confined=True)
        for row in (each for each in versions.pending_involving(db, [new]) if each.new == new):
            waiting.append(row.old)
            if where and where.branch:
                versions.put_pending(db, stored(context, row.old), stored(context, new), row.ending, where)
            else:
                versions.apply(db, row, where)


def _mark(context: Context, record: Record, marks: dict[str, Any], meta: dict[str, Any]) -> None:
    derived = memories.derived(record.text, marks["tags"], record.meta) if "tags" in marks else {}
    change(context, record, **marks, meta=meta, **derived)
