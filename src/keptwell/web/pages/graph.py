"""The entities and their relations, as a picture."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from starlette.responses import Response

from keptwell.web.drawing import draw
from keptwell.web.visit import LONG, SHORT, Visit, end_of_day

if TYPE_CHECKING:
    from keptwell.graph.results import Relation

MOST_DRAWN = 80
LISTED = 14
_SECOND_STEPS = 8


def show(visit: Visit) -> Response:
    graph, at = visit.memory.graph, end_of_day(visit.given("at"), "day")
    view: dict[str, Any] = {"scope": visit.scope, "at": at}
    drawn = graph.query(limit=MOST_DRAWN + 1, **view)
    is_partial, query = len(drawn) > MOST_DRAWN, visit.given("q")
    shown: dict[str, Any] = {"chosen": None}
    if entity := visit.given("entity"):
        chosen = graph.entity(entity, limit=1, **view)
        relations = visit.with_total(partial(graph.relations_of, entity, **view), LONG, "relations")
        memories = visit.with_total(partial(graph.memories_of, entity, **view), SHORT, "memories")
        shown, mentioned = {"chosen": chosen, "relations": relations, "memories": memories}, [chosen.entity]
        if is_partial:
            drawn = [*relations.items, *_beyond(visit, chosen.entity.id, list(relations.items), at)]
    else:
        matches = shown["matches"] = visit.with_total(partial(graph.browse, query, **view), LISTED, "matches")
        mentioned = [] if is_partial else [each.entity for each in matches.items if each.memories]
        shown["hidden"] = graph.browse(query, limit=1, scope=visit.scope)[1] if at and not matches.items else 0
        shown["elsewhere"] = visit.elsewhere(matches.items, lambda: graph.browse(query, limit=1, scope="global")[1])
    if at:  # on that day, nothing in it had ended yet
        drawn = [replace(each, valid_to=None, current=True) for each in drawn]
    return visit.page("graph.html", **shown, picture=draw(drawn[:MOST_DRAWN], mentioned), partial=is_partial, day=at)


def _beyond(visit: Visit, centre: int, relations: list["Relation"], at: datetime | None) -> list["Relation"]:
    """A few relations of each of the nearest neighbours, which give a chosen entity its setting."""
    neighbours = dict.fromkeys(end.id for each in relations for end in (each.subject, each.object) if end.id != centre)
    walks = (
        visit.memory.graph.traverse(each, limit=4, scope=visit.scope, at=at)
        for each in list(neighbours)[:_SECOND_STEPS]
    )
    return [step.relation for walk in walks for step in walk.steps if step.entity.id != centre]
