"""From the setting `database_url` to a pool of connections, made directly or through a pooler."""

import os
import re
import secrets
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import psycopg
from psycopg.abc import Buffer, PQGen
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ConnectionTimeout, Error
from psycopg.pq import TransactionStatus
from psycopg.sql import quote as literal

from keptwell import priority
from keptwell.errors import InvalidInput, StoreBusy, StoreError
from keptwell.settings import Settings
from keptwell.text.keys import digest

APPLICATION = "keptwell"
# A server that has gone silent is given up on within seconds, not the system's quarter of an hour.
DEFAULTS = {
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_DRIVER = re.compile(r"^(postgres(?:ql)?)\+\w+(?=://)")
_SEARCH_PATH = re.compile(r"(?:-c ?|--)search_path=((?:\\.|[^\\\s])+)")
_PERSONAL = ("user", "password", "passfile", "sslcert", "sslkey", "sslpassword", "service")
_MALFORMED = (
    "The setting database_url is not a PostgreSQL address. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "with any @ / ? # % or space in the password percent-encoded, or unset it to use SQLite."
)
MOST_CONNECTIONS = 8
IDLE_SECONDS = 300.0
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


@dataclass(frozen=True, slots=True)
class Address:
    """The setting `database_url`, checked without ever repeating it: it may hold a password."""

    parts: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        try:
            parts = {key: str(value) for key, value in conninfo_to_dict(_DRIVER.sub(r"\1", url.strip())).items()}
        except (psycopg.Error, ValueError):
            raise InvalidInput(_MALFORMED) from None
        # An unescaped @ or / splits a password, and part of it would be shown as the host or the database.
        if "@" in parts.get("host", "") + parts.get("dbname", "") or not re.fullmatch(r"[\d,]*", parts.get("port", "")):
            raise InvalidInput(_MALFORMED)
        return cls(parts)

    @property
    def arguments(self) -> dict[str, str]:
        parts = {key: value for key, value in self.parts.items() if not (key == "options" and self.search_path)}
        return DEFAULTS | parts | {"application_name": APPLICATION, "client_encoding": "UTF8"}

    @property
    def search_path(self) -> str | None:
        """The path that `options` names. Poolers refuse it when connecting, so it is set afterwards."""
        found = _SEARCH_PATH.fullmatch(self.parts.get("options", "").strip())
        return re.sub(r"\\(.)", r"\1", found[1]) if found else None

    def __str__(self) -> str:
        return self._url(quote(self.parts.get("user", ""), safe=""))

    def for_person(self, name: str, password: str | None, **more: str) -> str:
        """The same server and database, for someone else."""
        login = ":".join(quote(part, safe="") for part in (name, password) if part)
        rest = {key: value for key, value in self.parts.items() if key not in (*_PERSONAL, "host", "port", "dbname")}
        return self._url(login) + (f"?{urlencode(rest | more, quote_via=quote)}" if rest or more else "")

    def hide(self, text: str) -> str:
        for secret in (self.parts.get("password"), self.parts.get("sslpassword"), os.environ.get("PGPASSWORD")):
            # Starring a password that is also the user's or the database's name would show what it is.
            if secret and secret not in str(self):
                text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return text

    def _url(self, login: str) -> str:
        hosts, ports = self.parts.get("host", "").split(","), self.parts.get("port", "").split(",")
        servers = map(_server, hosts, cycle(ports))
        database = quote(self.parts.get("dbname") or self.parts.get("user", ""), safe="")
        return f"postgresql://{login}{'@' if login else ''}{','.join(servers)}/{database}"


def _server(host: str, port: str) -> str:
    """A host is an IPv6 address, a name or the folder of a socket."""
    name = f"[{host}]" if ":" in host else quote(host, safe="")
    return f"{name}:{port}" if port else name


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
            connection.adapters.register_loader("numeric", _NumberLoader)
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


class _NumberLoader(Loader):
    """A sum or an average is an int or a float, never a Decimal."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


class Pool:
    """A bounded pool that connects on the caller's thread.

    psycopg's own pool connects in the background, so a caller waits out the whole timeout and never learns the cause.
    """

    def __init__(self, connect: Callable[[], PostgresConnection], busy_seconds: float) -> None:
        self._connect, self._busy_seconds = connect, busy_seconds
        self._free = threading.Semaphore(MOST_CONNECTIONS)
        self._lock = threading.Lock()
        self._idle: list[tuple[PostgresConnection, float]] = []
        self._closed = False

    @contextmanager
    def lend(self) -> Iterator[PostgresConnection]:
        priority.give_way()
        if not self._free.acquire(timeout=max(self._busy_seconds, 1)):
            raise StoreBusy("Every connection to the database is in use. Try again shortly.")
        try:
            connection = self._reuse() or self._connect()
            try:
                yield connection
            finally:
                self._take_back(connection)
        finally:
            self._free.release()

    def close(self) -> None:
        self._closed = True
        self._retire(float("inf"))

    def _reuse(self) -> PostgresConnection | None:
        if self._closed:
            raise StoreError("This Memory is closed. Open it again with Memory.open().")
        self._retire(time.time() - IDLE_SECONDS)  # the wall clock, because it runs on while a laptop sleeps
        while True:
            with self._lock:
                if not self._idle:
                    return None
                connection, _ = self._idle.pop()
            if not _hung_up(connection):
                return connection
            connection.close()

    def _take_back(self, connection: PostgresConnection) -> None:
        if connection.broken:  # what cut this one off has most likely cut off the others
            self._retire(float("inf"))
        with self._lock:
            if not self._closed and not connection.in_transaction:
                self._idle.append((connection, time.time()))
                return
        connection.close()

    def _retire(self, idle_since: float) -> None:
        with self._lock:
            while self._idle and self._idle[0][1] < idle_since:
                self._idle.pop(0)[0].close()


def _hung_up(connection: PostgresConnection) -> bool:
    """An idle connection has something to read only if the server has said goodbye."""
    if sys.platform == "win32":
        return bool(select.select([connection], [], [], 0)[0])
    waiting = select.poll()  # `select` takes only the first thousand descriptors
    waiting.register(connection, select.POLLIN)
    return bool(waiting.poll(0))
