"""From a message to the facts that are saved."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from keptwell.capture.echoes import Echoes
from keptwell.capture.events import Message, Role
from keptwell.facts import write
from keptwell.facts.distil import Corrects, Distilled, cues, distil, distil_with_model, proposals
from keptwell.facts.distil.proposals import Proposal
from keptwell.facts.distil.wording import standalone
from keptwell.records import CONFIDENCE, STANDING, TRUSTED, Citation, Draft, Record, Saved
from keptwell.scope.context import Context
from keptwell.scope.injections import ShownMemories
from keptwell.store import citations, memories
from keptwell.text.clean import one_line
from keptwell.text.redact import only_redactions
from keptwell.text.times import now

JUDGED = {"captured": 2}
"""In the `meta` of a captured fact: the edition of the rules that let it in. `tidy` judges the others again."""
_SHORTEST_QUOTE = 40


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


def shown_to(context: Context) -> Echoes:
    """What this session has been shown."""
    ids = memories.ids_of(context.db, list(ShownMemories(context.settings.home, context.session).uids()))
    return Echoes().and_also(each.text for each in memories.load(context.db, ids.values()) if each.form != "episode")
