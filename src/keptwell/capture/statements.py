"""What is worth keeping of a conversation.

`Selector` picks from its events the messages, the user's decisions and the fixes of commands. `Statements` then finds
what lasts in a message, and saves it as facts. What an agent only repeats from memory is neither.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from keptwell import limits
from keptwell.atomic import read_json, write_json
from keptwell.capture import fixes
from keptwell.capture.events import RECALLED_LINE, Call, Event, Injected, Message, Outcome, Role, own_words
from keptwell.capture.fixes import FailedCommand, Fix
from keptwell.facts import write
from keptwell.facts.distil import Corrects, Distilled, cues, distil, distil_with_model, proposals, standalone
from keptwell.facts.distil.proposals import Proposal, proposals_in
from keptwell.records import CONFIDENCE, STANDING, TRUSTED, Citation, Draft, Record, Saved
from keptwell.scope.context import Context
from keptwell.scope.injections import ShownMemories
from keptwell.store import citations, memories
from keptwell.text.clean import clean, one_line
from keptwell.text.redact import only_redactions, redact
from keptwell.text.sentences import sentences
from keptwell.text.terms import index_terms
from keptwell.text.times import now

JUDGED = {"captured": 2}
"""In the `meta` of a captured fact: the edition of the rules that let it in. `tidy` judges the others again."""
_SHORTEST_QUOTE = 40
MOST_CALLS = 30
ACKNOWLEDGEMENT = re.compile(
    r"(?:(?:ok(?:ay)?|k|y|yes|yep|yeah|no|nope|sure|thanks|thank you|thx|noted|done|got it|understood|great|good|fine"
    r"|nice|perfect|cool|lgtm|sounds good|will do|go ahead|go on|continue|proceed|please|hi|hello|hey)\b\W*){0,4}",
    re.IGNORECASE,
)
# How an agent introduces what it recalls.
RECALLING = frozenset(
    index_terms("according memory memories remember recall noted notes saved earlier previously mentioned said project")
)
OVERLAP = 0.75


class Echoes(NamedTuple):
    """The memories that an agent was shown, to tell when it is only repeating them."""

    shown: frozenset[frozenset[str]] = frozenset()

    def and_also(self, texts: Iterable[str]) -> "Echoes":
        """A copy, since more memories bear only on what is said after them."""
        return Echoes(self.shown | {terms for text in texts if (terms := frozenset(index_terms(text)))})

    def adds_nothing(self, message: str) -> bool:
        said = (part for sentence in sentences(message) for part in sentence.text.split(": "))
        return bool(self.shown) and all(is_acknowledgement(part) or self._is_covered(_terms(part)) for part in said)

    def repeats(self, statement: str) -> bool:
        terms = _terms(statement)
        return self._is_covered(terms) or any(len(terms & shown) >= OVERLAP * len(shown) for shown in self.shown)

    def _is_covered(self, terms: frozenset[str]) -> bool:
        return any(len(terms & shown) >= OVERLAP * len(terms) for shown in self.shown)


def _terms(text: str) -> frozenset[str]:
    return frozenset(index_terms(text)) - RECALLING


def shown_to(context: Context) -> Echoes:
    """What this session has been shown."""
    ids = memories.ids_of(context.db, list(ShownMemories(context.settings.home, context.session).uids()))
    return Echoes().and_also(each.text for each in memories.load(context.db, ids.values()) if each.form != "episode")


def is_acknowledgement(text: str) -> bool:
    return len(text) < 80 and bool(ACKNOWLEDGEMENT.fullmatch(text))


class Decision(NamedTuple):
    """What the user decided by a reply to the agent's turn before."""

    proposal: Proposal
    end: int
    """Where the words that decide it end in the reply."""


def decided_by(reply: Message, before: Message | None, proposed: list[Proposal]) -> Decision | None:
    if reply.via == "dialog" and before and before.via == "dialog":
        text = proposals.answered(before.text, reply.text)
        return Decision(Proposal(text, 0, len(before.text)), len(reply.text)) if text else None
    found = proposals.accepted(reply.text, proposed) if reply.via == "typed" else None
    return Decision(*found) if found else None


class KeptMessage(NamedTuple):
    message: Message
    """In the speaker's own words, redacted."""
    decision: Decision | None = None
    echoes: Echoes | None = None
    """For the agent's message, what it had been shown by then."""


