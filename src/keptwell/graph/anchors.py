"""Tie memories to the files and symbols that they name, and say which are renamed or gone in this checkout."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from keptwell import git
from keptwell.graph.names import Name
from keptwell.graph.renames import UNKNOWN, CodeStatus, defines, follow_file, follow_symbol
from keptwell.graph.working_tree import WorkingTree
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import checkouts, graph, memories
from keptwell.store.filters import Filter
from keptwell.store.graph import Anchor
from keptwell.text.clean import one_line

# The status of one anchor, cheaply enough for every search.

TRUSTED_SECONDS = 10.0
"""How long "not here" is believed while HEAD and the index stay the same: an edit to any file could undo it."""

_OF_REMOVAL = re.compile(r"\b(?:removed|deleted|dropped|renamed|moved|replaced|gone|no longer|used to)\b", re.I)


@dataclass
class _Judgement:
    status: CodeStatus = UNKNOWN
    at: float = float("-inf")


@lru_cache(maxsize=5_000)
def _last_judgement(*key: object) -> _Judgement:
    """The same key gives the same object, which the caller brings up to date."""
    return _Judgement()


def status_of(tree: WorkingTree, anchor: Anchor, record: Record) -> CodeStatus:
    """Git is run only for what is no longer where it was last seen. Raises `git.Unavailable`."""
    seen = CodeStatus("present", anchor.path or anchor.name if anchor.kind == "file" else anchor.name, anchor.path)
    if _still_there(tree, anchor, seen):
        return seen
    if tree.head is None:
        return CodeStatus("absent", anchor.name, anchor.path) if anchor.path and anchor.kind == "file" else UNKNOWN
    last = _last_judgement(*tree.state, *anchor[1:], anchor.base or record.at)
    status, is_fresh = last.status, time.monotonic() - last.at < TRUSTED_SECONDS
    was_found = status.state in ("present", "renamed")
    if not (was_found or is_fresh) or was_found != _still_there(tree, anchor, status):
        # A file that was seen at no known commit is looked for in all history, since a commit's date may mislead.
        is_undated = anchor.kind == "file" and anchor.path and not anchor.base
        base = None if is_undated else tree.baseline(anchor.base, record.at)
        status = (follow_file if anchor.kind == "file" else follow_symbol)(tree, anchor.name, anchor.path, base)
        last.status, last.at = status, time.monotonic()
    # A memory that tells of a removal, and was never seen with the thing in place, is not made stale by it.
    told = anchor.path is None and status.state != "present" and _OF_REMOVAL.search(record.text)
    return UNKNOWN if told else status


def _still_there(tree: WorkingTree, anchor: Anchor, status: CodeStatus) -> bool:
    if status.path is None:
        return False
    return tree.has(status.path) if anchor.kind == "file" else defines(tree, status.path, status.name)


# Tying a new memory to the files and symbols that it names.

MOST_ANCHORS = 20
SAID_JUST_NOW = timedelta(minutes=10)
"""What was said earlier than this may have been about another commit."""
WRITE_SECONDS = 1.0
JOB_SECONDS = 60.0


def tree_of(context: Context, seconds: float) -> WorkingTree | None:
    """The working tree that the caller is in, if it is that of the context's project."""
    folder = context.project.folder
    if folder is None or context.project.kind not in ("git", "folder"):
        return None
    return WorkingTree(Path(folder), seconds) if Path(folder).is_dir() else None


def tie(context: Context, record: Record, names: Sequence[Name]) -> None:
    """Note the names and the current commit. Whatever needs git to look is left to a job."""
    code = [name for name in names if name.type == "symbol" or _stays_inside(name.text)]
    tree = tree_of(context, WRITE_SECONDS) if code and record.project == context.project.uid else None
    if tree is None:
        return
    base = None
    if record.recorded_at - record.at < SAID_JUST_NOW:
        with suppress(git.Unavailable):
            base = tree.head
    found = []
    for name in code[:MOST_ANCHORS]:
        text = PurePosixPath(name.text).as_posix()
        seen = name.type == "file" and tree.has(text)
        found.append(Anchor(record.id, name.type, text, base, text if seen else None))
    graph.add_anchors(context.db, found)
    if tree.checkout and any(anchor.path is None for anchor in found):
        context.enqueue("graph.anchor", {"memory": record.id})


def locate(context: Context, payload: Mapping[str, Any]) -> None:
    """Find the file behind each name, and untie the names that are not this code's, such as a library's functions."""
    record, tree = memories.find(context.db, payload["memory"]), tree_of(context, JOB_SECONDS)
    if record is None or tree is None:
        return
    with suppress(git.Unavailable):  # an anchor that is not settled is still judged, only more slowly
        for anchor in graph.anchors_of(context.db, [record.id]):
            if anchor.path is not None:
                continue
            status = status_of(tree, anchor, record)
            if status.state == "present" and status.path:
                graph.set_anchor_path(context.db, anchor, status.path)
            elif status.state == "unknown":
                graph.delete_anchor(context.db, anchor)


def _stays_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/") and ":" not in path and "\\" not in path


# Saying which memories name code that has been renamed or is gone.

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
    return _ties(context, tree_of(context, SEARCH_SECONDS), [record]).get(record.id, [])


def warnings_for(context: Context, records: Sequence[Record], seconds: float = SEARCH_SECONDS) -> dict[int, list[str]]:
    """By memory id. Only the caller's own project is judged, and what git cannot tell in time is passed over."""
    found = _ties(context, tree_of(context, seconds), records)
    return {memory_id: warnings for memory_id, each in found.items() if (warnings := _warnings(each))}


def with_lost_code(context: Context, where: Filter, limit: int) -> list[tuple[Record, list[str]]]:
    """The memories within the filter whose code is no longer here under any name, oldest first."""
    tree = tree_of(context, LISTING_SECONDS)
    ids = graph.anchored(context.db, where, context.project.uid) if tree else []
    stale: list[tuple[Record, list[str]]] = []
    for start in range(0, len(ids), _BATCH):
        records = memories.load(context.db, ids[start : start + _BATCH])
        found = _ties(context, tree, records)
        stale += [(each, _warnings(found[each.id])) for each in records if any(t.lost for t in found.get(each.id, []))]
        if len(stale) >= limit:
            break
    return stale[:limit]


def _ties(context: Context, tree: WorkingTree | None, records: Sequence[Record]) -> dict[int, list[Tie]]:
    ours = {record.id: record for record in records if record.project == context.project.uid}
    found: dict[int, list[Tie]] = {}
    if tree is None or not ours:
        return found
    for anchor in [*graph.anchors_of(context.db, list(ours)), *_files_read(context, list(ours.values()))]:
        try:
            status = status_of(tree, anchor, ours[anchor.memory_id])
        except git.Unavailable:
            continue
        if status.state != "unknown":
            is_lost = status.state in ("gone", "absent")
            tie = Tie(anchor.kind, anchor.name, status.path, status.warning(anchor.name), is_lost)
            found.setdefault(anchor.memory_id, []).append(tie)
    return found


def _files_read(context: Context, records: Sequence[Record]) -> list[Anchor]:
    """What came from a file of the project is tied to that file, which may go before the next refresh."""
    sources = {record.id: record.source for record in records if record.origin == "document" and record.source}
    paths = checkouts.paths_of(context.db, list(set(sources.values()))) if sources else {}
    return [Anchor(each, "file", paths[uid], None, paths[uid]) for each, uid in sources.items() if uid in paths]


def _warnings(found: Sequence[Tie]) -> list[str]:
    return list(dict.fromkeys(one_line(tie.warning) for tie in found if tie.warning))
