"""A conversation with a provider, through Pydantic AI. The only module that needs it."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

from pydantic_ai import (
    ModelHTTPError,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolDefinition,
    ToolReturnPart,
    UserError,
    UserPromptPart,
)
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from keptwell.errors import ModelError
from keptwell.models.endpoint import DEFAULT_URLS, Endpoint
from keptwell.models.interfaces import ModelTool, Reply, ToolCall

TIMEOUT_SECONDS = 180
RETRIES = 2  # The clients back off, and honour Retry-After.
MAX_ANSWER_TOKENS = 8192
CHARACTERS_PER_TOKEN = 4
WORD = re.compile(r"[^\W_]+")
FULL_CONTEXTS = {2**power - spare for power in range(12, 16) for spare in (0, 1)}


class Conversation:
    """The messages so far. `send` is one request."""

    def __init__(
        self, endpoint: Endpoint, instructions: str, tools: Sequence[ModelTool], schema: dict[str, Any] | None
    ) -> None:
        self._endpoint = endpoint
        self._instructions = instructions
        self._messages: list[ModelMessage] = []
        self._tools = [
            ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.schema)
            for tool in tools
        ]
        # A server that forces the answer into a schema leaves the model no way to call a tool.
        self._forced_schema = None if tools else schema

    def say(self, text: str) -> None:
        self._add(UserPromptPart(text))

    def recall_answer(self, text: str) -> None:
        self._messages.append(ModelResponse([TextPart(text)]))

    def report(self, results: Sequence[tuple[ToolCall, str]]) -> None:
        self._add(*(ToolReturnPart(call.name, result, call.id) for call, result in results))

    def send(self) -> Reply:
        try:
            response = self._request_and_wait()
        except Exception as error:  # Each provider's client has its own tree of errors.
            raise self._endpoint.failure(error) from error
        if self._endpoint.provider == "ollama":
            self._require_whole_prompt(response.usage.input_tokens)
        self._messages.append(response)
        return Reply(
            text=response.text or "",
            calls=[ToolCall(call.tool_call_id, call.tool_name, call.args or {}) for call in response.tool_calls],
            tokens=response.usage.total_tokens or len(repr(self._messages)) // CHARACTERS_PER_TOKEN,
            cut_off=response.finish_reason == "length",
        )

    def _require_whole_prompt(self, tokens_read: int) -> None:
        """Ollama drops what does not fit its context and answers anyway, and this protocol cannot ask for more.

        Every word takes at least a token, so a lower count shows a cut. So does a count that just fills a context.
        """
        parts = [part for message in self._messages for part in message.parts]
        sent = [str(part.content) for part in parts if isinstance(part, UserPromptPart | ToolReturnPart | TextPart)]
        words = len(WORD.findall(" ".join([self._instructions, *sent])))
        if tokens_read in FULL_CONTEXTS or (0 < tokens_read < words and words > min(FULL_CONTEXTS) // 2):
            raise ModelError(
                f"ollama:{self._endpoint.model} read only {tokens_read:,} tokens of a prompt of {words:,} words. "
                "Start Ollama with a larger context, such as OLLAMA_CONTEXT_LENGTH=32768."
            )

    def _add(self, *parts: UserPromptPart | ToolReturnPart) -> None:
        self._messages.append(ModelRequest(parts, instructions=self._instructions or None))

    def _request_and_wait(self) -> ModelResponse:
        if not _in_event_loop():
            return asyncio.run(self._request())
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, self._request()).result()

    async def _request(self) -> ModelResponse:
        async with _connect(self._endpoint) as model:
            if self._forced_schema is not None:
                shape = OutputObjectDefinition(self._forced_schema, name="answer")
                try:
                    return await self._ask(model, ModelRequestParameters(output_mode="native", output_object=shape))
                except (UserError, ModelHTTPError) as error:
                    if getattr(error, "status_code", 400) not in (400, 422):
                        raise
                    # Not every server can force every schema. The instructions carry it too.
                    self._forced_schema = None
            return await self._ask(model, ModelRequestParameters(function_tools=self._tools))

    async def _ask(self, model: Model, parameters: ModelRequestParameters) -> ModelResponse:
        return await model_request(
            model,
            self._messages,
            model_settings={"max_tokens": MAX_ANSWER_TOKENS},
            model_request_parameters=parameters,
            instrument=False,
        )


def _in_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


@asynccontextmanager
async def _connect(endpoint: Endpoint) -> AsyncIterator[Model]:
    options: dict[str, Any] = {
        "base_url": endpoint.url,
        "api_key": endpoint.key,
        "timeout": TIMEOUT_SECONDS,
        "max_retries": RETRIES,
    }
    if endpoint.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        async with AsyncAnthropic(**options) as anthropic:
            yield AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=anthropic))
        return

    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    # Ollama's profile uses the plain form of the protocol, which other servers know best too.
    provider = OpenAIProvider if endpoint.url == DEFAULT_URLS["openai"] else OllamaProvider
    async with AsyncOpenAI(**options) as openai:
        yield OpenAIChatModel(endpoint.model, provider=provider(openai_client=openai))
