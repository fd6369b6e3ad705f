"""The team's roles and grants. All but the readers need the administrator's own connection."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress

from psycopg.sql import quote as literal

from keptwell.errors import StoreError
from keptwell.store.postgres import access
from keptwell.store.postgres.access import identifier
from keptwell.store.postgres.connection import APPLICATION
from keptwell.store.postgres.database import PostgresDatabase

_WANTS_PLAIN_TEXT = re.compile(r"plain.?text password|hashed password", re.IGNORECASE)


def team_role(db: PostgresDatabase) -> str | None:
    role: str | None = db.value("SELECT rolname FROM keptwell_store JOIN pg_roles ON rolname = team")
    return role


def set_up(db: PostgresDatabase) -> str:
    """Make the team's role if it is missing, as it is after a restore on another server, and renew the rules."""
    with db.setting_up():
        db.script("LOCK TABLE keptwell_store")
        existing = team_role(db)
        # Roles belong to the whole server, which may hold several stores.
        database = db.value("SELECT current_database()").encode()[:40].decode(errors="ignore")
        role = existing or f"keptwell_{database}_{secrets.token_hex(3)}"
        if not existing:
            db.script(f"CREATE ROLE {identifier(role)} NOLOGIN")
            db.execute("UPDATE keptwell_store SET team = ?", [role])
            folders = "UPDATE grants SET folder = p.folder FROM projects AS p WHERE p.uid = project AND p.folder <> ''"
            db.execute(folders)
            db.execute("UPDATE projects SET folder = NULL")
        db.script(f"GRANT {identifier(role)} TO {identifier(db.owner)}")
        access.install(db)
    if not existing:  # the administrator's daemons must connect again, as members
        _disconnect(db, "application_name = ?", APPLICATION)
    return role


def members(db: PostgresDatabase) -> dict[str, bool]:
    """Each person, and whether their role can get past row-level security."""
    sql = """SELECT DISTINCT r.rolname, r.rolbypassrls OR pg_has_role(r.oid, c.relowner, 'MEMBER')
        FROM pg_auth_members AS m JOIN pg_roles AS r ON r.oid = m.member, pg_class AS c
        WHERE m.roleid = (SELECT oid FROM pg_roles WHERE rolname = ?) AND c.oid = 'memories'::regclass ORDER BY 1"""
    return dict(db.rows(sql, [team_role(db)]))


def can_log_in(db: PostgresDatabase, name: str) -> bool | None:
    """None if there is no such role."""
    found: bool | None = db.value("SELECT rolcanlogin FROM pg_roles WHERE rolname = ?", [name])
    return found


def admit(db: PostgresDatabase, role: str, name: str, password: str | None, then: Callable[[], object]) -> None:
    """Add a person to the team's role and run `then`, all or nothing. With a password, their role is made if need be.

    The password is hashed here, so the server's log cannot hold it. Neon refuses that, and only at the commit.
    """

    def send(secret: str | None) -> None:
        with db.transaction():
            if secret:
                db.script(f"{verb} ROLE {identifier(name)} LOGIN PASSWORD {literal(secret)}")
            db.script(f"GRANT {identifier(role)} TO {identifier(name)}")
            then()

    with db.connection() as connection:
        encrypt = connection.pgconn.encrypt_password
        hashed = password and encrypt(password.encode(), name.encode(), b"scram-sha-256").decode()
    verb = "CREATE" if can_log_in(db, name) is None else "ALTER"
    try:
        send(hashed)
    except StoreError as error:
        if not _WANTS_PLAIN_TEXT.search(str(error)):
            raise
        send(password)


def dismiss(db: PostgresDatabase, role: str, name: str, *, erase: bool) -> None:
    with db.transaction():
        db.script(f"REVOKE {identifier(role)} FROM {identifier(name)}")
        db.execute("DELETE FROM grants WHERE person = ?", [name])
        if erase:
            _erase_private(db, name)
    _disconnect(db, "usename = ?", name)


def grant(db: PostgresDatabase, name: str, project: str) -> None:
    db.execute("INSERT INTO grants (project, person) VALUES (?, ?) ON CONFLICT DO NOTHING", [project, name])


def revoke(db: PostgresDatabase, name: str, project: str) -> bool:
    return bool(db.execute("DELETE FROM grants WHERE project = ? AND person = ?", [project, name]))


def grants(db: PostgresDatabase) -> list[tuple[str, str, str]]:
    """Rows of a person, and the uid and name of a project."""
    sql = "SELECT person, uid, name FROM grants JOIN projects ON uid = project WHERE merged_into IS NULL ORDER BY 3, 2"
    return db.rows(sql)


def url(db: PostgresDatabase, name: str, password: str | None) -> str:
    """The store's address for someone else. Supabase's pooler routes by a suffix of the login: `ana.projectref`."""
    login, schema = db.address.parts.get("user", ""), db.value("SELECT current_schema()")
    suffix = login.removeprefix(db.owner) if login.startswith(f"{db.owner}.") else ""
    path = re.sub(r"[\\\s]", r"\\\g<0>", identifier(schema))
    more = {} if schema == "public" else {"options": f"-csearch_path={path}"}
    return db.address.for_person(name + suffix, password, **more)


def _erase_private(db: PostgresDatabase, name: str) -> None:
    for table in ("memories", "documents", "pods", "tombstones", "erasures"):
        db.execute(f"DELETE FROM {table} WHERE owner = ? AND NOT ({access.SHARES})", [name])
    db.execute("DELETE FROM skills WHERE owner = ? AND visibility = 'private'", [name])
    for table in (*access.private_tables(db), "project_keys"):
        kept = " AND starts_with(key, 'folder:')" if table == "project_keys" else ""
        db.execute(f"DELETE FROM {table} WHERE owner = ?{kept}", [name])


def _disconnect(db: PostgresDatabase, condition: str, value: str) -> None:
    """End other connections to this store's database, as far as the administrator may."""
    sql = f"""SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
        AND {condition}"""
    with db.connection():
        for pid in db.column(sql, [value]):
            with suppress(StoreError):
                db.rows("SELECT pg_terminate_backend(?, 2000)", [pid])
