"""Keep current the profiles by which `ask` and `search` rank files. Only what has changed is read."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from keptwell.code.ranking import VERSION, profile
from keptwell.errors import InvalidInput, Refused
from keptwell.scope.context import Context
from keptwell.sources.files import File, read_bytes, walk
from keptwell.sources.folders import checkout_of
from keptwell.sources.readers.formats import BINARY_READERS, TEXT_READERS
from keptwell.store import checkouts, documents
from keptwell.store.checkouts import OUTSIDE, CheckoutKey
from keptwell.text.clean import clean
from keptwell.text.decoding import decode
from keptwell.text.tags import lang_of

# Larger files are data or generated, and would match every question.
MAX_BYTES = 1 << 20
FILES_PER_TRANSACTION = 200


def update(context: Context, top: Path) -> None:
    """Let `ask` rank the checkout's files. One that was ingested as it stands has its profile already."""
    checkout = checkout_of(context)
    changed, gone = changes(context, top)
    verbatim = [file.path for file in changed if lang_of(file.path) not in TEXT_READERS]
    ingested = checkouts.viewed_profiles(context.db, checkout, verbatim, VERSION) if verbatim else []
    # A document's stamp is its file's three parts, and then a hash of any options.
    known = {(name, ":".join(stamp.split(":")[:3])): bytes(made) for name, stamp, made in ingested}
    profiles = (
        (file.path, _stamp(file), known.get((file.path, file.stamp)) or _profile(top, file.path)) for file in changed
    )
    _put(context, checkout, profiles)
    if gone:
        checkouts.delete_profiles(context.db, checkout, gone)


def profile_documents(context: Context) -> None:
    """Let `search` rank the project's ingested files. Their profiles are made from the stored, redacted text."""
    lacking = checkouts.unprofiled(context.db, context.workspace, context.project.uid, VERSION, MAX_BYTES)
    profiles = ((uid, stamp, profile(name, documents.text_of(context.db, uid))) for uid, name, stamp in lacking)
    _put(context, checkout_of(context, OUTSIDE), profiles)


def changes(context: Context, top: Path) -> tuple[list[File], list[str]]:
    """The files that are new or changed since they were indexed, and the paths that are gone."""
    stamps = checkouts.profile_stamps(context.db, checkout_of(context))
    changed = [file for file in _files(top) if stamps.pop(file.path, None) != _stamp(file)]
    return changed, list(stamps)


def text_of(top: Path, path: str) -> str:
    """Empty for a file that cannot be read as text."""
    with suppress(InvalidInput, Refused):
        return clean(decode(read_bytes(top / path)).replace("\x0c", " "))
    return ""


def _put(context: Context, checkout: CheckoutKey, profiles: Iterator[tuple[str, str, bytes]]) -> None:
    while batch := list(islice(profiles, FILES_PER_TRANSACTION)):
        with context.db.transaction():
            context.register()
            checkouts.put_profiles(context.db, checkout, batch)


def _files(top: Path) -> Iterator[File]:
    for file in walk(top):
        if 0 < file.size <= MAX_BYTES and file.path.isprintable() and lang_of(file.path) not in BINARY_READERS:
            yield file


def _stamp(file: File) -> str:
    return f"{VERSION}:{file.stamp}"


def _profile(top: Path, path: str) -> bytes:
    text = text_of(top, path)
    return profile(path, text) if text else b""
