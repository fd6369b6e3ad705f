"""Check a caller's scope, pod and filters, and turn them into the rows that they mean."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict, get_args

from keptwell.arguments import checked_choice, checked_confidence, checked_switch
from keptwell.errors import InvalidInput
from keptwell.records import FORMS, TYPES, Confidence, Form, MemoryType, Origin
from keptwell.scope import projects
from keptwell.scope.context import Context
from keptwell.scope.pods import PodCatalogue, project_of
from keptwell.store.checkouts import hidden_chunks
from keptwell.store.filters import Filter
from keptwell.text.clean import checked, checked_name
from keptwell.text.tags import canonical_lang
from keptwell.text.times import Moment, moment

Scope = str | Sequence[str]
"""`auto`, `global` (or `all`) for the whole workspace, or the names or uids of pods."""


def filter_for_scope(
    context: Context, scope: Scope, project: str | None = None, workspaces: Sequence[str] = ()
) -> Filter:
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
        catalogue = PodCatalogue(context)
        where = context.on_branch(catalogue.members(*map(catalogue.find, names)))
    across = workspaces if isinstance(workspaces, list | tuple | set) else [workspaces]
    named = tuple(context.workspace_named(checked_name(name, "workspace")) for name in across)
    return replace(where, workspaces=named) if named else where


def destination(context: Context, pod: str | None) -> tuple[Context, int | None]:
    """The context to save in, and the id of a pod to attach to as well."""
    if pod is None:
        return context, None
    catalogue = PodCatalogue(context)
    found = catalogue.find_open(pod, sessions_too=True)
    if found.type == "project":
        return context.within(project_of(found)), None
    if found.type == "session":
        return replace(context, session=found.name), None
    return context, catalogue.row_id(found)


class Filters(TypedDict, total=False):
    """Which memories a search or a listing reads. None, like leaving a key out, does not narrow.

    Attributes:
        scope: "auto" for this project, this session and what is global; "global" for the whole workspace; or pods.
        project: One project, in place of a scope.
        workspaces: These workspaces, in place of the active one.
        include_chunks: With False, every form but chunks.
        source: The uid of a document, or another reference such as a commit.
        after: What was first said since then.
        before: What was first said until then.
        at: What held at that moment, in place of what is current.
        history: Superseded and retracted memories too.
        forgotten: Only forgotten ones.
        unconfirmed: Only facts that you neither saved nor confirmed.
    """

    scope: Scope | None
    project: str | None
    workspaces: Sequence[str] | None
    form: Form | Sequence[Form] | None
    include_chunks: bool | None
    type: MemoryType | Sequence[MemoryType] | None
    tag: str | None
    agent: str | None
    lang: str | None
    layer: str | None
    kind: str | None
    domain: str | None
    source: str | None
    min_confidence: Confidence | None
    vital: bool | None
    after: Moment | None
    before: Moment | None
    at: Moment | None
    history: bool | None
    origin: Origin | Sequence[Origin] | None
    forgotten: bool | None
    unconfirmed: bool | None


# The tools' spellings are accepted too.
ALIASES = {
    "repo": "project",
    "agent_id": "agent",
    "namespaces": "workspaces",
    "namespace": "workspaces",
    "workspace": "workspaces",
    "podScope": "scope",
    "pointInTime": "at",
    "includeChunks": "include_chunks",
    "minConfidence": "min_confidence",
}


def build_filter(context: Context, narrowing: Filters) -> Filter:
    given: dict[str, Any] = {ALIASES.get(key, key): value for key, value in narrowing.items() if value is not None}
    if unknown := given.keys() - Filters.__annotations__.keys():
        raise InvalidInput(f"There is no filter {min(unknown)!r}. Use: {', '.join(Filters.__annotations__)}.")
    where = filter_for_scope(context, given.get("scope", "auto"), given.get("project"), given.get("workspaces", ()))
    names = ("tag", "agent", "lang", "layer", "kind", "domain", "source")
    plain: dict[str, Any] = {name: checked(given[name], name, 4096) for name in names if name in given}
    if "lang" in plain:
        plain["lang"] = canonical_lang(plain["lang"])
    forms = _choices(given.get("form", ()), FORMS, "form")
    if checked_switch(given.get("include_chunks"), "include_chunks") is False and not forms:
        forms = tuple(form for form in FORMS if form != "chunk")
    plain |= {name: bool(given.get(name)) for name in ("vital", "history", "forgotten", "unconfirmed")}
    return replace(
        where,
        **plain,
        hidden=hidden_chunks(context.db, context.workspace, context.project.uid, context.project.folder),
        absent=frozenset() if given.get("history") or given.get("forgotten") else where.absent,
        reader=context.db.owner,
        forms=forms,
        types=_choices(given.get("type", ()), TYPES, "type"),
        min_confidence=checked_confidence(given.get("min_confidence", 0)),
        origins=_choices(given.get("origin", ()), get_args(Origin), "origin"),
        after=moment(given.get("after"), "time `after`"),
        before=moment(given.get("before"), "time `before`"),
        at=moment(given.get("at"), "point in time"),
    )


def _choices(value: object, known: tuple[str, ...], what: str) -> tuple[str, ...]:
    given = value if isinstance(value, list | tuple) else [value]
    return tuple(checked_choice(str(each).strip().lower(), what, known) for each in given)
