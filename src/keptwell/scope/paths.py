"""From a path as a person, a client or a transcript gives it, to the file that it means and its name in the project."""

import os
import re
from pathlib import Path

from keptwell.errors import InvalidInput
from keptwell.scope.checkout import find_checkout
from keptwell.scope.context import Context
from keptwell.text.clean import checked_path, clean
from keptwell.text.redact import redact

_WORKTREE = re.compile(r"^(?:\.claude/|\.)worktrees/[^/]+/")


def real_path(context: Context, given: str | os.PathLike[str]) -> Path:
    """Where a path that the caller gave leads. `Path.resolve` would raise on a loop of links."""
    return Path(os.path.realpath(context.cwd / checked_path(given, "path")))


def conversation_folder(cwd: str | None) -> Path:
    """The folder that a transcript names. It may be gone, or on a machine of another kind."""
    folder = Path(cwd or Path.home())
    return (folder if folder.is_absolute() else Path(Path.home().anchor, str(folder).replace("\\", "/"))).resolve()


def name_within(top: str | Path | None, path: Path) -> str | None:
    """The path from a folder, with "/". It is empty for the folder itself, and None outside it."""
    return clean("/".join(path.relative_to(top).parts)) if top and path.is_relative_to(top) else None


def project_path(context: Context, path: str) -> str | None:
    """The name in the project, with no secret, of a file that was worked on. None if it is not the project's.

    `path` may be relative to the caller's folder, lie in another worktree, be gone, or come from another system.
    """
    top, cwd, path = context.top, context.cwd, path.replace("\\", "/")
    if path.startswith("~/"):
        path = (Path.home() / path[2:]).as_posix()
    if drive := re.search(r"(?:^|/)([A-Za-z]:/.*)", path) if os.name != "nt" else None:
        path = f"/{drive[1]}"
    try:
        file = Path(os.path.normpath(cwd / path))
        file = file if file.is_relative_to(top) else file.resolve()
        theirs = find_checkout(file.parent)
    except (OSError, ValueError, RuntimeError):
        return None
    # A worktree that has been removed can only be told by the conversation's own folder.
    roots = [top] if cwd.is_relative_to(top) else [cwd, top]
    if theirs and (theirs.top == top or ((ours := find_checkout(top)) and theirs.common == ours.common)):
        roots = [theirs.top]
    name = _WORKTREE.sub("", next(filter(None, (name_within(root, file) for root in roots)), ""))
    return redact(name) if name and ".git" not in name.split("/") else None


def possible_names(context: Context, given: Path) -> list[str]:
    """What a file or folder that someone asks about may be called in the project, likeliest first. The top is `.`."""
    places = [Path(os.path.normpath(base / given)) for base in (context.cwd, context.top)]
    places += [place.resolve() for place in places]
    names = [name or "." for place in places if (name := name_within(context.top, place)) is not None]
    names += filter(None, [project_path(context, str(given))])  # as in another worktree
    if not names:
        raise InvalidInput(
            f"The file {clean(str(given))} is outside the project's folder, {context.top}. Give a path in it."
        )
    return list(dict.fromkeys(names))
