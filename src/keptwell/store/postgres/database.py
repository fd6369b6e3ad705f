"""Statements and transactions on PostgreSQL, and its errors in plain words."""

import hashlib
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from keptwell import priority
from keptwell.errors import KeptwellError, Refused, StoreBusy, StoreError, StoreUnreachable
from keptwell.settings import Settings
from keptwell.store import migrations
from keptwell.store.engine import Database, Params
from keptwell.store.postgres.connection import Address, Pool, PostgresConnection, Server, milliseconds

BACKUP_PREFIX = "keptwell_backup_"
_BEGIN, _SNAPSHOT = "BEGIN ISOLATION LEVEL READ COMMITTED", "BEGIN ISOLATION LEVEL REPEATABLE READ"
# A laptop that falls asleep in the middle of a write must not keep its locks.
_NO_SLEEPING = "SET LOCAL idle_in_transaction_session_timeout = '2min'"


class PostgresDatabase(Database):
    engine = "postgres"

    def __init__(self, settings: Settings, *, administrator: bool = False) -> None:
        """With `administrator`, a role that row-level security passes over keeps that power."""
        server = Server(settings, administrator)
        self.address, self.location = server.address, str(server.address)
        self._pool = Pool(server.connect, settings.busy_seconds)
        self._held = threading.local()
        self.owner: str = self.value("SELECT session_user::text")

    def rows(
        self, sql: str, params: Params = (), *, prepare: bool | None = None, binary: bool = False
    ) -> list[tuple[Any, ...]]:
        with self.connection() as connection:
            cursor = connection.run(_statement(sql), _values(params), prepare=prepare, binary=binary)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def execute(self, sql: str, params: Params = ()) -> int:
        with self.connection() as connection, self._writing(connection):
            return max(connection.execute(_statement(sql), _values(params)).rowcount, 0)

    def execute_many(self, sql: str, rows: Iterable[Params]) -> None:
        if values := [_values(row) for row in rows]:
            with self.connection() as connection, self._writing(connection):
                connection.cursor().executemany(_statement(sql), values)

    def script(self, sql: str) -> None:
        """Run statements of PostgreSQL's own, as they are."""
        with self.connection() as connection:
            connection.script(sql)

    @contextmanager
    def transaction(self, lock: str | None = None, *, wait: float | None = None) -> Iterator[None]:
        """One person's transactions run one at a time, as on SQLite, so what they read stays true until they write."""
        with self.connection() as connection, priority.foreground():
            locks, first = [] if lock is None else [f"named:{lock}"], []
            if not connection.in_transaction:
                locks.insert(0, f"person:{self.owner}")
                first = [_NO_SLEEPING] + ([] if wait is None else [f"SET LOCAL lock_timeout = {milliseconds(wait)}"])
            if locks:
                # A migration locks this table, so the format that is read here holds until the commit.
                taken = ", ".join(f"pg_advisory_xact_lock({_key(name)})" for name in locks)
                first.append(f"SELECT format, {taken} FROM keptwell_store")
            with self._block(_BEGIN, "; ".join(first)) as result:
                if locks:
                    while result.nextset():
                        pass
                    migrations.refuse_newer(result.fetchall()[0][0])
                yield

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """A transaction that needs no tables, and that every other such one waits for."""
        first = f"SET LOCAL lock_timeout = '10min'; SELECT pg_advisory_xact_lock({_key('setting up')})"
        with self.connection(), self._block(_BEGIN, first):
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self.connection() as connection, nullcontext() if connection.in_transaction else self._block(_SNAPSHOT):
            yield

    def scrub(self) -> list[str]:
        sql = "SELECT nspname FROM pg_namespace WHERE starts_with(nspname, ?) ORDER BY 1"
        return [
            "PostgreSQL's data files, until its administrator runs VACUUM FULL",
            "PostgreSQL's write-ahead log, server log, replicas and backups",
            *(f"the schema {name}, a backup made before an upgrade" for name in self.column(sql, [BACKUP_PREFIX])),
        ]

    def check(self) -> list[str]:
        """The server looks after its own files. This checks what someone could have dropped or switched off."""
        try:
            return self.column("SELECT keptwell_problems()")
        except StoreError as error:
            return [str(error)]

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def connection(self) -> Iterator[PostgresConnection]:
        """This thread's connection if it holds one, or else one from the pool."""
        try:
            if held := getattr(self._held, "connection", None):
                yield held
                return
            with self._pool.lend() as self._held.connection:
                try:
                    yield self._held.connection
                finally:
                    self._held.connection = None
        except psycopg.Error as error:
            # The driver's error keeps the connection's details, so it is left out of tracebacks.
            raise _explained(error, self.address) from None

    def _writing(self, connection: PostgresConnection) -> AbstractContextManager[None]:
        return nullcontext() if connection.in_transaction else self.transaction()

    @contextmanager
    def _block(self, begin: str, first: str = "") -> Iterator[psycopg.Cursor[tuple[Any, ...]]]:
        """A transaction, or a savepoint within one. It yields the results of `first`, which is sent with its start."""
        connection: PostgresConnection = self._held.connection
        nested = connection.in_transaction
        if nested and connection.pgconn.transaction_status == TransactionStatus.INERROR:
            raise self._failed()  # there will be no new savepoint to go back to
        try:
            yield connection.script(first, begin="SAVEPOINT nested" if nested else begin)
            if connection.pgconn.transaction_status == TransactionStatus.INERROR:  # COMMIT would roll back in silence
                raise self._failed()
            connection.execute("RELEASE nested" if nested else "COMMIT", prepare=False)
        except BaseException:
            with suppress(psycopg.Error):
                connection.execute("ROLLBACK TO nested; RELEASE nested" if nested else "ROLLBACK", prepare=False)
            raise

    def _failed(self) -> StoreError:
        return StoreError(f"A write to the store {self.location} failed, so nothing was saved. Try again.")


