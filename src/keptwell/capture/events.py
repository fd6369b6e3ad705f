"""What happens in a conversation, in the same terms for every client.

An event's `key` is the same each time it is read, which is what makes capture repeatable.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from keptwell.text import keys as hashing

Role = Literal["user", "assistant"]
Via = Literal["typed", "script", "command", "dialog", "refusal", "plan"]
"""How a user's message came: typed, as the prompt of a script or an SDK, as a slash command with its arguments, as the
answer to a question dialog, as the reason for refusing a tool call, or as a plan that the client pasted in."""
_WRAPPED = re.compile(
    r"<(keptwell-memory|system-reminder|hook_context|hook_prompt|environment_context|ide_opened_file|ide_selection)"
    r"\b.*?(?:</\1>|\Z)",
    re.DOTALL,
)
RECALLED_LINE = re.compile(r"^[ >]*- \[\d+\] (?P<text>.+) \(\w+, \d{4}-\d\d-\d\d, .*$", re.MULTILINE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Message(Event):
    key: str
    role: Role
    text: str
    via: Via = "typed"
    narration: bool = False
    """The agent said it between tool calls, and not as its reply."""
    branch: str = ""
    """Where the client records it."""


@dataclass(frozen=True, slots=True)
class Injected(Event):
    """Recalled text that the model was shown, and may now repeat."""

    text: str


@dataclass(frozen=True, slots=True)
class Call(Event):
    """A shell command was started or a file is being edited. An `Outcome` with the same key follows.

    A patch is several calls with one key.
    """

    key: str
    command: str = ""
    path: str = ""
    cwd: str = ""
    """Where it ran, if the client says."""
    text: str = ""
    """The lines that an edit writes or replaces."""
    moved_from: str = ""


@dataclass(frozen=True, slots=True)
class Outcome(Event):
    key: str
    failed: bool
    output: str = ""


@dataclass(frozen=True, slots=True)
class Opened(Event):
    """The agent read a file, or searched in a folder."""

    path: str


@dataclass(frozen=True, slots=True)
class Steps(Event):
    """The agent's to-do list, as the text of each step by its id. A step that is done, or dropped, has no text."""

    texts: dict[str, str]
    whole: bool = True
    """False if it changes only these steps."""


@dataclass(frozen=True, slots=True)
class Summary(Event):
    """What the client or the agent wrote about the work: a title, an approved plan, or a recap of where it stands."""

    kind: Literal["title", "plan", "recap"]
    text: str


class Interrupted(Event):
    """The user stopped the agent."""


def message(role: Role, text: str, *place: object, via: Via = "typed", narration: bool = False) -> Message:
    """`place` is what tells it from another with the same words."""
    return Message(digest(*place, role, text), role, text, via, narration)


def as_scripted(event: Event) -> Event:
    """The event as it is in a session whose prompts come from a script."""
    if isinstance(event, Message) and (event.role, event.via) == ("user", "typed"):
        return replace(event, via="script")
    return event


def own_words(text: str) -> str:
    """A message without what Keptwell or the client put into it."""
    return RECALLED_LINE.sub("", _WRAPPED.sub("", text)).strip()


def digest(*parts: object) -> str:
    return hashing.digest("\0".join(map(str, parts)), 16)
