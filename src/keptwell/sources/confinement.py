"""Which files an agent may have read. A person at the command line, or a program, may name any."""

from pathlib import Path

from keptwell.errors import Refused
from keptwell.scope.context import Context

REMEDY = "add its folder to the setting allowed_folders, or run `keptwell ingest` yourself"


def check_path(context: Context, path: Path) -> None:
    """`path` is resolved, so a link that leads out is outside."""
    if not _allowed(context, path) and not (context.project.folder and path.is_relative_to(context.project.folder)):
        raise Refused(f"it is outside the project; {REMEDY}")


def check_visit(here: Context, there: Context) -> None:
    """Any folder can be called a project, so naming one as `cwd` must not be a way around `check_path`.

    A repository counts. So does a plain folder inside the caller's own, and, for a client that starts in no
    project, any plain folder in the home folder that is not hidden.
    """
    folder, home = there.cwd, Path.home().resolve()
    if there.project.kind != "folder" or _allowed(here, folder):
        return
    if here.project.folder:
        permitted = folder.is_relative_to(here.project.folder)
    else:
        permitted = folder.is_relative_to(home) and not any(part[0] == "." for part in folder.relative_to(home).parts)
    if not permitted:
        raise Refused(f"Cannot read files in {folder}: it is outside the project and is no repository; {REMEDY}.")


def _allowed(context: Context, path: Path) -> bool:
    return any(path.is_relative_to(Path(each).expanduser().resolve()) for each in context.settings.allowed_folders)
