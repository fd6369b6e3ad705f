"""The store, the models and the caller's place: what every feature works from."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from keptwell.errors import InvalidInput
from keptwell.models.registry import Models
from keptwell.records import UNFILED, Project
from keptwell.scope import branches, packages, projects
from keptwell.scope.checkout import Checkout, checkout_of
from keptwell.settings import Settings
from keptwell.store import jobs, sessions
from keptwell.store.engine import Database, Store
from keptwell.store.filters import Filter
from keptwell.store.index import Index
from keptwell.text.clean import clean
from keptwell.text.redact import redact_name
from keptwell.text.times import now_micros


@dataclass(frozen=True, kw_only=True)
class Context:
    store: Store
    models: Models
    settings: Settings
    workspace: str
    cwd: Path
    session: str | None = None
    agent: str | None = None
    branch: str | None = None
    """The branch on which a captured message was said, as its transcript tells. None means ask the checkout."""
    chosen: Project | None = None
    """A project that was asked for, in place of the folder's."""
    session_in_scope: bool = True
    """Whether scope `auto` takes in what this session saved in other projects."""
    toolchain: Mapping[str, str] = field(default_factory=dict)
    """The caller's PATH and the like, where it is another process. An empty one is unset there."""
    jobs_queued: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        object.__setattr__(self, "workspace", self.workspace_named(self.workspace))
        for field_name in ("session", "agent"):  # these too are stored with every row
            if name := getattr(self, field_name):
                object.__setattr__(self, field_name, redact_name(name))

    def workspace_named(self, name: str) -> str:
        """The name without its secrets, unless the store already holds a workspace under the whole of it."""
        redacted = redact_name(name)
        return name if redacted != name and name in sessions.workspaces(self.db) else redacted

    @property
    def db(self) -> Database:
        return self.store.db

    @property
    def index(self) -> Index:
        return self.store.index

    @cached_property
    def project(self) -> Project:
        """Its `folder` is the top of the caller's checkout."""
        return self.chosen or projects.locate(self.db, self.cwd)

    @cached_property
    def superprojects(self) -> list[Project]:
        """In a submodule, the projects around it, whose memories apply here too."""
        return projects.superprojects(self.db, self.project)

    @cached_property
    def checkout(self) -> Checkout | None:
        """The caller's checkout of the project, or the one in which the project was last seen."""
        return checkout_of(self.project)

    @property
    def top(self) -> Path:
        """The top of the caller's checkout, or their folder if the project has none."""
        return Path(self.project.folder or self.cwd)

    def within(self, project: Project) -> "Context":
        return self if project.uid == self.project.uid else replace(self, chosen=project)

    def here(self, **conditions: Any) -> Filter:
        """A filter for scope `auto`: this project, this session and what is global, on this branch and package."""
        uids = tuple(dict.fromkeys(each.uid for each in (self.project, *self.superprojects, projects.EVERYWHERE)))
        view = branches.view(self, uids)
        overruled = packages.overruled(self, view.hides)
        return Filter(
            workspaces=(self.workspace,),
            projects=uids,
            absent=view.absent | overruled if overruled else view.absent,
            ended_at=view.ended_at,
            sessions=(self.session,) if self.session and self.session_in_scope else (),
            **conditions,
        )

    def only_here(self, **conditions: Any) -> Filter:
        """Like `here`, but for this project alone."""
        return replace(self.here(**conditions), projects=(self.project.uid,), sessions=())

    def everywhere(self, **conditions: Any) -> Filter:
        return Filter(workspaces=(self.workspace,), **conditions)

    def on_branch(self, where: Filter) -> Filter:
        """The filter, less what does not hold on the branch that each of its projects has checked out."""
        view = branches.view(self, None)
        return replace(where, absent=view.absent, ended_at=view.ended_at)

    def register(self, at: int | None = None) -> None:
        """Record the workspace, project and session. Call it in the transaction of a write."""
        sessions.register_workspace(self.db, self.workspace)
        projects.register(self.db, self.project, self.checkout)
        if self.session:
            sessions.register(self.db, self.workspace, self.session, self.project.uid, self.agent, at or now_micros())

    def enqueue(self, kind: str, payload: Mapping[str, Any] | None = None, *, once: bool = False) -> int:
        """Queue a job that will run in this context. With `once`, a waiting job of that kind stands in for it."""
        with self.db.transaction():
            if once:
                nowhere = (self.workspace, UNFILED, None, None, None)
                job = jobs.waiting(self.db, kind) or jobs.add(self.db, kind, {}, nowhere)
            else:
                self.register()
                place = (self.workspace, self.project.uid, self.session, self.agent, clean(str(self.cwd)))
                branch = {"branch": self.branch} if self.branch else {}
                job = jobs.add(self.db, kind, {**(payload or {}), **branch}, place)
        self.jobs_queued.set()
        return job


def checked_folder(folder: str | os.PathLike[str] | None) -> Path:
    try:
        path = Path.cwd() if folder is None else Path(folder).expanduser().resolve()
        if path.is_dir():
            return path
    except (OSError, ValueError, TypeError, RuntimeError):
        if folder is None:  # the process's own folder was deleted
            return Path.home().resolve()
    raise InvalidInput(f"The folder {clean(str(folder))[:300]!r} does not exist. Give the project's absolute path.")
