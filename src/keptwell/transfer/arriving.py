"""Which project of this store an exported project is."""

from collections.abc import Sequence
from dataclasses import replace

from keptwell.errors import Refused
from keptwell.records import Project
from keptwell.scope.projects import own_uid
from keptwell.store import projects
from keptwell.store.engine import Database


def arrive(db: Database, project: Project, keys: Sequence[str]) -> tuple[str, bool]:
    """Record the project, and return its uid here and whether it is new."""
    if db.owner and not projects.find(db, project.uid):
        # The team may know the same repository under another uid.
        found = (projects.uid_by_key(db, key) for key in keys if key.startswith("git:"))
        project = replace(project, uid=next(filter(None, found), project.uid))
    try:
        return project.uid, _register(db, project, keys)
    except Refused:
        if project.kind == "git":
            raise
    # A teammate's own store had a project of the same name or path, which is not the same project.
    uid = own_uid(db, project.uid)
    return uid, _register(db, replace(project, uid=uid), keys)


def _register(db: Database, project: Project, keys: Sequence[str]) -> bool:
    with db.transaction():
        known = projects.find(db, project.uid)
        projects.register(db, known or project, keys)
    return not known
