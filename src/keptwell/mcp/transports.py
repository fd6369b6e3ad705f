"""Serve MCP a line at a time, to a relay or on this process's standard input and output, or over Streamable HTTP."""

import json
import os
import secrets
import sys
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, cast

import anyio
import anyio.to_thread
import mcp_types as types
from anyio import AsyncFile
from anyio.abc import TaskGroup, TaskStatus
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from mcp.shared.message import SessionMessage
from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keptwell import limits, link
from keptwell.errors import KeptwellError
from keptwell.mcp.caller import HookRecord
from keptwell.mcp.server import KeptwellServer
from keptwell.memory import Memory
from keptwell.settings import Settings

MAX_BODY_BYTES = 2 * limits.FILE_BYTES
NO_TOKEN = "Send the header `Authorization: Bearer TOKEN`. `keptwell register --http --print` shows it."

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


async def converse(
    server: KeptwellServer,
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

    try:
        async with stdio_server(cast(Any, lines()), output) as (reading, writing):
            ready()
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        server.end_session()


def serve_stdio(tools: str | None, hooks: HookRecord) -> None:
    """Serve in this process. The store is opened at once, and again after a failure, and then its jobs are run."""
    settings, opening, stop = Settings.load(), threading.Lock(), threading.Event()

    @cache
    def opened() -> Memory:
        memory = Memory.open(settings=settings, cwd=link.project_folder())
        threading.Thread(target=memory.work, args=(stop,), daemon=True, name="jobs").start()
        return memory

    def memory() -> Memory:
        with opening:
            return opened()

    def ready() -> None:
        # The SDK has pointed descriptor 1 at standard error, but Python's buffer would be flushed after it is restored.
        sys.stdout = sys.stderr
        with suppress(KeptwellError):
            memory()

    server = KeptwellServer(memory, tools or settings.mcp_tools, hooks)
    with os.fdopen(os.dup(0), "rb") as requests, open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)  # a program that a tool starts must not read the client's messages
        try:
            anyio.run(converse, server, requests.readline, None, ready)
        finally:
            stop.set()


class HttpApp:
    """MCP at /mcp, for callers on these `hosts` who have the token. Each choice of tools has a server in `tasks`."""

    def __init__(
        self, hosts: Sequence[str], token: str, server_for: Callable[[str], KeptwellServer], tasks: TaskGroup
    ) -> None:
        allowed = [f"{host}{port}" for host in hosts for port in ("", ":*")]
        origins = [f"http://{host}" for host in allowed]
        self._security = TransportSecuritySettings(allowed_hosts=allowed, allowed_origins=origins)
        self._token, self._server_for, self._tasks = token, server_for, tasks
        self._managers: dict[str, StreamableHTTPSessionManager] = {}
        self._starting = anyio.Lock()

    async def route(self, scope: Scope, default_tools: str) -> ASGIApp:
        """What answers a request."""
        request = Request(scope)
        if refusal := await TransportSecurityMiddleware(self._security).validate_request(request):
            return refusal
        if scope["path"].rstrip("/") != "/mcp":
            return PlainTextResponse("MCP is at /mcp. `keptwell ui` opens the dashboard.", 404)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.strip().encode(), self._token.encode()):
            return PlainTextResponse(NO_TOKEN, 401, {"WWW-Authenticate": "Bearer"})
        async with self._starting:
            if (tools := request.query_params.get("tools") or default_tools) not in self._managers:
                try:
                    self._managers[tools] = await self._tasks.start(self._manage, self._server_for(tools))
                except KeptwellError as error:
                    return PlainTextResponse(str(error), 400)
        handle, size = self._managers[tools].handle_request, request.headers.get("content-length", "")
        is_small = request.method == "POST" and size.isdecimal() and int(size) <= MAX_BODY_BYTES
        return partial(_screened, handle) if is_small else handle

    async def _manage(self, server: KeptwellServer, *, task_status: TaskStatus[StreamableHTTPSessionManager]) -> None:
        manager = StreamableHTTPSessionManager(
            server, security_settings=self._security, max_request_body_size=MAX_BODY_BYTES
        )
        async with manager.run():
            task_status.started(manager)
            await anyio.sleep_forever()


async def _screened(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Read a posted message as one on stdio is read."""
    try:
        body = await Request(scope, receive).body()
    except ClientDisconnect:
        return
    message = screen(body) or body
    unread: list[Message] = [{"type": "http.request", "body": message}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    if not isinstance(message, bytes):
        app = Response(message.model_dump_json(by_alias=True, exclude_unset=True), 400, media_type="application/json")
    await app(scope, replay, send)
