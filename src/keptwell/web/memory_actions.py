"""Actions on one memory or on many: marks, new words, and choices between old ones."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from keptwell.arguments import choice
from keptwell.errors import InvalidInput, KeptwellError
from keptwell.memory import Memory
from keptwell.records import Hit, Record, Saved, Settlement
from keptwell.text.clean import clean, counted, shorten
from keptwell.text.times import now
from keptwell.web.pages.memories import digest
from keptwell.web.visit import Notice, Undo, Visit

_NAMED = 3
Change = Callable[[Memory, Record], Undo | None]
"""Returns None for a memory that it leaves as it is, so that undoing leaves it alone too."""
_LIKE = 20
"""How many like facts are looked at before a save, to tell what a repeat changed."""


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


def _each(change: Change, report: str, visit: Visit) -> Notice:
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
    return Notice(message, undo, failed=bool(refusals))


def _selected(visit: Visit) -> list[str]:
    if ids := visit.form.getlist("id"):
        return list(dict.fromkeys(ids))
    raise InvalidInput("No memory is selected. Tick at least one.")


def retype(visit: Visit) -> Notice:
    if not (kind := visit.form.get("type")):
        raise InvalidInput("No type is chosen. Pick one from the list.")
    return _each(partial(_set_type, kind), "Changed the type of {}.", visit)


def mark_vital(visit: Visit) -> Notice:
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


def share_in_repository(shared: bool, visit: Visit) -> Notice:
    record = visit.memory.get(visit.form.get("id", ""))
    files = visit.at_home(record).shared
    if shared:
        paths = ", ".join(each.path for each in files.add(record.id))
        return Notice(f"Wrote {paths}. Commit it to share it.", [partial(files.remove, record.id)])
    if paths := ", ".join(files.remove(record.id)):
        return Notice(f"Deleted {paths}.", [partial(files.add, record.id)])
    return Notice("Nothing was changed.")


def erase(visit: Visit) -> Notice:
    """Of a memory or a session, and only what its page showed."""
    memory, session, memory_id = visit.memory, visit.form.get("session"), visit.form.get("id", "")
    doomed = memory.plan_purge(session=session) if session else memory.plan_purge(memory_id)
    if digest(doomed) != visit.form.get("digest"):
        raise InvalidInput("Nothing was erased, because something was restored or changed since that page was shown.")
    erased = memory.forget_session(session, purge=True) if session else memory.forget(memory_id, purge=True)
    message = f"Erased for good: {counted(len(erased.erased), 'memory')}."
    if erased.beyond_reach:
        message += f" The text may still be in {'; '.join(erased.beyond_reach)}."
    return Notice(message, destination=visit.url("/sessions") if session else visit.url("/memories", state="forgotten"))


def add(visit: Visit) -> Notice:
    memory, form, started = visit.memory, visit.form, now()
    text, kind = form.get("text", ""), form.get("type") or None
    known: list[Hit] = []
    with suppress(KeptwellError):  # saving says what is wrong with the text
        known = memory.search(text, _LIKE, scope=visit.scope, form="fact")
    pod = "global" if visit.everywhere or "everywhere" in form else None
    saved = memory.remember(text, type=choice(kind), vital="vital" in form, pod=pod)
    message, undo = f"Saved in {saved.project}.", _unsave(memory, saved, started)
    if saved.action == "merged":
        message = "That was already known."
        if before := next((each for each in known if each.id == saved.id), None):
            message += _changes(memory, before, kind, undo)
    warning = unheard(visit, [saved.id]) if "vital" in form else ""
    return Notice(message + _consequences(saved, 0) + warning, undo)


def _changes(memory: Memory, before: Record, kind: str | None, undo: list[Undo]) -> str:
    """Say what repeating a fact did to it, and add to `undo` the steps that take it back."""
    if before.origin == "teammate":
        return ""
    after = memory.amend(before.id, type=choice(kind))
    if (after.vital, after.type) != (before.vital, before.type):
        undo.append(partial(memory.amend, before.id, vital=before.vital, type=choice(before.type)))
    if shared := after.visibility != before.visibility and memory.sharing.has_team:
        undo.append(partial(memory.sharing.unshare, before.id))
    news = [
        " It is now vital." * (after.vital != before.vital),
        f" Its type is now {after.type}." * (after.type != before.type),
        " It is now shared with the team." * shared,
        " Since you have said it, it counts as your own word from now on." * (after.origin != before.origin),
    ]
    return "".join(news)


def edit(visit: Visit) -> Notice:
    memory, started = visit.memory, now()
    old = memory.get(visit.form.get("id", ""))
    if (text := _typed(visit)) == old.text:
        return Notice("Nothing was changed.")
    saved = memory.update(old.id, text)
    on_its_page = visit.form.get("back", "").startswith(f"{visit.root}/memories/{old.id}?")
    return Notice(
        "Saved a new version." + _consequences(saved, 1),
        _unsave(memory, saved, started),
        destination=visit.url(f"/memories/{saved.id}") if on_its_page else None,
    )


def settle(how: Settlement, report: str, visit: Visit) -> Notice:
    """Each `pair` is the id to keep and the other. One that an earlier pair has ended is passed over."""
    memory, undo = visit.memory, list[Undo]()
    if not (pairs := [_pair(memory, each) for each in visit.form.getlist("pair")]):
        raise InvalidInput("No conflict is selected. Tick at least one.")
    for keep, other in pairs:
        if len(pairs) > 1 and not (memory.get(keep).current and memory.get(other).current):
            continue
        try:
            memory.settle(keep, other, how)
        except KeptwellError as error:
            return Notice(f"Settled {len(undo)}, then stopped. {error}" if undo else str(error), undo, failed=True)
        undo.append(partial(memory.settle, keep, other, "reopen"))
    return Notice(report.format(*pairs[0]) if len(pairs) == 1 else f"Settled {counted(len(undo), 'conflict')}.", undo)


def merge(visit: Visit) -> Notice:
    """Replace both sides of a conflict with one text, which keeps the sources of both."""
    memory, started, text = visit.memory, now(), _typed(visit)
    keep, other = map(memory.get, _pair(memory, visit.form.get("pair", "")))
    if ended := next((each for each in (keep, other) if not each.current), None):
        raise InvalidInput(f"Memory {ended.id} is already {ended.ended}, so there is nothing to merge.")
    if text == other.text:
        keep, other = other, keep
    merged, undo = keep.id, []
    if text != keep.text:
        saved = memory.update(keep.id, text)
        merged, undo = saved.id, _unsave(memory, saved, started)
    if merged != other.id and memory.get(other.id).current:
        memory.settle(merged, other.id, "merge")
        undo.append(partial(memory.settle, merged, other.id, "reopen"))
    return Notice(f"Merged into #{merged}.", [partial(memory.settle, keep.id, other.id, "reopen"), *undo])


def _pair(memory: Memory, text: str) -> tuple[int, int]:
    keep, _, other = text.partition(":")
    return memory.get(keep).id, memory.get(other).id


def _typed(visit: Visit) -> str:
    return clean(visit.form.get("text", "")).strip()


def _unsave(memory: Memory, saved: Saved, started: datetime) -> list[Undo]:
    """Words that were already stored are not forgotten with the save that repeated them."""
    undo: list[Undo] = [partial(memory.restore, each) for each in saved.replaced]
    if memory.get(saved.id).recorded_at >= started:
        undo.append(partial(memory.forget, saved.id))
    return undo


def _consequences(saved: Saved, meant: int) -> str:
    """What a save did beyond replacing the `meant` memories that it was asked to."""
    news = [
        f" It replaces {counted(len(saved.replaced), 'earlier memory')}." if len(saved.replaced) > meant else "",
        f" It may conflict with {counted(len(saved.conflicts), 'memory')}: see Review." if saved.conflicts else "",
        " Secret or private text was taken out." if saved.redacted else "",
    ]
    return "".join(news)


ACTIONS: dict[str, Callable[[Visit], Notice]] = {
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
    "add": add,
    "edit": edit,
    "supersede": partial(settle, "supersede", "#{} now supersedes #{}."),
    "both": partial(settle, "both", "Kept both."),
    "merge": merge,
}
