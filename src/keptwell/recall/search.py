"""The search pipeline, and the memories nearest to one memory."""

from dataclasses import replace

from keptwell.code.search import rank_code
from keptwell.graph.anchors import warnings_for
from keptwell.recall import episodes, order, rerank
from keptwell.recall.pool import CandidatePool
from keptwell.recall.query import Query, parse_query
from keptwell.recall.score import ScoredRow, ranked, score
from keptwell.records import Hit, Record
from keptwell.scope import branches
from keptwell.scope.context import Context
from keptwell.store import candidates, memories
from keptwell.store.filters import Filter


def search(context: Context, query: Query) -> list[Hit]:
    parsed = parse_query(context, query)
    with context.index.searching():
        pool = CandidatePool(context, query, parsed)
        work = episodes.score(context, query, parsed)
        pool.fill()
        if code := rank_code(context, query.text, query.where, pool.rows.values()):
            pool.add(code.added)
        found = score(context, query, parsed, pool, work)
        found = order.current_versions(context, query, found)
        if query.deep:
            found = rerank.rerank(context, query, found)
        if code:
            order.by_file(code, found)
        found = ranked(episodes.before_their_turns(context, query, found))
        found = order.facts_first(context, found)
        if query.use_graph:
            found = order.with_related(context, query, found)
        found = order.newer_first(context, query, found)
        page = hits(context, found[query.offset : query.offset + query.limit], query.where)
    return list(map(branches.view(context, None).show, page)) if query.where.history or query.where.at else page


def hits(context: Context, page: list[ScoredRow], where: Filter | None = None) -> list[Hit]:
    scored = {each.row.id: each for each in page}
    records = memories.load(context.db, scored)
    facts = [each.id for each in records if each.form == "fact"]
    rivals = branches.rivals(context, facts, where)
    warnings = warnings_for(context, records)
    return [
        Hit(
            **record.as_dict(),
            score=round(scored[record.id].score, 5),
            relevance=round(scored[record.id].relevance, 3),
            why={name: round(part, 5) for name, part in scored[record.id].why.items()},
            conflicts=rivals.get(record.id, []),
            warnings=warnings.get(record.id, []),
        )
        for record in records
    ]


def neighbors(context: Context, record: Record, limit: int) -> list[Hit]:
    """The memories nearest to one memory, in any project."""
    query = Query(record.text[:2000], replace(context.everywhere(), hidden=(record.id,)), limit)
    parsed = parse_query(context, query)
    if parsed.vector is None:
        return search(context, query)
    cosines = parsed.cosines(parsed.nearest(query.where, limit))
    rows = sorted(candidates.load(context.db, list(cosines)), key=lambda row: -cosines[row.id])
    return hits(context, [ScoredRow(row, max(cosines[row.id], 0.0), {"meaning": cosines[row.id]}) for row in rows])
