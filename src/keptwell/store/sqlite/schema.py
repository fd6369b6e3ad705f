"""Create the SQLite file, back it up, and bring an older one up to date."""

import secrets
from contextlib import closing
from pathlib import Path

from keptwell.errors import StoreError
from keptwell.store import migrations
from keptwell.store.sqlite.database import RESTORE, SqliteDatabase
from keptwell.text.times import now

TYPES = {"id": "INTEGER PRIMARY KEY AUTOINCREMENT", "bytes": "BLOB", "float": "REAL"}
INDEXES, CHANGES = (Path(__file__).with_name(name) for name in ("indexes.sql", "changes.sql"))


def open_database(path: Path, busy_seconds: float) -> SqliteDatabase:
    db = SqliteDatabase(path, busy_seconds)
    try:
        if not path.exists():
            _create(path)
        version = db.value("PRAGMA user_version")
        migrations.refuse_newer(version)
        if version == 0:
            raise StoreError(
                f"The store {path} is empty or not Keptwell's. Move it away to start afresh. To restore it, {RESTORE}."
            )
        if version < migrations.latest():
            back_up(db, label=f"format-{version}")
            _migrate(db)
    except BaseException as error:
        db.close()
        if isinstance(error, OSError):
            raise StoreError(f"Cannot set up the store {path}: {error.strerror}. Make its folder writable.") from error
        raise
    return db


def _create(path: Path) -> None:
    """Build the store aside and move it in whole, so that a file without a schema is always a damaged one."""
    from filelock import FileLock

    draft = path.with_name(f"{path.name}.new")
    with FileLock(f"{path}.lock"):
        if path.exists():
            return
        for leftover in (f"{name}{suffix}" for name in (path, draft) for suffix in ("-wal", "-shm", "-journal")):
            Path(leftover).unlink(missing_ok=True)
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        with closing(SqliteDatabase(draft, 0)) as db:
            _migrate(db)
            db.rows("PRAGMA journal_mode = WAL")
        draft.replace(path)


def _migrate(db: SqliteDatabase) -> None:
    with db.transaction():
        version = db.value("PRAGMA user_version")
        for script in migrations.pending(version, db.engine, TYPES):
            db.execute(script)
        for path in (CHANGES,) if version else (INDEXES, CHANGES):
            db.execute(path.read_text(encoding="utf-8"))
        db.execute(f"PRAGMA user_version = {migrations.latest()}")


# Online, verified copies of the SQLite file.


def back_up(db: SqliteDatabase, label: str = "backup") -> Path:
    folder = db.path.parent / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"{now():%Y%m%d-%H%M%S}-{label}-{secrets.token_hex(2)}.db"
    draft = path.with_suffix(".partial")
    try:
        draft.touch(mode=0o600)
        db.rows("VACUUM INTO ?", [str(draft)])
        with closing(SqliteDatabase(draft, 0)) as copy:
            if problems := copy.check():
                raise StoreError(f"The backup of {db.path} failed its check: {problems[0]}")
            copy.rows("PRAGMA journal_mode = WAL")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def backups(home: Path) -> list[Path]:
    return sorted((home / "backups").glob("*.db"))
