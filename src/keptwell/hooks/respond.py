"""What a hook leaves to be captured, and what it gives the agent."""

import shlex
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keptwell import limits
from keptwell.capture.events import digest
from keptwell.capture.exclusions import Exclusions, pause_in
from keptwell.capture.open_sessions import OpenSessions
from keptwell.capture.spool import Spool, SpoolEntry
from keptwell.errors import KeptwellError, StoreError
from keptwell.hooks import payloads
from keptwell.hooks.client_process import ClientProcess
from keptwell.hooks.payloads import Hook
from keptwell.known_clients.hooks import lacks_file_hook
from keptwell.known_clients.table import BY_NAME
from keptwell.recall import render
from keptwell.records import Hit
from keptwell.scope import injections
from keptwell.scope.checkout import find_checkout, project_path
from keptwell.scope.injections import InjectedItem, ShownMemories
from keptwell.settings import Settings
from keptwell.store import episodes, memories

if TYPE_CHECKING:
    from keptwell.memory import Memory

OWED = "owed"
"""Among what a session was shown, this says that it is due the hot context, with a prompt if need be."""
HEADING = "From memory; it may be out of date:"
PROMPT_CHARS = 8_000
OFF_THE_RECORD = "The user has taken this conversation off the record. Nothing more of it is stored; do not save any."


@dataclass
class _Answer:
    lines: list[str] = field(default_factory=list)
    items: list[InjectedItem] = field(default_factory=list)
    """The memories in those lines."""
    shown: list[str] = field(default_factory=list)
    """What is not to be given again in this context."""
    primed: bool = False
    warnings: list[str] = field(default_factory=list)
    """For the user."""


def read(request: dict[str, Any]) -> Hook | None:
    return payloads.read(request["payload"], request["client"], request["cwd"], request["project_dir"])


def observe(settings: Settings, hook: Hook, parent: int) -> bool:
    """Do all that needs no store, and say whether something was left in the spool."""
    scripted = False
    if hook.session and hook.kind in ("start", "prompt") and not hook.subagent:
        (process := ClientProcess(settings.home, parent)).enter(hook.session, hook.cwd)
        scripted = process.was_given(hook.client, hook.prompt)
    shown = ShownMemories(settings.home, hook.session)
    if _opens_context(hook) or (hook.compaction and hook.compaction not in shown.uids()):
        if hook.source != "resume":  # A resumed conversation still holds what it was given.
            shown.reset()
        shown.add(filter(None, [OWED, hook.compaction]))
    if hook.kind == "file":
        return False
    try:
        if hook.prompt:
            settings.make_home()
            Exclusions(settings.home, hook.session, hook.cwd).hear(hook.prompt)
        return _spool(settings, hook, scripted)
    except StoreError:
        if hook.wants_context:  # A full disk need not keep memories from the agent.
            return False
        raise


def _spool(settings: Settings, hook: Hook, scripted: bool) -> bool:
    spool, checkout = Spool(settings), find_checkout(Path(hook.cwd))
    branch = checkout and checkout.branch()
    entry = SpoolEntry(client=hook.client, session=hook.session, cwd=hook.cwd, events=hook.events, branch=branch or "")
    entry = replace(entry, logged=hook.logged, scripted=scripted)
    whole, sessions, left = replace(entry, transcript=hook.transcript), OpenSessions(settings), []
    if hook.kind in ("stop", "compact", "end"):
        ending = replace(whole, last_message=hook.last_message, final=hook.kind == "end")
        entry = sessions.hand_over(ending, goes_on=hook.kind == "compact")
    elif _greets_the_user(hook):
        left = sessions.left_behind(hook.cwd)
        sessions.note(whole, working=False)
        entry = replace(entry, starts=hook.source != "compact" and checkout is not None)
    elif hook.kind == "prompt":
        sessions.note(whole, working=True)
    return any([spool.put(each) for each in (*left, entry)])  # noqa: C419


def recall(memory: "Memory", hook: Hook, expires: float) -> str:
    """The hook's output. After `expires` nobody is waiting for it, so nothing counts as shown."""
    # A subagent has a context of its own.
    session = f"{hook.session}/{hook.subagent}" if hook.subagent else hook.session
    memory = memory.using(cwd=_nearest_folder(hook.cwd), session=session or None, agent=hook.client)
    shown, answer = memory.shown.uids(), _Answer()
    if hook.files:
        _add_file_history(answer, memory, hook, shown)
    else:
        _add_hot_context(answer, memory, hook, shown)
        _add_relevant(answer, memory, hook, shown)
        _add_warnings(answer, memory, hook, shown)
    if time.time() > expires:
        return ""
    memory.shown.add(answer.shown, primed=answer.primed)
    injections.log(memory.context, answer.items)
    text = "\n".join(filter(None, answer.lines))
    return payloads.answer(hook, render.wrap(text) if text else "", " ".join(answer.warnings))


