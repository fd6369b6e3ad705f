"""Let a tool ask the person, not the agent, through the client's elicitation."""

import hashlib
from contextvars import ContextVar
from typing import Any

import anyio.from_thread
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

current_call: ContextVar[tuple[ServerRequestContext[Any], types.CallToolRequestParams]] = ContextVar("current_call")


class InputNeeded(BaseException):
    """Ends a call so that the client can ask, and then call again with the answer."""

    def __init__(self, result: types.InputRequiredResult) -> None:
        self.result = result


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
            question = types.ElicitRequest(
                params=types.ElicitRequestFormParams(message=message, requested_schema=schema)
            )
            raise InputNeeded(types.InputRequiredResult(input_requests={key: question}))
    else:
        try:
            answer = anyio.from_thread.run(request.session.elicit_form, message, schema, request.request_id)
        except MCPError:
            return None
    return dict(answer.content or {}) if answer.action == "accept" else {}