def _key(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode("utf-8", "replace"), digest_size=8).digest(), signed=True)


# The store's portable SQL and values, as PostgreSQL takes them.

_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|--.*|(?P<none>\bNOT IN \?)|(?P<keys>(?<=_id )IN \?)|(?P<any>\bIN \?)|(?P<one>\?)"""
)
# A planner that can see that a list of keys is short plans anew each time, which takes longer than the look-up.
_PLACEHOLDERS = {
    "none": "<> ALL (${})",
    "keys": "= ANY ((SELECT ${}::bigint[])::bigint[])",
    "any": "= ANY (${})",
    "one": "${}",
}
_LISTS = (list, tuple, set, frozenset)


@lru_cache(maxsize=1024)
def _statement(sql: str) -> str:
    numbers = count(1)
    return _TOKEN.sub(lambda m: _PLACEHOLDERS[m.lastgroup].format(next(numbers)) if m.lastgroup else m[0], sql)


def _values(params: Params) -> list[Any]:
    return [_value(each) for each in params]


def _value(value: Any) -> Any:
    if isinstance(value, _LISTS):
        # As untyped text, an array takes the type of the column that it is compared with.
        return "{" + ",".join(map(str if set(map(type, value)) == {int} else _element, value)) + "}"
    return int(value) if isinstance(value, bool) else value


def _element(value: Any) -> str:
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return "NULL" if value is None else str(value)


# PostgreSQL's errors in plain words.

_OURS = "KW001"
"""The state of an error that Keptwell's own triggers raise. Its message is meant for the user."""

_BUSY = (errors.LockNotAvailable, errors.DeadlockDetected, errors.SerializationFailure, errors.QueryCanceled)
_GONE = ("08", "57P", "53300", "25P03")
# A refused connection comes with no state, only with words.
_TURNED_AWAY = re.compile(r"authentication|password|does not exist|pg_hba|not permitted|permission denied")
_REMEDIES: dict[type[psycopg.Error], str] = {
    errors.DiskFull: "Free some space on the server; what was saved before is safe.",
    errors.ReadOnlySqlTransaction: "Point database_url at the primary server.",
    errors.ProgramLimitExceeded: "Use a shorter name or address.",
    errors.UniqueViolation: "A teammate may already hold that record privately. Import only exports of your own.",
    errors.DuplicateTable: "Give Keptwell an empty database or schema of its own.",
}


def _explained(error: psycopg.Error, address: Address) -> KeptwellError:
    # Only the primary message: the details may quote a row.
    cause = error.diag.message_primary or str(error).strip().partition("\n")[0].rpartition("failed: ")[2]
    cause = address.hide(" ".join(cause.removeprefix("FATAL:").split()).rstrip("."))
    state = error.sqlstate
    if state == _OURS:
        return Refused(f"{cause}.")
    if isinstance(error, _BUSY):
        return StoreBusy(f"The store {address} is locked by another process. Try again shortly.")
    if state is None and isinstance(error, psycopg.OperationalError) and _TURNED_AWAY.search(cause):
        return StoreError(f"The database {address} refused the connection: {cause}. Check the setting database_url.")
    if state.startswith(_GONE) if state else isinstance(error, psycopg.OperationalError):
        return StoreUnreachable(
            f"The database {address} is unreachable: {cause}. Check the server and the network, then try again."
        )
    if isinstance(error, errors.InsufficientPrivilege):
        if "row-level security" in cause:
            return Refused(
                "That belongs to a teammate, or to a project that you were not granted. Nothing was changed."
            )
        return StoreError(
            f"You have no access to the store {address}: {cause}. Ask its administrator to run `keptwell team add`."
        )
    remedy = _REMEDIES.get(type(error), "Run `keptwell doctor`.")
    return StoreError(f"Cannot use the store {address}: {cause}. {remedy}")
