"""Decide what a new fact does to the facts near it, from their texts alone.

Retiring or merging a true fact is the worst outcome, so both need strong evidence: the same words, an explicit switch
or negation, or a new value for something that has only one. A possible conflict needs the same subject and attribute
with another value, or a denial. Closeness of meaning is never enough. Rules compare tidy clauses, and `corrections`
has the last word on whatever reads as a person's remark.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from keptwell.english import Claim, Statement, read
from keptwell.facts.judge.amounts import remeasured
from keptwell.facts.judge.conflicts import holds_elsewhere, is_edited_copy, may_be_namesakes, rivals
from keptwell.facts.judge.corrections import Weigh, corrected
from keptwell.facts.judge.evidence import Evidence
from keptwell.facts.judge.repeats import repeats
from keptwell.facts.judge.values import changed, displaced, handed_over, negated, switched
from keptwell.text.keys import fingerprint
from keptwell.text.products import RIVALS

Relation = Literal["same", "replaces", "retracts", "conflicts"]
Model = Callable[[str, str], float | None]
"""Given a fact and a later remark: the chance that the remark makes the fact untrue, or None if it cannot tell."""
_FAR, _RELATED, _AKIN, _CLOSE = 0.14, 0.25, 0.55, 0.65
_NEAREST, _NEAREST_TO_NEWS = 3, 4
_MOST_CONFLICTS = _MOST_WEIGHED = 3
_CORRECTS = "it reads as a correction"
_MOST_CLAIMS = 24
# The first rule with anything to say decides.
_RULES = (
    (handed_over, "it names a switch"),
    (switched, "it names a switch"),
    (negated, "it says the opposite"),
    (remeasured, "the amount differs"),
    (displaced, "the value differs"),
    (changed, "the value differs"),
)


@dataclass(frozen=True, slots=True)
class StoredFact:
    id: int
    text: str
    similarity: float | None = None
    """The cosine of the two embeddings, on the default model's scale, if there are any."""


@dataclass(frozen=True, slots=True)
class Verdict:
    id: int
    relation: Relation
    reason: str


class _Finding(NamedTuple):
    evidence: Evidence
    relation: Relation = "conflicts"
    reason: str = ""


_NOTHING = _Finding(Evidence.NONE)


def judge(new: str, candidates: Sequence[StoredFact], model: Model | None = None) -> list[Verdict]:
    """What the new fact does to each earlier one. Those that it leaves alone are left out.

    Text that is not English makes no claims, so it can only repeat another fact word for word.
    """
    statement = read(new)
    verdicts: list[Verdict] = []
    findings: dict[int, _Finding] = {}
    for rank, candidate in enumerate(_worth_reading(statement, candidates)):
        weigh = partial(model, candidate.text, new) if model and rank < _MOST_WEIGHED else lambda: None
        old, similarity = read(candidate.text), candidate.similarity
        may_be_copy = similarity is None or similarity >= _CLOSE
        if repeats(statement, old, similarity) or (may_be_copy and fingerprint(candidate.text) == fingerprint(new)):
            verdicts.append(Verdict(candidate.id, "same", "it says the same"))
        elif (finding := _compare(statement, old, similarity, weigh)).evidence > Evidence.NONE:
            findings[candidate.id] = finding
    # Evidence that is only likely counts when nothing else fits as well.
    contenders = sum(finding.evidence >= Evidence.LIKELY for finding in findings.values())
    enough = Evidence.LIKELY if contenders == 1 else Evidence.STRONG
    verdicts += [
        Verdict(id, found.relation, found.reason) for id, found in findings.items() if found.evidence >= enough
    ]
    doubts = sorted((id for id in findings if findings[id].evidence < enough), key=lambda id: -findings[id].evidence)
    # Loose speech is near several facts by chance, and corrects one of the nearest.
    loose = [id for id in findings if findings[id].reason == _CORRECTS]
    doubts = [id for id in doubts if id not in loose[2:] or findings[id].evidence > Evidence.WEAK]
    return verdicts + [Verdict(id, "conflicts", findings[id].reason) for id in doubts[:_MOST_CONFLICTS]]


def claims_one_thing(text: str) -> bool:
    """Whether contradicting one claim of the text leaves nothing of it true."""
    return read(text).single


