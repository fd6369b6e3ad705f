"""Actions that write new words or choose between old ones."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial

from keptwell.arguments import choice
from keptwell.errors import InvalidInput, KeptwellError
from keptwell.memory import Memory
from keptwell.records import Hit, Record, Saved, Settlement
from keptwell.text.clean import clean
from keptwell.text.plurals import counted
from keptwell.text.times import now
from keptwell.web.actions.records import unheard
from keptwell.web.outcomes import Outcome, Undo
from keptwell.web.visit import Visit

_LIKE = 20
"""How many like facts are looked at before a save, to tell what a repeat changed."""


def add(visit: Visit) -> Outcome:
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
    return Outcome(message + _consequences(saved, 0) + warning, undo)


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


def edit(visit: Visit) -> Outcome:
    memory, started = visit.memory, now()
    old = memory.get(visit.form.get("id", ""))
    if (text := _typed(visit)) == old.text:
        return Outcome("Nothing was changed.")
    saved = memory.update(old.id, text)
    on_its_page = visit.form.get("back", "").startswith(f"{visit.root}/memories/{old.id}?")
    return Outcome(
        "Saved a new version." + _consequences(saved, 1),
        _unsave(memory, saved, started),
        destination=visit.url(f"/memories/{saved.id}") if on_its_page else None,
    )


def settle(how: Settlement, report: str, visit: Visit) -> Outcome:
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
            return Outcome(f"Settled {len(undo)}, then stopped. {error}" if undo else str(error), undo, failed=True)
        undo.append(partial(memory.settle, keep, other, "reopen"))
    return Outcome(report.format(*pairs[0]) if len(pairs) == 1 else f"Settled {counted(len(undo), 'conflict')}.", undo)


def merge(visit: Visit) -> Outcome:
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
    return Outcome(f"Merged into #{merged}.", [partial(memory.settle, keep.id, other.id, "reopen"), *undo])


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


ACTIONS: dict[str, Callable[[Visit], Outcome]] = {
    "add": add,
    "edit": edit,
    "supersede": partial(settle, "supersede", "#{} now supersedes #{}."),
    "both": partial(settle, "both", "Kept both."),
    "merge": merge,
}
