"""The facts that a run, or a turn of chat, is given."""

from keptwell.recall.query import Query
from keptwell.recall.search import search
from keptwell.records import Hit
from keptwell.scope.context import Context

MOST_FACTS = 5
MAX_FACT = 1000
LEAST_RELEVANCE = 0.3


def relevant_facts(context: Context, *texts: str) -> list[Hit]:
    """Each text is searched by itself, so that a long one does not drown a short one."""
    where = context.here(forms=("fact",))
    hits = [hit for text in texts if text for hit in search(context, Query(text, where, MOST_FACTS))]
    kept = {hit.id: hit for hit in hits if hit.relevance >= LEAST_RELEVANCE and len(hit.text) <= MAX_FACT}
    return list(kept.values())[:MOST_FACTS]
