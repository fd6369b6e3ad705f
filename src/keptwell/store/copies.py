"""Teammates often ingest the same file or URL. A reader is offered one copy: their own, or else the latest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keptwell.store.engine import Database

# One name is one source only for a URL or a path within the project. Other copies must have the same content.
_OUTRANKED = """copy.owner <> ? AND (
    SELECT true FROM documents AS rival
    WHERE (rival.workspace, rival.project, rival.name, rival.channel)
        = (copy.workspace, copy.project, copy.name, copy.channel)
    AND (rival.digest = copy.digest
        OR (copy.channel <> 'content' AND copy.name NOT LIKE '/%' AND copy.name NOT LIKE '_:%'))
    AND (rival.owner = ? OR (rival.ingested_at, rival.uid) > (copy.ingested_at, copy.uid)) LIMIT 1)"""


def offered(reader: str) -> tuple[str, list[str]]:
    """The condition on `memories AS m` that leaves out the chunks of spare copies, and its parameters."""
    spare = f"SELECT true FROM documents AS copy WHERE copy.uid = m.source AND {_OUTRANKED}"
    return f"(m.form <> 'chunk' OR m.owner = ? OR ({spare}) IS NULL)", [reader] * 3


def spare(db: "Database", uids: Sequence[str]) -> list[str]:
    """Those of these documents that the caller is not offered."""
    sql = f"SELECT uid FROM documents AS copy WHERE uid IN ? AND {_OUTRANKED}"
    return [uid for (uid,) in db.rows(sql, [list(uids), db.owner, db.owner])] if db.owner else []
