"""The people of a PostgreSQL store, and the projects that each may use."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from keptwell.arguments import checks_arguments
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import GLOBAL, UNFILED, Project
from keptwell.scope import projects
from keptwell.scope.context import checked_folder
from keptwell.settings import Settings
from keptwell.store import projects as stored_projects
from keptwell.store import require_driver
from keptwell.text.clean import clean

require_driver()

from keptwell.store.postgres import access, schema  # noqa: E402

_NAME = re.compile(r"(?!pg_|(?:public|none)$)\w[\w.@+-]*")
_LONGEST_NAME = 63


@dataclass(frozen=True, slots=True)
class Granted:
    uid: str
    name: str


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    administrator: bool
    """Their role can read every row with plain SQL, though never through Keptwell."""
    projects: list[Granted]
    database_url: str | None = None
    """Only from `Team.add`. It holds a password only if one was made just now."""


@checks_arguments
class Team:
    """The people of a PostgreSQL store. A person's `name` is that of their role.

    Only the role that created the store, or a superuser, can change the team. Others can list their own grants.
    """

    def __init__(self, settings: Settings | None = None, cwd: str | Path | None = None) -> None:
        settings = settings or Settings.load()
        if not settings.database_url:
            raise InvalidInput("A team needs PostgreSQL. Run `keptwell config set database_url postgresql://…` first.")
        settings.make_home()
        self._cwd = checked_folder(cwd)
        self._db = schema.open_database(settings, administrator=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection."""
        self._db.close()

    def set_up(self) -> None:
        """Open the store to other people. It can be repeated, and then repairs the access rules."""
        self._require_administrator()
        access.set_up(self._db)

    def add(self, name: str, projects: Sequence[str] = (), *, new_password: bool = False) -> Person:
        """Admit a person to these `projects`, with a new role unless one has that name. The first sets the team up.

        `new_password` replaces a member's password.
        """
        self._require_administrator()
        if not _NAME.fullmatch(name) or len(name.encode()) > _LONGEST_NAME:
            raise InvalidInput(
                f"{clean(name)[:80]!r} cannot name a role. Use up to {_LONGEST_NAME} letters, digits and . _ - + @"
            )
        db, wanted = self._db, [self._project(each) for each in projects]
        login = access.can_log_in(db, name)
        if login is False:
            raise InvalidInput(f"The role {name} exists but cannot log in, so it is not a person's. Use another name.")
        if login and new_password and name not in access.members(db):
            raise Refused(f"The role {name} is not on the team, so its password was left alone. Add it first.")
        role = access.team_role(db) or access.set_up(db)
        password = secrets.token_urlsafe(24) if login is None or new_password else None
        access.admit(db, role, name, password, then=lambda: self._grant(name, *wanted))
        return replace(self._person(name), database_url=access.url(db, name, password))

    def remove(self, name: str, *, erase: bool = False) -> None:
        """End a person's access. What they shared stays; so does what is private to them, unless `erase`."""
        self._require_administrator()
        self._person(name)
        if name == self._db.owner:
            raise Refused("You cannot remove yourself from the team. Another administrator can.")
        access.dismiss(self._db, access.team_role(self._db) or "", name, erase=erase)

    def grant(self, name: str, project: str | None = None) -> Granted:
        """Let a person read and write a `project`: one by name, uid or folder, or else this folder's."""
        self._require_administrator()
        self._person(name)
        found = self._project(project)
        self._grant(name, found)
        return Granted(found.uid, found.name)

    def revoke(self, name: str, project: str | None = None) -> Granted:
        """Undo `grant` for a `project`, which hides its shared rows from them, their own included."""
        self._require_administrator()
        self._person(name)
        found = self._project(project)
        if not access.revoke(self._db, name, found.uid):
            raise NotFound(f"{name} has no grant of the project {found.name}. `keptwell team list` shows the grants.")
        return Granted(found.uid, found.name)

    def people(self) -> list[Person]:
        """Everyone with their projects. A member sees only their own."""
        db = self._db
        members, grants = access.members(db) or {db.owner: True}, access.grants(db)
        return [
            Person(name, administrator, [Granted(uid, label) for person, uid, label in grants if person == name])
            for name, administrator in members.items()
            if name == db.owner or schema.is_administrator(db)
        ]

    def _person(self, name: str) -> Person:
        if person := next((each for each in self.people() if each.name == name), None):
            return person
        raise NotFound(f"{clean(name)[:80]!r} is not on the team. Add them with `keptwell team add`.")

    def _project(self, name: str | None) -> Project:
        project = projects.locate(self._db, self._cwd)
        if name is not None:
            project = projects.named(self._db, name, project)
        if project.uid in (GLOBAL, UNFILED):
            raise InvalidInput("What is global or unfiled is each person's own. Name a project, or run this in one.")
        return project

    def _grant(self, name: str, *wanted: Project) -> None:
        with self._db.transaction():
            for project in wanted:
                if not stored_projects.find(self._db, project.uid):
                    projects.register(self._db, project)
                access.grant(self._db, name, project.uid)

    def _require_administrator(self) -> None:
        if not schema.is_administrator(self._db):
            raise Refused("Only the store's administrator can change the team. Ask them to run this command.")
