"""`keptwell hook`: one short process that always exits 0, and always in time.

With a warm daemon it only passes the payload on and prints the answer, and like `link` it imports next to nothing.
"""

from __future__ import annotations

import _thread
import os
import sys
import time

from keptwell import link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

DEADLINE_SECONDS = 4.0
MAX_PAYLOAD_BYTES = 64 << 20


def run(client: str | None) -> NoReturn:
    """Answer the payload on stdin, then end the process."""
    try:
        seconds = _deadline()
        _thread.start_new_thread(_exit_after, (seconds,))
        # Whatever a library prints would reach the model, so only the answer gets the real stdout.
        with os.fdopen(os.dup(1), "wb") as stdout:
            os.dup2(2, 1)
            request = {
                "client": client,
                "project_dir": os.environ.get("CLAUDE_PROJECT_DIR"),
                "expires": time.time() + 0.9 * seconds,
                "payload": _decode(sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)),
            }
            reply = _answer(request)
            stdout.write(reply["output"].encode(errors="replace"))
        if reply.get("problem"):
            print(f"keptwell hook: {reply['problem']}", file=sys.stderr, flush=True)
    except Exception as error:
        print(f"keptwell hook: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _deadline() -> float:
    """Only a variable can change it: reading `config.toml` would cost every hook too much."""
    try:
        seconds = float(os.environ.get("KEPTWELL_HOOK_SECONDS", ""))
    except ValueError:
        return DEADLINE_SECONDS
    return seconds if 0 < seconds <= 600 else DEADLINE_SECONDS


def _exit_after(seconds: float) -> None:
    time.sleep(seconds)
    try:
        os.write(2, b"keptwell hook: It ran out of time. Run `keptwell doctor`.\n")
    finally:
        os._exit(0)


def _decode(payload: bytes) -> str:
    """Windows PowerShell re-encodes what it pipes."""
    return payload.decode("utf-16" if payload.startswith(b"\xff\xfe") else "utf-8", "replace")


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    home = link.default_home()
    may_start = link.allowed(home)
    if may_start:
        try:
            return link.ask(home, "hook", timeout=max(request["expires"] - time.time(), 0.1), **request)
        except link.LinkError as error:
            may_start = isinstance(error, link.NotRunning)
    from keptwell.hooks import respond

    return respond.without_daemon(home, request | link.caller(), may_start)
