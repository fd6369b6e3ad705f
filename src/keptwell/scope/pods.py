"""Pods: making them, and moving memories between them."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from keptwell import limits
from keptwell.arguments import checks_arguments
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import GLOBAL, STATEMENTS, UNFILED, PodType, Project, Record
from keptwell.scope import pod_catalogue, projects
from keptwell.scope.context import Context
from keptwell.scope.filters import checked_count
from keptwell.scope.pod_catalogue import POD_TYPES, Pod, PodCatalogue, project_of
from keptwell.store import graph, memories, pods, sessions
from keptwell.store import projects as stored_projects
from keptwell.text.clean import checked_name, clean
from keptwell.text.keys import key_of
from keptwell.text.redact import redact
from keptwell.text.times import now_micros

RESERVED = ("auto", "all", "global", "unfiled")
_MOST_HINTS = 3


@dataclass(frozen=True, slots=True)
class PodContents:
    pod: Pod
    memories: list[Record]
    """Its facts and notes, newest first."""
    documents: list[pods.PodDocument]
    more: bool = False
    """Whether the next page holds memories or documents."""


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
        if found.type == "person" and (address := pod_catalogue.git_address(self._context, found.name)):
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
        if _checked_type(type) == "session":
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
            records = _records_of(self._context, members)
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
            row, ids = catalogue.row(found), [record.id for record in _records_of(self._context, members)]
            if row and (detached := pods.detach(self._context.db, row.id, ids)):
                return detached
        reason = " What names a person stays in their pod until it is forgotten." if found.type == "person" else ""
        raise NotFound(f"None of those is attached to the pod {found.name!r}.{reason}")

    def merge(self, source: str, target: str) -> int:
        """Make the project `source` part of `target`, for good and in every workspace. Returns how many moved."""
        with self._context.db.transaction():
            return _merge_projects(self._context, project_of(self.find(source)), project_of(self.find(target)))

    def move(self, project: str) -> int:
        """Bring a project to this folder, as after a folder outside git was renamed. Returns how many memories moved.

        `project` is its name or uid.
        """
        with self._context.db.transaction():
            others = [each for each in projects.without_folder(self._context.db) if each.name == project]
            source, target = others[0] if len(others) == 1 else project_of(self.find(project)), self._context.project
            if not target.folder:
                raise InvalidInput(
                    "This folder is no project. Run this in the project's new folder, or name that folder."
                )
            moved = _merge_projects(self._context, source, target)
            if source.folder:
                stored_projects.move_checkout(self._context.db, target.uid, source.folder, clean(target.folder))
                projects.release_folder(self._context.db, source.folder)
            return moved

    def rename_hint(self) -> str | None:
        """If this folder has no memories and another project's folder has gone, a sentence that points to `move`."""
        db, project = self._context.db, self._context.project
        if not project.folder or memories.newest(db, self._context.everywhere(projects=(project.uid,)), 1):
            return None
        held = {each.uid for each in stored_projects.holding(db, self._context.workspace)}
        gone = [each for each in projects.without_folder(db) if each.uid in held]
        names = [each.name for each in gone]
        hints = [
            f"If this folder was {each.folder}, `keptwell pod move "
            f"{shlex.quote(each.name) if names.count(each.name) == 1 else each.uid}` brings its memory here."
            for each in gone[:_MOST_HINTS]
        ]
        more = [f"`keptwell pod list --type project` has {len(gone) - _MOST_HINTS} more."] if gone[_MOST_HINTS:] else []
        return " ".join(hints + more) or None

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
        kinds = POD_TYPES if type in (None, "all") else [_checked_type(type)]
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


def _checked_type(kind: object) -> str:
    if not isinstance(kind, str) or kind not in POD_TYPES:
        raise InvalidInput(f"There is no pod type {str(kind)[:60]!r}. Use one of: {', '.join(POD_TYPES)}.")
    return kind


def _checked_details(details: Mapping[str, str] | None) -> dict[str, object]:
    if details is not None and (not isinstance(details, Mapping) or len(details) > limits.TAGS or "handles" in details):
        raise InvalidInput(f"A pod's details are at most {limits.TAGS} names, each with a short text.")
    return {
        checked_name(key, "detail's name"): redact(checked_name(value, key)) for key, value in (details or {}).items()
    }


def _require(changed: bool, name: str) -> None:
    if not changed:
        raise Refused(f"The pod {name!r} belongs to a teammate and cannot be changed by you.")


def _records_of(context: Context, members: Sequence[int | str]) -> list[Record]:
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


def _merge_projects(context: Context, source: Project, target: Project) -> int:
    db = context.db
    if source.uid == target.uid:
        raise InvalidInput(f"Those are the same project, {target.name!r}. Name two different ones.")
    if {source.uid, target.uid} & {GLOBAL, UNFILED}:
        raise InvalidInput("Only two real projects can be merged. Attach memories to move them to or from there.")
    if stored_projects.has_teammates(db, source.uid):
        raise Refused(f"Teammates have memories in {source.name!r}, which you cannot move. Merge the other way round.")
    for project in (source, target):
        projects.register(db, project)
    if key_of(source.name) != key_of(target.name):  # what "we" use is filed under the project's name
        for workspace in stored_projects.workspaces_of(db, source.uid):
            graph.add_aliases(db, workspace, key_of(source.name), key_of(target.name))
    return stored_projects.merge_projects(db, source.uid, target.uid)
