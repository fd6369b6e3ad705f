"""The MCP server, for one connection or for all the callers of one HTTP address, and its catalogue of tools."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

import anyio.to_thread
import mcp_types as types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from keptwell import __version__
from keptwell.errors import InvalidInput, KeptwellError
from keptwell.mcp import replies
from keptwell.mcp.caller import Caller, HookRecord, InputNeeded, Request, current_call, http_session, run_reporting
from keptwell.mcp.tool import Tool
from keptwell.mcp.tools import documents, graph, memories, pods, search, skills
from keptwell.memory import Memory
from keptwell.records import UNFILED
from keptwell.text.clean import clean

# Codex shows only the first 250 characters up front, and repeats all of it with every tool.
INSTRUCTIONS = (
    "Memory shared by the user's coding agents. Call prime at the start of a task. Search before asking about past "
    "decisions, conventions or preferences. Remember lasting facts and corrections, one standalone sentence each."
)
NO_PROJECT = "This server does not know the project. If you are working in one, pass its folder as cwd in every call."
PROFILES = {
    "core": "prime search get_memories get_document remember update_memory forget ingest status history",
    "sigil": "prime search search_entity traverse_graph get_fact_context get_entity_context get_pod list_pods "
    "list_documents get_document status ingest remember",
    "distill": "search_memory get_memories get_memory update_memory list_recent list_stale forget get_lineage",
    "imprint": "search neighbors graph_scope list_sources file_summary file_chunks store delete ingest_url "
    "ingest_content kg_query kg_edit status",
    "sigmap": "read_memory note ask",
    "skills": "remember_fact recall_memory solve learn_skill submit_skill use_skill resume_skill",
}
ALWAYS_LOADED = ("search", "remember", "search_memory")
MOST_SESSIONS = 256

RESOURCE_NOT_FOUND = -32002
"""The modern protocol has INVALID_PARAMS in its place."""

Outcome = types.CallToolResult | types.InputRequiredResult
log = logging.getLogger(__name__)


def catalogue() -> dict[str, Tool]:
    modules = (documents, graph, memories, pods, search, skills)
    return {each.name: each for module in modules for each in vars(module).values() if isinstance(each, Tool)}


def select(names: str) -> dict[str, Tool]:
    """The tools for a comma-separated list of profiles and tool names."""
    known = catalogue()
    chosen: list[str] = []
    for name in filter(None, map(str.strip, names.split(","))):
        if name not in ("all", *PROFILES, *known):
            near = get_close_matches(name, [*PROFILES, *known]) or [*PROFILES, "all"]
            raise InvalidInput(f"There is no profile or tool {name!r}. Use one of: {', '.join(near)}.")
        chosen += known if name == "all" else PROFILES.get(name, name).split()
    return {name: known[name] for name in chosen or PROFILES["core"].split()}


@dataclass
class _Listing:
    """What one client was last told of the tools."""

    tools: list[types.Tool] | None = None
    folder: Path | None = None
    """That of its latest call in a project. A request for the list names none."""

    def visit(self, memory: Memory, cwd: str | None) -> None:
        with suppress(KeptwellError):  # the call may have removed its own folder
            if (there := memory.using(cwd=cwd)).project.uid != UNFILED:
                self.folder = there.context.cwd


class KeptwellServer(Server[Any]):
    def __init__(self, memory: Callable[[], Memory], tools: str, hooks: HookRecord | None = None) -> None:
        """`memory` is a function, so that a store that cannot be opened is an error of each call, not of the server."""
        self._idle = tools == "none"  # as a plugin's server is, beside one that `register` added
        self._memory, self._chosen, self._caller = memory, {} if self._idle else select(tools), Caller(hooks)
        self._bus, self._was_called = InMemorySubscriptionBus(), False
        self._listing_of = lru_cache(MOST_SESSIONS)(lambda session: _Listing())
        super().__init__(
            "keptwell",
            version=__version__,
            instructions=None if self._idle else INSTRUCTIONS,
            get_tool_input_schema=lambda name: None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=_always(types.ListResourcesResult(resources=[])),
            on_list_resource_templates=_always(types.ListResourceTemplatesResult(resource_templates=[])),
            on_read_resource=_unknown_resource,
            on_list_prompts=_always(types.ListPromptsResult(prompts=[])),
            on_get_prompt=_unknown_prompt,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        self.add_notification_handler(
            "notifications/roots/list_changed", types.NotificationParams, self._caller.forget_roots
        )

    def create_initialization_options(
        self, notification_options: NotificationOptions | None = None, *rest: Any, **options: Any
    ) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True), *rest, **options)

    def end_session(self) -> None:
        """A connection is a conversation, unless the client names another, so its session pod closes with it."""
        if self._was_called:
            with suppress(KeptwellError):
                self._memory().using(session=self._caller.connection).capture.end_session()

    async def _list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        listing = self._listing_of(http_session(request))
        listing.tools = await anyio.to_thread.run_sync(self._tools, listing.folder)
        return types.ListToolsResult(tools=listing.tools)

    async def _call_tool(self, request: Request, params: types.CallToolRequestParams) -> Outcome:
        listing = self._listing_of(http_session(request))
        result = await run_reporting(request, lambda: self._call(request, params, listing))
        if isinstance(result, MCPError):
            raise result
        if listing.tools and listing.tools != (tools := await anyio.to_thread.run_sync(self._tools, listing.folder)):
            listing.tools = tools
            await self._bus.publish(ToolsListChanged())
            if request.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                await request.session.send_notification(types.ToolListChangedNotification(), request.request_id)
        return result

    def _call(self, request: Request, params: types.CallToolRequestParams, listing: _Listing) -> Outcome | MCPError:
        current_call.set((request, params))
        self._was_called = True
        try:
            arguments = dict(params.arguments or {})
            memory = self._caller.view(self._memory(), request, params)
            if isinstance(tool := self._find(params.name, memory, arguments), MCPError):
                return tool
            page = arguments.pop("page", 1) if tool.read_only else 1
            reply = replies.paged(tool(memory, arguments), page, repeatable=tool.read_only)
            if http_session(request) or not request.request:  # over HTTP, callers with no session cannot be told apart
                listing.visit(memory, arguments.get("cwd") or None)
            lost = tool.name in ("prime", "search", "history") and "cwd" not in arguments
            return _result(f"{reply}\n{NO_PROJECT}" if lost and memory.project.uid == UNFILED else reply)
        except InputNeeded as needed:
            return needed.result
        except KeptwellError as error:
            return _result(str(error), failed=True)
        except Exception as error:
            log.exception("The tool %s failed", params.name)
            cause = type(error).__name__
            return _result(f"Keptwell failed unexpectedly ({cause}). Run `keptwell doctor`.", failed=True)

    def _find(self, name: str, memory: Memory, arguments: dict[str, Any]) -> Tool | MCPError:
        """An unknown tool is an error of the protocol, and not a call that failed."""
        if name in self._chosen:
            return self._chosen[name]
        there = memory.using(workspace=arguments.get("workspace") or None, cwd=arguments.get("cwd") or None)
        tools = self._chosen | _skills(there)
        if name in tools:
            return tools[name]
        hint = ""
        if name in catalogue():
            hint = "It is not enabled here; see `keptwell mcp --tools`. "
        elif name.startswith("skill_"):
            hint = "No such skill exists here, or the tool policy denies it. "
        return MCPError(types.INVALID_PARAMS, f"Unknown tool: {name[:60]!r}. {hint}Tools: {', '.join(tools)}.")

    def _tools(self, folder: Path | None) -> list[types.Tool]:
        tools = self._chosen
        with suppress(KeptwellError):  # with the store out of reach, the fixed tools are there to say so
            tools = {} if self._idle else tools | _listed_skills(self._memory(), folder)
        return [_listed(tool) for tool in tools.values()]


def _skills(memory: Memory) -> dict[str, Tool]:
    tools = skills.skill_tools(memory)
    return {tool.name: tool for tool in (*tools, catalogue()["resume_skill"])} if tools else {}


def _listed_skills(memory: Memory, folder: Path | None) -> dict[str, Tool]:
    """A server in no project lists those of the client's folder. They ask for `cwd`, so none runs by a guess."""
    if not (folder and folder.is_dir() and memory.project.uid == UNFILED):
        return _skills(memory)
    found = _skills(memory.using(cwd=folder))
    return {name: replace(each, required=["cwd"]) if "cwd" in each.parameters else each for name, each in found.items()}


def _listed(tool: Tool) -> types.Tool:
    hints = {"read_only_hint": tool.read_only, "open_world_hint": tool.open_world}
    if not tool.read_only:
        hints["destructive_hint"] = tool.destructive
    listed = types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema,
        annotations=types.ToolAnnotations.model_validate(hints),
    )
    if tool.name in ALWAYS_LOADED:
        listed.meta = {"anthropic/alwaysLoad": True}
    return listed


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=clean(text))], is_error=failed)


def _always(result: object) -> Callable[[Request, Any], Any]:
    async def answer(request: Request, params: object) -> object:
        return result

    return answer


async def _unknown_resource(request: Request, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    code = types.INVALID_PARAMS if request.protocol_version in MODERN_PROTOCOL_VERSIONS else RESOURCE_NOT_FOUND
    raise MCPError(code, "Resource not found. Keptwell has only tools.", {"uri": params.uri})


async def _unknown_prompt(request: Request, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    raise MCPError(types.INVALID_PARAMS, f"Unknown prompt: {params.name[:60]!r}. Keptwell has only tools.")
