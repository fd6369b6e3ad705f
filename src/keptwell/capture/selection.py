"""Pick from a conversation's events what is worth keeping: messages, the user's decisions, and fixes of commands."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from keptwell import limits
from keptwell.atomic import prune, read_json, write_json
from keptwell.capture import fixes, statements
from keptwell.capture.echoes import RECALLED_LINE, Echoes, is_acknowledgement, own_words
from keptwell.capture.events import Call, Event, Injected, Message, Outcome, digest
from keptwell.capture.fixes import FailedCommand, Fix
from keptwell.capture.spool import Spool
from keptwell.facts.distil.proposals import Proposal, proposals_in
from keptwell.scope.context import Context
from keptwell.text.clean import clean
from keptwell.text.redact import only_redactions, redact
from keptwell.text.times import now

MOST_CALLS = 30
TRAIL_SECONDS = 86_400


@dataclass(frozen=True, slots=True)
class KeptMessage:
    message: Message
    """In the speaker's own words, redacted."""
    decision: statements.Decision | None = None
    echoes: Echoes | None = None
    """For the agent's message, what it had been shown by then."""


class Selector:
    """For one session, whose events it takes in order.

    It keeps only a trail, carried from one hook to the next, of what the conversation has left open: commands that are
    still running or still failing, and choices that the agent has just proposed. Those are raw conversation, so they
    stay on this machine, and go once they are settled.
    """

    def __init__(self, context: Context, trail: str) -> None:
        self._trail, self._shown = _trails(context) / digest(trail), statements.shown_to(context)
        self._request = ""
        self._last: Message | None = None
        self._calls: dict[str, Call] = {}
        self._failures: list[FailedCommand] = []
        self._proposals: list[Proposal] = []
        with suppress(KeyError, TypeError):
            saved = read_json(self._trail)
            self._calls = {call["key"]: Call(**call) for call in saved["calls"]}
            self._failures = [FailedCommand(**failure) for failure in saved["failures"]]
            self._proposals = [Proposal(**proposal) for proposal in saved["proposals"]]

    def save_trail(self) -> None:
        calls = [_redacted(call) for call in self._calls.values()]
        held: dict[str, list[Any]] = {"calls": calls, "failures": self._failures, "proposals": self._proposals}
        if any(held.values()):
            write_json(self._trail, {name: list(map(asdict, each)) for name, each in held.items()}, durable=False)
        else:
            self._trail.unlink(missing_ok=True)

    def select(self, events: Iterable[Event]) -> tuple[list[KeptMessage], list[tuple[Fix, datetime | None]]]:
        """The messages to keep, and each fix with its time."""
        messages: list[KeptMessage] = []
        fixed: list[tuple[Fix, datetime | None]] = []
        for event in events:
            if isinstance(event, Message):
                messages += filter(None, [self._message(event)])
            elif isinstance(event, Injected):
                self._shown = self._shown.and_also(RECALLED_LINE.findall(event.text))
            elif isinstance(event, Call):
                self._call(event)
            elif isinstance(event, Outcome):
                fixed += [(fix, event.at) for fix in self._outcome(event)]
        return messages, fixed

    def _message(self, message: Message) -> KeptMessage | None:
        said = replace(message, text=redact(own_words(message.text)), at=min(message.at or now(), now()))
        if not said.text or only_redactions(said.text):
            return None
        before, self._last = self._last, said
        if said.role == "assistant":
            self._note_proposals(said)
            selected, is_empty = KeptMessage(said, echoes=self._shown), self._shown.adds_nothing(said.text)
        else:
            selected, is_empty = KeptMessage(said, statements.decided_by(said, before, self._proposals)), False
            self._proposals, self._request = [], said.text
        answers = selected.decision or said.via == "dialog"
        return selected if answers or not (is_empty or is_acknowledgement(said.text)) else None

    def _note_proposals(self, message: Message) -> None:
        found = [] if message.narration else proposals_in(message.text, self._request)
        # The transcript's copy of a message taken early comes without the request that said what it is about.
        if self._request or [each.end for each in found] != [each.end for each in self._proposals]:
            self._proposals = found

    def _call(self, call: Call) -> None:
        if len(call.command) <= fixes.LONGEST_COMMAND:
            self._calls[call.key] = call
        if len(self._calls) > MOST_CALLS:
            del self._calls[next(iter(self._calls))]

    def _outcome(self, outcome: Outcome) -> list[Fix]:
        call, failures = self._calls.pop(outcome.key, None), self._failures
        if not call or not (outcome.failed or failures):
            return []
        call = _redacted(call)
        if outcome.failed and call.command:
            fixes.note_failure(failures, call.command, redact(outcome.output))
        elif call.path and not outcome.failed:
            fixes.note_edit(failures, call.path)
        elif not outcome.failed:
            return fixes.note_success(failures, call.command, outcome.output)
        return []


def end_trails(context: Context, *names: str) -> None:
    """Drop these trails, and those of sessions that never reported their end."""
    for name in names:
        (_trails(context) / digest(name)).unlink(missing_ok=True)
    prune(_trails(context), TRAIL_SECONDS)


def _trails(context: Context) -> Path:
    return Spool(context.settings).folder / "trails"


def _redacted(call: Call) -> Call:
    return Call(call.key, redact(clean(call.command)), redact(clean(call.path)))


def pieces(selected: KeptMessage) -> Iterator[KeptMessage]:
    """A message in parts that fit a memory, cut at a line or a word where there is one. The first has its decision."""
    message, text, start = selected.message, selected.message.text, 0
    while start < len(text):
        end = start + limits.TEXT_CHARS
        if end < len(text):
            cuts = (text.rfind(gap, start + limits.TEXT_CHARS // 2, end) + 1 for gap in "\n ")
            end = next(filter(None, cuts), end)
        piece = replace(message, key=f"{message.key}:{start}", text=text[start:end])
        yield KeptMessage(piece, None if start else selected.decision, selected.echoes)
        start = end
