"""The pods of a workspace, of all five types, and the memories that each one holds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from difflib import get_close_matches
from typing import Any, get_args

from keptwell import git
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import GLOBAL, STATEMENTS, UNFILED, PodType, Project
from keptwell.scope import projects
from keptwell.scope.context import Context
from keptwell.store import graph, pods, sessions
from keptwell.store.filters import Filter
from keptwell.store.pods import PodDocument
from keptwell.text.clean import checked, clean, counted, one_line
from keptwell.text.keys import key_of
from keptwell.text.times import day, from_micros, now

POD_TYPES = get_args(PodType)
IDLE_SESSION = timedelta(days=1)
"""A client that crashes never says that its conversation ended."""
MOST_GATHERED = 5_000
"""What is said about a person is found by name when it is asked for, so that it is never out of date."""
MOST_PEOPLE = 500


@dataclass(frozen=True, slots=True, kw_only=True)
class Pod:
    uid: str
    type: str
    name: str
    status: str = "active"
    metadata: dict[str, Any] = field(default_factory=dict)
    created_at: datetime | None = None
    memories: int = 0
    """How many current memories it holds."""


class PodCatalogue:
    """Made for one request."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.rows = pods.stored(context.db, [context.workspace])

    def find(self, name: str) -> Pod:
        name, context = checked(name, "pod", 4096), self._context
        try:
            project = projects.named(context.db, name, context.project)
        except NotFound:
            project = None
        if project and not any(row.type != "project" and name in (row.name, row.uid) for row in self.rows):
            return self.of_project(project)
        every = [pod for kind in POD_TYPES for pod in self.of_type(kind)]
        found = [pod for pod in every if pod.uid == name] or [p for p in every if p.name.casefold() == name.casefold()]
        if len(found) > 1:
            choices = ", ".join(f"{pod.uid} ({pod.type})" for pod in found)
            raise InvalidInput(f"Several pods are named {name!r}. Name one by its uid: {choices}.")
        if found:
            return found[0]
        raise NotFound(f"There is no pod {name[:200]!r}. {_suggestion(name, every)}")

    def find_open(self, name: str, *, sessions_too: bool = False) -> Pod:
        """A pod that takes new members."""
        pod = self.find(name)
        if pod.type == "session" and not sessions_too:
            raise InvalidInput("A session pod holds only what its conversation saved. Attach to a custom pod instead.")
        if pod.status == "archived" and pod.type != "project":
            raise Refused(f"The pod {pod.name!r} is archived. Restore it first, or choose another.")
        return pod

    def row(self, pod: Pod) -> pods.PodRow | None:
        """The stored row of a pod. A project has one only to keep its status, and a person only once created."""
        if pod.type == "project":
            return next((row for row in self.rows if row.type == "project" and row.project == pod.uid), None)
        return next((row for row in self.rows if row.uid == pod.uid), None)

    def row_id(self, pod: Pod) -> int:
        """The id of the pod's row, which is made now for a project or a person that had none."""
        if row := self.row(pod):
            return row.id
        project = project_of(pod) if pod.type == "project" else self._context.project
        uid = self.add_row(project, pod.type, pod.name, {}, private=True)  # its name may be from a private fact
        return next(each.id for each in self.rows if each.uid == uid)

    def add_row(
        self, project: Project, kind: str, name: str, meta: Mapping[str, object], *, private: bool = False
    ) -> str:
        db, workspace = self._context.db, self._context.workspace
        with db.transaction():
            sessions.register_workspace(db, workspace)
            projects.register(db, project)
            private = private or kind == "project" or project.uid in (GLOBAL, UNFILED)
            place = {"workspace": workspace, "project": project.uid, "visibility": "private" if private else "shared"}
            uid = pods.add(db, **place, type=kind, name=name, meta=dict(meta))
        self.rows = pods.stored(db, [workspace])
        return uid

    def of_type(self, kind: str) -> list[Pod]:
        context = self._context
        if kind == "project":
            found = [self.of_project(*each) for each in pods.projects_in(context.db, context.workspace)]
            return sorted(found, key=lambda pod: pod.uid != context.project.uid)
        if kind == "session":
            return [_session(*row) for row in sessions.newest(context.db, context.workspace)]
        stored = [_stored(row) for row in self.rows if row.type == kind]
        return stored + self._people(stored) if kind == "person" else stored

    def of_project(self, project: Project, created_at: int | None = None) -> Pod:
        metadata = {"kind": project.kind} | ({"folder": project.folder} if project.folder else {})
        created = from_micros(created_at)
        pod = Pod(uid=project.uid, type="project", name=project.name, metadata=metadata, created_at=created)
        row = self.row(pod)
        return replace(pod, status=row.status) if row else pod

    def members(self, *named: Pod) -> Filter:
        """A filter for the current memories of these pods."""
        return self._context.everywhere(
            projects=tuple(pod.uid for pod in named if pod.type == "project"),
            sessions=tuple(pod.name for pod in named if pod.type == "session"),
            pods=tuple(row.id for pod in named if pod.type != "project" and (row := self.row(pod))),
            ids=tuple(each for pod in named if pod.type == "person" for each in self._naming(pod)),
        )

    def _naming(self, person: Pod) -> list[int]:
        """The facts and notes, ended ones too, that hold one of a person's names as a whole word. Newest first."""
        db, where = self._context.db, self._context.everywhere(forms=STATEMENTS, history=True)
        merged = graph.describe_entities(db, where, graph.load_aliases(db, where).group(key_of(person.name)))
        row, (first, *rest) = self.row(person), person.name.split()
        names = [person.name, *(row.other_names if row else ()), *(each.name for each in merged.values())]
        patterns = [rf"(?i:{re.escape(each.removeprefix('@'))})" for each in names]
        first_names = [each.name.split()[0].casefold() for each in self.rows if each.type == "person"]
        if rest and row and first_names.count(first.casefold()) == 1:
            names.append(first)
            patterns.append(rf"{re.escape(first)}(?! [A-Z])|{re.escape(first.lower())}")
        pattern = re.compile(rf"(?<![\w/.-])(?:{'|'.join(patterns)})(?![\w/@-]|\.\w)")
        # Both engines lower ASCII alike, so they look for each name's longest such run and the pattern decides.
        clues = {max(re.findall(r"[a-z0-9]+", each.lower()), key=len, default="") for each in names}
        found = [memory_id for memory_id, text in pods.containing(db, where, sorted(clues)) if pattern.search(text)]
        return found[:MOST_GATHERED]

    def _people(self, stored: list[Pod]) -> list[Pod]:
        """Anyone that memories mention has a pod. It has no row, so a purge leaves no name behind."""
        same = graph.load_aliases(self._context.db, self._context.everywhere(history=True))
        taken = {same.leader(key_of(name)) for pod in stored for name in (pod.name, pod.name.split()[0])}
        return [
            Pod(uid=f"person-{each.key:016x}", type="person", name=each.name, metadata={"name": each.name})
            for each in _mentioned_people(self._context)
            if same.leader(each.key) not in taken
        ]


