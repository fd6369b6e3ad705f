"""The inbox: what waits for a person's judgement."""

from starlette.responses import Response

from keptwell.web import paging
from keptwell.web.visit import Visit

CONFLICTS_PER_PAGE = 10


def conflicts(visit: Visit) -> Response:
    memory, scope = visit.memory, visit.scope
    page = paging.counted(
        visit,
        lambda limit, offset: memory.conflicts(limit, offset=offset, scope=scope),
        memory.count_conflicts(scope=scope),
        CONFLICTS_PER_PAGE,
    )
    return visit.page("conflicts.html", page=page, captured=_count_captured(visit))


def captured(visit: Visit) -> Response:
    memory, scope, total = visit.memory, visit.scope, _count_captured(visit)
    page = paging.counted(
        visit,
        lambda limit, offset: memory.recent(limit, offset=offset, scope=scope, form="fact", unconfirmed=True),
        total,
    )
    return visit.page("captured.html", page=page, captured=total)


def stale(visit: Visit) -> Response:
    page = paging.ranked(visit, lambda count: visit.memory.stale(count, scope=visit.scope))
    return visit.page("stale.html", page=page, captured=_count_captured(visit))


def _count_captured(visit: Visit) -> int:
    return visit.memory.count(scope=visit.scope, form="fact", unconfirmed=True)
