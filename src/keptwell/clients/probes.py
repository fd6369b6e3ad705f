"""Run the server and the hooks the way a client does, to prove that they work."""

import asyncio
import json
import os
import subprocess
import tempfile
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from keptwell.errors import KeptwellError
from keptwell.known_clients.table import BY_NAME
from keptwell.scope.injections import ShownMemories

SERVER_SECONDS = 60
HOOK_SECONDS = 60
# Any profile has one of these, and none of them changes anything.
HARMLESS_CALLS: dict[str, dict[str, Any]] = {
    "status": {},
    "list_recent": {},
    "read_memory": {},
    "recall_memory": {"query": "keptwell doctor"},
    "search": {"query": "keptwell doctor"},
}


def over_stdio(argv: Sequence[str]) -> str:
    """Start the server, list its tools and call one. Return what happened, or raise KeptwellError."""
    from mcp import StdioServerParameters, stdio_client

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        server = StdioServerParameters(command=argv[0], args=list(argv[1:]), env=dict(os.environ))
        try:
            return asyncio.run(_round_trip(stdio_client(server, errlog=log)))
        except Exception as error:  # The SDK raises groups of whatever went wrong beneath it.
            log.seek(0)
            raise KeptwellError(f"The MCP server failed: {_last_line(log.read()) or _reason(error)}") from error


def over_http(url: str, headers: dict[str, str]) -> str:
    try:
        return asyncio.run(_round_trip(_http_transport(url, headers)))
    except Exception as error:
        raise KeptwellError(f"The MCP server at {url} failed: {_reason(error)}") from error


def hook(command: str, client: str, home: Path) -> str:
    """Run a hook's command line through a shell, and raise KeptwellError unless the store in `home` answers it."""
    session = f"doctor-{uuid.uuid4()}"
    start = next(name for name, event in BY_NAME[client].events.items() if event.kind == "start")  # It stores nothing.
    payload = {"hook_event_name": start, "source": "startup", "cwd": str(Path.cwd())}
    payload |= {"conversation_id" if client == "cursor" else "session_id": session}
    # As a subagent, it cannot be taken for a new session of the client from which `doctor` may have been run.
    payload["agent_id"] = "probe"
    given, unhurried = json.dumps(payload).encode(), os.environ | {"KEPTWELL_HOOK_SECONDS": str(HOOK_SECONDS)}
    shell = ["/bin/sh", "-c"]
    if os.name == "nt":
        shell, command = ["powershell", "-NoProfile", "-Command"], f"& {command.removeprefix('& ')}"
    try:
        done = subprocess.run(
            [*shell, command], input=given, env=unhurried, capture_output=True, timeout=HOOK_SECONDS + 5
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KeptwellError(f"The hook failed: {error}") from error
    # A hook always exits 0, and reports a failure on standard error.
    if (complaint := _last_line(done.stderr.decode(errors="replace"))) or done.returncode:
        raise KeptwellError(f"The hook failed: {complaint or f'exit status {done.returncode}'}")
    shown = ShownMemories(home, f"{session}/probe")
    if not shown.primed:
        raise KeptwellError(f"The hook ran, but left no sign of it in {home}.")
    shown.reset()
    return "ran the start hook, which reached the store"


def has_keptwell(python: Path) -> bool:
    try:
        done = subprocess.run([python, "-P", "-c", "import keptwell.link"], capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return not done.returncode


async def _round_trip(transport: Any) -> str:
    from mcp import Client

    async with asyncio.timeout(SERVER_SECONDS), Client(transport) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        name = next((name for name in HARMLESS_CALLS if name in names), None)
        if name is None:
            return f"listed {len(names)} tools"
        result = await client.call_tool(name, HARMLESS_CALLS[name])
    if result.is_error:
        raise KeptwellError(" ".join(getattr(block, "text", "") for block in result.content))
    return f"listed {len(names)} tools and called {name}"


@asynccontextmanager
async def _http_transport(url: str, headers: dict[str, str]) -> AsyncIterator[Any]:
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    async with (
        httpx2.AsyncClient(headers=headers, timeout=SERVER_SECONDS, trust_env=False) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or ("it did not answer in time" if isinstance(error, TimeoutError) else type(error).__name__)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
