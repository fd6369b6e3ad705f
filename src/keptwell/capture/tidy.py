"""Judge again what earlier releases captured and flagged, by today's rules.

A fact that fails is set aside: it ends as `outdated` with an empty period, so no search offers it, while the turn that
it came from stays current. Its `meta` says so, which is all that undoing needs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from keptwell.capture import fixes
from keptwell.capture.statements import JUDGED, Statements, message_of
from keptwell.facts import lifecycle, review
from keptwell.facts.distil import standalone, type_for
from keptwell.facts.distil.documents import needs_context, past_status
from keptwell.facts.distil.prose import typed_part
from keptwell.facts.judge import StoredFact, judge
from keptwell.records import Conflict, Record
from keptwell.scope.context import Context
from keptwell.store import capture, citations, conflicts, documents, memories
from keptwell.store.engine import in_batches
from keptwell.text.times import from_micros, to_micros

_SPOKEN = ("user", "assistant")
_BY_WORDS = ("it is about the same", "it names a switch", "it says the opposite", "the amount diff", "the value diff")
_SAMPLE = 20
_ALL = 1 << 62


@dataclass(frozen=True, slots=True)
class Junk:
    fact: Record
    reason: str


@dataclass(slots=True)
class Tidying:
    """What tidying changes, or would change."""

    set_aside: list[Junk] = field(default_factory=list)
    brought_back: list[Record] = field(default_factory=list)
    """Facts that one of those had retired."""
    dismissed: list[Conflict] = field(default_factory=list)
    """Conflicts between facts that stay, in which the judge now sees none."""
    conflicts_before: int = 0
    conflicts_after: int = 0
    kept: list[Record] = field(default_factory=list)
    """Captured facts that pass."""

    def __bool__(self) -> bool:
        return bool(self.set_aside or self.dismissed)


@dataclass(frozen=True, slots=True)
class Untidied:
    facts: int
    conflicts: int


def plan(context: Context) -> Tidying:
    """For every project of the workspace. Nothing is changed."""
    found, junk = Tidying(), set()
    lessons: set[tuple[str, str]] = set()
    for fact in capture.unjudged(context.db, context.workspace, (*_SPOKEN, "document")):
        if reason := _fault(context, fact, lessons):
            junk.add(fact.id)
            found.set_aside += [Junk(fact, reason)] if fact.current else []
        elif fact.current and fact.origin in _SPOKEN:
            found.kept.append(fact)
    found.brought_back = list(_retired_by(context, [each.fact.id for each in found.set_aside], junk))
    pairs = review.open_conflicts(context, context.everywhere(), _ALL)
    staying = [pair for pair in pairs if junk.isdisjoint((pair.older.id, pair.newer.id))]
    found.dismissed = [pair for pair in staying if not _contradict(pair)]
    found.conflicts_before, found.conflicts_after = len(pairs), len(staying) - len(found.dismissed)
    return found


def apply(context: Context, planned: Tidying) -> None:
    """A fact that somebody has touched since the plan was made is left alone."""
    db = context.db
    untouched = {fact.id: fact for fact in capture.unjudged(db, context.workspace, (*_SPOKEN, "document"))}
    retired = {fact.id: lifecycle.lineage(context, fact.id)[-1].id for fact in planned.brought_back}

    def set_aside(junk: Junk) -> None:
        if (fact := untouched.get(junk.fact.id)) and fact.current:
            meta = fact.meta | {"tidied": {"reason": junk.reason}}
            lifecycle.change(context, fact, ended="outdated", valid_to=to_micros(fact.at), meta=meta)
            for old in memories.load(db, [each for each, head in retired.items() if head == fact.id]):
                _bring_back(context, old)

    in_batches(db, planned.set_aside, set_aside)
    in_batches(db, planned.dismissed, lambda pair: capture.dismiss_conflict(db, pair.older.id, pair.newer.id))
    passed = [untouched[fact.id] for fact in planned.kept if fact.id in untouched]
    in_batches(db, passed, lambda fact: lifecycle.change(context, fact, meta=fact.meta | JUDGED))


def undo(context: Context) -> Untidied:
    """Take back all that tidying did in the workspace, but for what has been changed again since."""
    undone = 0
    with context.db.transaction():
        for fact in capture.tidied(context.db, context.workspace):
            was = fact.meta.pop("tidied")
            if "reason" in was and fact.ended == "outdated":
                lifecycle.change(context, fact, ended=None, valid_to=None, meta=fact.meta)
                undone += 1
            elif "ended" in was and fact.current and (successor := memories.find(context.db, was["by"])):
                lifecycle.change(context, fact, meta=fact.meta)
                lifecycle.end(context, fact, was["ended"], successor, from_micros(was["at"]))
                undone += 1
        return Untidied(undone, capture.reopen_dismissed(context.db, context.workspace))


def would_help(context: Context) -> bool:
    """A quick guess: captured facts await today's rules, or some of the latest conflicts are none."""
    if any(fact.current for fact in capture.unjudged(context.db, context.workspace, _SPOKEN, 10 * _SAMPLE)):
        return True
    is_many = conflicts.count_open(context.db, context.everywhere()) > _SAMPLE // 4
    return is_many and not all(map(_contradict, review.open_conflicts(context, context.everywhere(), _SAMPLE)))


