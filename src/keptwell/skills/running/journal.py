"""What a run has learnt from outside the sandbox, so that a paused run can go on elsewhere.

Resuming starts the code again and serves it the recorded results: no effect happens twice. Unlike
an interpreter snapshot, a journal is plain JSON, is safe to load, and outlives an upgrade.
"""

import builtins
import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Any

from keptwell.skills.records import QuestionKind
from keptwell.skills.running.sandbox import CATCHABLE
from keptwell.skills.standalone.stop import Stop


class Pause(BaseException):
    """The run needs a value that only its caller, or a person, can give."""

    def __init__(self, kind: QuestionKind, step: str, prompt: str, schema: dict[str, Any]) -> None:
        self.kind, self.step, self.prompt, self.schema = kind, step, prompt, schema
        self.key = ""


class Journal:
    def __init__(self, entries: Sequence[dict[str, Any]] = ()) -> None:
        self.entries = list(entries)
        self._next = 0

    def once(self, call: Sequence[Any], act: Callable[[], Any]) -> Any:
        """Do `act` and record its result, unless this point was passed before the pause."""
        key = hashlib.sha256(json.dumps(call, default=repr).encode()).hexdigest()[:16]
        if self._next == len(self.entries):
            self.entries.append({"key": key, **_outcome(key, act)})
        entry = self.entries[self._next]
        self._next += 1
        if entry["key"] != key:
            raise Stop("the run took another path when it was resumed; start it again")
        if "error" in entry:
            raise _error(entry["error"], entry["message"])
        return entry["value"]


def _outcome(key: str, act: Callable[[], Any]) -> dict[str, Any]:
    try:
        return {"value": act()}
    except CATCHABLE as error:
        name = "ValueError" if isinstance(error, ValueError) else type(error).__name__
        return {"error": name, "message": str(error)}
    except Pause as pause:
        pause.key = key
        raise


def _error(name: str, message: str) -> Exception:
    kind = getattr(builtins, name, None)
    known = isinstance(kind, type) and issubclass(kind, CATCHABLE)
    error: Exception = kind(message) if known and kind else OSError(message)
    return error
