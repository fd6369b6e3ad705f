"""The copy that is made before a migration. It stays on the server, where only the administrator can read it."""

from keptwell.errors import StoreError
from keptwell.store.postgres import access
from keptwell.store.postgres.database import BACKUP_PREFIX, PostgresDatabase
from keptwell.text.times import now


def back_up(db: PostgresDatabase, version: int) -> str:
    """Copy every table into a new schema, and return its name. Call it in a transaction that keeps writers out."""
    schema = f"{BACKUP_PREFIX}{now():%Y%m%d_%H%M%S}_format_{version}"
    db.script(f"CREATE SCHEMA {schema}")
    for table in access.tables(db):
        copy = f"{schema}.{table}"
        db.script(f"CREATE TABLE {copy} AS TABLE {table}; ALTER TABLE {copy} ENABLE ROW LEVEL SECURITY")
        if not db.value(f"SELECT (SELECT count(*) FROM {copy}) = (SELECT count(*) FROM {table})"):
            raise StoreError(
                f"The backup of the table {table} is incomplete, so the store was not upgraded. Try again."
            )
    return schema
