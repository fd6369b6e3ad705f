"""The client at the other end: who is calling and from where, asking its person, and telling it of progress.

All of it comes from the call and the connection, never from this process.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
import anyio.from_thread
import anyio.to_thread
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from keptwell import limits
from keptwell.memory import Memory
from keptwell.records import new_uid
from keptwell.scope.checkout import find_checkout
from keptwell.text.clean import clean

Request = ServerRequestContext[Any]
ROOTS_SECONDS = 3
current_call: ContextVar[tuple[Request, types.CallToolRequestParams]] = ContextVar("current_call")
Result = TypeVar("Result")
TICK_SECONDS = 0.25
TICKS_IN_SILENCE = 4
_latest: ContextVar[list[str]] = ContextVar("latest")


class HookRecord(Protocol):
    """What the hooks of the client that started this server have seen."""

    def session(self) -> str | None: ...

    def folder(self) -> str | None: ...


class Caller:
    """The client of one connection, or whoever calls one HTTP address."""

    def __init__(self, hooks: HookRecord | None) -> None:
        self.connection = new_uid("session")
        """The session of the calls that name no other."""
        self._hooks = hooks
        self._roots: list[Path] | None = None

    def view(self, memory: Memory, request: Request, params: types.CallToolRequestParams) -> Memory:
        meta: dict[str, Any] = dict(request.meta or {})
        recorded = self._hooks and self._hooks.session()
        session = _name(meta.get("sessionId")) or recorded or http_session(request)
        client = request.session.client_params
        return memory.using(
            cwd=_workspace_folder(meta) if request.request else self._folder(memory.context.cwd, request, params),
            session=_name(session) or memory.session or (None if request.request else self.connection),
            agent=memory.context.agent or _name(client and client.client_info.name) or "agent",
        )

    async def forget_roots(self, *_: object) -> None:
        self._roots = None

    def _folder(self, started_in: Path, request: Request, params: types.CallToolRequestParams) -> str | Path | None:
        """The project's folder, if the server was started somewhere else. Of several folders, none is guessed."""
        nowhere = started_in in (Path.home().resolve(), Path(started_in.anchor))
        if "cwd" in (params.arguments or {}) or (not nowhere and find_checkout(started_in)):
            return None
        if self._roots is None:
            self._roots = _ask_roots(request, params)
        if any(started_in.is_relative_to(root) for root in self._roots) and not nowhere:
            return None
        if len(self._roots) == 1:
            return self._roots[0]
        if not nowhere:
            return None
        return _workspace_folder(dict(request.meta or {})) or (self._hooks.folder() if self._hooks else None)


def http_session(request: Request) -> str | None:
    """None on stdio, and in the modern protocol, which has no sessions."""
    return _name(getattr(request.request, "headers", {}).get("mcp-session-id"))


def _ask_roots(request: Request, params: types.CallToolRequestParams) -> list[Path]:
    """The folders that are open in the client, if it says that it can tell. Some say so, and then do not."""

    async def ask() -> types.ListRootsResult | None:
        with anyio.move_on_after(ROOTS_SECONDS), suppress(MCPError, ValueError):
            related = ServerMessageMetadata(related_request_id=request.request_id)
            return await request.session.send_request(types.ListRootsRequest(), types.ListRootsResult, metadata=related)
        return None

    capabilities = request.session.client_capabilities
    if not capabilities or capabilities.roots is None:
        return []
    if request.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        answer: object = anyio.from_thread.run(ask)
    elif params.input_responses is None:
        raise InputNeeded("roots", types.ListRootsRequest())
    else:
        answer = params.input_responses.get("roots")
    addresses = [urlsplit(str(root.uri)) for root in answer.roots] if isinstance(answer, types.ListRootsResult) else []
    folders = (url2pathname(each.path.replace("%3A", ":")) for each in addresses if each.netloc in ("", "localhost"))
    return list(dict.fromkeys(Path(folder).resolve() for folder in filter(os.path.isdir, folders)))


def _workspace_folder(meta: dict[str, Any]) -> str | None:
    """Codex names its folders with each call, which is all that says where it is over HTTP or from a plugin."""
    turn = meta.get("x-codex-turn-metadata")
    folders = turn.get("workspaces") if isinstance(turn, dict) else None
    return next(filter(os.path.isdir, folders), None) if isinstance(folders, dict) else None


def _name(value: object) -> str | None:
    return (clean(value[: limits.NAME_CHARS]).strip() or None) if isinstance(value, str) else None


class InputNeeded(BaseException):
    """Ends a call so that the client can ask, and then call again with the answer."""

    def __init__(self, key: str, question: types.InputRequest) -> None:
        self.result = types.InputRequiredResult(input_requests={key: question})


def ask_person(message: str, schema: dict[str, Any]) -> dict[str, Any] | None:
    """The person's answer; empty if they declined; None if the client cannot ask.

    Newer clients answer by making the whole call again, so ask before any effect.
    """
    if (call := current_call.get(None)) is None:
        return None
    request, params = call
    capabilities = request.session.client_capabilities
    if not (capabilities and capabilities.elicitation):
        return None
    if request.protocol_version in MODERN_PROTOCOL_VERSIONS:
        key = hashlib.sha256(message.encode()).hexdigest()[:16]  # an answer holds only for the question that was put
        answer = (params.input_responses or {}).get(key)
        if not isinstance(answer, types.ElicitResult):
            form = types.ElicitRequestFormParams(message=message, requested_schema=schema)
            raise InputNeeded(key, types.ElicitRequest(params=form))
    else:
        try:
            answer = anyio.from_thread.run(request.session.elicit_form, message, schema, request.request_id)
        except MCPError:
            return None
    return dict(answer.content or {}) if answer.action == "accept" else {}


def report_step(message: str) -> None:
    """Say, from a tool, what it is about to do. If the client has cancelled the call, it ends here."""
    if (latest := _latest.get(None)) is not None:
        anyio.from_thread.check_cancelled()
        latest[:] = [message]


async def run_reporting(request: Request, work: Callable[[], Result]) -> Result:
    """Do the work in a thread. Progress goes to a client that asked for it, which then restarts its timeout."""
    latest: list[str] = []
    _latest.set(latest)

    async def report() -> None:
        for tick in count(1):
            await anyio.sleep(TICK_SECONDS)
            if latest or tick % TICKS_IN_SILENCE == 0:
                with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    await request.session.report_progress(tick, None, clean(latest.pop()) if latest else None)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(report)
        result = await anyio.to_thread.run_sync(work)
        tasks.cancel_scope.cancel()
    return result
