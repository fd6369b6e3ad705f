"""Tying a new memory to the files and symbols that it names."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path, PurePosixPath

from keptwell.graph.anchors.checkout import Checkout, OutOfTime
from keptwell.graph.anchors.judging import judge
from keptwell.graph.extract.found import Name
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import anchors, memories
from keptwell.store.anchors import Anchor

MOST_ANCHORS = 20
SAID_JUST_NOW = timedelta(minutes=10)
"""What was said earlier than this may have been about another commit."""
WRITE_SECONDS = 1.0
JOB_SECONDS = 60.0


def checkout_of(context: Context, seconds: float) -> Checkout | None:
    """The working tree that the caller is in, if it is that of the context's project."""
    folder = context.project.folder
    if folder is None or context.project.kind not in ("git", "folder"):
        return None
    return Checkout(Path(folder), seconds) if Path(folder).is_dir() else None


def tie(context: Context, record: Record, names: Sequence[Name]) -> None:
    """Note the names and the current commit. Whatever needs git to look is left to a job."""
    code = [name for name in names if name.type == "symbol" or _stays_inside(name.text)]
    checkout = checkout_of(context, WRITE_SECONDS) if code and record.project == context.project.uid else None
    if checkout is None:
        return
    base = None
    if record.recorded_at - record.at < SAID_JUST_NOW:
        with suppress(OutOfTime):
            base = checkout.head
    found = []
    for name in code[:MOST_ANCHORS]:
        text = PurePosixPath(name.text).as_posix()
        seen = name.type == "file" and checkout.has(text)
        found.append(Anchor(record.id, name.type, text, base, text if seen else None))
    anchors.add(context.db, found)
    if checkout.git_folder and any(anchor.path is None for anchor in found):
        context.enqueue("graph.anchor", {"memory": record.id})


def settle(context: Context, memory_id: int) -> None:
    """Find the file behind each name, and untie the names that are not this code's, such as a library's functions."""
    record, checkout = memories.find(context.db, memory_id), checkout_of(context, JOB_SECONDS)
    if record is None or checkout is None:
        return
    with suppress(OutOfTime):  # an anchor that is not settled is still judged, only more slowly
        for anchor in anchors.of(context.db, [memory_id]):
            if anchor.path is not None:
                continue
            fate = judge(checkout, anchor, record)
            if fate.state == "present" and fate.path:
                anchors.set_path(context.db, anchor, fate.path)
            elif fate.state == "unknown":
                anchors.delete(context.db, anchor)


def _stays_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/") and ":" not in path and "\\" not in path
