"""What waits for a person's judgement: conflicts, captured facts, stale memories, and the preview of a tidy."""

from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.responses import Response

from keptwell.web.visit import LONG, Visit

CONFLICTS_PER_PAGE = 10
CAPTURED: dict[str, Any] = {"form": "fact", "unconfirmed": True}


def conflicts(visit: Visit) -> Response:
    listed = _waiting(visit, visit.memory.conflicts, visit.memory.count_conflicts, CONFLICTS_PER_PAGE)
    return visit.page("conflicts.html", **listed, captured=_count_captured(visit))


def captured(visit: Visit) -> Response:
    listed = _waiting(visit, partial(visit.memory.recent, **CAPTURED), partial(visit.memory.count, **CAPTURED))
    return visit.page("captured.html", **listed, captured=listed["page"].total)


def stale(visit: Visit) -> Response:
    listed = _waiting(visit, visit.memory.stale, visit.memory.count_stale)
    return visit.page("stale.html", **listed, captured=_count_captured(visit))


def tidy(visit: Visit) -> Response:
    """Judging a large store takes long, so it is done by a button and not on every visit."""
    name, plan = visit.outcomes.previews.get(visit.memory.workspace, ("", None))
    lists = {key: visit.sliced(getattr(plan, key, []), key=key) for key in ("set_aside", "brought_back", "dismissed")}
    return visit.page("tidy.html", plan=plan, name=name, lists=lists, captured=_count_captured(visit))


def _waiting(visit: Visit, fetch: Callable[..., Any], count: Callable[..., int], size: int = LONG) -> dict[str, Any]:
    page = visit.counted(partial(fetch, scope=visit.scope), count(scope=visit.scope), size)
    return {"page": page, "elsewhere": visit.elsewhere(page.items, lambda: count(scope="global"))}


def _count_captured(visit: Visit) -> int:
    return visit.memory.count(scope=visit.scope, **CAPTURED)
