"""A turn is understood by what surrounds it: "Yes, last Friday" answers a question that it does not repeat."""

import math
import re
from collections.abc import Iterable

from keptwell.recall.scored import Scored
from keptwell.store.candidates import Candidate
from keptwell.text.periods import DAYS_IN, MONTHS, WEEKDAYS
from keptwell.text.terms import query_terms

# Pairs are weights of the keyword and the meaning score. A turn's sum to about 1, as a fact's or a chunk's own do.
OWN = (0.27, 0.5)
NEIGHBOURS = {-2: (0.035, 0.11), -1: (0.1, 0.28), 1: (0.07, 0.09), 2: (0.035, 0.02)}
BEST_IN_SESSION = (0.28, 0.14)
SESSION_COVERAGE = 0.28
SPEAKER = 0.33
SUBSTANCE = 0.11
"""For each factor of e in length, up to `_FULL_TERMS`: a few words are seldom the answer."""
TELLS_WHEN, TELLS_OF_AN_EVENT = 0.37, 0.08
"""For a turn that gives a time, if the query asks for one and if it does not."""
ROLES = frozenset({"user", "assistant", "system", "tool", "human", "agent"})

_BORROWED = 0.7
_FULL_TERMS = 30
_UNSCORED = (0.0, 0.2)
_ASKS_WHEN = re.compile(r"\W*(?:when|how long|since when|(?:on |in )?(?:what|which) (?:date|day|month|year))\b", re.I)
_TIME_TERMS = frozenset(
    query_terms(" ".join(["yesterday today tomorrow tonight ago last next recently", *DAYS_IN, *WEEKDAYS, *MONTHS]))
) - {"may", "day"}


def named_speakers(text: str, rows: Iterable[Candidate]) -> set[str]:
    """Those of the speakers whom the query names. Roles are ordinary words too, and name nobody."""
    speakers = {row.speaker for row in rows if row.speaker and row.speaker.lower() not in ROLES}
    return {name for name in speakers if _mention(name).search(text)}


def in_first_person(text: str, speakers: set[str]) -> str:
    """The query as the speakers would put it, since nobody tells of themselves by name."""
    for name in sorted(speakers):
        text = _mention(name).sub(lambda match: "my" if match["possessive"] else "I", text)
    return text


def _mention(name: str) -> re.Pattern[str]:
    first, *others = map(re.escape, name.split())
    surname = "".join(rf"(?:\s+{each})?" for each in others)
    return re.compile(rf"(?<!\w){first}{surname}(?P<possessive>['’]s)?(?!\w)", re.I)


def rescore(turns: list[Scored], text: str, speakers: set[str], shares: dict[str, float]) -> None:
    """Add to each turn's own match those of its neighbours and its session. `shares` weighs the query's terms."""
    own = {_place(each): (each.why.get("keyword", 0.0), each.why.get("meaning", 0.0), each.relevance) for each in turns}
    sessions = _session_scores(turns, shares)
    unscored = (*(_UNSCORED if any("meaning" in each.why for each in turns) else (0.0, 0.0)), 0.0)
    tells_when = TELLS_WHEN if _ASKS_WHEN.match(text) else TELLS_OF_AN_EVENT
    for each in turns:
        row, (session, position) = each.row, _place(each)
        each.why = {name: part * OWN[name == "meaning"] for name, part in each.why.items()}
        beside = borrowed = 0.0
        for step, (by_keyword, by_meaning) in NEIGHBOURS.items():
            keyword, meaning, relevance = own.get((session, position + step), unscored)
            beside += by_keyword * keyword + by_meaning * meaning
            if relevance > borrowed:
                borrowed = relevance
        each.relevance = max(each.relevance, borrowed * _BORROWED)
        each.why["neighbours"], each.why["session"] = beside, sessions[session]
        if row.length < _FULL_TERMS:
            each.why["brevity"] = SUBSTANCE * math.log((row.length + 1) / (_FULL_TERMS + 1))
        if row.speaker in speakers:
            each.why["speaker"] = SPEAKER
        if not _TIME_TERMS.isdisjoint(row.terms.split()):
            each.why["tells when"] = tells_when


def _session_scores(turns: list[Scored], shares: dict[str, float]) -> dict[str | None, float]:
    sessions: dict[str | None, list[Scored]] = {}
    for each in turns:
        sessions.setdefault(each.row.session, []).append(each)
    return {
        session: BEST_IN_SESSION[0] * max(each.why.get("keyword", 0.0) for each in members)
        + BEST_IN_SESSION[1] * max(each.why.get("meaning", 0.0) for each in members)
        + SESSION_COVERAGE * math.fsum(shares[term] for term in {term for each in members for term in each.matched})
        for session, members in sessions.items()
    }


def _place(scored: Scored) -> tuple[str | None, int]:
    return scored.row.session, scored.row.position or 0
