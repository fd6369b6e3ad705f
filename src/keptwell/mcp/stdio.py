"""Serve MCP a line at a time: to a relay, or on this process's standard input and output."""

import json
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, cast

import anyio
import anyio.to_thread
import mcp_types as types
from anyio import AsyncFile
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from keptwell import link
from keptwell.errors import KeptwellError
from keptwell.mcp.caller import HookRecord
from keptwell.mcp.server import build_server
from keptwell.memory import Memory
from keptwell.records import new_uid
from keptwell.settings import Settings

# Read a client's messages. The SDK leaves some malformed ones unanswered, and turns away others that can be read.


def screen(raw: bytes) -> bytes | types.JSONRPCError | None:
    """The message as the SDK can read it, or the error that answers it, or None if it gets no answer."""
    if _is_valid(raw):
        return raw
    try:
        message = json.loads(raw.decode("utf-8-sig", "replace"), strict=False, parse_int=_number)
        # JavaScript leaves half a surrogate pair when it cuts a string. It becomes U+FFFD.
        text = json.dumps(message, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else "it is nested too deeply"
        return _error(None, types.PARSE_ERROR, f"Parse error: the message is not JSON ({cause}).")
    if _is_valid(mended := text.encode()):
        return mended
    if not isinstance(message := json.loads(text), dict):
        return _error(None, types.INVALID_REQUEST, "Invalid request: send one JSON object at a time, and no batch.")
    if "result" in message or "error" in message or ("id" not in message and isinstance(message.get("method"), str)):
        return None
    expected = (
        '"jsonrpc": "2.0", a string or an integer as `id`, a `method`, and `params` as an object at most 200 deep'
    )
    return _error(message.get("id"), types.INVALID_REQUEST, f"Invalid request: it needs {expected}.")


async def converse(
    server: Server[Any],
    readline: Callable[[], bytes],
    output: AsyncFile[str] | None = None,
    ready: Callable[[], object] = lambda: None,
) -> None:
    """Serve a client that sends a message a line, until its lines end. With no `output`, answer on standard output."""

    async def lines() -> AsyncIterator[bytes]:
        while raw := await anyio.to_thread.run_sync(readline):
            message = screen(raw) if raw.strip() else None
            if isinstance(message, bytes):
                yield message
            elif message:
                await writing.send(SessionMessage(message))

    async with stdio_server(cast(Any, lines()), output) as (reading, writing):
        ready()
        await server.run(reading, writing, server.create_initialization_options())


def _is_valid(raw: bytes) -> bool:
    try:
        types.jsonrpc_message_adapter.validate_json(raw, by_name=False)
    except ValidationError:
        return False
    return True


def _number(digits: str) -> int | str:
    """A number too long for Python to read stays text, which the tool that gets it refuses by name."""
    return int(digits) if len(digits) < 4000 else digits


def _error(request_id: object, code: int, message: str) -> types.JSONRPCError:
    known = request_id if isinstance(request_id, str | int) and not isinstance(request_id, bool) else None
    return types.JSONRPCError(jsonrpc="2.0", id=known, error=types.ErrorData(code=code, message=message))


# Serve MCP on standard input and output, in this process.


class _Opener:
    """Opens the store on first use, and again after a failure, and then runs its jobs in the background."""

    def __init__(self, settings: Settings) -> None:
        self.stop = threading.Event()
        self._settings = settings
        self._lock = threading.Lock()
        self._memory: Memory | None = None

    def __call__(self) -> Memory:
        with self._lock:
            if self._memory is None:
                opened = Memory.open(settings=self._settings, cwd=link.project_folder())
                self._memory = opened.using(session=new_uid("session"))
                threading.Thread(target=self._memory.work, args=(self.stop,), daemon=True, name="jobs").start()
            return self._memory

    def close(self) -> None:
        """The connection is a conversation, unless the client names another, so its session pod closes with it."""
        self.stop.set()
        if self._memory:
            with suppress(KeptwellError):
                self._memory.capture.end_session()


def serve(tools: str | None = None, hooks: HookRecord | None = None) -> None:
    settings = Settings.load()
    opener = _Opener(settings)
    server = build_server(opener, tools or settings.mcp_tools, hooks)

    def ready() -> None:
        # The SDK has pointed descriptor 1 at standard error, but Python's buffer would be flushed after it is restored.
        sys.stdout = sys.stderr
        with suppress(KeptwellError):
            opener()

    with os.fdopen(os.dup(0), "rb") as requests, open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)  # a program that a tool starts must not read the client's messages
        try:
            anyio.run(converse, server, requests.readline, None, ready)
        finally:
            opener.close()
