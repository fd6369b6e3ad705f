"""Keep current the profiles by which `ask` and `search` rank files, and say how current. Only changes are read."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from keptwell.code.ranking import VERSION, profile
from keptwell.errors import InvalidInput, Refused
from keptwell.scope.context import Context
from keptwell.sources.files import File, files_at, read_bytes, stored_checkout, walk
from keptwell.sources.readers.formats import BINARY_READERS, TEXT_READERS
from keptwell.store import documents
from keptwell.store.checkouts import OUTSIDE, StoredCheckout, covers
from keptwell.text.clean import clean
from keptwell.text.decoding import decode
from keptwell.text.tags import lang_of

# Larger files are data or generated, and would match every question.
MAX_BYTES = 1 << 20
FILES_PER_TRANSACTION = 200


def update(context: Context) -> None:
    """Let `ask` rank the checkout's files. One that was ingested as it stands has its profile already."""
    checkout = stored_checkout(context)
    changed, gone = _changes(context.top, checkout.profile_stamps())
    verbatim = [file.path for file in changed if lang_of(file.path) not in TEXT_READERS]
    known = checkout.ingested_profiles(verbatim, VERSION)

    def profile_of(file: File) -> bytes:
        if file.path in known and file.has_stamp(known[file.path][0]):
            return known[file.path][1]
        return profile(file.path, text) if (text := text_of(context.top, file.path)) else b""

    _put(context, checkout, ((file.path, f"{VERSION}:{file.stamp}", profile_of(file)) for file in changed))
    if gone:
        checkout.drop_profiles(gone)


def profile_documents(context: Context) -> None:
    """Let `search` rank the project's ingested files. Their profiles are made from the stored, redacted text."""
    shared = stored_checkout(context).at(OUTSIDE)
    lacking = shared.lacking_profiles(VERSION, MAX_BYTES)
    made = ((uid, stamp, profile(name, documents.text_of(context.db, uid))) for uid, name, stamp in lacking)
    _put(context, shared, made)


def freshness(context: Context) -> tuple[int | None, int, int]:
    """When the checkout was last indexed, by `ingest` or by `ask`; how many files; and how many differ now."""
    checkout = stored_checkout(context)
    roots, stamps = checkout.roots(), checkout.stamps()
    at, files = max((root.indexed_at for root in roots), default=0), set(stamps)
    present = {name: file for root in roots for name, file in files_at(context.top / root.path, root.path)}
    differing = {name for name in stamps if name not in present or not present[name].has_stamp(stamps[name])}
    for name in present.keys() - files - set(checkout.removed()):
        read_at = max(root.indexed_at for root in roots if covers(root.path, name))
        if present[name].size and present[name].touched > read_at:
            differing.add(name)
    differing -= {name for root in roots for name, _ in root.failed}
    # The index of `ask` mends itself, so it counts only while it is the newer one.
    if (asked_at := checkout.profiled_at()) > at:
        profiled = checkout.profile_stamps()
        changed, gone = _changes(context.top, profiled)
        at, files = asked_at, files | profiled.keys()
        differing |= {*(file.path for file in changed), *gone}
    return at or None, len(files), len(differing)


def text_of(top: Path, path: str) -> str:
    """Empty for a file that cannot be read as text."""
    with suppress(InvalidInput, Refused):
        return clean(decode(read_bytes(top / path)).replace("\x0c", " "))
    return ""


def _changes(top: Path, stamps: dict[str, str]) -> tuple[list[File], list[str]]:
    """The files that are new or changed since they were profiled, and the paths that are gone."""
    small = (file for file in walk(top) if 0 < file.size <= MAX_BYTES)
    texts = {file.path: file for file in small if file.path.isprintable() and lang_of(file.path) not in BINARY_READERS}
    changed = [file for path, file in texts.items() if stamps.get(path) != f"{VERSION}:{file.stamp}"]
    return changed, list(stamps.keys() - texts.keys())


def _put(context: Context, checkout: StoredCheckout, made: Iterator[tuple[str, str, bytes]]) -> None:
    while batch := list(islice(made, FILES_PER_TRANSACTION)):
        with context.db.transaction():
            context.register()
            checkout.put_profiles(batch)
