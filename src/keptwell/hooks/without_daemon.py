"""Answer a hook when no daemon did: start one, or else do its work in this process."""

import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from keptwell import link
from keptwell.capture.spool import Spool
from keptwell.errors import StoreError
from keptwell.hooks import payloads, respond
from keptwell.hooks.payloads import Hook
from keptwell.settings import Settings

if TYPE_CHECKING:
    from keptwell.memory import Memory


def answer(home: str, request: dict[str, Any], may_start: bool) -> dict[str, Any]:
    request = request | link.caller()
    if not (hook := respond.read(request)):
        return {"output": ""}
    try:
        settings = Settings.load(home)
        # This comes first, since a slow start may outlast the process. If the daemon repeats it, no harm is done.
        spooled = respond.observe(settings, hook, request["parent"])
        if may_start and hook.wants_context:
            with suppress(link.NotRunning):
                return link.ask(home, "hook", start=True, timeout=_seconds_left(request), **request)
        if hook.wants_context or (spooled and not (may_start and link.wake(home))):
            return {"output": _work_here(settings, hook, request)}
    except Exception as error:
        return respond.failed(hook, error)
    return {"output": payloads.answer(hook)}


def _work_here(settings: Settings, hook: Hook, request: dict[str, Any]) -> str:
    from keptwell.memory import Memory

    # The process ends with the answer, and so needs no closing. What is not drained by then stays in the spool.
    memory = Memory.open(settings=settings)
    if hook.kind == "start":
        _drain(memory, _seconds_left(request) / 2)
    output = respond.recall(memory, hook, request["expires"]) if hook.wants_context else payloads.answer(hook)
    if hook.kind != "start":
        _drain(memory, _seconds_left(request) / 2)
    return output


def _drain(memory: "Memory", seconds: float) -> None:
    def drain() -> None:
        with suppress(StoreError):
            memory.capture.drain()

    if Spool(memory.settings).waiting():
        draining = threading.Thread(target=drain, daemon=True)
        draining.start()
        draining.join(seconds)


def _seconds_left(request: dict[str, Any]) -> float:
    return max(float(request["expires"]) - time.time(), 0.1)
