"""Decide what a new fact does to the facts near it, from the words alone.

Retiring or merging a true fact is the worst outcome, so both need strong evidence: the same words, an explicit switch
or negation, or a new value for something that has only one. Anything less is reported as a possible conflict.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from keptwell.facts.judge.amounts import remeasured
from keptwell.facts.judge.claims import Claim, Statement, read
from keptwell.facts.judge.clauses import keys_of
from keptwell.facts.judge.doubts import RELATED, crowd_level, doubtful, holds_elsewhere, points_elsewhere
from keptwell.facts.judge.evidence import Evidence
from keptwell.facts.judge.facets import on_other_facets
from keptwell.facts.judge.repeats import repeats
from keptwell.facts.judge.reversals import negated, switched
from keptwell.facts.judge.values import changed

Relation = Literal["same", "replaces", "retracts", "conflicts"]
_MOST_CONFLICTS = 3
# The first rule with anything to say decides.
_RULES = (
    (switched, "it names a switch"),
    (negated, "it says the opposite"),
    (remeasured, "the amount differs"),
    (changed, "the value differs"),
)


@dataclass(frozen=True, slots=True)
class Candidate:
    id: int
    text: str
    similarity: float | None = None
    """The cosine of the two embeddings, if there are any."""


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


def judge(new: str, candidates: Sequence[Candidate]) -> list[Verdict]:
    """What the new fact does to each earlier one. Those that it leaves alone are left out."""
    statement = read(new)
    nearest_first = sorted(candidates, key=lambda candidate: -(candidate.similarity or 0))
    crowd = crowd_level([candidate.similarity for candidate in nearest_first])
    verdicts: list[Verdict] = []
    findings: dict[int, _Finding] = {}
    for candidate in nearest_first:
        similarity = candidate.similarity
        stands_out = similarity is None or similarity >= crowd
        if not (stands_out or _is_related(statement, similarity)):
            continue
        old = read(candidate.text)
        if old.fingerprint == statement.fingerprint or repeats(statement, old, similarity):
            verdicts.append(Verdict(candidate.id, "same", "it says the same"))
        elif (finding := _compare(statement, old, similarity, stands_out)).evidence > Evidence.NONE:
            findings[candidate.id] = finding
    # Evidence that is only likely counts when nothing else fits as well.
    contenders = sum(finding.evidence >= Evidence.LIKELY for finding in findings.values())
    enough = Evidence.LIKELY if contenders == 1 else Evidence.STRONG
    verdicts += [
        Verdict(id, found.relation, found.reason) for id, found in findings.items() if found.evidence >= enough
    ]
    doubts = sorted((id for id in findings if findings[id].evidence < enough), key=lambda id: -findings[id].evidence)
    return verdicts + [Verdict(id, "conflicts", findings[id].reason) for id in doubts[:_MOST_CONFLICTS]]


def _is_related(new: Statement, similarity: float | None) -> bool:
    """Far apart in meaning, only a statement that names what it ends can be trusted."""
    return similarity is None or similarity >= RELATED or any(claim.old or claim.ended for claim in new.claims)


def _compare(new: Statement, old: Statement, similarity: float | None, stands_out: bool) -> _Finding:
    pairs = [(ours, theirs) for ours in new.claims if not ours.unreal for theirs in old.claims]
    findings = [_by_rules(*pair, similarity) for pair in pairs]
    best = max(findings, default=_NOTHING)
    if best.evidence == Evidence.WEAK and _ends_and_restates(new, old):
        best = _Finding(Evidence.LIKELY, "replaces", "it names a switch")
    if best.evidence > Evidence.WEAK and _is_related(new, similarity):
        if old.single:
            return best
        return _Finding(Evidence.WEAK, reason=f"{best.reason}, but the earlier fact says more than that")
    if best.evidence >= Evidence.WEAK and (similarity is None or similarity >= RELATED):
        return best
    undecided = (pair for pair, finding in zip(pairs, findings, strict=True) if finding.evidence == Evidence.NONE)
    if stands_out and any(not ours.additive and doubtful(ours, theirs, similarity) for ours, theirs in undecided):
        return _Finding(Evidence.WEAK, reason="it is about the same thing")
    return _NOTHING


def _ends_and_restates(new: Statement, old: Statement) -> bool:
    """A switch in two clauses, neither of which is enough: "we ditched Trello, tasks are tracked in Asana"."""
    if len(new.claims) != 2 or len(old.claims) != 1:
        return False
    if any(claim.unreal or claim.hedged or claim.additive for claim in (*new.claims, *old.claims)):
        return False
    restated, ending = sorted(new.claims, key=lambda claim: claim.ended)
    earlier = old.claims[0]
    gone = keys_of(ending.clause.words)
    is_the_old_value = bool(gone) and gone == earlier.clause.keys - restated.clause.mentions
    return ending.ended and is_the_old_value and changed(restated, earlier) == Evidence.WEAK


def _by_rules(new: Claim, old: Claim, similarity: float | None) -> _Finding:
    if not new.footholds & old.footholds:
        return _NOTHING
    rulings = ((rule(new, old), reason) for rule, reason in _RULES)
    evidence, reason = next((ruling for ruling in rulings if ruling[0] != Evidence.NONE), (Evidence.NONE, ""))
    if evidence > Evidence.WEAK:
        is_unsure = new.hedged or new.additive or old.hedged or old.unreal
        if is_unsure or points_elsewhere(new.clause, old.clause):
            evidence = Evidence.WEAK
    elif evidence != Evidence.APART and (holds_elsewhere(new, old, similarity) or on_other_facets(new, old)):
        evidence = Evidence.APART
    return _Finding(evidence, "retracts" if new.negative else "replaces", reason)


def claims_one_thing(text: str) -> bool:
    """Whether contradicting one claim of the text leaves nothing of it true."""
    return read(text).single
