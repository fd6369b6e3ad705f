"""The loopback HTTP port: MCP's Streamable HTTP at /mcp, and the web app on request."""

import asyncio
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
import uvicorn
from anyio.abc import TaskGroup, TaskStatus
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keptwell import limits
from keptwell.errors import KeptwellError
from keptwell.mcp.stdio import screen
from keptwell.web import loopback

_HOSTS = [f"{host}{port}" for host in loopback.HOSTS for port in ("", ":*")]
SECURITY = TransportSecuritySettings(allowed_hosts=_HOSTS, allowed_origins=[f"http://{host}" for host in _HOSTS])
CLOSING_SECONDS = 5.0
MAX_BODY_BYTES = 2 * limits.FILE_BYTES
NO_TOKEN = "Send the header `Authorization: Bearer TOKEN`. `keptwell register --http --print` shows it."


class Port:
    """Serves from its own thread, from the moment it is made until `close`."""

    def __init__(self, number: int, token: str, server_for: Callable[[str], Server[Any]], default_tools: str) -> None:
        self.token, self._server_for, self._default_tools = token, server_for, default_tools
        self.last_used = time.monotonic()
        self.web_app: Starlette | None = None
        self._loop: Future[asyncio.AbstractEventLoop] = Future()
        self._managers: dict[str, StreamableHTTPSessionManager] = {}
        self._socket = loopback.listen(number)
        self.number: int = self._socket.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.number}"
        config = uvicorn.Config(
            self._app, interface="asgi3", lifespan="off", ws="none", log_config=None, timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=anyio.run, args=(self._serve,), daemon=True, name="http")
        self._thread.start()

    def stop_listening(self) -> None:
        """Free the port for a successor. The requests under way are still answered."""
        with suppress(TimeoutError, RuntimeError):  # Its thread has died, and serves nothing.
            loop = self._loop.result(CLOSING_SECONDS)
            asyncio.run_coroutine_threadsafe(self._stop_listening(), loop).result(CLOSING_SECONDS)

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(CLOSING_SECONDS)

    async def _stop_listening(self) -> None:
        while not self._server.started:
            await anyio.sleep(0.01)
        for listening in self._server.servers:
            listening.close()

    async def _serve(self) -> None:
        self._loop.set_result(asyncio.get_running_loop())
        self._starting = anyio.Lock()
        async with anyio.create_task_group() as tasks:
            self._tasks: TaskGroup = tasks
            await self._server.serve([self._socket])
            tasks.cancel_scope.cancel()

    async def _app(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.last_used = time.monotonic()
        app = await self._route(Request(scope))
        await app(scope, receive, send)

    async def _route(self, request: Request) -> ASGIApp:
        if refusal := await TransportSecurityMiddleware(SECURITY).validate_request(request):
            return refusal
        if request.scope["path"].rstrip("/") != "/mcp":
            return self.web_app or PlainTextResponse("MCP is at /mcp. `keptwell ui` opens the dashboard.", 404)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.strip().encode(), self.token.encode()):
            return PlainTextResponse(NO_TOKEN, 401, {"WWW-Authenticate": "Bearer"})
        try:
            manager = await self._manager(request.query_params.get("tools") or self._default_tools)
        except KeptwellError as error:
            return PlainTextResponse(str(error), 400)
        size = request.headers.get("content-length", "")
        is_small = request.method == "POST" and size.isdecimal() and int(size) <= MAX_BODY_BYTES
        return partial(_screened, manager.handle_request) if is_small else manager.handle_request

    async def _manager(self, tools: str) -> StreamableHTTPSessionManager:
        async with self._starting:
            if tools not in self._managers:
                self._managers[tools] = await self._tasks.start(_manage, self._server_for(tools))
            return self._managers[tools]


async def _manage(server: Server[Any], *, task_status: TaskStatus[StreamableHTTPSessionManager]) -> None:
    manager = StreamableHTTPSessionManager(server, security_settings=SECURITY, max_request_body_size=MAX_BODY_BYTES)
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
