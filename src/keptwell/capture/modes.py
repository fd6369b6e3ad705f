"""How much is captured in a given project: `all`, `facts` or `off`."""

from collections.abc import Iterable
from pathlib import Path

from keptwell.settings import Settings

STRICTEST_FIRST = ("off", "facts", "all")


def capture_mode(settings: Settings, cwd: str, names: Iterable[str] = ()) -> str:
    """A key of `capture_projects` is a project's name or uid, or a folder with all that is under it.

    `names` are the project's, where the store is at hand. Without them the checkout's own name stands in.
    """
    folder = Path(cwd).resolve() if cwd and "\0" not in cwd else None
    known = {name.casefold() for name in names} or {_checkout(folder).name.casefold() if folder else ""}
    by_name = [mode for key, mode in settings.capture_projects.items() if key.casefold() in known]
    by_folder = {
        path.resolve(): mode
        for key, mode in settings.capture_projects.items()
        if (path := Path(key).expanduser()).is_absolute()
    }
    nearest = [by_folder[each] for each in (folder, *folder.parents) if each in by_folder][:1] if folder else []
    # A team's store gets no raw conversation unless someone asks for that.
    default = settings.capture or ("facts" if settings.database_url else "all")
    return strictest(by_name + nearest or [default])


def strictest(modes: Iterable[str]) -> str:
    return min(modes, key=STRICTEST_FIRST.index)


def _checkout(folder: Path) -> Path:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
