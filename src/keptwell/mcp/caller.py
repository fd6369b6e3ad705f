"""Who is calling, and from where. It comes from the call and the connection, never from this process."""

import os
from collections.abc import Callable
from typing import Any

from mcp.server.context import ServerRequestContext

from keptwell import limits
from keptwell.memory import Memory
from keptwell.text.clean import clean

SessionSource = Callable[[], str | None]


def view_for(
    memory: Memory, request: ServerRequestContext[Any], recorded: SessionSource | None, fallback: str
) -> Memory:
    meta: dict[str, Any] = dict(request.meta or {})
    headers = getattr(request.request, "headers", {})
    session = _name(meta.get("sessionId")) or (recorded and recorded()) or headers.get("mcp-session-id")
    client = request.session.client_params
    return memory.using(
        cwd=_workspace_folder(meta) if request.request else None,
        session=_name(session) or memory.session or (None if request.request else fallback),
        agent=memory.context.agent or _name(client and client.client_info.name) or "agent",
    )


def _workspace_folder(meta: dict[str, Any]) -> str | None:
    """Codex names its folders with each call, which is all that says where it is over HTTP."""
    turn = meta.get("x-codex-turn-metadata")
    folders = turn.get("workspaces") if isinstance(turn, dict) else None
    if not isinstance(folders, dict):
        return None
    return next(filter(os.path.isdir, folders), None)


def _name(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    return clean(value[: limits.NAME_CHARS]).strip() or None
