"""From a message to the facts that are saved."""

from dataclasses import dataclass, replace
from functools import partial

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
from keptwell.text.redact import only_redactions
from keptwell.text.times import now

JUDGED = {"captured": 2}
"""In the `meta` of a captured fact: the edition of the rules that let it in. `tidy` judges the others again."""
_SHORTEST_QUOTE = 40


@dataclass(frozen=True, slots=True)
class Decision:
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


def save_decision(context: Context, decision: Decision, reply: Message, turn_id: int | None) -> Saved | None:
    """The words are the agent's, so accepting them never sets a standing instruction."""
    text = standalone(decision.proposal.text, reply.at or now())
    draft = _draft(Distilled(text, "decision", CONFIDENCE["medium"], 0, decision.end), reply, turn_id)
    saved = write.save(where_said(context, reply), draft)
    _cite_turn_before(context, saved, turn_id, decision.proposal.start, decision.proposal.end)
    return saved


def save_statements(
    context: Context, found: list[Distilled], message: Message, turn_id: int | None, echoes: Echoes | None
) -> list[Saved | None]:
    """The origin is the speaker's, so only the user's own words can set a rule or retire a fact."""
    new = [each for each in found if not (echoes and echoes.repeats(each.text))]
    saved = write.save_all(where_said(context, message), [_draft(each, message, turn_id) for each in new])
    for each in saved if message.via in ("dialog", "refusal") else ():
        _cite_turn_before(context, each, turn_id)
    return saved


def statements_in(
    context: Context, message: Message, turn_id: int | None, *, by_model: bool = False, corrects: Corrects | None = None
) -> list[Distilled]:
    """What lasts in a message, given how it came."""
    if not may_state(message):
        return []
    skip = len(message.text.partition(" ")[0]) + 1 if message.via == "command" else 0
    method = (
        distil_with_model if by_model else partial(distil, corrects=corrects or partial(_corrects, context, message))
    )
    found = method(context, message.text[skip:], origin=message.role, at=message.at or now())
    found = [replace(each, start=each.start + skip, end=each.end + skip) for each in found]
    if message.via == "script":
        found = [each for each in found if each.type not in STANDING and not cues.is_order(each.text)]
    if message.via == "dialog":  # most answers are the label of an option, in the agent's words
        found = [each for each in found if cues.weigh(each.text) >= cues.MARKED]
    if found and message.role == "user" and (before := _turn_before(context, turn_id)):
        # People quote the agent to ask about its words, or to pick among them.
        said = " ".join(before.text.split())
        found = [each for each in found if len(each.text) < _SHORTEST_QUOTE or each.text.rstrip(".,") not in said]
    return [each for each in found if not only_redactions(each.text)]


def may_state(message: Message) -> bool:
    """A plan, and what an agent asks or remarks along the way, belong to the episode."""
    is_question = message.via == "dialog" and message.role == "assistant"
    return message.via != "plan" and not message.narration and not is_question


def where_said(context: Context, message: Message) -> Context:
    """On the branch that the transcript names, since the checkout may have moved on."""
    return replace(context, branch=message.branch) if message.branch else context


def message_of(turn: Record) -> Message:
    role: Role = "user" if turn.origin == "user" else "assistant"
    return Message(turn.uid, role, turn.text, turn.at, turn.meta.get("via", "typed"), turn.kind == "narration")


def shown_to(context: Context) -> Echoes:
    """What this session has been shown."""
    echoes = Echoes()
    ids = memories.ids_of(context.db, list(ShownMemories(context.settings.home, context.session).uids()))
    echoes.add(record.text for record in memories.load(context.db, ids.values()) if record.form != "episode")
    return echoes


def _draft(found: Distilled, message: Message, turn_id: int | None) -> Draft:
    return Draft(
        text=found.text,
        origin=message.role,
        type=found.type,
        confidence=found.confidence,
        at=message.at,
        meta=JUDGED,
        cites=Citation(turn_id, found.start, found.end) if turn_id else Citation(),
    )


def _corrects(context: Context, message: Message, text: str) -> bool:
    effects = write.preview(where_said(context, message), Draft(text=text, at=message.at, cites=Citation()))
    return any(old.origin in TRUSTED for old, _ in [*effects.ends, *effects.conflicts])


def _turn_before(context: Context, turn_id: int | None) -> Record | None:
    """The agent's turn that this one answers, if turns are stored."""
    if not turn_id or not (turn := memories.find(context.db, turn_id)):
        return None
    before = memories.around(context.db, turn, 1)[0]
    return before if before.id != turn.id and before.origin == "assistant" else None


def _cite_turn_before(
    context: Context, saved: Saved | None, turn_id: int | None, start: int = 0, end: int | None = None
) -> None:
    if saved and (before := _turn_before(context, turn_id)) and (end or 0) <= len(before.text):
        where = Citation(before.id, start, end or len(before.text), None, before.session, before.agent, "assistant")
        citations.add(context.db, saved.id, replace(where, at=before.at))
