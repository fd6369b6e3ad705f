"""Open one connection and set it up."""

from functools import partial
from pathlib import Path

import psycopg

from keptwell.store.postgres.address import Address
from keptwell.store.postgres.dialect import NumberLoader, identifier
from keptwell.store.postgres.pool import Connection
from keptwell.store.postgres.silence import answers, connect_warily
from keptwell.store.postgres.watching import WatchedConnection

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
_FIND_STORE = "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass('keptwell_store')"
_PIN_PATH = """SELECT set_config('search_path', concat_ws(', ', coalesce($1::text, quote_ident(current_schema())),
    (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'), 'pg_temp'), false)"""


def open_connection(
    address: Address, busy_seconds: float, machine: str, silent: Path, *, administrator: bool
) -> Connection:
    """`silent` is the file that marks a server as not answering."""
    connect = partial(_connect, address)
    connection = connect_warily(connect, silent)
    connection.server_answers = partial(answers, connect, silent)
    try:
        connection.adapters.register_loader("numeric", NumberLoader)
        settings = SETTINGS | {"lock_timeout": milliseconds(busy_seconds), "keptwell.machine": machine}
        sql = "SELECT set_config(name, value, false) FROM unnest($1::text[], $2::text[]) AS setting (name, value)"
        connection.execute(sql, [list(settings), list(settings.values())])
        [schema] = connection.execute(_FIND_STORE).fetchone() or [None]
        pin_path(connection, schema)
        if schema and not administrator:
            _become_member(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def pin_path(connection: Connection, schema: str | None = None) -> None:
    """Look in this schema, or the present one, and then in pgvector's. The default path would follow `SET ROLE`."""
    connection.execute(_PIN_PATH, [schema])


def milliseconds(seconds: float) -> str:
    """For a timeout, where 0 would mean for ever."""
    return str(min(max(int(seconds * 1000), 1), 2**31 - 1))


def _connect(address: Address) -> WatchedConnection:
    return WatchedConnection.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **address.arguments)  # type: ignore[arg-type]


def _become_member(connection: Connection) -> None:
    """Row-level security passes over a table's owner, so on a team store the owner works as any member does."""
    sql = "SELECT team FROM keptwell_store WHERE team IS NOT NULL AND NOT row_security_active('memories')"
    for (team,) in connection.execute(sql).fetchall():
        connection.execute(f"SET ROLE {identifier(team)}")
