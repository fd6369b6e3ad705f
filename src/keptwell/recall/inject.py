"""The few facts, notes and episodes that bear on a prompt, or none.

Search offers its best even when that is poor. Here nobody asked, so a memory must clear a bar of its own.
"""

import math
from dataclasses import replace

from keptwell import limits
from keptwell.errors import InvalidInput
from keptwell.recall import episodes, prompts
from keptwell.recall.pool import CandidatePool
from keptwell.recall.query import ParsedQuery, Query, parse_query
from keptwell.recall.score import ScoredRow, ranked, without_zeros
from keptwell.recall.search import current_versions, hits, newer_first
from keptwell.records import STATEMENTS, Hit
from keptwell.scope.context import Context
from keptwell.text.clean import clean

MOST = 3
BAR_FOR_WORK, BAR_FOR_TALK = 0.26, 0.76
"""The score that a memory needs when the prompt is plainly work on the project, and when it plainly is not."""
PLAINLY_TALK, PLAINLY_WORK = 0.2, 0.75
SECOND_HAND_BAR = 0.55
"""Manuals and histories touch on everything, so their facts must be clear matches."""
EPISODE_BAR, SHORT_PROMPT_BAR, COMPANION_BAR = 0.44, 0.39, 0.36
"""The relevance that the best episode needs, and that the others need once it has cleared that."""
NEAR_BEST = 0.5
"""The share of the best score that the others must reach."""
WORD = 0.12
TOPIC = 0.26
_FIRST_HAND = ("user", "agent", "notes", "teammate")
_SECOND_HAND = ("document", "git", "assistant")
_SLIGHT_DOUBT, _GRAVE_DOUBT = 0.2, 0.4
_FEW_FACTS = 100
_FEW_TERMS = 8
_MOST_TERMS = 48


def context_for(context: Context, prompt: str) -> list[Hit]:
    """Current memories in scope `auto`, best first. What people said comes before what was drawn from text."""
    if not isinstance(prompt, str):
        raise InvalidInput(f"The prompt must be text, not {type(prompt).__name__}.")
    query = Query(clean(prompts.gist(prompt)), context.here(forms=STATEMENTS), limit=MOST)
    if not (terms := prompts.subject_terms(query.text)[:_MOST_TERMS]):
        return []
    parsed = replace(parse_query(context, query), terms=terms, by_keyword=True, period=None)
    doubt = _doubt(prompts.project_chance(query.text, parsed))
    bar = BAR_FOR_WORK + (BAR_FOR_TALK - BAR_FOR_WORK) * doubt
    # Only a request for work implies a topic. Nearly every page of a manual touches on one, so none counts there.
    implied = prompts.implied_terms(terms) if doubt < _GRAVE_DOUBT else set()
    with context.index.searching():
        found = _best(context, query, parsed, _FIRST_HAND, bar, implied)
        if work := _episodes(context, prompt, parsed, doubt):
            found = [*found[:1], work[0], *sorted(found[1:] + work[1:], key=lambda each: -each.relevance)]
        if len(found) < MOST and doubt < _SLIGHT_DOUBT:
            found += _best(context, query, parsed, _SECOND_HAND, SECOND_HAND_BAR, set())
    return hits(context, list({each.row.id: each for each in found}.values())[:MOST])


def _episodes(context: Context, prompt: str, parsed: ParsedQuery, doubt: float) -> list[ScoredRow]:
    """Earlier work of other sessions. Commits alone are too many and too terse to offer unasked."""
    where = context.here(origins=("assistant",), not_session=context.session)
    query = Query(clean(prompt[: limits.QUERY_CHARS]), where, MOST)
    found = ranked(episodes.score(context, query, parsed))
    terms = len(prompts.task_terms(parsed.text))
    if found and "latest work" in found[0].why:
        return found[:1]
    bar = (EPISODE_BAR if terms >= episodes.TASK_TERMS else SHORT_PROMPT_BAR) * (1 + doubt / 2)
    if terms < 2 or not any(each.relevance >= bar and len(each.matched) > 1 for each in found):
        return []
    return [each for each in found if each.relevance >= COMPANION_BAR][:MOST]


def _doubt(chance_of_work: float) -> float:
    """From 0 for a prompt that is plainly work to 1 for one that is plainly talk."""
    return min(max((PLAINLY_WORK - chance_of_work) / (PLAINLY_WORK - PLAINLY_TALK), 0.0), 1.0)


def _best(
    context: Context, query: Query, parsed: ParsedQuery, origins: tuple[str, ...], bar: float, implied: set[str]
) -> list[ScoredRow]:
    narrowed = replace(query, where=replace(query.where, origins=origins))
    pool = CandidatePool(context, narrowed, replace(parsed, terms=sorted({*parsed.terms, *implied}))).fill()
    # The more facts there are, the likelier it is that one looks related by chance.
    bar += 0.025 * math.log(min(max(pool.stated.rows / _FEW_FACTS, 1), 50))
    found = [each for each in _score(parsed, pool, implied) if each.score >= bar]
    found = current_versions(context, query, ranked(found))
    best = [each for each in found[:MOST] if each.score >= NEAR_BEST * found[0].score]
    return newer_first(context, query, best)


def _score(parsed: ParsedQuery, pool: CandidatePool, implied: set[str]) -> list[ScoredRow]:
    terms, rare = parsed.terms, max(pool.stated.rows / _FEW_FACTS, 1)
    # In a long prompt, some word or other is bound to match.
    dilution = min(1.0, _FEW_TERMS / len(terms)) ** 0.5
    meanings, scored = parsed.meanings(pool.rows), []
    for row in pool.rows.values():
        own = set(row.terms.split())
        # Steeper than BM25, because the project's own nouns are in many facts and in most prompts.
        rarities = [rare / max(pool.stated.frequencies.get(term, 0), rare) for term in terms if term in own]
        shared = min(sum(rarities), 2.5)
        why = {"keyword": WORD * shared * dilution, "topic": TOPIC * dilution * bool(own & implied)}
        if row.id in meanings:
            why["meaning"] = meanings[row.id]
        else:  # with no vector, the share of the prompt's words stands in for its meaning
            why["coverage"] = 0.6 * (len(rarities) / (len(terms) + 1)) ** 0.75
        scored.append(ScoredRow(row, min(1.0, max(0.0, sum(why.values()))), without_zeros(why)))
    return scored
