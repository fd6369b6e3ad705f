"""`keptwell hook`: one short process that always exits 0, and always in time.

With a warm daemon it only passes the payload on and prints the answer.
"""

from __future__ import annotations

import os
import sys
import threading
import time

from keptwell import link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

DEADLINE_SECONDS = 4.0
WARM_SECONDS = 2.0
MAX_PAYLOAD_BYTES = 64 << 20


def run(client: str | None) -> NoReturn:
    """Answer the payload on stdin, then end the process."""
    watchdog = threading.Timer(DEADLINE_SECONDS, os._exit, args=(0,))
    watchdog.start()
    try:
        # Whatever a library prints would reach the model, so only the answer gets the real stdout.
        with open(os.dup(1), "wb") as stdout:
            os.dup2(2, 1)
            expires = time.time() + DEADLINE_SECONDS
            payload = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)
            utf16 = payload.startswith(b"\xff\xfe")
            text = payload.decode("utf-16" if utf16 else "utf-8", "replace").lstrip("\ufeff")
            stdout.write(_answer(text, client, expires).encode())
    except Exception as error:
        print(f"keptwell hook: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _answer(payload: str, client: str | None, expires: float) -> str:
    home = link.default_home()
    if link.allowed(home):
        fields = {"payload": payload, "client": client, "expires": time.time() + WARM_SECONDS}
        try:
            reply, _ = link.call(home, "hook", start=False, timeout=WARM_SECONDS, **fields)
            return str(reply["output"])
        except link.LinkError:
            pass
    from keptwell.hooks import standalone

    return standalone.answer(home, payload, client, expires)
