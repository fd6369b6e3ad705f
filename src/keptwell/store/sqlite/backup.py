"""Online, verified copies of the SQLite file."""

import secrets
from contextlib import closing
from pathlib import Path

from keptwell.errors import StoreError
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.text.times import now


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
