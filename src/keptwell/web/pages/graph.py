"""The entities and their relations, as a picture."""

from datetime import datetime
from typing import TYPE_CHECKING

from starlette.responses import Response

from keptwell.web.pages.memories import end_of_day
from keptwell.web.picture import draw
from keptwell.web.visit import Visit

if TYPE_CHECKING:
    from keptwell.graph.results import Relation

MOST_DRAWN = 80
MOST_LISTED = 14
_AROUND = 30
_SECOND_STEPS = 8


def show(visit: Visit) -> Response:
    graph, scope, at = visit.memory.graph, visit.scope, end_of_day(visit.given("at"), "day")
    relations = graph.query(limit=MOST_DRAWN + 1, scope=scope, at=at)
    partial = len(relations) > MOST_DRAWN
    chosen = graph.entity(visit.given("entity"), limit=_AROUND, scope=scope, at=at) if visit.given("entity") else None
    if chosen and partial:
        relations = chosen.relations + _beyond(visit, chosen.entity.id, chosen.relations, at)
    query = visit.given("q")
    matches = [] if chosen and partial else graph.search(query, limit=MOST_LISTED, scope=scope, at=at)
    mentioned = [] if partial else [each.entity for each in (*matches, chosen) if each]
    return visit.page(
        "graph.html",
        picture=draw(relations[:MOST_DRAWN], mentioned),
        partial=partial,
        chosen=chosen,
        matches=matches,
    )


def _beyond(visit: Visit, centre: int, relations: list["Relation"], at: datetime | None) -> list["Relation"]:
    """A few relations of each of the nearest neighbours, which give a chosen entity its setting."""
    neighbours = dict.fromkeys(end.id for each in relations for end in (each.subject, each.object) if end.id != centre)
    walks = (
        visit.memory.graph.traverse(each, limit=4, scope=visit.scope, at=at)
        for each in list(neighbours)[:_SECOND_STEPS]
    )
    return [step.relation for walk in walks for step in walk.steps if step.entity.id != centre]
