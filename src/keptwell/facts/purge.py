"""Erase a memory for good."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from keptwell.errors import StoreError
from keptwell.facts import lifecycle, vectors
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store.engine import Store
from keptwell.store.erase import Blank, blanker, erase
from keptwell.store.sqlite.backup import backups
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.store.sqlite.index import SqliteIndex

BEYOND_REACH = (
    "exports and copies that you made",
    "the clients' own transcripts",
    "files in your repositories and git",
)


@dataclass(frozen=True, slots=True)
class Forgotten:
    id: int
    uid: str
    purged: bool
    beyond_reach: list[str]
    """After a purge, the places that may still hold the text."""


def purge(context: Context, record: Record, erase_elsewhere: Callable[[list[Blank]], list[str]]) -> Forgotten:
    """`erase_elsewhere` blanks the files that other features keep, and names those that it could not."""
    with context.db.transaction():
        lifecycle.end(context, record, "forgotten")
        wordings = erase(context.store, record.uid, record.text, record.workspace)
        vectors.embed_later(context)
    left = erase_elsewhere([blanker(wording) for wording in wordings]) + context.db.scrub()
    for path in backups(context.settings.home):
        try:
            with closing(SqliteDatabase(path, context.settings.busy_seconds)) as copy:
                erase(Store(copy, SqliteIndex(copy)), record.uid, record.text, record.workspace)
                left += copy.scrub()
        except StoreError:
            left.append(str(path))
    return Forgotten(record.id, record.uid, True, [*left, *BEYOND_REACH])
