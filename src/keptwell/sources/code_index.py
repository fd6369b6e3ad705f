"""Keep current the profiles by which `ask` and `search` rank files. Only what has changed is read."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from keptwell.code.ranking import VERSION, profile
from keptwell.errors import InvalidInput, Refused
from keptwell.scope.context import Context
from keptwell.sources.files import File, checkout_of, read_bytes, walk
from keptwell.sources.readers.formats import BINARY_READERS, TEXT_READERS
from keptwell.store import documents, profiles
from keptwell.store.checkouts import OUTSIDE, CheckoutKey
from keptwell.text.clean import clean, decode
from keptwell.text.tags import lang_of

# Larger files are data or generated, and would match every question.
MAX_BYTES = 1 << 20
FILES_PER_TRANSACTION = 200


def update(context: Context, top: Path) -> None:
    """Let `ask` rank the checkout's files. One that was ingested as it stands has its profile already."""
    checkout = checkout_of(context)
    changed, gone = changes(context, top)
    verbatim = [file.path for file in changed if lang_of(file.path) not in TEXT_READERS]
    ingested = profiles.of_viewed(context.db, checkout, verbatim, VERSION) if verbatim else []
    known = {name: (stamp, made) for name, stamp, made in ingested}

    def profile_of(file: File) -> bytes:
        if file.path in known and file.has_stamp(known[file.path][0]):
            return bytes(known[file.path][1])
        return profile(file.path, text) if (text := text_of(top, file.path)) else b""

    _put(context, checkout, ((file.path, f"{VERSION}:{file.stamp}", profile_of(file)) for file in changed))
    if gone:
        profiles.delete(context.db, checkout, gone)


def profile_documents(context: Context) -> None:
    """Let `search` rank the project's ingested files. Their profiles are made from the stored, redacted text."""
    lacking = profiles.lacking(context.db, context.workspace, context.project.uid, VERSION, MAX_BYTES)
    made = ((uid, stamp, profile(name, documents.text_of(context.db, uid))) for uid, name, stamp in lacking)
    _put(context, checkout_of(context, OUTSIDE), made)


def changes(context: Context, top: Path) -> tuple[list[File], list[str]]:
    """The files that are new or changed since they were indexed, and the paths that are gone."""
    stamps = profiles.stamps(context.db, checkout_of(context))
    small = (file for file in walk(top) if 0 < file.size <= MAX_BYTES)
    texts = (file for file in small if file.path.isprintable() and lang_of(file.path) not in BINARY_READERS)
    changed = [file for file in texts if stamps.pop(file.path, None) != f"{VERSION}:{file.stamp}"]
    return changed, list(stamps)


def text_of(top: Path, path: str) -> str:
    """Empty for a file that cannot be read as text."""
    with suppress(InvalidInput, Refused):
        return clean(decode(read_bytes(top / path), strict=False).replace("\x0c", " "))
    return ""


def _put(context: Context, checkout: CheckoutKey, made: Iterator[tuple[str, str, bytes]]) -> None:
    while batch := list(islice(made, FILES_PER_TRANSACTION)):
        with context.db.transaction():
            context.register()
            profiles.put(context.db, checkout, batch)
