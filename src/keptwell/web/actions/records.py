"""Actions on one memory or on many."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from keptwell.arguments import choice
from keptwell.errors import InvalidInput, KeptwellError
from keptwell.memory import Memory
from keptwell.records import Record
from keptwell.text.clean import shorten
from keptwell.text.plurals import counted
from keptwell.text.times import now
from keptwell.web.outcomes import Outcome, Undo
from keptwell.web.pages.record import digest
from keptwell.web.visit import Visit

_NAMED = 3
Change = Callable[[Memory, Record], Undo | None]
"""Returns None for a memory that it leaves as it is, so that undoing leaves it alone too."""


def _forget(memory: Memory, record: Record) -> Undo | None:
    if record.ended == "forgotten":
        return None
    memory.forget(record.id)
    return partial(_unforget, memory, record)


def _unforget(memory: Memory, before: Record) -> None:
    if memory.get(before.id).ended == "forgotten" and memory.restore(before.id).current and not before.current:
        _end_as(memory, before)


def _restore(memory: Memory, record: Record) -> Undo | None:
    if record.current or record.ended == "outdated":  # what is outdated comes back with the fact that cites it
        return None
    versions = [each.id for each in memory.lineage(record.id) if each.current]
    memory.restore(record.id)
    return partial(_unrestore, memory, record, [each for each in versions if not memory.get(each).current])


def _unrestore(memory: Memory, before: Record, displaced: list[int]) -> None:
    for each in displaced:
        memory.restore(each)
    if before.ended == "forgotten" or memory.get(before.id).current:
        _end_as(memory, before)


def _end_as(memory: Memory, before: Record) -> None:
    if before.ended == "forgotten":
        memory.forget(before.id)
    elif before.superseded_by and memory.get(before.superseded_by).current:
        memory.settle(before.superseded_by, before.id, "supersede")
    elif before.form == "fact":
        memory.end(before.id)


def _set_vital(vital: bool, memory: Memory, record: Record) -> Undo | None:
    if record.vital == vital:
        return None
    memory.amend(record.id, vital=vital)
    return partial(memory.amend, record.id, vital=not vital)


def _confirm(memory: Memory, record: Record) -> Undo | None:
    if memory.amend(record.id, confirm=True).meta == record.meta:
        return None
    return partial(memory.amend, record.id, confirm=False)


def _set_type(kind: str, memory: Memory, record: Record) -> Undo | None:
    if record.form != "fact" or record.type == kind:
        return None
    memory.amend(record.id, type=choice(kind))
    # Setting the type to instruction or preference also confirms a memory. Undoing must not leave it confirmed.
    return partial(memory.amend, record.id, type=choice(record.type), confirm="confirmed_from" in record.meta)


def _still_true(memory: Memory, record: Record) -> Undo | None:
    memory.set_last_used(record.id, now())
    return partial(memory.set_last_used, record.id, record.used_at)


def _set_shared(shared: bool, memory: Memory, record: Record) -> Undo | None:
    if not memory.sharing.has_team:
        raise InvalidInput("This store has no team. Share the fact through the repository instead.")
    if (record.visibility == "shared") == shared:
        return None
    do, undo = (memory.sharing.share, memory.sharing.unshare)[:: 1 if shared else -1]
    do(record.id)
    return partial(undo, record.id)


def _each(change: Change, report: str, visit: Visit) -> Outcome:
    """A memory that is refused does not stop the rest."""
    undo, refusals = [], []
    for memory_id in _selected(visit):
        try:
            if step := change(visit.memory, visit.memory.get(memory_id)):
                undo.append(step)
        except KeptwellError as error:
            refusals.append(str(error))
    message = report.format(counted(len(undo), "memory")) if undo else "Nothing was changed."
    if refusals:
        message += f" {len(refusals)} refused: {refusals[0]}"
    return Outcome(message, undo, failed=bool(refusals))


def _selected(visit: Visit) -> list[str]:
    if ids := visit.form.getlist("id"):
        return list(dict.fromkeys(ids))
    raise InvalidInput("No memory is selected. Tick at least one.")


def retype(visit: Visit) -> Outcome:
    if not (kind := visit.form.get("type")):
        raise InvalidInput("No type is chosen. Pick one from the list.")
    return _each(partial(_set_type, kind), "Changed the type of {}.", visit)


def mark_vital(visit: Visit) -> Outcome:
    outcome = _each(partial(_set_vital, True), "Marked {} as vital.", visit)
    if outcome.undo:
        outcome.message += unheard(visit, _selected(visit))
    return outcome


def unheard(visit: Visit, ids: Sequence[int | str]) -> str:
    """A warning that names what agents are not told at the start, in the projects of these memories."""
    homes = {}
    for each in ids:
        with suppress(KeptwellError):
            home = visit.at_home(visit.memory.get(each))
            homes[home.project.uid] = home
    if not (left := list(dict.fromkeys(each for home in homes.values() for each in home.hot_context().left_out))):
        return ""
    names = ", ".join(f"#{each} “{shorten(visit.memory.get(each).text, 40)}”" for each in left[:_NAMED])
    more = f" and {len(left) - _NAMED:,} more, which the overview lists" * (len(left) > _NAMED)
    return f" Agents are not told all of it at the start. Left out: {names}{more}."


def share_in_repository(shared: bool, visit: Visit) -> Outcome:
    record = visit.memory.get(visit.form.get("id", ""))
    files = visit.at_home(record).shared
    if shared:
        paths = ", ".join(each.path for each in files.add(record.id))
        return Outcome(f"Wrote {paths}. Commit it to share it.", [partial(files.remove, record.id)])
    paths = ", ".join(files.remove(record.id))
    return Outcome(
        f"Deleted {paths}." if paths else "Nothing was changed.", [partial(files.add, record.id)] * bool(paths)
    )


def erase(visit: Visit) -> Outcome:
    """Of a memory or a session, and only what its page showed."""
    memory, session, memory_id = visit.memory, visit.form.get("session"), visit.form.get("id", "")
    doomed = memory.plan_purge(session=session) if session else memory.plan_purge(memory_id)
    if digest(doomed) != visit.form.get("digest"):
        raise InvalidInput("Nothing was erased, because something was restored or changed since that page was shown.")
    erased = memory.forget_session(session, purge=True) if session else memory.forget(memory_id, purge=True)
    message = f"Erased for good: {counted(len(erased.erased), 'memory')}."
    if erased.beyond_reach:
        message += f" The text may still be in {'; '.join(erased.beyond_reach)}."
    return Outcome(
        message, destination=visit.url("/sessions") if session else visit.url("/memories", state="forgotten")
    )


ACTIONS: dict[str, Callable[[Visit], Outcome]] = {
    "forget": partial(_each, _forget, "Forgot {}."),
    "restore": partial(_each, _restore, "Restored {}."),
    "vital": mark_vital,
    "ordinary": partial(_each, partial(_set_vital, False), "Unmarked {} as vital."),
    "confirm": partial(_each, _confirm, "Confirmed {} as yours."),
    "still-true": partial(_each, _still_true, "Marked {} as still true."),
    "share": partial(_each, partial(_set_shared, True), "Shared {} with the team."),
    "unshare": partial(_each, partial(_set_shared, False), "Made {} private."),
    "add-to-repository": partial(share_in_repository, True),
    "remove-from-repository": partial(share_in_repository, False),
    "retype": retype,
    "erase": erase,
}
