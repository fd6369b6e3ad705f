"""The loopback HTTP port: MCP's Streamable HTTP at /mcp, and the dashboard on request."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread
import uvicorn
from starlette.applications import Starlette
from starlette.types import Receive, Scope, Send

from keptwell.web.access import HOSTS, listen

if TYPE_CHECKING:
    from keptwell.mcp.server import KeptwellServer
    from keptwell.mcp.transports import HttpApp

CLOSING_SECONDS = 5.0


class Port:
    """Serves from its own thread, from the moment it is made until `close`."""

    def __init__(
        self,
        number: int,
        token: str,
        load_mcp: Callable[[], ModuleType],
        server_for: Callable[[str], "KeptwellServer"],
        tools: str,
    ) -> None:
        self.token, self._load_mcp, self._server_for, self._default_tools = token, load_mcp, server_for, tools
        self.last_used = time.monotonic()
        self.web_app: Starlette | None = None
        self._mcp_app: HttpApp | None = None
        self._loop: Future[asyncio.AbstractEventLoop] = Future()
        self._socket = listen(number)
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
        async with anyio.create_task_group() as self._tasks:
            await self._server.serve([self._socket])
            self._tasks.cancel_scope.cancel()

    async def _app(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.last_used = time.monotonic()
        if self.web_app and scope["path"].rstrip("/") != "/mcp":
            await self.web_app(scope, receive, send)
            return
        if self._mcp_app is None:  # The SDK takes a second to load, and the dashboard need not wait for it.
            transports = await anyio.to_thread.run_sync(self._load_mcp)
            self._mcp_app = self._mcp_app or transports.HttpApp(HOSTS, self.token, self._server_for, self._tasks)
        app = await self._mcp_app.route(scope, self._default_tools)
        await app(scope, receive, send)
