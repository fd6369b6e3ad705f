"""A file's path within its project, from the path that a client gave."""

import os
import re
from pathlib import Path

from keptwell.scope.checkout import find_checkout
from keptwell.text.clean import clean
from keptwell.text.redact import redact

_WORKTREE = re.compile(r"^(?:\.claude/|\.)worktrees/[^/]+/")


def project_path(top: Path, cwd: Path, path: str) -> str | None:
    """The path from the top of the checkout, with "/" and no secret. None for a file that is not the project's.

    `path` may be relative to `cwd`, lie in another worktree, be gone, or come from a machine of another kind.
    """
    path = path.replace("\\", "/")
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
    if not (root := next((each for each in roots if file.is_relative_to(each) and file != each), None)):
        return None
    relative = _WORKTREE.sub("", file.relative_to(root).as_posix())
    return None if ".git" in relative.split("/") else redact(clean(relative))
