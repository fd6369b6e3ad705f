"""Open the engine that the settings name."""

from importlib.util import find_spec

from keptwell.errors import StoreError
from keptwell.settings import Settings
from keptwell.store.engine import Store


def connect(settings: Settings) -> Store:
    settings.make_home()
    return _postgres(settings) if settings.database_url else _sqlite(settings)


def require_driver() -> None:
    if not find_spec("psycopg"):
        raise StoreError("PostgreSQL needs a driver that is not installed. Run: pip install 'keptwell[postgres]'")


def _sqlite(settings: Settings) -> Store:
    from keptwell.store.sqlite.index import SqliteIndex
    from keptwell.store.sqlite.schema import open_database

    db = open_database(settings.home / "keptwell.db", settings.busy_seconds)
    return Store(db, SqliteIndex(db))


def _postgres(settings: Settings) -> Store:
    require_driver()
    from keptwell.store.postgres.index import PostgresIndex
    from keptwell.store.postgres.schema import open_database

    db = open_database(settings)
    return Store(db, PostgresIndex(db))