def _fault(context: Context, fact: Record, lessons: set[tuple[str, str]]) -> str:
    """Why it would not be kept today, or nothing."""
    if fact.origin == "document":
        if past_status(documents.text_of(context.db, fact.source or "")):
            return "its decision record no longer holds"
        return "it does not name its subject" if needs_context(fact.text) else ""
    if (lesson := fixes.lesson_of(fact.text)) is not None:
        is_new = (fact.project, lesson) not in lessons
        lessons |= {(fact.project, lesson)} if fact.current else set()
        return "it is no fix" if not lesson else "" if is_new else "it repeats another fix"
    places = [
        (turn, cite.start or 0, cite.end or 0)
        for cite in citations.of(context.db, fact.id)
        if cite.cited and (turn := memories.find(context.db, cite.cited)) and turn.origin == fact.origin
    ]
    # Where the rules took the words from no turn, a language model worded the fact, and they are no better judge.
    quotes = (_letters(standalone(turn.text[start:end], turn.at)) for turn, start, end in places)
    is_by_rules = not places or any(map(_letters(fact.text).endswith, quotes))
    if is_by_rules and _is_retyped(fact):
        return ""
    if places and fact.origin == "user" and all(start >= len(typed_part(turn.text)) for turn, start, _ in places):
        return "it was pasted"
    corrects = bool(memories.predecessors(context.db, [fact.id]))
    # Where no turns were stored, the fact's own words stand in.
    lasts = not is_by_rules or any(
        each.start < end and start < each.end
        for turn, start, end in places or [(fact, 0, _ALL)]
        for each in Statements(context, message_of(turn), turn.id if places else None).find(corrects=lambda _: corrects)
    )
    return "" if lasts else "it does not last"


def _is_retyped(fact: Record) -> bool:
    """Nothing records that a type was set by hand, except that the wording gives another."""
    return fact.type != type_for(fact.text, fact.origin)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def _retired_by(context: Context, ids: list[int], junk: set[int]) -> Iterator[Record]:
    while older := memories.predecessors(context.db, ids) if ids else []:
        own = (each for each in older if each.owner == context.db.owner)
        retired = [each for each in own if each.ended in ("superseded", "retracted")]
        yield from (each for each in retired if each.id not in junk)
        ids = [each.id for each in retired if each.id in junk]


def _bring_back(context: Context, fact: Record) -> None:
    was = {"ended": fact.ended, "by": fact.superseded_by, "at": to_micros(fact.valid_to)}
    lifecycle.change(context, fact, ended=None, valid_to=None, superseded_by=None, meta=fact.meta | {"tidied": was})
    citations.remove_tombstone(context.db, fact.workspace, fact.project, fact.text)
    citations.refresh_cited(context.db, fact.id)


def _contradict(pair: Conflict) -> bool:
    """A conflict that was opened for more than the words, as by a restore or a branch, is not judged again."""
    if not pair.reason.startswith(_BY_WORDS):
        return True
    return any(each.relation != "same" for each in judge(pair.newer.text, [StoredFact(0, pair.older.text)]))
