"""The fate of one anchor, cheaply enough for every search."""

import re
import time

from keptwell.graph.anchors.checkout import Checkout
from keptwell.graph.anchors.fate import UNKNOWN, Fate
from keptwell.graph.anchors.files import follow_file
from keptwell.graph.anchors.recent import Recent
from keptwell.graph.anchors.symbols import defines, follow_symbol
from keptwell.records import Record
from keptwell.store.anchors import Anchor

TRUSTED_SECONDS = 10.0
"""How long "not here" is believed while HEAD and the index stay the same: an edit to any file could undo it."""

_OF_REMOVAL = re.compile(
    r"\b(?:removed|deleted|dropped|renamed|moved|replaced|gone|no longer|used to)\b", re.IGNORECASE
)
_FATES: Recent[tuple[object, ...], tuple[float, Fate]] = Recent(5_000)


def judge(checkout: Checkout, anchor: Anchor, record: Record) -> Fate:
    """Git is run only for what is no longer where it was last seen. Raises `OutOfTime`."""
    seen = Fate("present", anchor.path or anchor.name if anchor.kind == "file" else anchor.name, anchor.path)
    if _still_there(checkout, anchor, seen):
        return seen
    if checkout.head is None:
        return Fate("absent", anchor.name, anchor.path) if anchor.path and anchor.kind == "file" else UNKNOWN
    key = (*checkout.state, *anchor[1:], anchor.base or record.at)
    judged_at, fate = _FATES.get(key) or (None, UNKNOWN)
    found = fate.state in ("present", "renamed")
    fresh = judged_at is not None and time.monotonic() - judged_at < TRUSTED_SECONDS
    if not (_still_there(checkout, anchor, fate) if found else fresh and not _still_there(checkout, anchor, fate)):
        follow = follow_file if anchor.kind == "file" else follow_symbol
        fate = follow(checkout, anchor.name, anchor.path, _base(checkout, anchor, record))
        _FATES.put(key, (time.monotonic(), fate))
    # A memory that tells of a removal, and was never seen with the thing in place, is not made stale by it.
    told = anchor.path is None and fate.state != "present" and _OF_REMOVAL.search(record.text)
    return UNKNOWN if told else fate


def _base(checkout: Checkout, anchor: Anchor, record: Record) -> str | None:
    """A file that was seen at no known commit is looked for in all history, since a commit's date may mislead."""
    if anchor.kind == "file" and anchor.path and not anchor.base:
        return None
    return checkout.baseline(anchor.base, record.at)


def _still_there(checkout: Checkout, anchor: Anchor, fate: Fate) -> bool:
    if fate.path is None:
        return False
    return checkout.has(fate.path) if anchor.kind == "file" else defines(checkout, fate.path, fate.name)
