"""The scorer. A row's score is the sum of named parts, which is what `--why` prints."""

import math
import re
from dataclasses import dataclass, field

from keptwell.recall.gather import STATEMENTS, TOLD_WITHIN, Pool
from keptwell.recall.query import Query, Reading
from keptwell.records import TRUSTED
from keptwell.scope.context import Context
from keptwell.store import usage
from keptwell.store.candidates import Candidate
from keptwell.text import bm25
from keptwell.text.terms import query_terms
from keptwell.text.times import now_micros, to_micros

KEYWORD = 1.0
MEANING = 1.0
NEIGHBOURS = {-2: 0.15, -1: 0.3, 1: 0.2, 2: 0.1}
"""The share that a turn takes of the match this many places from it. An answer follows its question."""
SAME_SESSION = 0.3
SPEAKER = 0.3
PERIOD = 0.4
STATED = 0.15
ACTIVATION = 0.02
USED_TOGETHER = 0.015
_DAY = 86_400e6


@dataclass(slots=True)
class Scored:
    row: Candidate
    relevance: float
    why: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return sum(self.why.values())


def score(context: Context, query: Query, reading: Reading, pool: Pool) -> list[Scored]:
    speakers = _named_speakers(query.text, pool)
    # Whose turn it is counts apart. As a keyword, a name mostly finds the turns that address that person.
    names = {term for speaker in speakers for term in query_terms(speaker)}
    terms = [term for term in reading.terms if term not in names] or reading.terms
    scored = _matches(context, reading, pool, terms if reading.by_keyword else [])
    _add_conversation(scored)
    for each in scored:
        row = each.row
        if row.speaker in speakers:
            each.why["speaker"] = SPEAKER
        if reading.period and (closeness := _closeness(row, reading)):
            each.why["period"] = PERIOD * closeness
            each.relevance = max(each.relevance, closeness / 2)
        if row.form in STATEMENTS and row.origin in (*TRUSTED, "notes"):
            each.why["stated"] = STATED
        if row.uses:
            idle_days = max(now_micros() - (row.used_at or 0), 0) / _DAY
            each.why["activation"] = ACTIVATION * row.uses / (row.uses + 2) * (1 + math.exp(-idle_days / 30)) / 2
    _add_used_together(context, scored)
    return scored


def _matches(context: Context, reading: Reading, pool: Pool, terms: list[str]) -> list[Scored]:
    # A term that no row has counts as much as the rarest, so that one shared word of a long query means little.
    weights = {term: bm25.weight(pool.frequencies[term] or 1, pool.searched) for term in terms}
    total, average = sum(weights.values()) or 1.0, pool.total_length / max(pool.searched, 1) or 1.0
    needles = [(f" {term} ", weight / total) for term, weight in weights.items() if pool.frequencies[term]]
    cosines = {} if reading.vector is None else context.index.similarities(reading.model, reading.vector, [*pool.rows])
    keywords, coverage = {}, {}
    for row in pool.rows.values():
        padded = f" {row.terms} "
        found = [(padded.count(needle), share) for needle, share in needles if needle in padded]
        keywords[row.id] = sum(share * bm25.saturation(count, row.length / average) for count, share in found)
        coverage[row.id] = sum(share for _, share in found)
    meanings = {each: (cosine - reading.floor) / (1 - reading.floor) for each, cosine in cosines.items()}
    # The root lifts the best match of a wordy query without making much of a poor one.
    scale = math.sqrt(max(keywords.values(), default=0)) or 1.0
    scored = []
    for row in pool.rows.values():
        keyword, meaning = keywords[row.id] / scale, meanings.get(row.id)
        why = {"keyword": KEYWORD * keyword} if keyword else {}
        if meaning is not None:
            why["meaning"] = MEANING * meaning
        elif meanings:  # its vector is still to come
            why["meaning"] = MEANING * min(coverage[row.id], max(meanings.values()))
        scored.append(Scored(row, _relevance(coverage[row.id], meaning), why))
    return scored


def _relevance(coverage: float, meaning: float | None) -> float:
    """Either most of the query's words or its meaning is enough; a little of both adds up."""
    if meaning is None:
        return min(1.0, math.sqrt(coverage) * 0.9)
    return max(0.0, min(1.0, max(coverage * 0.65, meaning, meaning * 0.85 + coverage * 0.4)))


def _add_conversation(scored: list[Scored]) -> None:
    turns = {(each.row.session, each.row.position): each for each in scored if each.row.form == "turn"}
    if not turns:
        return
    own = {place: (max(each.score, 0.0), each.relevance) for place, each in turns.items()}
    best: dict[str | None, float] = {}
    for (session, _), (match, _) in own.items():
        best[session] = max(best.get(session, 0.0), match)
    # Other forms have no neighbours to gain from, so a turn's parts are scaled to stay comparable with them.
    scale = 1 / (1 + SAME_SESSION + sum(NEIGHBOURS.values()) / 2)
    for (session, position), each in turns.items():
        near = [
            (share, own[place])
            for step, share in NEIGHBOURS.items()
            if (place := (session, (position or 0) + step)) in own
        ]
        each.why["conversation"] = SAME_SESSION * best[session] + sum(share * match for share, (match, _) in near)
        each.why = {name: part * scale for name, part in each.why.items()}
        each.relevance = max([each.relevance, *(relevance * 0.7 for _, (_, relevance) in near)])


def _named_speakers(text: str, pool: Pool) -> set[str]:
    """Those of the speakers whom the query names. Roles are ordinary words too, and name nobody."""
    speakers = {row.speaker for row in pool.rows.values() if row.speaker and row.speaker.lower() not in ROLES}
    return {name for name in speakers if re.search(rf"(?<!\w){re.escape(name.split()[0])}(?!\w)", text, re.I)}


ROLES = frozenset({"user", "assistant", "system", "tool", "human", "agent"})


def _closeness(row: Candidate, reading: Reading) -> float:
    """1 within the period, falling to 0 over the days after it."""
    assert reading.period
    if row.form == "chunk" or row.valid_from < to_micros(reading.period.start):
        return 0.0
    late = max(row.valid_from - to_micros(reading.period.end), 0)
    return max(0.0, 1 - late / (TOLD_WITHIN.total_seconds() * 1e6))


def _add_used_together(context: Context, scored: list[Scored]) -> None:
    leader = max(scored, key=lambda each: each.score, default=None)
    if leader and leader.row.uses:
        times = usage.together(context.db, leader.row.id)
        for each in scored:
            if count := times.get(each.row.id):
                room = leader.score - each.score  # a companion never overtakes what it accompanies
                each.why["used together"] = min(USED_TOGETHER * count / (count + 1), room / 2)