def _worth_reading(new: Statement, candidates: Sequence[StoredFact]) -> Iterator[StoredFact]:
    """Reading is most of the judge's time. Further off in meaning, a fact must be among the nearest, or be named."""
    ended = [claim.old or claim.clause for claim in new.claims if claim.old or claim.ended]
    names = {word.text for each in ended for word in each.words}
    is_broad = new.tells_news or any(word.sorts & RIVALS.keys() for claim in new.claims for word in claim.clause.words)
    for rank, candidate in enumerate(sorted(candidates, key=lambda candidate: -(candidate.similarity or 0))):
        similarity = _CLOSE if candidate.similarity is None else candidate.similarity
        is_near = rank < (_NEAREST_TO_NEWS if new.tells_news else _NEAREST) and similarity >= (
            _FAR if is_broad else _RELATED
        )
        if similarity >= _CLOSE or is_near or any(name in candidate.text.lower() for name in names):
            yield candidate


def _compare(new: Statement, old: Statement, similarity: float | None, weigh: Weigh) -> _Finding:
    ours, theirs = [claim for claim in new.claims[:_MOST_CLAIMS] if not claim.unreal], old.claims[:_MOST_CLAIMS]
    findings = [_by_rules(one, other, similarity, simple=new.simple and old.simple) for one in ours for other in theirs]
    best = max(findings, default=_NOTHING)
    if new.label and old.label and not new.tells_news:
        if best.evidence <= Evidence.WEAK or not old.single:
            best = _NOTHING
        elif sum(not phrase.after_verb for phrase in theirs[0].clause.phrases) < 2:
            best = best._replace(evidence=Evidence.WEAK)  # with no subject of its own, "Port: 80" fits any heading
    elif new.is_remark and (new.tells_news or old.single) and not (old.label and best.evidence == Evidence.NONE):
        evidence = corrected(new, old, similarity, best.evidence, weigh)
        relation: Relation = "retracts" if all(claim.negative for claim in ours) else "replaces"
        best = _Finding(evidence, relation, best.reason if evidence == best.evidence else _CORRECTS)
    elif new.tells_news:
        best = best._replace(evidence=min(best.evidence, Evidence.WEAK))
    # A text that says several things shares some word with most others, so a weak likeness needs closeness of meaning.
    needed = _CLOSE if new.is_documentation else _AKIN if new.tells_news and not old.single else 0
    if best.evidence == Evidence.WEAK and similarity is not None and similarity < needed:
        best = _NOTHING
    if best.evidence > Evidence.WEAK and not old.single:
        return _Finding(Evidence.WEAK, reason=f"{best.reason}, but the earlier fact says more than that")
    apart = any(finding.evidence == Evidence.APART for finding in findings)
    if best.evidence <= Evidence.NONE and is_edited_copy(new, old, apart=apart):
        return _Finding(Evidence.WEAK, reason="it is another version of the same line")
    return best


def _by_rules(new: Claim, old: Claim, similarity: float | None, *, simple: bool) -> _Finding:
    ours, theirs = new.clause, old.clause
    rulings = ((rule(new, old), reason) for rule, reason in _RULES if ours.traits & theirs.traits or new.old)
    evidence, reason = next((ruling for ruling in rulings if ruling[0] != Evidence.NONE), (Evidence.NONE, ""))
    if evidence > Evidence.WEAK:
        is_sure = new.certain and old.certain and not new.additive and not may_be_namesakes(ours, theirs)
        return _Finding(evidence if is_sure else Evidence.WEAK, "retracts" if new.negative else "replaces", reason)
    # In a long sentence, a weak likeness is most often a slip of the reading.
    is_clear = simple or new.news or (ours.subject and ours.subject == theirs.subject and new.certain and old.certain)
    if evidence == Evidence.NONE:
        evidence, reason = rivals(new, old, similarity, simple=simple), "the value differs"
    elif evidence == Evidence.WEAK and not is_clear:
        evidence = Evidence.NONE
    is_elsewhere = evidence == Evidence.WEAK and holds_elsewhere(new, old, similarity)
    return _Finding(Evidence.APART if is_elsewhere else evidence, reason=reason)
