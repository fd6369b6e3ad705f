"""The loopback HTTP port: MCP's Streamable HTTP at /mcp, and the web app on request."""

import asyncio
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import anyio
import uvicorn
from anyio.abc import TaskGroup, TaskStatus
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keptwell import limits
from keptwell.daemon.mcp_connections import Calls
from keptwell.errors import KeptwellError
from keptwell.mcp.server import build_server
from keptwell.mcp.stdio import screen
from keptwell.memory import Memory
from keptwell.web import loopback

_HOSTS = [f"{host}{port}" for host in loopback.HOSTS for port in ("", ":*")]
SECURITY = TransportSecuritySettings(allowed_hosts=_HOSTS, allowed_origins=[f"http://{host}" for host in _HOSTS])
CLOSING_SECONDS = 5.0
MAX_BODY_BYTES = 2 * limits.FILE_BYTES
NO_TOKEN = "Send the header `Authorization: Bearer TOKEN`. `keptwell register --http --print` shows it."


class Port:
    """Serves from its own thread, from the moment it is made until `close`."""

    def __init__(self, number: int, token: str, memory: Callable[[], Memory], tools: str, calls: Calls) -> None:
        self.token = token
        self.last_used = time.monotonic()
        self.web_app: Starlette | None = None
        self._memory, self._calls = memory, calls
        self._loop: Future[asyncio.AbstractEventLoop] = Future()
        self._default_tools = tools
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
        if refusal := self._check_token(request):
            return refusal
        try:
            manager = await self._manager(request.query_params.get("tools") or self._default_tools)
        except KeptwellError as error:
            return PlainTextResponse(str(error), 400)
        size = request.headers.get("content-length", "")
        is_small = request.method == "POST" and size.isdecimal() and int(size) <= MAX_BODY_BYTES
        return _screened(manager.handle_request) if is_small else manager.handle_request

    def _check_token(self, request: Request) -> Response | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(token.strip().encode(), self.token.encode()):
            return None
        return PlainTextResponse(NO_TOKEN, 401, {"WWW-Authenticate": "Bearer"})

    async def _manager(self, tools: str) -> StreamableHTTPSessionManager:
        async with self._starting:
            if tools not in self._managers:
                server = build_server(self._memory, tools)
                server.middleware.append(self._calls)
                manager = StreamableHTTPSessionManager(
                    server, security_settings=SECURITY, max_request_body_size=MAX_BODY_BYTES
                )
                await self._tasks.start(_run, manager)
                self._managers[tools] = manager
            return self._managers[tools]


def _screened(app: ASGIApp) -> ASGIApp:
    """Read a posted message as one on stdio is read."""

    async def screened(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return
        message = screen(body) or body
        if not isinstance(message, bytes):
            refusal = message.model_dump_json(by_alias=True, exclude_unset=True)
            await Response(refusal, 400, media_type="application/json")(scope, receive, send)
            return
        unread: list[Message] = [{"type": "http.request", "body": message}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await app(scope, replay, send)

    return screened


async def _run(manager: StreamableHTTPSessionManager, *, task_status: TaskStatus[None]) -> None:
    async with manager.run():
        task_status.started()
        await anyio.sleep_forever()
