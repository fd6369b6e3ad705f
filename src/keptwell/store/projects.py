"""Projects, the keys by which a folder finds its own, and merging one into another."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from keptwell.records import Project
from keptwell.store import migrations
from keptwell.store.engine import UNLESS_THERE, Database, updating
from keptwell.text.times import now_micros

_MY_FOLDER = "coalesce((SELECT g.folder FROM grants AS g WHERE g.project = uid AND g.person = session_user), folder)"


def find(db: Database, uid: str) -> Project | None:
    """The project with this uid, or the one that it was merged into."""
    return next(iter(_select(db, "uid = (SELECT coalesce(merged_into, uid) FROM projects WHERE uid = ?)", uid)), None)


def uid_by_key(db: Database, key: str) -> str | None:
    """On a team store it may be that of a project which the caller was not granted, and so cannot `find`."""
    sql = "SELECT project FROM project_keys WHERE key = ?" if db.engine == "sqlite" else "SELECT keptwell_project_of(?)"
    uid: str | None = db.value(sql, [key])
    return uid


def is_withheld(db: Database, uid: str) -> bool:
    """Whether a team has this project and the caller was not granted it."""
    return db.engine == "postgres" and bool(db.value("SELECT keptwell_withheld(?)", [uid]))


def has_team(db: Database) -> bool:
    return db.engine == "postgres" and bool(db.value("SELECT team IS NOT NULL FROM keptwell_store"))


def by_key(db: Database, key: str) -> Project | None:
    uid = uid_by_key(db, key)
    return find(db, uid) if uid else None


def by_name(db: Database, name: str) -> list[Project]:
    return _select(db, "name = ? AND merged_into IS NULL ORDER BY uid", name)


def every(db: Database) -> list[Project]:
    return _select(db, "merged_into IS NULL ORDER BY name, uid")


def holding(db: Database, workspace: str) -> list[Project]:
    held = "EXISTS (SELECT 1 FROM memories AS m WHERE m.workspace = ? AND m.project = projects.uid)"
    return _select(db, f"{held} ORDER BY name, uid", workspace)


def keys_of(db: Database, uid: str) -> list[str]:
    return sorted(set(db.column("SELECT key FROM project_keys WHERE project = ?", [uid])))


def exported(db: Database) -> Iterator[dict[str, Any]]:
    """Every project by the fields of an export, merged ones too."""
    rows = db.rows(f"SELECT uid, name, kind, {folder_column(db)}, merged_into FROM projects ORDER BY uid")
    for uid, name, kind, folder, merged_into in rows:
        place = {"folder": None if merged_into else folder, "merged_into": merged_into, "keys": keys_of(db, uid)}
        yield {"uid": uid, "name": name, "kind": kind, **place}


def set_merged(db: Database, uid: str, into: str) -> None:
    db.update("projects", {"uid": uid}, {"merged_into": into})


def register(db: Database, project: Project, keys: Sequence[str] = ()) -> None:
    """On a team store, a new project is granted to the caller, and someone else's ungranted one is refused."""
    known = find(db, project.uid)
    if known is None or (project.folder and project != known):
        db.insert("projects", asdict(project) | {"created_at": now_micros()}, updating("uid", "kind", "folder"))
    for key in keys:
        db.insert("project_keys", {"key": key, "project": project.uid}, UNLESS_THERE)


def drop_key(db: Database, key: str) -> None:
    db.execute("DELETE FROM project_keys WHERE key = ?", [key])


def folder_column(db: Database) -> str:
    """The caller's folder for a row of `projects`. On a team store each person has their own."""
    return _MY_FOLDER if db.engine == "postgres" else "folder"


def _select(db: Database, condition: str, *params: str) -> list[Project]:
    sql = f"SELECT uid, name, kind, {folder_column(db)} FROM projects WHERE {condition}"
    return [Project(*row) for row in db.rows(sql, params)]


# Moving everything of one project into another.

_HAS_PROJECT = re.compile(r"^\s*project TEXT", re.MULTILINE)
_KEY = re.compile(r"(?:PRIMARY KEY|UNIQUE) \(([^)]*)\)")


def project_tables() -> dict[str, list[list[str]]]:
    """Each table with a `project` column, and the other columns of each unique key that includes it."""
    found = {}
    for table, body in migrations.definitions().items():
        if _HAS_PROJECT.search(body):
            keys = [[column.strip() for column in key.split(",")] for key in _KEY.findall(body)]
            found[table] = [[column for column in key if column != "project"] for key in keys if "project" in key]
    return found


def has_teammates(db: Database, project: str) -> bool:
    return bool(db.value("SELECT 1 FROM memories WHERE project = ? AND owner <> ? LIMIT 1", [project, db.owner]))


def workspaces_of(db: Database, project: str) -> list[str]:
    return db.column("SELECT DISTINCT workspace FROM memories WHERE project = ?", [project])


def merge_projects(db: Database, source: str, target: str) -> int:
    """Returns how many memories moved. Where both projects have a bookkeeping row, the target's stays."""
    moved = int(db.value("SELECT count(*) FROM memories WHERE project = ?", [source]))
    db.execute("DELETE FROM pods WHERE type = 'project' AND project = ?", [source])
    _fold_repeats(db, source, target)
    for table, keys in project_tables().items():
        for key in keys:
            same = "".join(f" AND t.{column} = {table}.{column}" for column in key)
            twin = f"SELECT 1 FROM {table} AS t WHERE t.project = ?{same}"
            db.execute(f"DELETE FROM {table} WHERE project = ? AND EXISTS ({twin})", [source, target])
        db.execute(f"UPDATE {table} SET project = ? WHERE project = ?", [target, source])
    db.execute("UPDATE projects SET merged_into = ? WHERE uid = ? OR merged_into = ?", [target, source, source])
    return moved


def move_checkout(db: Database, project: str, old: str, new: str) -> None:
    """Have what was ingested from a folder count as ingested from its new place, unless that has been read already."""
    mine = "project = ? AND owner = ? AND checkout = ?"
    db.execute(f"DELETE FROM code_files WHERE {mine}", [project, db.owner, old])
    if not db.value(f"SELECT 1 FROM source_roots WHERE {mine}", [project, db.owner, new]):
        db.execute(f"UPDATE source_roots SET checkout = ? WHERE {mine}", [new, project, db.owner, old])
        documents = "document IN (SELECT uid FROM documents WHERE project = ? AND owner = ?) AND checkout = ?"
        db.execute(f"UPDATE document_views SET checkout = ? WHERE {documents}", [new, project, db.owner, old])


def _fold_repeats(db: Database, source: str, target: str) -> None:
    """A fact that both projects hold is shown once: the source's copy becomes an earlier version of the target's."""
    pairs = db.rows(
        """SELECT min(t.id), s.id FROM memories AS s JOIN memories AS t ON t.fingerprint = s.fingerprint
        WHERE s.project = ? AND t.project = ? AND s.form = 'fact' AND t.form = 'fact' AND t.workspace = s.workspace
        AND s.ended IS NULL AND t.ended IS NULL AND t.owner = s.owner AND t.visibility = s.visibility
        AND t.origin = s.origin AND t.type = s.type AND t.vital >= s.vital GROUP BY s.id""",
        [source, target],
    )
    db.execute_many(
        """UPDATE memories SET ended = 'superseded', superseded_by = ?, valid_to = (
            SELECT CASE WHEN t.valid_from > memories.valid_from THEN t.valid_from ELSE memories.valid_from END
            FROM memories AS t WHERE t.id = ?) WHERE id = ?""",
        [(kept, kept, repeat) for kept, repeat in pairs],
    )