def _add_hot_context(answer: _Answer, memory: "Memory", hook: Hook, shown: set[str]) -> None:
    if hook.kind == "start" or (hook.kind == "prompt" and OWED in shown and not memory.shown.primed):
        known = memories.ids_of(memory.context.db, list(shown))
        if hook.source == "resume" and (own := episodes.last_of(memory.context.db, memory.workspace, hook.session)):
            known[own.uid] = own.id
        hot = memory.hot_context(without=list(known.values()), hand_off=not hook.subagent)
        answer.lines, answer.items, answer.primed = [hot.text], list(hot.items), True
        answer.shown += [each.record.uid for each in hot.items]
        if _greets_the_user(hook) and len(hot.text) < limits.HOOK_CHARS // 2:
            answer.lines.append(_skill_offer(memory))


def _add_relevant(answer: _Answer, memory: "Memory", hook: Hook, shown: set[str]) -> None:
    """The memories that bear on a prompt or a failure, are new to this context, and fit whole."""
    room = limits.HOOK_CHARS - len(render.wrap("\n".join([*answer.lines, HEADING, OFF_THE_RECORD])))
    for hit in _relevant(memory, hook):
        line = render.line(hit, project=memory.project.uid)
        if hit.uid not in shown and hit.uid not in answer.shown and len(line) < room:
            answer.lines += [line] if HEADING in answer.lines else [HEADING, line]
            reason = f"Bears on {'a failed command' if hook.failure else 'the prompt'} (relevance {hit.relevance:.2f})"
            answer.items.append(InjectedItem(hit, line, reason))
            answer.shown.append(hit.uid)
            room -= len(line) + 1


def _skill_offer(memory: "Memory") -> str:
    from keptwell.skills.offers import offer

    with suppress(StoreError):  # it records that it was made, and a store that is busy or full can do without
        return offer(memory.context)
    return ""


def _add_file_history(answer: _Answer, memory: "Memory", hook: Hook, shown: set[str]) -> None:
    """That of the first of the hook's files that has one and has not had it told."""
    from keptwell.recall import handoff  # A hook that only spools must load quickly.

    context = memory.context
    for file in hook.files:
        path = project_path(Path(context.project.folder or context.cwd), context.cwd, file)
        if path and not answer.lines and (name := f"file-{digest(context.project.uid, path)}") not in shown:
            told = handoff.file_history(context, path, handoff.FILE_CHARS - len(render.wrap("")))
            answer.lines, answer.items, answer.shown = told.lines, told.items, [name] if told.lines else []


def _add_warnings(answer: _Answer, memory: "Memory", hook: Hook, shown: set[str]) -> None:
    home, warn = memory.settings.home, answer.warnings.append
    if "off-the-record" not in shown and Exclusions(home, hook.session, hook.cwd).off_the_record:
        answer.lines.append(OFF_THE_RECORD)
        answer.shown.append("off-the-record")
        remedy = f"`keptwell forget --session {shlex.quote(hook.session)}` takes out what came before."
        warn(f"This conversation is off the record: Keptwell stores nothing more of it. {remedy}")
    if not _greets_the_user(hook):
        return
    answer.warnings += memory.settings.warnings
    if pause := pause_in(home, hook.cwd, [memory.project.uid]):
        warn(f"Keptwell's capture is paused. `keptwell unpause{'' if pause.project else ' --all'}` ends that.")
    if blockage := Spool(memory.settings).blockage():
        warn(f"Keptwell cannot save this conversation for now. {blockage}")
    if hook.source != "compact" and lacks_file_hook(home, hook.client):
        remedy = f"Run `keptwell register --client {hook.client}`."
        warn(f"Keptwell can now tell the agent a file's history, but that hook is not installed. {remedy}")


def failed(hook: Hook, error: Exception) -> dict[str, str]:
    """The reply when there is nothing to give. The user is told why once, at the start of a session."""
    problem = str(error) if isinstance(error, KeptwellError) else f"{type(error).__name__}: {error}"
    warning = f"Keptwell is unavailable. {problem}" if _greets_the_user(hook) else ""
    return {"output": payloads.answer(hook, warning=warning), "problem": problem}


def _greets_the_user(hook: Hook) -> bool:
    return hook.kind == "start" and not hook.subagent


def _opens_context(hook: Hook) -> bool:
    return not BY_NAME[hook.client].restarts if hook.kind == "compact" else _greets_the_user(hook)


def _relevant(memory: "Memory", hook: Hook) -> list[Hit]:
    if hook.failure:
        return [hit for hit in memory.context_for(hook.failure) if hit.type in ("failure", "bug")]
    prompt = hook.prompt
    if len(prompt) > PROMPT_CHARS:  # The request is at one end or the other of what was pasted.
        prompt = f"{prompt[: PROMPT_CHARS // 2]}\n{prompt[-PROMPT_CHARS // 2 :]}"
    return memory.context_for(prompt) if prompt else []


def _nearest_folder(cwd: str) -> Path:
    """A worktree or a temporary folder may be deleted while a session is still in it."""
    folder = Path(cwd or Path.home())
    return next((each for each in (folder, *folder.parents) if each.is_absolute() and each.is_dir()), Path.home())