class Selector:
    """For one session, whose events it takes in order.

    It keeps only a trail, carried from one hook to the next, of what the conversation has left open: commands that are
    still running or still failing, and choices that the agent has just proposed. Those are raw conversation, so they
    stay on this machine, and go once they are settled.
    """

    def __init__(self, context: Context, trail: Path) -> None:
        self._session, self._trail, self._shown = context.session, trail, shown_to(context)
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
            trail = {name: list(map(asdict, each)) for name, each in held.items()}
            write_json(self._trail, trail | {"session": self._session}, durable=False)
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
            selected, is_empty = KeptMessage(said, decided_by(said, before, self._proposals)), False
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


class Statements:
    """Those of one message, which the turn `turn_id` holds if turns are stored."""

    def __init__(self, context: Context, message: Message, turn_id: int | None) -> None:
        self.message, self.turn_id = message, turn_id
        self.context = replace(context, branch=message.branch) if message.branch else context
        """On the branch that the transcript names, since the checkout may have moved on."""

    def find(self, *, by_model: bool = False, corrects: Corrects | None = None) -> list[Distilled]:
        """What lasts in the message, given how it came."""
        if not may_state(message := self.message):
            return []
        skip = len(message.text.partition(" ")[0]) + 1 if message.via == "command" else 0
        method = distil_with_model if by_model else partial(distil, corrects=corrects or self._corrects)
        found = method(self.context, message.text[skip:], origin=message.role, at=message.at or now())
        found = [replace(each, start=each.start + skip, end=each.end + skip) for each in found]
        if message.via == "script":
            found = [each for each in found if each.type not in STANDING and not cues.is_order(each.text)]
        if message.via == "dialog":  # most answers are the label of an option, in the agent's words
            found = [each for each in found if cues.weigh(each.text) >= cues.MARKED]
        if found and message.role == "user" and (before := self._turn_before()):
            said = one_line(before.text)  # People quote the agent to ask about its words, or to pick among them.
            found = [each for each in found if len(each.text) < _SHORTEST_QUOTE or each.text.rstrip(".,") not in said]
        return [each for each in found if not only_redactions(each.text)]

    def save(self, found: list[Distilled], echoes: Echoes | None) -> list[Saved | None]:
        """The origin is the speaker's, so only the user's own words can set a rule or retire a fact."""
        drafts = [self._draft(each) for each in found if not (echoes and echoes.repeats(each.text))]
        saved = write.save_all(self.context, drafts)
        for each in saved if self.message.via in ("dialog", "refusal") else ():
            self._cite_turn_before(each)
        return saved

    def save_decision(self, decision: Decision) -> Saved | None:
        """The words are the agent's, so accepting them never sets a standing instruction."""
        text = standalone(decision.proposal.text, self.message.at or now())
        draft = self._draft(Distilled(text, "decision", CONFIDENCE["medium"], 0, decision.end))
        saved = write.save(self.context, draft)
        self._cite_turn_before(saved, decision.proposal.start, decision.proposal.end)
        return saved

    def _draft(self, found: Distilled) -> Draft:
        cites = Citation(self.turn_id, found.start, found.end) if self.turn_id else Citation()
        draft = Draft(text=found.text, origin=self.message.role, at=self.message.at, meta=JUDGED, cites=cites)
        return replace(draft, type=found.type, confidence=found.confidence)

    def _corrects(self, text: str) -> bool:
        effects = write.preview(self.context, Draft(text=text, at=self.message.at, cites=Citation()))
        return any(old.origin in TRUSTED for old, _ in [*effects.ends, *effects.conflicts])

    def _turn_before(self) -> Record | None:
        """The agent's turn that this one answers."""
        if not self.turn_id or not (turn := memories.find(self.context.db, self.turn_id)):
            return None
        before = memories.around(self.context.db, turn, 1)[0]
        return before if before.id != turn.id and before.origin == "assistant" else None

    def _cite_turn_before(self, saved: Saved | None, start: int = 0, end: int = 0) -> None:
        if saved and (before := self._turn_before()) and end <= len(before.text):
            where = Citation(before.id, start, end or len(before.text), None, before.session, before.agent, "assistant")
            citations.add(self.context.db, saved.id, replace(where, at=before.at))


def may_state(message: Message) -> bool:
    """A plan, and what an agent asks or remarks along the way, belong to the episode."""
    is_question = message.via == "dialog" and message.role == "assistant"
    return message.via != "plan" and not message.narration and not is_question


def message_of(turn: Record) -> Message:
    role: Role = "user" if turn.origin == "user" else "assistant"
    return Message(turn.uid, role, turn.text, turn.meta.get("via", "typed"), turn.kind == "narration", at=turn.at)
