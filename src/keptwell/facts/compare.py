"""How a new fact stands to the stored ones: find its neighbours, have the judge read them, and decide.

The judge goes by the texts alone. Deciding adds order, trust and scope, and needs no store.
"""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from keptwell.facts.judge import Model, StoredFact, Verdict, judge
from keptwell.facts.vectors import Embedded
from keptwell.models.threads import on_another_thread
from keptwell.recall.query import floor, understands
from keptwell.records import TRUSTED, Draft, Ending, Record
from keptwell.scope import packages
from keptwell.scope.branches import BranchView
from keptwell.scope.context import Context
from keptwell.store import citations, conflicts, memories
from keptwell.store.engine import Vectors
from keptwell.store.filters import Filter
from keptwell.store.memories import Wording
from keptwell.text.statement_types import is_personal
from keptwell.text.terms import query_terms
from keptwell.text.times import now, now_micros, to_micros

if TYPE_CHECKING:
    from keptwell.facts.batch_index import BatchIndex

BY_MEANING, BY_KEYWORD = 8, 5
_MOST_TERMS = 32
_MOST_READINGS = 150
"""By the pair model in one transaction, which take about two seconds. The rest is judged as if there were none."""
_MANY_FACTS = 200
"""Among this many, one nearly always reads as a remark. So the pair model loads while the first are saved."""
_BACKDATED_MICROS = 60_000_000
_ENDINGS: dict[str, Ending] = {"replaces": "superseded", "retracts": "retracted"}


class RelatedFact(NamedTuple):
    """A stored fact on which the judge has a verdict."""

    record: Record
    verdict: Verdict
    later: bool
    """Whether it was said after the new fact. The verdict is then what it does to that one."""
    same_message: bool
    """Whether both were drawn from one turn or chunk."""
    differs_by_package: bool
    """Whether another package has a fact that contradicts it."""


@dataclass
class Effects:
    """What a new fact does to the stored ones, and they to it."""

    twin: Record | None = None
    """A current fact that already says it."""
    ends: list[tuple[Record, Ending]] = field(default_factory=list)
    ended_by: tuple[Record, Ending] | None = None
    """A fact said later that already replaces it."""
    conflicts: list[tuple[Record, str]] = field(default_factory=list)
    apart: list[Record] = field(default_factory=list)
    """Facts that it contradicts, which go on holding in other packages."""


def compare(context: Context, draft: Draft, embedded: Embedded, twin: Record | None, view: BranchView) -> Effects:
    """What saving the draft would do."""
    return decide(draft, twin, Neighbours(context, draft, view).related(embedded, twin, CorrectionModel(context)))


class CorrectionModel:
    """The pair model as the judge asks it, in one transaction. A save never waits for its download."""

    def __init__(self, context: Context, facts: int = 1) -> None:
        self._context = context
        self._readings_left = 0 if context.settings.recall_mode == "lexical" else _MOST_READINGS
        self._started: dict[tuple[str, str], Future[float | None]] = {}
        self._was_missed = False
        if self._readings_left and facts >= _MANY_FACTS:
            on_another_thread(context.models.pair_model)

    def __call__(self, fact: str, remark: str) -> float | None:
        if not self._readings_left:
            return None
        self._readings_left -= 1
        started = self._started.get((fact, remark))
        return started.result() if started else self._read(fact, remark)

    def start(self, fact: str, remark: str) -> None:
        """Begin, on another core, a reading that the judge is likely to ask for."""
        if self._readings_left and len(self._started) < _MOST_READINGS:
            self._started[fact, remark] = on_another_thread(lambda: self._read(fact, remark))

    def fetch_later_if_missed(self) -> None:
        if self._was_missed and self._context.models.pair_model_problem:
            self._context.enqueue("facts.fetch", once=True)

    def _read(self, fact: str, remark: str) -> float | None:
        model = self._context.models.pair_model()
        self._was_missed = model is None
        reading = model and model.read("corrections", fact.split(), remark.split())
        return reading.chances()[0] if reading else None


