"""What the graph adds to a search."""

from collections.abc import Sequence

from keptwell.graph import lookup, traversal
from keptwell.graph.view import View
from keptwell.scope.context import Context
from keptwell.store import mentions
from keptwell.store.filters import Filter

MOST_STARTS = 5


def related_facts(context: Context, where: Filter, query: str, seeds: Sequence[int], limit: int) -> list[int]:
    """The facts that state relations near the entities of the query, or failing those, of its best hit.

    Nearest first, and all within the filter. A project is related to everything in it, so no walk passes through one.
    """
    view = View(context.db, where)
    starts = lookup.named_in(view, query) or view.entities(mentions.keys_in(context.db, seeds[:1]))
    frontier = [key for key, entity in starts.items() if entity.type != "project" or len(starts) == 1][:MOST_STARTS]
    found: dict[int, None] = {}
    for _ in range(2):
        steps = [step for key in frontier for step in traversal.neighbors(view, key, None, limit).steps]
        found |= dict.fromkeys(edge.memory_id for _, _, edge in steps)
        reached = view.entities(dict.fromkeys(key for key, _, _ in steps))
        frontier = [key for key, entity in reached.items() if entity.type != "project"][:limit]
    return list(found)[:limit]
