"""The steps of a hook, in the daemon or without one: read the payload, leave it to be captured, and answer."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keptwell import link
from keptwell.capture.exclusions import Exclusions
from keptwell.capture.open_sessions import OpenSessions
from keptwell.capture.spool import Spool, SpoolEntry
from keptwell.errors import KeptwellError, StoreError
from keptwell.hooks import injection, payloads
from keptwell.hooks.client_process import ClientProcess
from keptwell.hooks.payloads import Hook
from keptwell.known_clients.table import BY_NAME
from keptwell.recall import render
from keptwell.scope import injections
from keptwell.scope.checkout import find_checkout
from keptwell.scope.injections import ShownMemories
from keptwell.settings import Settings

if TYPE_CHECKING:
    from keptwell.memory import Memory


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
        shown.add(filter(None, [injection.OWED, hook.compaction]))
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
    answer = injection.HookAnswer(memory, hook)
    if time.time() > expires:
        return ""
    memory.shown.add(answer.shown, primed=answer.primed)
    injections.log(memory.context, answer.items)
    text = "\n".join(filter(None, answer.lines))
    return payloads.answer(hook, render.wrap(text) if text else "", " ".join(answer.warnings))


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