def fetch_model(context: Context, payload: Mapping[str, Any]) -> None:
    """The job. It does not fail, since all works without the pair model and `doctor` says what is lost."""
    if context.models.pair_model_problem:
        context.models.pair_model(fetch=True)


class Neighbours:
    """The stored facts near a draft. Those that share its words are found at once, since that needs no vector."""

    def __init__(self, context: Context, draft: Draft, view: BranchView, batch: "BatchIndex | None" = None) -> None:
        self._context, self._draft, self._view, self._batch = context, draft, view, batch
        self._said_at = to_micros(draft.at or now())
        backdated = now_micros() - self._said_at > _BACKDATED_MICROS
        self._where = Filter(
            workspaces=(context.workspace,),
            projects=(context.project.uid,),
            forms=("fact",),
            absent=packages.overruled(context, view.hides) | (frozenset() if backdated else view.absent),
            ended_at=view.ended_at,
            history=backdated,  # what replaced an old statement may itself have been replaced since
        )
        terms = query_terms(draft.text)[:_MOST_TERMS]
        self._by_keyword = context.index.match(terms, self._where, BY_KEYWORD).ids
        self._from_batch: list[int] = []
        if batch:
            self._left_out = self._where.left_out().union(() if backdated else batch.ended)
            self._from_batch = batch.match(terms, self._left_out, BY_KEYWORD)

    def related(self, embedded: Embedded, twin: Record | None, model: Model) -> list[RelatedFact]:
        """Those that the draft repeats, ends or contradicts, and the later ones that do so to it."""
        context, draft, db = self._context, self._draft, self._context.db
        nearest, similarity = self._by_meaning(*embedded) if embedded else ([], {})
        settled = {*draft.supersedes, *conflicts.kept_by_choice(db, draft.supersedes)}
        if twin:
            settled |= {twin.id, *self._standing_beside(twin.id)}
        ids = [each for each in dict.fromkeys([*nearest, *self._by_keyword, *self._from_batch]) if each not in settled]
        found = [each for each in self._wordings(ids) if comparable(context, draft, each)]
        earlier = [each for each in found if each.said_at <= self._said_at and not each.ended]
        # What was said later on another branch may still end this fact there, so those are not hidden.
        later = sorted((each for each in found if each.said_at > self._said_at), key=lambda each: each.valid_from)

        shown = [each for each in earlier if not self._view.hides(each.id)]
        verdicts = judge(draft.text, [StoredFact(each.id, each.text, similarity.get(each.id)) for each in shown], model)
        for each in later:
            verdicts += judge(each.text, [StoredFact(each.id, draft.text, similarity.get(each.id))], model)
        spared = {other for each in verdicts if each.relation == "same" for other in self._standing_beside(each.id)}
        verdicts = [each for each in verdicts if each.relation == "same" or each.id not in spared]
        return self._with_records(verdicts, {each.id for each in later}) if verdicts else []

    def _standing_beside(self, repeated: int) -> set[int]:
        """A repeat, in the same words or in others, does not undo what someone has kept or restored."""
        return conflicts.kept_with(self._context.db, repeated) | conflicts.versions_joined(self._context.db, [repeated])

    def _wordings(self, ids: Sequence[int]) -> list[Wording]:
        known = self._batch.wordings if self._batch else {}
        known |= {each.id: each for each in memories.wordings(self._context.db, [i for i in ids if i not in known])}
        return [known[each] for each in ids if each in known]

    def _by_meaning(self, model: str, vector: Vectors) -> tuple[list[int], dict[int, float]]:
        """The nearest, and the similarity of every neighbour on the default model's scale."""
        index = self._context.index
        nearest = index.nearest(model, vector, self._where, BY_MEANING)
        stored = list(dict.fromkeys([*nearest, *self._by_keyword]))
        cosines = index.similarities(model, vector, stored) if stored else {}
        if self._batch:
            cosines |= self._batch.cosines(vector, self._left_out, BY_MEANING, self._from_batch)
            nearest = sorted(cosines, key=lambda each: (cosines[each], each), reverse=True)[:BY_MEANING]
        if not understands(model, self._draft.text):
            return nearest, {}
        zero = floor(self._context)
        return nearest, {each: (cosine - zero) / (1 - zero) for each, cosine in cosines.items()}

    def _with_records(self, verdicts: Sequence[Verdict], later: Collection[int]) -> list[RelatedFact]:
        db, cited = self._context.db, self._draft.cites and self._draft.cites.cited
        records = {each.id: each for each in memories.load(db, [verdict.id for verdict in verdicts])}
        citing = citations.citing(db, [cited]) if cited else []
        return [
            RelatedFact(
                record,
                verdict,
                later=record.id in later,
                same_message=record.id in citing,
                differs_by_package=bool(packages.of(record) and conflicts.in_other_packages(db, record.id)),
            )
            for verdict in verdicts
            if (record := records.get(verdict.id))
        ]


