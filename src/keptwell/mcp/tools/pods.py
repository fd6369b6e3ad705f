"""Tools over pods, the groups that memories are in."""

from functools import partial
from typing import Annotated, Literal

from keptwell import paging
from keptwell.mcp import replies
from keptwell.mcp.tool import Lines, between, tool
from keptwell.memory import Memory
from keptwell.recall import render
from keptwell.scope import pods


@tool(read_only=True, namespace=True)
def list_pods(
    memory: Memory,
    type: Literal["all", "session", "person", "project", "connector_workspace", "custom"] = "all",
    status: Literal["active", "archived"] = "active",
    limit: Annotated[int, between(1, 100)] = 20,
    offset: Annotated[int, between(0, 1_000_000)] = 0,
) -> Lines:
    """The groups that memories are in: projects, conversations, people and custom ones. Search one with podScope."""
    page = paging.listed(partial(memory.pods.list, type, status=status), limit, offset)
    return [*(f"- {pods.pod_line(pod)}" for pod in page.items), *page.last_line()] or [f"No {status} pods."]


@tool(read_only=True)
def get_pod(
    memory: Memory,
    uid: Annotated[str, "From list_pods; its name also works"],
    limit: Annotated[int, between(1, 200)] = 50,
    offset: Annotated[int, between(0, 1_000_000)] = 0,
) -> Lines:
    """One pod with its facts and documents and, for a person, their e-mail address and handles."""
    found = memory.pods.get(uid, limit=limit, offset=offset)
    head = list(pods.heading_lines(found.pod))
    head += ["Documents:", *map(pods.document_line, found.documents)] if found.documents else []
    own = found.pod.uid if found.pod.type == "project" else memory.project.uid
    facts = (render.line(each, whole=False, project=own) for each in found.memories)
    shown = replies.fitting(facts, replies.ROOM - sum(len(line) + 1 for line in head))
    is_cut = len(shown) < len(found.memories)
    tail = [f"More with offset={offset + (len(shown) if is_cut else limit)}."] if is_cut or found.more else []
    return [*head, "Facts and notes:" if shown else "No facts or notes.", *shown, *tail]
