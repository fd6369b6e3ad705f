"""Make the keyword index afresh from the `terms` column, whatever state it is in."""

import re

from keptwell.errors import StoreBusy, StoreError
from keptwell.store.sqlite.database import RESTORE, SqliteDatabase
from keptwell.store.sqlite.schema import INDEXES

_TABLES = "type = 'table' AND (name = 'keywords' OR name GLOB 'keywords_*')"
_DEFINITIONS = re.compile(
    r"^(?:CREATE VIRTUAL TABLE keywords .*?^\);|INSERT INTO keywords .*?;|CREATE TRIGGER keywords_.*?^END;)",
    re.M | re.S,
)


def rebuild_keywords(db: SqliteDatabase) -> int:
    try:
        with db.transaction():
            db.execute("DROP TABLE IF EXISTS keywords")
            return _create(db)
    except StoreBusy:
        raise
    except StoreError:
        with db.transaction():
            _unlink(db)
            count = _create(db)
    db.rows("VACUUM")  # frees the pages of the unlinked tables
    return count


def _unlink(db: SqliteDatabase) -> None:
    """Take the index out of the schema without reading it: SQLite cannot drop a table that it cannot open."""
    db.rows("PRAGMA writable_schema = ON")
    try:
        db.execute(f"DELETE FROM sqlite_schema WHERE {_TABLES}")
    finally:
        db.rows("PRAGMA writable_schema = RESET")


def _create(db: SqliteDatabase) -> int:
    for (trigger,) in db.rows("SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'keywords_*'"):
        db.execute(f"DROP TRIGGER {trigger}")
    for statement in _DEFINITIONS.findall(INDEXES.read_text(encoding="utf-8")):
        db.execute(statement)
    indexed = db.execute("INSERT INTO keywords (rowid, terms) SELECT id, terms FROM memories NOT INDEXED")
    # Counted through another b-tree than the one that was just read.
    stored = db.value("SELECT count(form) FROM memories INDEXED BY memories_shelf")
    if indexed != stored:
        raise StoreError(
            f"The store lists {stored:,} memories but {indexed:,} could be read, so its index was left as it was. "
            f"To restore it, {RESTORE}."
        )
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('integrity-check', 1)")
    db.execute("UPDATE layout SET revision = revision + 1")
    return indexed