def decide(draft: Draft, twin: Record | None, related: Sequence[RelatedFact]) -> Effects:
    """`twin` is the current fact with the very same words, if there is one."""
    effects = Effects(twin)
    for each in related:
        other, relation = each.record, each.verdict.relation
        newer, older = (other, draft) if each.later else (draft, other)
        if relation in _ENDINGS and may_retire(newer.origin, older.origin):
            if each.later:
                effects.ended_by = effects.ended_by or (other, _ENDINGS[relation])
            else:
                _end(effects, draft, each, _ENDINGS[relation])
        elif other.current and relation == "same":
            _repeat(effects, draft, each)
        elif other.current and _worth_flagging(draft, each):
            if packages.of(other) and packages.are_apart(draft, other):
                effects.apart.append(other)
            else:
                effects.conflicts.append((other, each.verdict.reason))
    if effects.ended_by and packages.are_apart(effects.ended_by[0], draft):
        effects.apart.append(effects.ended_by[0])
        effects.ended_by = None
    return effects


def comparable(context: Context, draft: Draft, stored: Record | Wording) -> bool:
    """On a team store, what is personal is kept apart from what is shared. One person's store has no such line."""
    if not context.db.owner or stored.visibility == draft.visibility:
        return True
    private = draft if draft.visibility == "private" else stored
    return not is_personal(private.text, private.type or "fact")


def may_retire(new: str, old: str) -> bool:
    """Whether a fact of one origin may end a fact of the other. Which of two documents was read last is chance."""
    if "teammate" in (new, old) or new == old == "document":
        return False
    return new in TRUSTED or old not in TRUSTED


def _end(effects: Effects, draft: Draft, old: RelatedFact, ending: Ending) -> None:
    """One package does not end the facts of another. Where packages differ, no one statement settles it."""
    if packages.are_apart(draft, old.record):
        effects.apart.append(old.record)
    elif old.differs_by_package and not packages.of(draft):
        effects.conflicts.append((old.record, "the packages differ in this"))
    else:
        effects.ends.append((old.record, ending))


def _repeat(effects: Effects, draft: Draft, same: RelatedFact) -> None:
    old = same.record
    if draft.origin in TRUSTED and old.origin not in (*TRUSTED, "teammate"):
        _end(effects, draft, same, "superseded")  # merging would put a document's wording in the user's mouth
    elif old.owner and (old.visibility, draft.visibility) == ("private", "shared"):
        _end(effects, draft, same, "superseded")  # only the words that were saved on purpose are shared
    elif effects.twin is None and not draft.supersedes:
        effects.twin = old


def _worth_flagging(draft: Draft, related: RelatedFact) -> bool:
    """A manual or a message says many things about one subject, so there only a clear contradiction counts.

    The same goes for the story of a failure, which tells what once happened and not how things are.
    """
    other = related.record
    if related.verdict.relation in _ENDINGS:
        return True
    one_file = draft.source is not None and draft.source == other.source and draft.cites is None
    if one_file or related.same_message or draft.origin == other.origin == "document":
        return False
    return not any(each.type == "failure" and each.origin == "assistant" for each in (draft, other))
