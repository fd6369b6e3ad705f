"""Open the engine that the settings name."""

from keptwell.settings import Settings
from keptwell.store.engine import Store


def connect(settings: Settings) -> Store:
    settings.make_home()
    from keptwell.store.sqlite.index import SqliteIndex
    from keptwell.store.sqlite.schema import open_database

    db = open_database(settings.home / "keptwell.db", settings.busy_seconds)
    return Store(db, SqliteIndex(db))
