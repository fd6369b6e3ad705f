"""Row-level security: the policies, routines and privileges, and installing them."""

import re
from dataclasses import dataclass
from pathlib import Path

from psycopg.sql import Identifier
from psycopg.sql import quote as literal

from keptwell.store import migrations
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


def statements(table: str, rule: Policy) -> str:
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


def private_tables(db: PostgresDatabase) -> list[str]:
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
    rules = dict.fromkeys(private_tables(db), PRIVATE) | POLICIES
    for name in names:
        # With security on and no policy, a table that nobody wrote a rule for shows nothing.
        locked = f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY"
        db.script(statements(name, rules[name]) if name in rules else locked)
    for target, roles in db.rows("SELECT target, string_agg(role, ', ') FROM keptwell_privileges() GROUP BY 1"):
        db.script(f"REVOKE ALL ON {target} FROM {roles} CASCADE")
    if team := db.value("SELECT team FROM keptwell_store"):
        _admit(db, identifier(team), names)


def _admit(db: PostgresDatabase, team: str, names: list[str]) -> None:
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
        f"""GRANT CONNECT ON DATABASE {identifier(database)} TO {team};
        REVOKE CREATE ON SCHEMA {identifier(schema)} FROM PUBLIC;
        GRANT USAGE ON SCHEMA {identifier(schema)} TO {team};
        GRANT SELECT, INSERT, UPDATE, DELETE ON {", ".join(names)} TO {team};
        REVOKE UPDATE ON projects FROM {team};
        GRANT UPDATE (name, kind, folder, merged_into) ON projects TO {team};
        GRANT EXECUTE ON FUNCTION {functions} TO {team}"""
    )


def identifier(name: str) -> str:
    return Identifier(name).as_string()
