"""The copies that teammates have of one document."""

from collections.abc import Sequence

from keptwell.store.engine import Database
from keptwell.store.filters import OUTRANKED


def spare(db: Database, uids: Sequence[str]) -> list[str]:
    """Those of these documents that the caller is not offered, since another copy is."""
    sql = f"SELECT uid FROM documents AS copy WHERE uid IN ? AND {OUTRANKED}"
    return [uid for (uid,) in db.rows(sql, [list(uids), db.owner, db.owner])] if db.owner else []
