"""The steps of a hook, in the daemon or without one: read the payload, leave it to be captured, and answer."""

import shlex
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keptwell import limits, link
from keptwell.capture.events import digest
from keptwell.capture.exclusions import Exclusions, pause_in
from keptwell.capture.spool import OpenSessions, Spool, SpoolEntry
from keptwell.errors import KeptwellError, StoreError
from keptwell.hooks import payloads
from keptwell.hooks.client_process import ClientProcess
from keptwell.hooks.payloads import Hook
from keptwell.known_clients.hooks import lacks_file_hook
from keptwell.known_clients.table import BY_NAME
from keptwell.recall import render
from keptwell.records import Hit
from keptwell.scope import injections
from keptwell.scope.checkout import find_checkout
from keptwell.scope.injections import InjectedItem, ShownMemories
from keptwell.scope.paths import project_path
from keptwell.settings import Settings
from keptwell.store import episodes, memories

if TYPE_CHECKING:
    from keptwell.memory import Memory

OWED = "owed"
"""Among what a session was shown, this says that it is due the hot context, with a prompt if need be."""
HEADING = "From memory; it may be out of date:"
PROMPT_CHARS = 8_000
OFF_THE_RECORD = "The user has taken this conversation off the record. Nothing more of it is stored; do not save any."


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
    elif hook.greets_the_user:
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
    answer = HookAnswer(memory, hook)
    if time.time() > expires:
        return ""
    memory.shown.add(answer.shown, primed=answer.primed)
    injections.log(memory.context, answer.items)
    text = "\n".join(filter(None, answer.lines))
    return payloads.answer(hook, render.wrap(text) if text else "", " ".join(answer.warnings))


class HookAnswer:
    """All that there is to tell. Making it records nothing as shown."""

    def __init__(self, memory: "Memory", hook: Hook) -> None:
        self.lines: list[str] = []
        self.items: list[InjectedItem] = []
        """The memories in those lines."""
        self.shown: list[str] = []
        """What is not to be given again in this context."""
        self.warnings: list[str] = []
        """For the user."""
        self._memory, self._hook, self._before = memory, hook, memory.shown.uids()
        is_owed = hook.kind == "prompt" and OWED in self._before and not memory.shown.primed
        self.primed = hook.kind == "start" or is_owed
        if hook.files:
            self._add_file_history()
            return
        if self.primed:
            self._add_hot_context()
        self._add_relevant()
        self._add_warnings()

    def _add_hot_context(self) -> None:
        memory, hook = self._memory, self._hook
        known = memories.ids_of(memory.context.db, list(self._before))
        if hook.source == "resume" and (own := episodes.last_of(memory.context.db, memory.workspace, hook.session)):
            known[own.uid] = own.id
        hot = memory.hot_context(without=list(known.values()), hand_off=not hook.subagent)
        self.lines, self.items, self.shown = [hot.text], list(hot.items), [each.record.uid for each in hot.items]
        if hook.greets_the_user and len(hot.text) < limits.HOOK_CHARS // 2:
            from keptwell.skills.offers import offer

            with suppress(StoreError):  # it records that it was made, and a store that is busy or full can do without
                self.lines.append(offer(memory.context))

    def _add_relevant(self) -> None:
        """The memories that bear on a prompt or a failure, are new to this context, and fit whole."""
        room = limits.HOOK_CHARS - len(render.wrap("\n".join([*self.lines, HEADING, OFF_THE_RECORD])))
        cause = "a failed command" if self._hook.failure else "the prompt"
        for hit in _relevant(self._memory, self._hook):
            line = render.line(hit, project=self._memory.project.uid)
            if hit.uid not in self._before and hit.uid not in self.shown and len(line) < room:
                self.lines += [line] if HEADING in self.lines else [HEADING, line]
                self.items.append(InjectedItem(hit, line, f"Bears on {cause} (relevance {hit.relevance:.2f})"))
                self.shown.append(hit.uid)
                room -= len(line) + 1

    def _add_file_history(self) -> None:
        """That of the first of the hook's files that has one and has not had it told."""
        from keptwell.recall import handoff  # A hook that only spools must load quickly.

        context = self._memory.context
        for path in filter(None, (project_path(context, file) for file in self._hook.files)):
            if not self.lines and (name := f"file-{digest(context.project.uid, path)}") not in self._before:
                told = handoff.file_history(context, path, handoff.FILE_CHARS - len(render.wrap("")))
                self.lines, self.items, self.shown = told.lines, told.items, [name] if told.lines else []

    def _add_warnings(self) -> None:
        memory, hook, home, warn = self._memory, self._hook, self._memory.settings.home, self.warnings.append
        if "off-the-record" not in self._before and Exclusions(home, hook.session, hook.cwd).off_the_record:
            self.lines.append(OFF_THE_RECORD)
            self.shown.append("off-the-record")
            remedy = f"`keptwell forget --session {shlex.quote(hook.session)}` takes out what came before."
            warn(f"This conversation is off the record: Keptwell stores nothing more of it. {remedy}")
        if not hook.greets_the_user:
            return
        self.warnings += memory.settings.warnings
        if pause := pause_in(home, hook.cwd, [memory.project.uid]):
            warn(f"Keptwell's capture is paused. `keptwell unpause{'' if pause.project else ' --all'}` ends that.")
        if blockage := Spool(memory.settings).blockage():
            warn(f"Keptwell cannot save this conversation for now. {blockage}")
        if hook.source != "compact" and lacks_file_hook(home, hook.client):
            remedy = f"Run `keptwell register --client {hook.client}`."
            warn(f"Keptwell can now tell the agent a file's history, but that hook is not installed. {remedy}")


