"""What happens in a conversation, in the same terms for every client.

An event's `key` is the same each time it is read, which is what makes capture repeatable.
"""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Role = Literal["user", "assistant"]


@dataclass(frozen=True, slots=True)
class Message:
    key: str
    role: Role
    text: str
    at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Injected:
    """Recalled text that the model was shown, and may now repeat."""

    text: str


@dataclass(frozen=True, slots=True)
class Call:
    """A shell command was started or a file is being edited. An `Outcome` with the same key follows."""

    key: str
    command: str = ""
    path: str = ""


@dataclass(frozen=True, slots=True)
class Outcome:
    key: str
    failed: bool
    output: str = ""
    at: datetime | None = None


Event = Message | Injected | Call | Outcome


def digest(*parts: object) -> str:
    joined = "\0".join(map(str, parts))
    return hashlib.blake2b(joined.encode(errors="replace"), digest_size=16).hexdigest()
