"""Open and set up one connection, directly or through a pooler, and notice a server that has gone silent."""

import re
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout, Error
from psycopg.pq import TransactionStatus

from keptwell.errors import StoreError
from keptwell.settings import Settings
from keptwell.store.postgres.address import Address
from keptwell.store.postgres.dialect import NumberLoader, literal
from keptwell.text.keys import digest

QUIET_SECONDS = 5.0
REMEMBERED_SECONDS = 30.0
PATIENCE_SECONDS = 0.2
SETTINGS = {
    "default_transaction_isolation": "read committed",
    "standard_conforming_strings": "on",
    # Compiling takes longer than any of the store's queries.
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    # An import outgrows the statistics within one transaction, and would scan a "small" table for each row.
    "enable_seqscan": "off",
    "random_page_cost": "1.1",
    # Read on through the graph until enough rows have passed the filter.
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.ef_search": "100",
}
_STORE = "(SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass('keptwell_store'))"
Result = TypeVar("Result")


class PostgresConnection(psycopg.Connection[tuple[Any, ...]]):
    """It works through a pooler, and tells a slow statement from a server that has stopped answering.

    TCP notices only a dead peer. A frozen server, or a tunnel whose far end has gone, acknowledges packets for ever.
    """

    server_answers: Callable[[], bool] = staticmethod(lambda: True)
    """Asked whenever a statement has heard nothing for a while."""
    preamble = ""
    """Behind a pooler, the statement that sets each transaction up."""

    @property
    def in_transaction(self) -> bool:
        return self.pgconn.transaction_status != TransactionStatus.IDLE

    def run(
        self, sql: str, values: Sequence[Any] = (), *, prepare: bool | None = None, binary: bool = False
    ) -> psycopg.Cursor[tuple[Any, ...]]:
        """One statement, in one round trip."""
        if self.in_transaction or not self.preamble:
            return self.execute(sql, values, prepare=prepare, binary=binary)
        with self.pipeline():  # what is sent in one pipeline is one transaction
            self.execute(self.preamble, prepare=False)
            return self.execute(sql, values, prepare=False, binary=binary)

    def script(self, sql: str, *, begin: str = "") -> psycopg.Cursor[tuple[Any, ...]]:
        """Statements without parameters, in one round trip. `begin` starts a transaction that outlasts them."""
        parts = (begin, "" if self.in_transaction else self.preamble, sql)
        return self.execute("; ".join(filter(None, parts)), prepare=False)

    def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[Result]) -> PQGen[Result]:
        """The driver resumes this when the socket is ready, and several times a second when it is not."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if ready or time.monotonic() - heard > QUIET_SECONDS:
                    if not (ready or self.server_answers()):
                        self.pgconn.finish()
                        raise psycopg.OperationalError("the server has stopped answering")
                    heard = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as stop:
            result: Result = stop.value
            return result


class Server:
    """Opens connections to the database that the settings name.

    A server that neither answers nor refuses costs a whole timeout, and only the first caller should have to pay it.
    So a file marks it as silent, which hooks, each a new process, see too.
    """

    def __init__(self, settings: Settings, administrator: bool) -> None:
        self.address, self._administrator = Address.parse(settings.database_url), administrator
        self._marker = settings.home / f"unreachable-{digest(str(self.address), 8)}"
        own = {"lock_timeout": milliseconds(settings.busy_seconds), "keptwell.machine": _machine_id(settings.home)}
        self._settings = {name: literal(value) for name, value in (SETTINGS | own).items()}

    def connect(self) -> PostgresConnection:
        connection = self._attempt_briefly() if self._was_silent() else self._attempt()
        connection.server_answers = self._answers
        try:
            connection.adapters.register_loader("numeric", NumberLoader)
            self._set_up(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _attempt(self) -> PostgresConnection:
        arguments: dict[str, Any] = self.address.arguments
        try:
            connection = PostgresConnection.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **arguments)
        except ConnectionTimeout:
            with suppress(OSError):
                self._marker.touch()
            raise
        with suppress(OSError):
            self._marker.unlink()
        return connection

    def _was_silent(self) -> bool:
        with suppress(OSError):
            return abs(time.time() - self._marker.stat().st_mtime) < REMEMBERED_SECONDS
        return False

    def _attempt_briefly(self) -> PostgresConnection:
        """Wait only a moment. The attempt goes on unattended, and if it succeeds, callers wait again."""
        outcome: Future[PostgresConnection] = Future()

        def attempt() -> None:
            try:
                outcome.set_result(self._attempt())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=attempt, daemon=True).start()
        try:
            return outcome.result(PATIENCE_SECONDS)
        except TimeoutError:
            outcome.add_done_callback(lambda late: None if late.exception() else late.result().close())
            raise ConnectionTimeout("connection timeout expired") from None

    def _answers(self) -> bool:
        """Whether a new connection gets any answer. A refusal is one: the server may be full, or finishing its work."""
        try:
            self._attempt().close()
        except Error as error:
            return not isinstance(error, ConnectionTimeout)
        return True

    def _set_up(self, connection: PostgresConnection) -> None:
        address, settings = self.address, dict(self._settings)
        if address.search_path:
            connection.preamble = _setting({"search_path": literal(address.search_path)}, local=True)
        [(process, person, schema, path, bound)] = connection.run(
            f"""SELECT pg_backend_pid(), session_user::text, {_STORE}, {search_path(_STORE)},
            row_security_active(to_regclass('keptwell_store'))""",
            prepare=False,
        )
        settings["search_path"] = literal(path)
        if schema and not bound and not self._administrator:
            # Row-level security passes over a table's owner, so on a team store the owner works as any member does.
            settings["role"] = f"coalesce((SELECT team FROM {schema}.keptwell_store), 'none')"
        if process == connection.info.backend_pid:
            connection.preamble, connection.prepare_threshold = "", 1
            connection.execute(_setting(settings, local=False), prepare=False)
            return
        # A pooler greets with a process number of its own. The next transaction may get another session, and
        # another client this one, so nothing may be left in it.
        connection.preamble, connection.prepare_threshold = _setting(settings, local=True), None
        # Some poolers route by a suffix, as in `ana.projectref`.
        logged_in = re.match(rf"{re.escape(person)}(?!\w)", connection.info.user)
        if schema and not logged_in and connection.run("SELECT team FROM keptwell_store").fetchone() != (None,):
            raise StoreError(
                f"The pooler of {address} logs you in as {person}, so the store could not tell people apart. "
                "Have it connect with each person's own role: in PgBouncer, remove `user=` from the database's line."
            )


def search_path(schema: str = "NULL") -> str:
    """SQL for this schema, or else the present one, and then pgvector's. The default path would follow `SET ROLE`."""
    pgvector = "(SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector')"
    return f"concat_ws(', ', coalesce({schema}, quote_ident(current_schema())), {pgvector}, 'pg_temp')"


def milliseconds(seconds: float) -> str:
    """For a timeout, where 0 would mean for ever."""
    return str(min(max(int(seconds * 1000), 1), 2**31 - 1))


def _setting(expressions: Mapping[str, str], *, local: bool) -> str:
    return "SELECT " + ", ".join(f"set_config('{name}', {value}, {local})" for name, value in expressions.items())


def _machine_id(home: Path) -> str:
    """What tells one of a person's machines from another. Host names change, and containers share them."""
    path = home / "machine"
    try:
        if not path.exists() or not path.read_bytes().strip():
            # Of two processes that start together, both append and both read the first line.
            with path.open("a", encoding="ascii") as file:
                file.write(f"{secrets.token_hex(8)}\n")
        return path.read_bytes().split()[0].decode("ascii", "replace")
    except OSError as error:
        raise StoreError(f"Cannot use {path}: {error.strerror}. Set KEPTWELL_HOME to a writable folder.") from error
