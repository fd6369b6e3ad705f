"""Which project a folder or a name stands for, and making two one. Looking one up writes nothing to the store."""

import json
import os
import re
import shlex
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import count
from pathlib import Path

from keptwell import atomic
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import GLOBAL, UNFILED, Project
from keptwell.scope.checkout import Checkout, address_of, checkout_of, find_checkout, superproject_of
from keptwell.store import graph, projects
from keptwell.store.engine import Database
from keptwell.text.clean import checked, clean
from keptwell.text.keys import digest, key_of
from keptwell.text.redact import redact_name

EVERYWHERE = Project(GLOBAL, "global", "global")
NOWHERE = Project(UNFILED, "unfiled", "unfiled")
MARKER = "keptwell-project.json"
"""In the git common directory: the project's `uid`, and its `root` commit, which is slow to find."""

_UID = re.compile(r"project-[0-9a-f]{16}")
_keys: dict[tuple[Path, int, int], list[str]] = {}


def locate(db: Database, folder: Path) -> Project:
    if checkout := find_checkout(folder):
        uid = _marked(checkout).get("uid") or _identify(db, checkout)
        known = projects.find(db, uid) or _unrecorded(db, checkout, uid)
        return replace(known, kind="git", folder=str(checkout.top))
    if folder in (Path.home().resolve(), Path(folder.anchor)):
        return NOWHERE
    key = _folder_key(folder)
    if known_folder := projects.by_key(db, key) or _unclaimed(db, folder.name):
        return replace(known_folder, kind="folder", folder=str(folder))
    # Two people may have the same path, and it is not the same folder.
    uids = (_uid(f"{db.owner}{key}:{attempt}") for attempt in count())
    return Project(next(uid for uid in uids if not projects.find(db, uid)), _name(folder.name), "folder", str(folder))


def of_conversation(
    db: Database, folder: Path, here: Project, *, remote: str | None = None, commit: str | None = None
) -> Project:
    """The project of the folder in which a conversation took place, which may be a worktree that has been removed.

    `remote` is the repository's URL and `commit` its HEAD, where the transcript tells. `here` is the caller's project.
    """
    if folder.exists() or find_checkout(folder) or projects.by_key(db, _folder_key(folder)):
        return locate(db, folder)
    for top in (folder, *folder.parents):
        if known := projects.by_key(db, _folder_key(top / ".git")):
            return known
    repositories = {each.uid: each for each in (*projects.every(db), here)}.values()
    checkouts = [(each, found) for each in repositories if (found := checkout_of(each))]
    if remote:
        key = clean(f"remote:{address_of(remote, folder)}")
        if uid := projects.uid_by_key(db, key):
            return projects.find(db, uid) or Project(uid, _name(folder.name), "git")
        # If no clone has been seen yet, the first one will find this project by its uid.
        awaited = projects.find(db, _uid(key)) or Project(_uid(key), _name(Path(key).name), "git")
        return next((each for each, checkout in checkouts if key in _clone_keys(checkout)), awaited)
    if commit:
        matches = [each for each, checkout in checkouts if checkout.has_commit(commit)]
    else:
        matches = [each for each in repositories if each.kind == "git" and _is_worktree_of(folder, each.name)]
    return matches[0] if len(matches) == 1 else locate(db, folder)


def superprojects(db: Database, project: Project) -> list[Project]:
    """The projects that hold this one as a submodule, innermost first."""
    outer = superproject_of(project.folder) if project.kind == "git" and project.folder else None
    parent = locate(db, outer) if outer else None
    return [parent, *superprojects(db, parent)] if parent else []


