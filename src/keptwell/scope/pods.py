"""Pods of all five types: finding them and their memories, making them, and moving memories between them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from difflib import get_close_matches
from typing import Any, Literal, get_args

from keptwell import git, limits
from keptwell.arguments import checked_choice, checked_count, checks_arguments
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import GLOBAL, STATEMENTS, UNFILED, PodType, Project, Record
from keptwell.scope import projects
from keptwell.scope.context import Context
from keptwell.store import graph, memories, pods, sessions
from keptwell.store.filters import Filter
from keptwell.store.pods import PodDocument
from keptwell.text.clean import checked, checked_name, clean, counted, one_line
from keptwell.text.keys import key_of
from keptwell.text.redact import redact
from keptwell.text.times import day, from_micros, now, now_micros

RESERVED = ("auto", "all", "global", "unfiled")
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


@dataclass(frozen=True, slots=True)
class PodContents:
    pod: Pod
    memories: list[Record]
    """Its facts and notes, newest first."""
    documents: list[PodDocument]
    more: bool = False
    """Whether the next page holds memories or documents."""


class PodCatalogue:
    """Finds pods, and the memories that each holds. Made for one request."""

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
        db, where = self._context.db, self._context.everywhere()
        keys = [key for key, _ in graph.matching_entities(db, where, [], "person", MOST_PEOPLE)]
        named, same = graph.describe_entities(db, where, keys), graph.load_aliases(db, where)
        leaders = [key for key in keys if same.leader(key) == key or same.leader(key) not in named]
        ever_same = graph.load_aliases(db, replace(where, history=True))
        taken = {ever_same.leader(key_of(name)) for pod in stored for name in (pod.name, pod.name.split()[0])}
        return [
            Pod(uid=f"person-{key:016x}", type="person", name=each.name, metadata={"name": each.name})
            for key in leaders
            if (each := named.get(key)) and ever_same.leader(key) not in taken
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


@checks_arguments
class Pods:
    """Groups of memories and documents. A `pod` is named by its uid or its name."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def find(self, pod: str) -> Pod:
        """The pod with exactly this uid or name. Of several with one name, the caller's own project wins."""
        return PodCatalogue(self._context).find(pod)

    def get(self, pod: str, *, limit: int = 50, offset: int = 0) -> PodContents:
        """A pod with its facts, notes and documents: `limit` of each, after the first `offset`."""
        catalogue = PodCatalogue(self._context)
        found = catalogue.find(pod)
        db, where = self._context.db, catalogue.members(found)
        checked_count(limit, "limit")
        checked_count(offset, "offset", 0, 2**31)
        if found.type == "person" and (address := _git_address(self._context, found.name)):
            found = replace(found, metadata={"name": found.name, "email": address} | found.metadata)
        stated = memories.newest(db, replace(where, forms=STATEMENTS), limit + 1, offset)
        documents = pods.documents_in(db, where, offset + limit + 1)[offset:]
        more = max(len(stated), len(documents)) > limit
        return PodContents(replace(found, memories=memories.count(db, where)), stated[:limit], documents[:limit], more)

    def create(
        self,
        name: str,
        type: PodType = "custom",
        *,
        email: str | None = None,
        handles: Mapping[str, str] | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> Pod:
        """Make a pod. Creating a person's pod again adds to its details.

        Args:
            name: Unique in the workspace.
            type: Any but "session", which only a conversation makes.
            email: A person's address.
            handles: A person's names, by platform.
            metadata: Short texts, by name.
        """
        name, context = redact(checked_name(name, "pod name")), self._context
        if checked_choice(type, "pod type", POD_TYPES) == "session":
            raise InvalidInput("A session pod is made by its conversation. Create a custom pod instead.")
        if name.casefold() in RESERVED:
            raise InvalidInput(f"The name {name!r} already means a scope. Choose another.")
        if type != "person" and (email or handles):
            raise InvalidInput("Only a person pod has an e-mail address and handles. Give the type person.")
        if type == "project" and metadata:
            raise InvalidInput("A project's pod has no metadata of its own. Leave it out, or give the type custom.")
        details = _checked_details(metadata) | _checked_details({"email": email} if email else None)
        with context.db.transaction(lock=f"{context.workspace}/pods"):
            catalogue = PodCatalogue(context)
            taken = [row for row in catalogue.rows if row.name.casefold() == name.casefold()]
            if type == "person" and taken and taken[0].type == "person":
                known = taken[0].meta.get("handles", {}) | _checked_details(handles)
                _require(pods.change(context.db, taken[0].id, meta=taken[0].meta | details | {"handles": known}), name)
                return self.find(taken[0].uid)
            if taken or any(each.name.casefold() == name.casefold() for each in catalogue.of_type("project")):
                raise InvalidInput(f"There is already a pod named {name!r}. Choose another name.")
            if type == "project":
                project = projects.named(context.db, name, context.project, create=True)
                catalogue.add_row(project, "project", project.name, {})
                return self.find(project.uid)
            meta = details | ({"handles": _checked_details(handles)} if type == "person" else {})
            return self.find(catalogue.add_row(context.project, type, name, meta))

    def archive(self, pod: str) -> Pod:
        """Take a pod out of the default list and close it to new members. Its memories stay as they are."""
        return self._set_status(pod, "archived")

    def restore(self, pod: str) -> Pod:
        """Undo `archive`."""
        return self._set_status(pod, "active")

    def delete(self, pod: str) -> Pod:
        """Delete a pod that was created by hand, with its name and metadata. Its memories stay."""
        catalogue = PodCatalogue(self._context)
        found = catalogue.find(pod)
        if found.type in ("project", "session") or catalogue.row(found) is None:
            raise InvalidInput(f"The {found.type} pod {found.name!r} exists as long as its memories do. Archive it.")
        _require(pods.delete(self._context.db, found.uid), found.name)
        return found

    def attach(self, pod: str, members: Sequence[int | str]) -> int:
        """Add `members`, memories or documents by uid, and return how many memories that is. A project takes them."""
        with self._context.db.transaction():
            catalogue = PodCatalogue(self._context)
            found = catalogue.find_open(pod)
            records = records_of(self._context, members)
            if found.type == "project":
                _move_memories(self._context, records, project_of(found))
            else:
                pods.attach(self._context.db, catalogue.row_id(found), [record.id for record in records])
            return len(records)

    def detach(self, pod: str, members: Sequence[int | str]) -> int:
        """Take `members`, memories or documents by uid, out of a pod, and return how many memories that is."""
        with self._context.db.transaction():
            catalogue = PodCatalogue(self._context)
            found = catalogue.find(pod)
            if found.type in ("project", "session"):
                raise InvalidInput(
                    f"A memory cannot leave its {found.type}. Attach it to another project, or forget it."
                )
            row, ids = catalogue.row(found), [record.id for record in records_of(self._context, members)]
            if row and (detached := pods.detach(self._context.db, row.id, ids)):
                return detached
        reason = " What names a person stays in their pod until it is forgotten." if found.type == "person" else ""
        raise NotFound(f"None of those is attached to the pod {found.name!r}.{reason}")

    def merge(self, source: str, target: str) -> int:
        """Make the project `source` part of `target`, for good and in every workspace. Returns how many moved."""
        with self._context.db.transaction():
            return projects.merge(self._context.db, project_of(self.find(source)), project_of(self.find(target)))

    def move(self, project: str) -> int:
        """Bring a project to this folder, as after a folder outside git was renamed. Returns how many memories moved.

        `project` is its name or uid.
        """
        with self._context.db.transaction():
            others = [each for each in projects.without_folder(self._context.db) if each.name == project]
            source, target = others[0] if len(others) == 1 else project_of(self.find(project)), self._context.project
            return projects.move(self._context.db, source, target)

    def rename_hint(self) -> str | None:
        """If this folder has no memories and another project's folder has gone, a sentence that points to `move`."""
        db, project = self._context.db, self._context.project
        if not project.folder or memories.newest(db, self._context.everywhere(projects=(project.uid,)), 1):
            return None
        return projects.rename_hint(db, self._context.workspace)

    def list(
        self,
        type: PodType | Literal["all"] | None = None,
        *,
        status: Literal["active", "archived", "all"] = "active",
        limit: int = 20,
        offset: int = 0,
    ) -> Sequence[Pod]:
        """The pods of a `type` and a `status`: `limit` of them, after the first `offset`."""
        if status not in ("active", "archived", "all"):
            raise InvalidInput(f"A pod's status is active or archived, not {str(status)[:60]!r}.")
        checked_count(limit, "limit")
        checked_count(offset, "offset", 0, 2**31)
        catalogue = PodCatalogue(self._context)
        kinds = POD_TYPES if type in (None, "all") else [checked_choice(type, "pod type", POD_TYPES)]
        found = [pod for kind in kinds for pod in catalogue.of_type(kind) if status in (pod.status, "all")]
        return [
            replace(pod, memories=memories.count(self._context.db, catalogue.members(pod)))
            for pod in found[offset : offset + limit]
        ]

    def _set_status(self, name: str, status: str) -> Pod:
        context = self._context
        with context.db.transaction():
            catalogue = PodCatalogue(context)
            pod = catalogue.find(name)
            if pod.uid in (GLOBAL, UNFILED):
                raise InvalidInput(f"{pod.name!r} is always active.")
            if pod.type != "session":
                _require(pods.change(context.db, catalogue.row_id(pod), status=status), pod.name)
            elif status == "archived":
                sessions.set_ended(context.db, context.workspace, pod.name, now_micros())
            else:
                raise InvalidInput("A session pod opens again when its conversation is resumed.")
            return replace(pod, status=status)


def _checked_details(details: Mapping[str, str] | None) -> dict[str, object]:
    if details is not None and (not isinstance(details, Mapping) or len(details) > limits.TAGS or "handles" in details):
        raise InvalidInput(f"A pod's details are at most {limits.TAGS} names, each with a short text.")
    return {
        checked_name(key, "detail's name"): redact(checked_name(value, key)) for key, value in (details or {}).items()
    }


def _require(changed: bool, name: str) -> None:
    if not changed:
        raise Refused(f"The pod {name!r} belongs to a teammate and cannot be changed by you.")


def records_of(context: Context, members: Sequence[int | str]) -> list[Record]:
    """The memories that ids, uids and document uids stand for. Each must exist."""
    members = [members] if isinstance(members, int | str) else members
    if not isinstance(members, Sequence) or not 0 < len(members) <= limits.RESULTS:
        raise InvalidInput(f"Give from 1 to {limits.RESULTS:,} memory ids or document uids.")
    found: dict[int, Record] = {}
    for member in members:
        key = checked_name(str(member), "id").removeprefix("#")
        record = memories.find(context.db, int(key) if key.isascii() and key.isdigit() and len(key) < 19 else key)
        records = [record] if record else memories.load(context.db, pods.of_document(context.db, key))
        if not records or records[0].workspace != context.workspace:
            raise NotFound(f"There is no memory or document {key!r} in workspace {context.workspace!r}.")
        found |= {each.id: each for each in records}
    return list(found.values())


def _move_memories(context: Context, records: Sequence[Record], project: Project) -> None:
    if any(record.form not in STATEMENTS for record in records):
        raise InvalidInput("Only facts and notes can move to another project. Ingest a document there instead.")
    projects.register(context.db, project)
    private = {"visibility": "private"} if project.uid in (GLOBAL, UNFILED) else {}
    for record in records:
        if not memories.change(context.db, record.id, project=project.uid, **private):
            raise Refused(f"Memory {record.id} belongs to {record.owner} and cannot be moved by you.")
    context.enqueue("graph.relink", {"memories": [record.id for record in records]})


def _git_address(context: Context, name: str) -> str | None:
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


def heading_lines(found: Pod) -> Iterator[str]:
    yield pod_line(found)
    for name, value in found.metadata.items():
        text = ", ".join(f"{key} {each}" for key, each in value.items()) if isinstance(value, dict) else str(value)
        if text:
            yield one_line(f"{name}: {text}")


def document_line(found: PodDocument) -> str:
    return one_line(f"- [{found.uid}] {found.title} ({found.name}, {day(found.ingested_at)})")
