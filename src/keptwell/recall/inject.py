"""The few facts and notes that bear on a prompt, or none.

Search offers its best even when that is poor. Here nobody asked, so a memory must clear a bar of its own.
"""

from dataclasses import replace

from keptwell.errors import InvalidInput
from keptwell.recall import order, prompts
from keptwell.recall.gather import STATEMENTS, Pool, gather
from keptwell.recall.query import Query, Reading, read
from keptwell.recall.scored import Scored
from keptwell.recall.search import hits
from keptwell.recall.topics import implied_terms
from keptwell.records import Hit
from keptwell.scope.context import Context
from keptwell.text import bm25
from keptwell.text.clean import clean

MOST = 3
BARS = {"project": 0.31, "unclear": 0.46, "elsewhere": 0.62}
"""The score that a memory needs, by what the prompt is after."""
SECOND_HAND = 0.06
"""Taken off what was drawn from documents, commits and an assistant's prose."""
NEAR_BEST = 0.7
"""The share of the best score that the others must reach."""
WORD = 0.14
TOPIC = 0.15
_FEW_TERMS = 8


def context_for(context: Context, prompt: str) -> list[Hit]:
    """Current facts and notes in scope `auto`, best first."""
    if not isinstance(prompt, str):
        raise InvalidInput(f"The prompt must be text, not {type(prompt).__name__}.")
    query = Query(clean(prompts.gist(prompt)), context.here(forms=STATEMENTS), limit=MOST)
    terms = prompts.subject_terms(query.text)
    if not terms:
        return []
    reading, implied = read(context, query), implied_terms(terms)
    pool = gather(context, query, replace(reading, terms=[*{*terms[:48], *implied}], by_keyword=True, period=None))
    bar = BARS[prompts.aim(query.text)]
    found = [each for each in _score(context, query, reading, pool, terms, implied) if each.score >= bar]
    found = order.current_versions(context, query, order.ranked(found))
    found = [each for each in found[:MOST] if each.score >= NEAR_BEST * found[0].score]
    return hits(context, order.newer_first(context, query, found)[:MOST])


def _score(
    context: Context, query: Query, reading: Reading, pool: Pool, terms: list[str], implied: set[str]
) -> list[Scored]:
    rarest = bm25.weight(1, pool.searched)
    # In a long prompt, some word or other is bound to match.
    dilution = min(1.0, _FEW_TERMS / len(terms)) ** 0.5
    meanings = _meanings(context, query, reading, pool)
    scored = []
    for row in pool.rows.values():
        own = set(row.terms.split())
        rarities = [bm25.weight(pool.frequencies[term] or 1, pool.searched) / rarest for term in terms if term in own]
        why = {"keyword": WORD * min(sum(rarities), 2.5) * dilution, "topic": TOPIC * dilution * bool(own & implied)}
        if row.id in meanings:
            why["meaning"] = meanings[row.id]
        else:  # with no vector, the share of the prompt's words stands in for its meaning
            why["coverage"] = 0.6 * (len(rarities) / (len(terms) + 1)) ** 0.75
        if row.origin in ("document", "git", "assistant"):
            why["second hand"] = -SECOND_HAND
        scored.append(Scored(row, min(1.0, max(0.0, sum(why.values()))), {k: part for k, part in why.items() if part}))
    return scored


def _meanings(context: Context, query: Query, reading: Reading, pool: Pool) -> dict[int, float]:
    # The default model knows English. To it, any two texts in another script look alike.
    is_foreign = sum(character > "\u024f" and character.isalpha() for character in query.text) > len(query.text) / 4
    if reading.vector is None or not pool.rows or (is_foreign and "all-minilm" in reading.model.lower()):
        return {}
    cosines = context.index.similarities(reading.model, reading.vector, [*pool.rows])
    return {each: (cosine - reading.floor) / (1 - reading.floor) for each, cosine in cosines.items()}
