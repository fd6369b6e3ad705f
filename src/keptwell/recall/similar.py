"""The memories nearest to one memory, in any project."""

from dataclasses import replace

from keptwell.recall.query import Query, read
from keptwell.recall.scored import Scored
from keptwell.recall.search import hits, search
from keptwell.records import Hit, Record
from keptwell.scope.context import Context
from keptwell.store import candidates


def neighbors(context: Context, record: Record, limit: int) -> list[Hit]:
    query = Query(record.text[:2000], replace(context.everywhere(), hidden=(record.id,)), limit)
    reading = read(context, query)
    if reading.vector is None:
        return search(context, query)
    ids = context.index.nearest(reading.model, reading.vector, query.where, limit)
    cosines = context.index.similarities(reading.model, reading.vector, ids)
    rows = sorted(candidates.load(context.db, list(cosines)), key=lambda row: -cosines[row.id])
    return hits(context, [Scored(row, max(cosines[row.id], 0.0), {"meaning": cosines[row.id]}) for row in rows])