def named(db: Database, name: str, here: Project, *, create: bool = False) -> Project:
    """The project with this name, uid or absolute folder. Of several with one name, the caller's own wins."""
    name = checked(name, "project", 4096)
    for project in (here, EVERYWHERE, NOWHERE):
        if name in (project.name, project.uid):
            return project
    if Path(name).is_absolute() and Path(name).is_dir():
        return locate(db, Path(name).resolve())
    given, name = name, redact_name(name)
    found = projects.find(db, name)
    matches = [found] if found else projects.by_name(db, name) or projects.by_name(db, given)
    if len(matches) > 1:
        choices = "; ".join(f"{each.uid} ({each.folder or 'no folder'})" for each in matches)
        raise InvalidInput(f"Several projects are named {name!r}. Name one by its id: {choices}.")
    if matches:
        return matches[0]
    if create and not _UID.fullmatch(name):
        uid = own_uid(db, name)
        return projects.find(db, uid) or Project(uid, name, "named")
    names = [each.name for each in projects.every(db)]
    near = get_close_matches(name, names, cutoff=0.5) or names[:10]
    raise NotFound(f"There is no project {name!r}." + (f" Projects: {', '.join(near)}." if near else ""))


def register(db: Database, project: Project, checkout: Checkout | None = None) -> None:
    """Record a project that is being written to, with the keys that its clones will look for.

    Its `checkout` is looked for unless the caller has it at hand.
    """
    if project.uid in (GLOBAL, UNFILED):
        return
    folder, keys = Path(project.folder) if project.folder else None, []
    if folder and project.kind == "folder":
        keys = [_folder_key(folder)]
    elif folder and (checkout := checkout or find_checkout(folder)):
        keys = _clone_keys(checkout)
        if checkout.own != checkout.common:  # a worktree, which backfill may meet after it is removed
            keys = [*keys, _folder_key(folder / ".git")]
        if projects.by_key(db, _folder_key(folder)):  # it has become a repository, and no longer is its path
            projects.drop_key(db, _folder_key(folder))
    projects.register(db, replace(project, folder=project.folder and clean(project.folder)), keys)


def own_uid(db: Database, name: str) -> str:
    """The uid of a project that the caller calls by this name, which is not a teammate's of the same name."""
    return _uid(f"name:{db.owner}:{name}")


def _unrecorded(db: Database, checkout: Checkout, uid: str) -> Project:
    """The checkout's uid may come from another store, or from before another machine's clone founded the project."""
    keys = _clone_keys(checkout)
    for key in keys[:1]:
        uid = projects.uid_by_key(db, key) or uid
    known = projects.find(db, uid) or (projects.find(db, _uid(keys[-1])) if keys else None)
    return known or Project(uid, _name(checkout.name), "git")


def _is_worktree_of(folder: Path, name: str) -> bool:
    """Clients keep worktrees under the repository's name: worktrees/ID/shop, worktrees/shop/ID, shop.worktrees."""
    pattern = r"/(?:\.?worktrees/(?:[^/]+/)?{0}|{0}[-._]worktrees)/".format(re.escape(name))
    return bool(re.search(pattern, f"{folder.as_posix()}/"))


def _identify(db: Database, checkout: Checkout) -> str:
    """Choose the uid of a repository that is seen for the first time, and leave it there for the next."""
    keys, remote, root = _clone_keys(checkout), checkout.remote(), checkout.root_commit()
    source = find_checkout(Path(remote)) if remote and Path(remote).is_absolute() else None
    is_its_clone = source and str(source.top) == remote and root and source.root_commit() == root
    looked_for = keys[:1] if remote else [f"git:{root}:{checkout.top}"]  # a clone of this folder may have come first
    found = (projects.uid_by_key(db, key) for key in (*looked_for, _folder_key(checkout.top)))
    uid = (_marked(source).get("uid") if source and is_its_clone else None) or next(filter(None, found), None)
    if uid is None:
        named = _unclaimed(db, checkout.name)
        uid = named.uid if named else _uid(keys[0]) if keys and root else None
    # With no remote, two repositories are never taken for one: first commits can be identical.
    marks = {"uid": uid or _uid(os.urandom(16).hex())} | ({"root": root} if root else {})
    _leave_marks(checkout, marks)
    return _marked(checkout).get("uid") or uid or _uid(f"git:{root}:{checkout.common}")


def _unclaimed(db: Database, name: str) -> Project | None:
    """A project that was only ever named goes to the first folder of that name."""
    return next((each for each in projects.by_name(db, _name(name)) if each.kind == "named"), None)


