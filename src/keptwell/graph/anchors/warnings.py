"""Saying which memories name code that has been renamed or is gone."""

from collections.abc import Sequence
from dataclasses import dataclass

from keptwell.graph.anchors.checkout import Checkout, OutOfTime
from keptwell.graph.anchors.judging import judge
from keptwell.graph.anchors.tying import checkout_of
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import anchors, checkouts, memories
from keptwell.store.anchors import Anchor
from keptwell.store.filters import Filter
from keptwell.text.clean import one_line

SEARCH_SECONDS = 2.0
LISTING_SECONDS = 20.0
_BATCH = 200


@dataclass(frozen=True, slots=True)
class Tie:
    """A file or a symbol that a memory names, as the caller's checkout shows it."""

    kind: str
    name: str
    path: str | None
    warning: str | None
    """None while it is there under that name."""
    lost: bool
    """It is not there under any name."""


def ties(context: Context, record: Record) -> list[Tie]:
    return _ties(context, checkout_of(context, SEARCH_SECONDS), [record]).get(record.id, [])


def warnings_for(context: Context, records: Sequence[Record], seconds: float = SEARCH_SECONDS) -> dict[int, list[str]]:
    """By memory id. Only the caller's own project is judged, and what git cannot tell in time is passed over."""
    found = _ties(context, checkout_of(context, seconds), records)
    return {memory_id: warnings for memory_id, each in found.items() if (warnings := _warnings(each))}


def adrift(context: Context, where: Filter, limit: int) -> list[tuple[Record, list[str]]]:
    """The memories within the filter whose code is no longer here under any name, oldest first."""
    checkout = checkout_of(context, LISTING_SECONDS)
    ids = anchors.anchored(context.db, where, context.project.uid) if checkout else []
    stale: list[tuple[Record, list[str]]] = []
    for start in range(0, len(ids), _BATCH):
        records = memories.load(context.db, ids[start : start + _BATCH])
        found = _ties(context, checkout, records)
        stale += [(each, _warnings(found[each.id])) for each in records if any(t.lost for t in found.get(each.id, []))]
        if len(stale) >= limit:
            break
    return stale[:limit]


def _ties(context: Context, checkout: Checkout | None, records: Sequence[Record]) -> dict[int, list[Tie]]:
    ours = {record.id: record for record in records if record.project == context.project.uid}
    found: dict[int, list[Tie]] = {}
    if checkout is None or not ours:
        return found
    for anchor in [*anchors.of(context.db, list(ours)), *_files_read(context, list(ours.values()))]:
        try:
            fate = judge(checkout, anchor, ours[anchor.memory_id])
        except OutOfTime:
            continue
        if fate.state != "unknown":
            tie = Tie(anchor.kind, anchor.name, fate.path, fate.warning(anchor.name), fate.state in ("gone", "absent"))
            found.setdefault(anchor.memory_id, []).append(tie)
    return found


def _files_read(context: Context, records: Sequence[Record]) -> list[Anchor]:
    """What came from a file of the project is tied to that file, which may go before the next refresh."""
    sources = {record.id: record.source for record in records if record.origin == "document" and record.source}
    paths = checkouts.paths_of(context.db, list(set(sources.values()))) if sources else {}
    return [Anchor(each, "file", paths[uid], None, paths[uid]) for each, uid in sources.items() if uid in paths]


def _warnings(found: Sequence[Tie]) -> list[str]:
    return list(dict.fromkeys(one_line(tie.warning) for tie in found if tie.warning))