def project_of(pod: Pod) -> Project:
    if pod.type != "project":
        raise InvalidInput(f"{pod.name!r} is a {pod.type} pod, and this needs a project.")
    return Project(pod.uid, pod.name, pod.metadata["kind"], pod.metadata.get("folder"))


def _suggestion(name: str, every: Sequence[Pod]) -> str:
    labels = {label.casefold(): pod for pod in every for label in (pod.name, pod.uid)}
    wanted = name[:200].casefold()
    near = [labels[label] for label in get_close_matches(wanted, labels, cutoff=0.6)]
    near += [pod for pod in every if wanted in pod.name.casefold()]
    listed = ", ".join(dict.fromkeys(f"{pod.name} ({pod.uid})" for pod in (near or every)[:5]))
    if near:
        return f"Near matches: {listed}."
    return "Create it with `keptwell pod create`" + (f", or use one such as: {listed}." if listed else ".")


def _stored(row: pods.PodRow) -> Pod:
    metadata = {"name": row.name, **row.meta} if row.type == "person" else row.meta
    created = from_micros(row.created_at)
    return Pod(uid=row.uid, type=row.type, name=row.name, status=row.status, metadata=metadata, created_at=created)


def _session(session: str, project: str, agent: str | None, start: int, end: int | None, last: int) -> Pod:
    started, ended = from_micros(start), from_micros(end)
    closed = ended is not None or now() - from_micros(last) > IDLE_SESSION
    metadata = {"project": project, "agent": agent, "started": day(started), "ended": ended and day(ended)}
    return Pod(
        uid=f"session-{session}",
        type="session",
        name=session,
        status="archived" if closed else "active",
        metadata={key: value for key, value in metadata.items() if value},
        created_at=started,
    )


def _mentioned_people(context: Context) -> list[graph.Named]:
    """The people that current memories mention, each under one name, the most mentioned first."""
    where = context.everywhere()
    keys = [key for key, _ in graph.matching_entities(context.db, where, [], "person", MOST_PEOPLE)]
    named, same = graph.describe_entities(context.db, where, keys), graph.load_aliases(context.db, where)
    return [named[key] for key in keys if key in named and (same.leader(key) == key or same.leader(key) not in named)]


def git_address(context: Context, name: str) -> str | None:
    """The address of the latest commit in the caller's checkout by an author of exactly this name."""
    if context.project.kind != "git":
        return None
    log = git.output("log", "-5000", "--format=%aN%x00%aE", cwd=context.cwd, timeout=5)
    authors = (line.partition("\0") for line in log.decode(errors="replace").splitlines())
    return next((clean(address) for author, _, address in authors if author.casefold() == name.casefold()), None)


# Pods as lines of text, for the tools and the commands alike.


def pod_line(found: Pod) -> str:
    labels = [found.type, found.status, counted(found.memories, "memory")]
    labels += [f"since {day(found.created_at)}"] if found.created_at else []
    return f"[{found.uid}] {one_line(found.name)} ({', '.join(labels)})"


def metadata_lines(found: Pod) -> Iterator[str]:
    for name, value in found.metadata.items():
        text = ", ".join(f"{key} {each}" for key, each in value.items()) if isinstance(value, dict) else str(value)
        if text:
            yield one_line(f"{name}: {text}")


def document_line(found: PodDocument) -> str:
    return one_line(f"- [{found.uid}] {found.title} ({found.name}, {day(found.ingested_at)})")