def _clone_keys(checkout: Checkout) -> list[str]:
    """Root commit plus remote; and the remote alone, for shallow clones and empty repositories."""
    try:
        config = (checkout.common / "config").stat()
    except OSError:
        return []
    state = (checkout.common, config.st_ino, config.st_mtime_ns)
    if state in _keys:
        return _keys[state]
    remote = checkout.remote()
    root = remote and (_marked(checkout).get("root") or checkout.root_commit())
    keys = [clean(key) for key in (root and f"git:{root}:{remote}", remote and f"remote:{remote}") if key]
    if root or not remote or (checkout.common / "shallow").exists():
        _keys[state] = keys
    return keys


def _marked(checkout: Checkout) -> dict[str, str]:
    marks = atomic.read_json(checkout.common / MARKER)
    return marks if _UID.fullmatch(str(marks.get("uid"))) else {}


def _leave_marks(checkout: Checkout, marks: dict[str, str]) -> None:
    """Write the marker whole, and only if no other process got there first. A read-only repository goes without."""
    marker = checkout.common / MARKER
    draft = marker.with_suffix(f".{os.urandom(4).hex()}")
    with suppress(OSError):
        draft.write_text(json.dumps(marks), encoding="utf-8")
        try:
            os.link(draft, marker)
        except OSError:
            if not _marked(checkout):
                draft.replace(marker)
        draft.unlink(missing_ok=True)


def _folder_key(folder: Path) -> str:
    return f"folder:{ascii(os.path.normcase(folder))[1:-1]}"


def _name(name: str) -> str:
    return redact_name(clean(name))


def _uid(key: str) -> str:
    return f"project-{digest(key, 8)}"


# Making two projects one, as after a folder outside git was renamed.

_MOST_HINTS = 3


def merge(db: Database, source: Project, target: Project) -> int:
    """Make `source` part of `target`, and return how many memories moved."""
    if source.uid == target.uid:
        raise InvalidInput(f"Those are the same project, {target.name!r}. Name two different ones.")
    if {source.uid, target.uid} & {GLOBAL, UNFILED}:
        raise InvalidInput("Only two real projects can be merged. Attach memories to move them to or from there.")
    if projects.has_teammates(db, source.uid):
        raise Refused(f"Teammates have memories in {source.name!r}, which you cannot move. Merge the other way round.")
    for project in (source, target):
        register(db, project)
    if key_of(source.name) != key_of(target.name):  # what "we" use is filed under the project's name
        for workspace in projects.workspaces_of(db, source.uid):
            graph.add_aliases(db, workspace, key_of(source.name), key_of(target.name))
    return projects.merge_projects(db, source.uid, target.uid)


def move(db: Database, source: Project, target: Project) -> int:
    """Merge a project into that of its new folder."""
    if not target.folder:
        raise InvalidInput("This folder is no project. Run this in the project's new folder, or name that folder.")
    moved = merge(db, source, target)
    if source.folder:
        projects.move_checkout(db, target.uid, source.folder, clean(target.folder))
        projects.drop_key(db, _folder_key(Path(source.folder)))  # a folder made at that path is a project of its own
    return moved


def without_folder(db: Database) -> list[Project]:
    """The projects outside git whose folder has gone, as it has when it was renamed."""
    outside_git = (each for each in projects.every(db) if each.kind == "folder")
    return [each for each in outside_git if each.folder and not Path(each.folder).exists()]


def rename_hint(db: Database, workspace: str) -> str | None:
    held = {each.uid for each in projects.holding(db, workspace)}
    gone = [each for each in without_folder(db) if each.uid in held]
    names = [each.name for each in gone]
    hints = [
        f"If this folder was {each.folder}, `keptwell pod move "
        f"{shlex.quote(each.name) if names.count(each.name) == 1 else each.uid}` brings its memory here."
        for each in gone[:_MOST_HINTS]
    ]
    more = [f"`keptwell pod list --type project` has {len(gone) - _MOST_HINTS} more."] if gone[_MOST_HINTS:] else []
    return " ".join(hints + more) or None
