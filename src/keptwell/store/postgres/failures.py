"""PostgreSQL's errors in plain words."""

import re

import psycopg
from psycopg import errors

from keptwell.errors import KeptwellError, Refused, StoreBusy, StoreError, StoreUnreachable
from keptwell.store.postgres.address import Address

OURS = "KW001"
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


def explain(error: psycopg.Error, address: Address) -> KeptwellError:
    # Only the primary message: the details may quote a row.
    cause = error.diag.message_primary or str(error).strip().partition("\n")[0].rpartition("failed: ")[2]
    cause = address.hide(" ".join(cause.removeprefix("FATAL:").split()).rstrip("."))
    state = error.sqlstate
    if state == OURS:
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
