"""Answer a hook from the warm store, within its budget."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from keptwell.capture.spool import Spool
from keptwell.daemon.services import Service
from keptwell.errors import KeptwellError
from keptwell.hooks import respond
from keptwell.hooks.payloads import Hook
from keptwell.settings import Settings

logger = logging.getLogger(__name__)
CAPTURE_SECONDS = 0.15
"""How long a hook stays to see its capture stored. It is already safe in the spool."""
PROMPT_SHARE = 0.4
"""Of its deadline, what a prompt may wait once the model is loaded."""


def answer(service: Service, settings: Settings, request: dict[str, Any]) -> dict[str, str]:
    if not (hook := respond.read(request)):
        return {"output": ""}
    try:
        spooled = respond.observe(settings, hook, request["parent"])
        output = _recall(service, settings, hook, request["expires"]) if hook.wants_context else ""
    except Exception as error:
        if not isinstance(error, KeptwellError):
            logger.exception("The hook %s failed", hook.name)
        return respond.failed(hook, error)
    if spooled:
        service.catch_up(0 if hook.kind in ("start", "prompt", "tool") else CAPTURE_SECONDS)
    return {"output": output}


def _recall(service: Service, settings: Settings, hook: Hook, expires: float) -> str:
    left = expires - time.time()
    if hook.kind == "start":
        # The last session's end may still be in the spool, above all if this daemon has only just started.
        if Spool(settings).waiting():
            service.catch_up(left / 2)
        service.synced.wait(max(expires - time.time(), 0) / 2)  # the work may have stopped on another machine
    elif service.warm:
        expires = time.time() + PROMPT_SHARE * left
    output = ThreadPoolExecutor(1).submit(lambda: respond.recall(service.view(settings), hook, expires - 0.1))
    try:
        return output.result(max(expires - time.time() - 0.05, 0))
    except TimeoutError:
        raise KeptwellError("The store or the model took too long to answer. Run `keptwell doctor`.") from None
