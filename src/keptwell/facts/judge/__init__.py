"""Decide what a new fact does to the facts near it, from the words alone.

Retiring or merging a true fact is the worst outcome, so both need strong evidence: the same words, an explicit switch
or negation, or a new value for something that has only one. Anything less is reported as a possible conflict.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from keptwell.facts.judge.amounts import remeasured
from keptwell.facts.judge.claims import Claim, Statement, read
from keptwell.facts.judge.doubts import RELATED, doubtful
from keptwell.facts.judge.evidence import Evidence
from keptwell.facts.judge.repeats import repeats
from keptwell.facts.judge.reversals import negated, switched
from keptwell.facts.judge.values import changed
from keptwell.text.terms import fingerprint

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


def judge(new: str, candidates: Sequence[Candidate]) -> list[Verdict]:
    """What the new fact does to each earlier one. Those that it leaves alone are left out."""
    statement, words = read(new), fingerprint(new)
    verdicts: list[Verdict] = []
    findings: dict[int, _Finding] = {}
    for candidate in sorted(candidates, key=lambda candidate: -(candidate.similarity or 0)):
        old = read(candidate.text)
        if fingerprint(candidate.text) == words or repeats(statement, old, candidate.similarity):
            verdicts.append(Verdict(candidate.id, "same", "it says the same"))
        elif (finding := _compare(statement, old, candidate.similarity)).evidence > Evidence.NONE:
            findings[candidate.id] = finding
    # Evidence that is only likely counts when nothing else fits as well.
    contenders = sum(finding.evidence >= Evidence.LIKELY for finding in findings.values())
    enough = Evidence.LIKELY if contenders == 1 else Evidence.STRONG
    verdicts += [
        Verdict(id, found.relation, found.reason) for id, found in findings.items() if found.evidence >= enough
    ]
    doubts = sorted((id for id in findings if findings[id].evidence < enough), key=lambda id: -findings[id].evidence)
    return verdicts + [Verdict(id, "conflicts", findings[id].reason) for id in doubts[:_MOST_CONFLICTS]]


def _compare(new: Statement, old: Statement, similarity: float | None) -> _Finding:
    pairs = [(ours, theirs) for ours in new.claims if not ours.unreal for theirs in old.claims]
    finding = max((_compare_claims(*pair, similarity) for pair in pairs), default=_Finding(Evidence.NONE))
    if finding.evidence == Evidence.WEAK and similarity is not None and similarity < RELATED:
        return _Finding(Evidence.NONE)
    if finding.evidence > Evidence.WEAK and not old.single:
        return _Finding(Evidence.WEAK, reason=f"{finding.reason}, but the earlier fact says more than that")
    return finding


def _compare_claims(new: Claim, old: Claim, similarity: float | None) -> _Finding:
    for rule, reason in _RULES:
        evidence = rule(new, old)
        if evidence > Evidence.WEAK and (new.hedged or new.additive or old.hedged or old.unreal):
            evidence = Evidence.WEAK
        if evidence != Evidence.NONE:
            return _Finding(evidence, "retracts" if new.negative else "replaces", reason)
    if not new.additive and doubtful(new, old, similarity):
        return _Finding(Evidence.WEAK, reason="it is about the same thing")
    return _Finding(Evidence.NONE)


def claims_one_thing(text: str) -> bool:
    """Whether contradicting one claim of the text leaves nothing of it true."""
    return read(text).single
