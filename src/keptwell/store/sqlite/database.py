"""The SQLite file: creating, migrating and backing it up, its connections, and its errors in plain words."""

import json
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import apsw

from keptwell import priority
from keptwell.errors import StoreBusy, StoreError
from keptwell.store import migrations
from keptwell.store.engine import PAUSE_SECONDS, Database, Params
from keptwell.text.times import now

TYPES = {"id": "INTEGER PRIMARY KEY AUTOINCREMENT", "bytes": "BLOB", "float": "REAL"}
KEYWORDS, _OWN_TABLES = (Path(__file__).with_name(name) for name in ("keywords.sql", "tables.sql"))
PRAGMAS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;  -- On macOS a plain fsync leaves the data in the drive's cache.
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA journal_size_limit = 16777216;
"""
IDLE_CONNECTIONS = 4
_LISTS = (list, tuple, set)
RESTORE = (
    "run `keptwell daemon stop`, move the file away with its -wal and -shm files, "
    "and put a copy from the backups folder in its place"
)
REMEDIES: dict[type[apsw.Error], str] = {
    apsw.FullError: "the disk is full. Free some space and try again; what was saved before is safe",
    apsw.ReadOnlyError: "it is read-only. Make the file and its folder writable",
    apsw.CantOpenError: "it cannot be opened. Check that its folder exists and that you may write to it",
    apsw.PermissionsError: "permission was denied. Make the file and its folder writable",
    apsw.IOError: "the disk reported an error. Check its free space and health; what was saved before is safe",
    apsw.CorruptError: f"it is damaged. Run `keptwell reindex`. If that fails, {RESTORE}",
    apsw.NotADBError: f"it is damaged or not a database. To restore it, {RESTORE}",
}


class _Held(threading.local):
    """A thread's connection, and for how many seconds it waits for a lock."""

    def __init__(self, patience: float) -> None:
        self.connection: apsw.Connection | None = None
        self.patience, self._deadline = patience, 0.0

    def try_again(self, tries: int) -> bool:
        """SQLite's own timeout looks only ten times a second, and so misses the pauses of a long job."""
        self._deadline = self._deadline if tries else time.monotonic() + self.patience
        time.sleep(PAUSE_SECONDS / 4)
        return time.monotonic() < self._deadline


class SqliteDatabase(Database):
    engine = "sqlite"
    owner = ""

    def __init__(self, path: Path, busy_seconds: float) -> None:
        self.path, self.location = path, str(path)
        self.rollbacks = 0
        self._busy_seconds = busy_seconds
        self._idle: list[apsw.Connection] = []
        self._held = _Held(busy_seconds)
        self._closed = False

    def rows(self, sql: str, params: Params = (), *, prepare: bool | None = None) -> list[tuple[Any, ...]]:
        if (connection := self._held.connection) is None:
            with self.connection():
                return self.rows(sql, params)
        try:
            return connection.execute(*_with_lists(sql, params)).fetchall()
        except apsw.Error as error:
            raise self._failure(error) from error

    def execute(self, sql: str, params: Params = ()) -> int:
        if (connection := self._held.connection) is None or not connection.in_transaction:
            with self.transaction():
                return self.execute(sql, params)
        self.rows(sql, params)
        return connection.changes()

    def execute_many(self, sql: str, rows: Iterable[Params]) -> None:
        """It opens no savepoint of its own, since each one has FTS5 write out a segment."""
        with self.connection() as connection, nullcontext() if connection.in_transaction else self.transaction():
            connection.executemany(sql, rows).fetchall()

    @contextmanager
    def transaction(self, lock: str | None = None, *, wait: float | None = None) -> Iterator[None]:
        with self.connection() as connection, priority.foreground():
            if nested := connection.in_transaction:
                connection.execute("SAVEPOINT inner")
            else:
                self._begin(connection, wait)
            try:
                if not nested:  # a newer Keptwell may have migrated the store since it was opened
                    migrations.refuse_newer(self.value("PRAGMA user_version"))
                yield
                connection.execute("RELEASE inner" if nested else "COMMIT")
            except BaseException:
                if connection.in_transaction:
                    connection.execute("ROLLBACK TO inner; RELEASE inner" if nested else "ROLLBACK")
                self.rollbacks += 1
                raise

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self.connection() as connection, connection:
            yield

    def scrub(self) -> list[str]:
        busy = self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        return [f"{self.path}-wal, until the other processes that are reading it close"] if busy else []

    def check(self) -> list[str]:
        try:
            problems = [problem for (problem,) in self.rows("PRAGMA integrity_check") if problem != "ok"]
            self.execute("INSERT INTO keywords (keywords, rank) VALUES ('integrity-check', 1)")
        except StoreError as error:
            return [str(error)]
        return problems

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        """This thread's connection if it holds one, or else one from the pool."""
        held = self._held.connection
        try:
            self._held.connection = connection = held or self._take()
            yield connection
        except apsw.Error as error:
            raise self._failure(error) from error
        finally:
            if held is None and (taken := self._held.connection):
                self._held.connection = None
                if self._closed or len(self._idle) >= IDLE_CONNECTIONS:
                    taken.close()
                else:
                    self._idle.append(taken)

    def _take(self) -> apsw.Connection:
        priority.give_way()
        if self._closed:
            raise StoreError("This Memory is closed. Open it again with Memory.open().")
        with suppress(IndexError):
            return self._idle.pop()
        connection = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READWRITE, statementcachesize=256)
        connection.set_busy_handler(self._held.try_again)
        connection.execute(PRAGMAS).fetchall()
        return connection

    def _begin(self, connection: apsw.Connection, wait: float | None) -> None:
        self._held.patience = self._busy_seconds if wait is None else wait
        try:
            connection.execute("BEGIN IMMEDIATE")
        finally:
            self._held.patience = self._busy_seconds

    def _failure(self, error: apsw.Error) -> StoreError:
        if isinstance(error, apsw.BusyError):
            return StoreBusy(f"The store {self.path} is locked by another process. Try again shortly.")
        remedy = REMEDIES.get(type(error), f"{error}. Run `keptwell doctor`")
        return StoreError(f"Cannot use the store {self.path}: {remedy}.")


def _with_lists(sql: str, params: Params) -> tuple[str, Params]:
    if "IN ?" not in sql:
        return sql, params
    encoded = [json.dumps(list(each)) if isinstance(each, _LISTS) else each for each in params]
    return sql.replace("IN ?", "IN (SELECT value FROM json_each(?))"), encoded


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
        for path in (_OWN_TABLES,) if version else (KEYWORDS, _OWN_TABLES):
            db.execute(path.read_text(encoding="utf-8"))
        db.execute(f"PRAGMA user_version = {migrations.latest()}")


def back_up(db: SqliteDatabase, label: str = "backup") -> Path:
    """A verified copy, made while others go on working."""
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
