"""The stage of a search that `use_graph` adds."""

from keptwell.graph.expand import related_facts
from keptwell.recall.query import Query
from keptwell.recall.scored import Scored, ranked
from keptwell.scope.context import Context
from keptwell.store import candidates

RELATED = 0.25
"""The relevance of a fact that only the graph found."""
_STEP = 1e-4


def with_related(context: Context, query: Query, found: list[Scored]) -> list[Scored]:
    """The best direct hits keep the first half of the page. Facts about related entities may take the second."""
    direct = found[: (query.limit + 1) // 2]
    seeds = [each.row.id for each in direct]
    related = related_facts(context, query.where, query.text, seeds, query.offset + 2 * query.limit)
    related = [each for each in related if each not in seeds]
    rows = {row.id: row for row in candidates.load(context.db, related)}
    scored = {each.row.id: each for each in found}
    top, bottom = (direct[-1].score, found[-1].score) if found else (RELATED, RELATED)
    for rank, memory_id in enumerate(filter(rows.__contains__, related)):
        entry = scored.setdefault(memory_id, Scored(rows[memory_id], RELATED))
        wanted = (top if rank < query.limit // 2 else bottom) - (rank + 1) * _STEP
        if wanted > entry.score or not entry.why:
            entry.why["graph"] = wanted - entry.score
    return ranked(list(scored.values()))
