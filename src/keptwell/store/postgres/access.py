"""Who may use a PostgreSQL store: the policies of row-level security, and the team's roles and grants."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from psycopg.sql import Identifier
from psycopg.sql import quote as literal

from keptwell.errors import StoreError
from keptwell.store import migrations
from keptwell.store.postgres.connection import APPLICATION
from keptwell.store.postgres.database import PostgresDatabase

# Who may read and change each table's rows. A table that is not named here is its rows' owners' alone.

# The login, which no SET ROLE can change.
MINE = "owner = session_user"
SHARES = "visibility = 'shared' AND project NOT IN ('global', '')"
_GRANTED = "project = ANY (ARRAY(SELECT g.project FROM grants AS g WHERE g.person = session_user))"
_READABLE = f"CASE WHEN {SHARES} THEN {_GRANTED} ELSE {MINE} END"


@dataclass(frozen=True, slots=True)
class Policy:
    """Conditions on a row. `change` and `delete` default to `add`, which is also what a changed row must meet."""

    read: str
    add: str = "false"
    change: str | None = None
    delete: str | None = None


def _parent(column: str, table: str = "memories", key: str = "id", condition: str = "true") -> str:
    """The parent row is readable. Unlike EXISTS, this is never planned as a scan of the whole parent table."""
    return f"(SELECT {condition} FROM {table} AS parent WHERE parent.{key} = {{table}}.{column})"


_MEMORY = _parent("memory_id")
_MY_MEMORY = _parent("memory_id", condition=f"parent.{MINE}")
_PAIR = f"{_parent('first_id')} AND {_parent('second_id')}"
_MEMBER = f"{_MEMORY} AND {_parent('pod_id', 'pods')}"
_MY_DOCUMENT = _parent("document", "documents", "uid", f"parent.{MINE}")
_SKILL = _parent("skill_id", "skills")
_SKILL_READABLE = f"(visibility = 'shared' AND project = 'global') OR {_READABLE}"

PRIVATE = Policy(MINE, MINE)
_SHARED = Policy(_READABLE, f"{MINE} AND {_READABLE}")
_DERIVED = Policy(_MEMORY, _MY_MEMORY)

POLICIES = {
    "keptwell_store": Policy("true"),
    "grants": Policy("person = session_user"),
    "projects": Policy("keptwell_granted(uid)", "keptwell_granted(uid) AND folder IS NULL", delete="false"),
    "project_keys": Policy(MINE, f"{MINE} AND keptwell_granted(project)", delete=MINE),
    # guards.sql narrows what may change in a teammate's memory.
    "memories": Policy(_READABLE, _SHARED.add, change=_READABLE),
    "vectors": Policy(_MEMORY, f"{MINE} AND {_MEMORY}", delete=f"{MINE} OR {_MY_MEMORY}"),
    # A citation says when and in which conversation someone spoke, so others see only those of shared documents.
    "citations": Policy(
        f"{_MEMORY} AND ({MINE} OR {_parent('cited_id')})",
        f"{MINE} AND {_MEMORY} AND (cited_id IS NULL OR {_parent('cited_id')})",
    ),
    "conflicts": Policy(_PAIR, _PAIR),
    # Whoever sees that a branch is merged carries its endings out.
    "pending_endings": Policy(
        _READABLE, f"{_SHARED.add} AND {_parent('old_id')} AND {_parent('new_id')}", delete=_READABLE
    ),
    "used_together": Policy(_PAIR, _PAIR),
    "tombstones": Policy(_READABLE, _SHARED.add, delete=_READABLE),
    "pods": _SHARED,
    "pod_members": Policy(_MEMBER, _MEMBER),
    "documents": _SHARED,
    "document_views": Policy(_MY_DOCUMENT, _MY_DOCUMENT),
    "erasures": _SHARED,
    "mentions": _DERIVED,
    "relations": _DERIVED,
    "anchors": _DERIVED,
    "episodes": _DERIVED,
    "episode_files": _DERIVED,
    "skills": Policy(_SKILL_READABLE, f"{MINE} AND ({_SKILL_READABLE})"),
    "skill_versions": Policy(_SKILL, f"{MINE} AND {_SKILL}"),
    "skill_pauses": Policy(MINE, f"{MINE} AND {_parent('run_id', 'skill_runs')}"),
}


def _policies(table: str, rule: Policy) -> str:
    conditions = {
        "SELECT": f"USING ({rule.read})",
        "INSERT": f"WITH CHECK ({rule.add})",
        "UPDATE": f"USING ({rule.change or rule.add})",
        "DELETE": f"USING ({rule.delete or rule.add})",
    }
    return f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;" + "".join(
        f"DROP POLICY IF EXISTS may_{verb} ON {table};"
        f"CREATE POLICY may_{verb} ON {table} FOR {verb} {condition.format(table=table)};"
        for verb, condition in conditions.items()
    )


# Install the routines, policies and privileges. All of it can be run again at any time.

OWN_TABLES = Path(__file__).with_name("tables.sql")
_ROUTINES = [Path(__file__).with_name(name) for name in ("guards.sql", "changes.sql", "searching.sql")]
_TABLE = re.compile(r"^CREATE TABLE (\w+)", re.M)


def tables(db: PostgresDatabase) -> list[str]:
    """The store's tables, parents first. The schema may hold others that are not Keptwell's."""
    scripts = [*migrations.scripts().values(), OWN_TABLES]
    names = [name for path in scripts for name in _TABLE.findall(path.read_text(encoding="utf-8"))]
    present = set(db.column("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"))
    return [name for name in names if name in present]


def _private_tables(db: PostgresDatabase) -> list[str]:
    sql = "SELECT attrelid::regclass::text FROM pg_attribute WHERE attname = 'owner' AND attrelid = ANY (?::regclass[])"
    return [name for name in db.column(sql, [tables(db)]) if name not in POLICIES]


def install(db: PostgresDatabase) -> None:
    """Call it in a transaction."""
    names, before = tables(db), db.value("SELECT current_setting('search_path')")
    # The routines keep this path. Some run as the administrator, and others may create functions in pgvector's schema.
    db.script("SELECT set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true)")
    for path in _ROUTINES:
        script = path.read_text(encoding="utf-8").replace("{shares}", SHARES)
        db.script(script.replace("{tables}", literal("{" + ",".join(names) + "}")))
    db.rows("SELECT set_config('search_path', ?, true)", [before])
    rules = dict.fromkeys(_private_tables(db), PRIVATE) | POLICIES
    for name in names:
        # With security on and no policy, a table that nobody wrote a rule for shows nothing.
        locked = f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY"
        db.script(_policies(name, rules[name]) if name in rules else locked)
    for target, roles in db.rows("SELECT target, string_agg(role, ', ') FROM keptwell_privileges() GROUP BY 1"):
        db.script(f"REVOKE ALL ON {target} FROM {roles} CASCADE")
    if team := db.value("SELECT team FROM keptwell_store"):
        _grant_privileges(db, _identifier(team), names)


def _grant_privileges(db: PostgresDatabase, team: str, names: list[str]) -> None:
    [(database, schema, pgvector)] = db.rows(
        "SELECT current_database(), current_schema(), extnamespace::regnamespace::text FROM pg_extension "
        "WHERE extname = 'vector'"
    )
    # Where pgvector's schema is not the administrator's to grant, `doctor --deep` says what to ask for.
    if db.value("SELECT has_schema_privilege(?::regnamespace, 'USAGE WITH GRANT OPTION')", [pgvector]):
        db.script(f"GRANT USAGE ON SCHEMA {pgvector} TO {team}")
    functions = db.value("""SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE starts_with(proname, 'keptwell_') AND pronamespace = quote_ident(current_schema())::regnamespace""")
    db.script(
        f"""GRANT CONNECT ON DATABASE {_identifier(database)} TO {team};
        REVOKE CREATE ON SCHEMA {_identifier(schema)} FROM PUBLIC;
        GRANT USAGE ON SCHEMA {_identifier(schema)} TO {team};
        GRANT SELECT, INSERT, UPDATE, DELETE ON {", ".join(names)} TO {team};
        REVOKE UPDATE ON projects FROM {team};
        GRANT UPDATE (name, kind, folder, merged_into) ON projects TO {team};
        GRANT EXECUTE ON FUNCTION {functions} TO {team}"""
    )


def _identifier(name: str) -> str:
    return Identifier(name).as_string()


# The team's roles and grants. All but the readers need the administrator's own connection.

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
            db.script(f"CREATE ROLE {_identifier(role)} NOLOGIN")
            db.execute("UPDATE keptwell_store SET team = ?", [role])
            folders = "UPDATE grants SET folder = p.folder FROM projects AS p WHERE p.uid = project AND p.folder <> ''"
            db.execute(folders)
            db.execute("UPDATE projects SET folder = NULL")
        db.script(f"GRANT {_identifier(role)} TO {_identifier(db.owner)}")
        install(db)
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
                db.script(f"{verb} ROLE {_identifier(name)} LOGIN PASSWORD {literal(secret)}")
            db.script(f"GRANT {_identifier(role)} TO {_identifier(name)}")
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
        db.script(f"REVOKE {_identifier(role)} FROM {_identifier(name)}")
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
    path = re.sub(r"[\\\s]", r"\\\g<0>", _identifier(schema))
    more = {} if schema == "public" else {"options": f"-csearch_path={path}"}
    return db.address.for_person(name + suffix, password, **more)


def _erase_private(db: PostgresDatabase, name: str) -> None:
    for table in ("memories", "documents", "pods", "tombstones", "erasures"):
        db.execute(f"DELETE FROM {table} WHERE owner = ? AND NOT ({SHARES})", [name])
    db.execute("DELETE FROM skills WHERE owner = ? AND visibility = 'private'", [name])
    for table in (*_private_tables(db), "project_keys"):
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
