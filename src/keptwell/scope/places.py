"""Turn a caller's `scope`, `project` and `pod` into the rows that they mean."""

from collections.abc import Sequence
from dataclasses import replace

from keptwell.errors import InvalidInput
from keptwell.scope import projects
from keptwell.scope.catalogue import Catalogue, project_of
from keptwell.scope.context import Context
from keptwell.store.filters import Filter
from keptwell.text.clean import checked_name

Scope = str | Sequence[str]
"""`auto`, `global` (or `all`) for the whole workspace, or the names or uids of pods."""


def to_read(context: Context, scope: Scope, project: str | None = None, workspaces: Sequence[str] = ()) -> Filter:
    names = [scope] if isinstance(scope, str) else scope
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise InvalidInput('The scope must be "auto", "global" or a list of pod names.')
    if project is not None:
        uid = projects.named(context.db, project, context.project).uid
        where = context.on_branch(context.everywhere(projects=(uid,)))
    elif not names or list(names) == ["auto"]:
        where = context.here()
    elif list(names) in (["global"], ["all"]):
        where = context.on_branch(context.everywhere())
    else:
        where = context.on_branch(Catalogue(context).members_of_any(names))
    across = workspaces if isinstance(workspaces, list | tuple | set) else [workspaces]
    named = tuple(context.workspace_named(checked_name(name, "workspace")) for name in across)
    return replace(where, workspaces=named) if named else where


def to_write(context: Context, pod: str | None) -> tuple[Context, int | None]:
    """The context to save in, and the id of a pod to attach to as well."""
    if pod is None:
        return context, None
    catalogue = Catalogue(context)
    found = catalogue.find_open(pod, sessions_too=True)
    if found.type == "project":
        return context.within(project_of(found)), None
    if found.type == "session":
        return replace(context, session=found.name), None
    return context, catalogue.row_id(found)
