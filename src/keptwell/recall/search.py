"""The search pipeline."""

from keptwell.code.search import rank_code
from keptwell.graph.anchors.warnings import warnings_for
from keptwell.recall import deep, episodes, order
from keptwell.recall.gather import Pool
from keptwell.recall.query import Query, read
from keptwell.recall.score import relevant, score
from keptwell.recall.scored import Scored, ranked
from keptwell.recall.widen import with_related
from keptwell.records import Hit
from keptwell.scope import branches
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.store.filters import Filter


def search(context: Context, query: Query) -> list[Hit]:
    reading = read(context, query)
    with context.index.searching():
        pool = Pool(context, query, reading)
        work = episodes.score(context, query, reading)
        pool.fill()
        if code := rank_code(context, query.text, query.where, pool.rows.values()):
            pool.add(code.added)
        found = relevant(score(context, reading, pool) + work, pool)
        found = order.current_versions(context, query, found)
        if query.deep:
            found = deep.reread(context, query, found)
        if code:
            order.by_file(code, found)
        found = ranked(episodes.before_their_turns(context, query, found))
        found = order.facts_first(context, found)
        if query.use_graph:
            found = with_related(context, query, found)
        found = order.newer_first(context, query, found)
        page = hits(context, found[query.offset : query.offset + query.limit], query.where)
    return list(map(branches.view(context, None).show, page)) if query.where.history or query.where.at else page


def hits(context: Context, page: list[Scored], where: Filter | None = None) -> list[Hit]:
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
