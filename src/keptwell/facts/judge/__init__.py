"""Decide what a new fact does to the facts near it, from their texts alone.

Retiring or merging a true fact is the worst outcome, so both need strong evidence: the same words, an explicit switch
or negation, or a new value for something that has only one. A possible conflict needs the same subject and attribute
with another value, or a denial. Closeness of meaning is never enough. Rules compare tidy clauses, and the pair
model has the last word on whatever reads as a person's remark.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from keptwell.english import Claim, Statement, read
from keptwell.facts.judge.amounts import is_amount, remeasured
from keptwell.facts.judge.conflicts import holds_elsewhere, is_edited_copy, may_be_namesakes, rivals
from keptwell.facts.judge.evidence import VAGUE, Evidence, roots
from keptwell.facts.judge.repeats import repeats
from keptwell.facts.judge.values import changed, displaced, handed_over, negated, switched
from keptwell.text.keys import fingerprint
from keptwell.text.products import JOBS, RIVALS

Relation = Literal["same", "replaces", "retracts", "conflicts"]
Model = Callable[[str, str], float | None]
"""Given a fact and a later remark: the chance that the remark makes the fact untrue, or None if it cannot tell."""
_Weigh = Callable[[], float | None]
"""The model, with its two texts given."""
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


def _compare(new: Statement, old: Statement, similarity: float | None, weigh: _Weigh) -> _Finding:
    ours, theirs = [claim for claim in new.claims[:_MOST_CLAIMS] if not claim.unreal], old.claims[:_MOST_CLAIMS]
    findings = [_by_rules(one, other, similarity, simple=new.simple and old.simple) for one in ours for other in theirs]
    best = max(findings, default=_NOTHING)
    if new.label and old.label and not new.tells_news:
        if best.evidence <= Evidence.WEAK or not old.single:
            best = _NOTHING
        elif sum(not phrase.after_verb for phrase in theirs[0].clause.phrases) < 2:
            best = best._replace(evidence=Evidence.WEAK)  # with no subject of its own, "Port: 80" fits any heading
    elif new.is_remark and (new.tells_news or old.single) and not (old.label and best.evidence == Evidence.NONE):
        evidence = _corrected(new, old, similarity, best.evidence, weigh)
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
    rules = _RULES if new.old or ours.traits & theirs.traits else ()
    rulings = ((rule(new, old), reason) for rule, reason in rules)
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


# Decide whether a remark in loose speech ends an earlier fact.
#
# Speech spreads one change over fragments and asides, and what looks like a correction is often about a neighbouring
# thing. Rules cannot follow that, so the pair model weighs it. Without the model, only a change that is told in one
# plain clause retires a fact.

# The chance that it takes to retire a fact, to let the rules do so on one clause, and to flag it.
SURE, CONFIRMING, DOUBTFUL = 0.992, 0.3, 0.5
# How close in meaning the two must be for the model to read them: brief news beside a fact of one claim, and any other
# remark; and to be flagged unread.
_READ_NEWS, _READ_REMARK, _FLAG_UNREAD = 0.15, 0.3, 0.4
_MOST_WORDS = 45
"""Of a remark that retires a fact. The model has learnt from none that is longer."""


def _corrected(
    new: Statement, old: Statement, similarity: float | None, by_clauses: Evidence, weigh: _Weigh
) -> Evidence:
    """How surely a remark ends the earlier fact, given what its clauses show one by one."""
    by_rules = by_clauses > Evidence.WEAK
    needed = _READ_NEWS if new.tells_news and new.is_brief and old.single else _READ_REMARK
    is_far = similarity is not None and similarity < needed
    if not by_rules and (is_far or old.prose.endswith("?") or not old.claims):
        return by_clauses
    if (chance := weigh()) is None:
        return _without_a_model(new, old, similarity, by_clauses)
    if by_rules and _is_plain(new) and chance >= CONFIRMING:
        return by_clauses
    is_told = not all(claim.unreal for claim in new.claims) and new.prose.count(" ") < _MOST_WORDS
    if chance >= SURE and is_told:
        return max(by_clauses, Evidence.LIKELY)
    return Evidence.WEAK if chance >= DOUBTFUL else min(by_clauses, Evidence.WEAK)


def _is_plain(remark: Statement) -> bool:
    """Whether the rules can read all of it. News in several clauses often confines the change in one of them."""
    return len(remark.claims) == 1 or not remark.tells_news


def _without_a_model(new: Statement, old: Statement, similarity: float | None, by_clauses: Evidence) -> Evidence:
    first = new.claims[0]
    # In "the canary bakes for 30 minutes now, not 5", the 5 may be any number of the canary's.
    is_bare_number = first.change == "contrast" and first.old and all(map(is_amount, first.old.words))
    # In "dropped Fastly for DNS", what follows "for" may be a job and no successor, unless it is of the same sort.
    came, went = (
        {sort for word in each.words for sort in word.sorts} & JOBS if each else set()
        for each in (first.new, first.old)
    )
    may_name_a_job = first.change == "replacement" and " for " in new.prose and went and not came & went
    if _is_plain(new) and (first.old or by_clauses != Evidence.NONE) and not (is_bare_number or may_name_a_job):
        return by_clauses
    shared = roots(new.whole.keys - VAGUE) & roots(old.whole.keys)
    is_close = len(shared) > 1 if similarity is None else similarity >= _FLAG_UNREAD
    is_news = new.tells_news and new.is_brief and not all(each.unreal or each.additive for each in new.claims)
    return Evidence.WEAK if is_close and is_news else min(by_clauses, Evidence.WEAK)
