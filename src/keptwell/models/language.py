"""Ask a language model for text, for a typed value, or to work with tools, within the daily cap on tokens."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Any, TypeVar

from keptwell.errors import InvalidInput, ModelError, NotFound, Refused
from keptwell.models.endpoint import Endpoint
from keptwell.models.interfaces import ModelTool, ToolCall
from keptwell.settings import Settings

Answer = TypeVar("Answer")

REPAIRS = 1
SHAPE = "Give your final answer as JSON that fits this schema, and nothing else:"
FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*)```", re.DOTALL)


class AllowanceSpent(ModelError):
    """Today's tokens are used up. The same call can work after `resets_at`."""

    def __init__(self, message: str, resets_at: datetime) -> None:
        super().__init__(message)
        self.resets_at = resets_at


class Allowance:
    """The daily cap, shared by all processes: a file for each UTC day, with a line appended for each request."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.limit = settings.daily_tokens
        """Tokens a day; 0 means no cap."""

    def used(self) -> int:
        """Return the tokens sent and received today."""
        try:
            lines = self._ledger().read_bytes().split()
        except FileNotFoundError:
            return 0
        return sum(int(line) for line in lines if line.isdigit())

    def check(self) -> None:
        if self.limit and (used := self.used()) >= self.limit:
            raise AllowanceSpent(
                f"Language models have used {used:,} tokens today, and daily_tokens is {self.limit:,}. "
                "Wait until midnight UTC, or raise daily_tokens.",
                datetime.combine(datetime.now(UTC).date() + timedelta(days=1), time(), UTC),
            )

    def spend(self, tokens: int) -> None:
        ledger = self._ledger()
        self._settings.make_home()
        ledger.parent.mkdir(exist_ok=True)
        for earlier in ledger.parent.glob("*.txt"):
            if earlier.name < ledger.name:
                earlier.unlink(missing_ok=True)
        with ledger.open("ab") as lines:
            lines.write(b"%d\n" % tokens)

    def _ledger(self) -> Path:
        return self._settings.home / "tokens" / f"{datetime.now(UTC).date()}.txt"


class LanguageModel:
    """A configured model. Every failure is a ModelError, and every request counts against the daily cap."""

    def __init__(self, spelling: str, settings: Settings, allowance: Allowance) -> None:
        self.name = spelling.partition("@http")[0]
        self._spelling = spelling
        self._settings = settings
        self._allowance = allowance

    @property
    def problem(self) -> str | None:
        """What is wrong with the model's settings, with the remedy. Sends no request."""
        try:
            Endpoint.parse(self._spelling, self._settings)
        except ModelError as error:
            return str(error)
        return None

    def ask(self, instructions: str, prompt: str, output: type[Answer]) -> Answer:
        """Return the answer as `output`: `str`, or any type that Pydantic can validate."""
        if output is str:
            text: Answer = self.work(instructions, prompt)
            return text
        from pydantic import TypeAdapter

        shape = TypeAdapter(output)
        typed: Answer = self._converse(
            instructions, prompt, shape.json_schema(), lambda text: shape.validate_python(read_json(text))
        )
        return typed

    def ask_json(self, instructions: str, prompt: str, schema: dict[str, Any]) -> Any:
        """Return a JSON value that fits `schema`."""
        return self.work(instructions, prompt, schema=schema)

    def work(
        self,
        instructions: str,
        prompt: str,
        tools: Sequence[ModelTool] = (),
        *,
        schema: dict[str, Any] | None = None,
        history: Sequence[tuple[str, str]] = (),
        max_calls: int = 20,
    ) -> Any:
        """Let the model call tools until it answers: with text, or with a value that fits `schema`.

        `history` holds the earlier prompts and answers of a chat.
        """
        if schema is not None:
            _require_schema(schema)
        read = _some_text if schema is None else lambda text: _conform(read_json(text), schema)
        return self._converse(instructions, prompt, schema, read, tools, history, max_calls)

    def _converse(
        self,
        instructions: str,
        prompt: str,
        schema: dict[str, Any] | None,
        read: Callable[[str], Any],
        tools: Sequence[ModelTool] = (),
        history: Sequence[tuple[str, str]] = (),
        max_calls: int = 0,
    ) -> Any:
        endpoint = Endpoint.parse(self._spelling, self._settings)
        from keptwell.models.chat import Conversation

        if schema is not None:
            instructions = f"{instructions}\n\n{SHAPE}\n{json.dumps(schema, ensure_ascii=False)}"
        conversation = Conversation(endpoint, instructions, tools, schema)
        for said, answered in history:
            conversation.say(said)
            conversation.recall_answer(answered)
        conversation.say(prompt)
        calls = repairs = 0
        while True:
            self._allowance.check()
            reply = conversation.send()
            self._allowance.spend(reply.tokens)
            if reply.calls:
                if (calls := calls + len(reply.calls)) > max_calls:
                    raise ModelError(f"{self.name} gave no answer within {max_calls} tool calls. Try a smaller task.")
                conversation.report([(call, _carry_out(call, tools)) for call in reply.calls])
                continue
            try:
                return read(reply.text)
            except (ValueError, RecursionError) as error:
                fault = "it was cut off" if reply.cut_off else " ".join(str(error).split())[:1000]
                if (repairs := repairs + 1) > REPAIRS:
                    raise ModelError(f"{self.name} gave an unusable answer: {fault}. Try a stronger model.") from error
                conversation.say(f"That answer cannot be used: {fault}. Answer again.")


def _some_text(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text.strip()


def _carry_out(call: ToolCall, tools: Sequence[ModelTool]) -> str:
    """Run a tool. A mistake that the model can correct becomes the result."""
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return f"Error: there is no tool {call.name}. The tools are: {', '.join(tool.name for tool in tools)}."
    try:
        given = read_json(call.arguments) if isinstance(call.arguments, str) else call.arguments
        arguments = _conform(_conform(given, {"type": "object"}), tool.schema)
    except ValueError as error:
        return f"Error in the arguments: {error}"
    try:
        result = tool.call(arguments)
    except (InvalidInput, NotFound, Refused) as error:
        return f"Error: {error}"
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str)


def read_json(text: str) -> Any:
    """Parse an answer, also when it comes in a code fence. Raises ValueError."""
    try:
        return json.loads(text)
    except ValueError as error:
        if fenced := FENCED.search(text):
            return json.loads(fenced[1])
        raise ValueError(f"it is not valid JSON ({error})") from None


def _require_schema(schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise InvalidInput(f"That is not a JSON schema: {error.message}.") from None


def _conform(value: Any, schema: dict[str, Any]) -> Any:
    """Return the value if it fits the schema. Raises ValueError, worded for the model."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With an empty registry, a `$ref` to a URL is an error and not a download.
    validator = Draft202012Validator(schema, registry=Registry())
    try:
        error = best_match(validator.iter_errors(value))
    except Unresolvable as unknown:
        raise InvalidInput(f"The schema refers to {unknown.ref}, which it does not define.") from None
    if error is not None:
        raise ValueError(f"{error.json_path}: {error.message[:500]}")
    return value