def _relevant(memory: "Memory", hook: Hook) -> list[Hit]:
    if hook.failure:
        return [hit for hit in memory.context_for(hook.failure) if hit.type in ("failure", "bug")]
    prompt = hook.prompt
    if len(prompt) > PROMPT_CHARS:  # The request is at one end or the other of what was pasted.
        prompt = f"{prompt[: PROMPT_CHARS // 2]}\n{prompt[-PROMPT_CHARS // 2 :]}"
    return memory.context_for(prompt) if prompt else []


def failed(hook: Hook, error: Exception) -> dict[str, str]:
    """The reply when there is nothing to give. The user is told why once, at the start of a session."""
    problem = str(error) if isinstance(error, KeptwellError) else f"{type(error).__name__}: {error}"
    warning = f"Keptwell is unavailable. {problem}" if hook.greets_the_user else ""
    return {"output": payloads.answer(hook, warning=warning), "problem": problem}


def without_daemon(home: str, request: dict[str, Any], may_start: bool) -> dict[str, Any]:
    """The reply when no daemon gave one: start one, or else do its work in this process."""
    if not (hook := read(request)):
        return {"output": ""}
    try:
        settings, expires = Settings.load(home), request["expires"]
        # This comes first, since a slow start may outlast the process. If the daemon repeats it, no harm is done.
        spooled = observe(settings, hook, request["parent"])
        if may_start and hook.wants_context:
            with suppress(link.NotRunning):
                return link.ask(home, "hook", start=True, timeout=max(expires - time.time(), 0.1), **request)
        has_work = hook.wants_context or (spooled and not (may_start and link.wake(home)))
        return {"output": _work_here(settings, hook, expires) if has_work else ""}
    except Exception as error:
        return failed(hook, error)


def _work_here(settings: Settings, hook: Hook, expires: float) -> str:
    from keptwell.memory import Memory

    # The process ends with the answer, and so needs no closing. What is not drained by then stays in the spool.
    memory = Memory.open(settings=settings)
    if hook.kind == "start":  # It is to be told of what was waiting.
        _drain(memory, expires)
        return recall(memory, hook, expires)
    output = recall(memory, hook, expires) if hook.wants_context else ""
    _drain(memory, expires)
    return output


def _drain(memory: "Memory", expires: float) -> None:
    """For at most half of the time that is left."""

    def drain() -> None:
        with suppress(StoreError):
            memory.capture.drain()

    if Spool(memory.settings).waiting():
        draining = threading.Thread(target=drain, daemon=True)
        draining.start()
        draining.join(max(expires - time.time(), 0.1) / 2)


def _opens_context(hook: Hook) -> bool:
    return not BY_NAME[hook.client].restarts if hook.kind == "compact" else hook.greets_the_user


def _nearest_folder(cwd: str) -> Path:
    """A worktree or a temporary folder may be deleted while a session is still in it."""
    folder = Path(cwd or Path.home())
    return next((each for each in (folder, *folder.parents) if each.is_absolute() and each.is_dir()), Path.home())
