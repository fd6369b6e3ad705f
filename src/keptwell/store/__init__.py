"""All SQL. Modules here are portable between the engines; `sqlite/` and `postgres/` hold what is not."""

from importlib.util import find_spec

from keptwell.errors import StoreError
from keptwell.settings import Settings
from keptwell.store.engine import Store


def connect(settings: Settings) -> Store:
    """Open the engine that the settings name."""
    settings.make_home()
    if settings.database_url:
        require_driver()
        from keptwell.store.postgres import index, schema

        server = schema.open_database(settings)
        return Store(server, index.PostgresIndex(server))
    from keptwell.store.sqlite.database import open_database
    from keptwell.store.sqlite.index import SqliteIndex

    db = open_database(settings.home / "keptwell.db", settings.busy_seconds)
    return Store(db, SqliteIndex(db))


def require_driver() -> None:
    if not find_spec("psycopg"):
        raise StoreError("PostgreSQL needs a driver that is not installed. Run: pip install 'keptwell[postgres]'")
