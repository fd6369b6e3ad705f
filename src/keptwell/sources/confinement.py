"""Whether a path that a caller names may be read. An agent is confined; a person or a program may name any."""

import os
from pathlib import Path

from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.scope.context import Context
from keptwell.scope.paths import real_path
from keptwell.sources.files import is_secret
from keptwell.sources.report import naming
from keptwell.text.clean import clean

Location = str | os.PathLike[str]
_MISSING = "there is no such file or folder; check the path"
_REMEDY = "add its folder to the setting allowed_folders, or run `keptwell ingest` yourself"


def resolved(context: Context, given: Location, *, confined: bool = False) -> Path:
    """The real path, once it is known to exist and to be no secret.

    An agent is `confined` to the project and the allowed folders, and a link that leads out of them is outside.
    """
    if not str(given).strip():
        raise InvalidInput("The path must name a file or a folder.")
    with naming(clean(str(given))[:500]):
        try:
            path = real_path(context, given)
        except InvalidInput:
            raise NotFound(_MISSING) from None
        if confined and not _is_permitted(context, path):
            raise Refused(f"it is outside the project; {_REMEDY}")
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises where access is denied)
            raise NotFound(_MISSING)
        ending = "/" if path.is_dir() else ""
        if any(is_secret(each.as_posix() + ending) for each in (path, context.cwd / Path(given).expanduser())):
            raise Refused("it usually holds secrets, so it is never stored")
    return path


def check_visit(here: Context, there: Context) -> None:
    """Any folder can be called a project, so naming one as `cwd` must not be a way out for a confined caller.

    A repository counts. So does a plain folder inside the caller's own, and, for a client that starts in no
    project, any plain folder in the home folder that is not hidden.
    """
    folder, home = there.cwd, Path.home().resolve()
    if there.project.kind != "folder" or _is_permitted(here, folder):
        return
    is_in_sight = folder.is_relative_to(home) and not any(part[0] == "." for part in folder.relative_to(home).parts)
    if here.project.folder or not is_in_sight:
        raise Refused(f"Cannot read files in {folder}: it is outside the project and is no repository; {_REMEDY}.")


def _is_permitted(context: Context, path: Path) -> bool:
    allowed = [Path(each).expanduser().resolve() for each in context.settings.allowed_folders]
    return any(folder and path.is_relative_to(folder) for folder in (*allowed, context.project.folder))
