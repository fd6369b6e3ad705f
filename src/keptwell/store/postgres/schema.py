"""Set up an empty database, and back up and migrate an older store."""

from contextlib import closing

from keptwell.errors import KeptwellError, StoreError, StoreUnreachable
from keptwell.settings import Settings
from keptwell.store import migrations
from keptwell.store.postgres import access, dialect
from keptwell.store.postgres.connection import search_path
from keptwell.store.postgres.database import BACKUP_PREFIX, PostgresDatabase
from keptwell.text.times import now

FIRST_FORMAT = 5
"""The format that `tables.sql` adds to."""
OLDEST_SERVER = 14
OLDEST_PGVECTOR = (0, 8)


def open_database(settings: Settings, *, administrator: bool = False) -> PostgresDatabase:
    db = PostgresDatabase(settings, administrator=administrator)
    try:
        version = _version(db)
        migrations.refuse_newer(version)
    except BaseException:
        db.close()
        raise
    if version == migrations.latest():
        return db
    db.close()
    with closing(PostgresDatabase(settings, administrator=True)) as db:
        _migrate(db)
    return PostgresDatabase(settings, administrator=administrator)


def is_administrator(db: PostgresDatabase) -> bool:
    return bool(db.value("SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'keptwell_store'::regclass"))


def _version(db: PostgresDatabase) -> int:
    # Read from the catalogue, not from the session's cache of it, which may predate another process's set-up.
    sql = """SELECT 1 FROM pg_class JOIN pg_namespace AS n ON n.oid = relnamespace
        WHERE relname = 'keptwell_store' AND nspname = current_schema()"""
    return int(db.value("SELECT format FROM keptwell_store")) if db.value(sql) else 0


def _migrate(db: PostgresDatabase) -> None:
    with db.setting_up():
        version = _version(db)
        scripts = [dialect.migration(script) for script in migrations.pending(version, db.engine, dialect.TYPES)]
        if not scripts:
            return
        if version == 0:
            _prepare_server(db)
            scripts.insert(FIRST_FORMAT, access.OWN_TABLES.read_text(encoding="utf-8"))
        elif not is_administrator(db):
            raise StoreError(
                f"The store {db.location} has format {version} and this Keptwell needs {migrations.latest()}. "
                "Ask its administrator to upgrade Keptwell and run `keptwell status`; nothing was changed."
            )
        else:
            db.script("LOCK TABLE keptwell_store")
            back_up(db, version)
        for script in scripts:
            db.script(script)
        access.install(db)
        if version == 0:
            db.script("SELECT keptwell_index_keywords()")
        db.execute("UPDATE keptwell_store SET format = ?", [migrations.latest()])


def _prepare_server(db: PostgresDatabase) -> None:
    [(server, encoding, may_create)] = db.rows(
        """SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
        NOT starts_with(current_schema(), 'pg_') AND has_schema_privilege(current_schema(), 'CREATE')"""
    )
    if server < OLDEST_SERVER:
        raise StoreError(f"The server of {db.location} is PostgreSQL {server}. Use {OLDEST_SERVER} or later.")
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StoreError(f"The database {db.location} is encoded in {encoding}. Create one with ENCODING 'UTF8'.")
    if not may_create:
        raise StoreError(
            f"The database {db.location} holds no store that you can see, and you may not create tables in it. "
            "Use a role that owns the database, or ask its administrator to run `keptwell team add`."
        )
    _require_pgvector(db)
    db.script(f"SELECT set_config('search_path', {search_path()}, true)")


def _require_pgvector(db: PostgresDatabase) -> None:
    sql = "SELECT coalesce(installed_version, default_version) FROM pg_available_extensions WHERE name = 'vector'"
    version = db.value(sql)
    if not version or tuple(map(int, version.split(".")[:2])) < OLDEST_PGVECTOR:
        raise StoreError(
            f"The server of {db.location} has {f'pgvector {version}' if version else 'no pgvector'}. "
            "Install pgvector 0.8 or later there."
        )
    try:
        db.script("CREATE EXTENSION IF NOT EXISTS vector")
    except StoreUnreachable:
        raise
    except KeptwellError:
        raise StoreError(
            f"The database {db.location} lacks pgvector. Have a superuser run `CREATE EXTENSION vector` in it."
        ) from None


# The copy that is made before a migration. It stays on the server, where only the administrator can read it.

# The backup carries its own way back, because the release that could read it knows nothing of it.
_RESTORE = """
CREATE FUNCTION {schema}.restore(target TEXT) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    name TEXT;
    counter TEXT;
    columns TEXT;
    fit BOOLEAN;
BEGIN
    EXECUTE format('SELECT format = {version} AND NOT EXISTS (TABLE %I.projects) FROM %1$I.keptwell_store', target)
        INTO fit;
    IF NOT fit THEN
        RAISE 'The schema % must hold an empty store of format {version}', target;
    END IF;
    FOREACH name IN ARRAY '{{{tables}}}'::TEXT[] LOOP
        -- A store that was upgraded may have its columns in another order than a new one.
        SELECT string_agg(quote_ident(attname), ', ') INTO columns FROM pg_attribute
        WHERE attrelid = format('{schema}.%I', name)::regclass AND attnum > 0;
        -- The grants that adding the projects makes give way to the real ones.
        EXECUTE format('DELETE FROM %I.%I; INSERT INTO %1$I.%2$I (%s) TABLE {schema}.%2$I', target, name, columns);
        FOR counter IN SELECT pg_get_serial_sequence(attrelid::regclass::text, attname) FROM pg_attribute
            WHERE attrelid = format('%I.%I', target, name)::regclass AND attidentity <> ''
        LOOP
            EXECUTE format('SELECT setval(%L, max(id)) FROM {schema}.%I', counter, name);
        END LOOP;
    END LOOP;
END $$
"""


def back_up(db: PostgresDatabase, version: int) -> str:
    """Copy every table into a new schema, and return its name. Call it in a transaction that keeps writers out."""
    schema = f"{BACKUP_PREFIX}{now():%Y%m%d_%H%M%S}_format_{version}"
    tables = [name for name in access.tables(db) if name != "keptwell_store"]
    db.script(f"CREATE SCHEMA {schema}")
    for table in tables:
        copy = f"{schema}.{table}"
        db.script(f"CREATE TABLE {copy} AS TABLE {table}; ALTER TABLE {copy} ENABLE ROW LEVEL SECURITY")
        if not db.value(f"SELECT (SELECT count(*) FROM {copy}) = (SELECT count(*) FROM {table})"):
            raise StoreError(f"The backup of {table} is incomplete, so the store was not upgraded. Try again.")
    db.script(_RESTORE.format(schema=schema, version=version, tables=",".join(tables)))
    return schema
