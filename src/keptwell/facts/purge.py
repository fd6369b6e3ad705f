"""Erase a memory for good."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from keptwell.errors import StoreError
from keptwell.facts import lifecycle, vectors
from keptwell.records import STATEMENTS, Record
from keptwell.scope.context import Context
from keptwell.store import citations, memories
from keptwell.store.engine import Store
from keptwell.store.erase import Blank, blanker, erase, repeats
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


EraseFiles = Callable[[list[str], list[Blank]], list[str]]
"""Takes uids and wordings out of the files that other features keep, and names those that it could not rewrite."""


def purge(context: Context, record: Record, erase_files: EraseFiles) -> Forgotten:
    with context.db.transaction():
        lifecycle.end(context, record, "forgotten")
        drawn_from_it = citations.citing(context.db, record.id)
        doomed = [record, *_ended_copies(context, record)]
        wordings = _erase_all(context.store, doomed)
        vectors.embed_later(context)
    left = _facts_left(context, wordings, drawn_from_it)
    left += erase_files([each.uid for each in doomed], [blanker(wording) for wording in wordings])
    left += context.db.scrub()
    for path in backups(context.settings.home):
        try:
            with closing(SqliteDatabase(path, context.settings.busy_seconds)) as copy:
                _erase_all(Store(copy, SqliteIndex(copy)), doomed)
                left += copy.scrub()
        except StoreError:
            left.append(str(path))
    return Forgotten(record.id, record.uid, True, [*left, *BEYOND_REACH])


def _ended_copies(context: Context, record: Record) -> list[Record]:
    """A fact that ended and was later said again is stored twice."""
    same = memories.same_words(context.db, record.text, record.workspace, record.project)
    return [each for each in same if each.id != record.id and not each.current and each.owner == record.owner]


def _erase_all(store: Store, records: list[Record]) -> list[str]:
    return [wording for each in records for wording in erase(store, each.uid, each.text, each.workspace)]


def _facts_left(context: Context, wordings: list[str], drawn_from_it: list[int]) -> list[str]:
    """Other facts and notes say things of their own, so they are named and not erased."""
    ids = set(drawn_from_it)
    for wording in wordings:
        ids.update(each.id for each in repeats(context.db, wording, context.workspace, STATEMENTS))
    if not ids:
        return []
    return [f"other memories that repeat it or came from it: {', '.join(map(str, sorted(ids)))}"]
