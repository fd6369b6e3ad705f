"""What a folder's git repository says about its identity. Finding it starts no process."""

import re
from dataclasses import dataclass
from pathlib import Path

from keptwell import git

_ADDRESS = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?/|(?:[^/@]*@)?(?P<scp>[^/:\\]{2,}):(?!//))(?P<path>.+)", re.I
)


@dataclass(frozen=True, slots=True)
class Checkout:
    top: Path
    common: Path
    """The git directory that all worktrees share."""

    @property
    def name(self) -> str:
        """The main worktree's name, whichever worktree this is."""
        return self.common.parent.name if self.common.name.startswith(".") else self.common.name.removesuffix(".git")

    def root_commit(self) -> str | None:
        # A shallow clone's oldest commit is not its root.
        if (self.common / "shallow").exists():
            return None
        return self._git("rev-list", "--first-parent", "--max-parents=0", "HEAD") or None

    def remote(self) -> str | None:
        """The address of `origin`, or else of the first remote, the same for each way to write it."""
        lines = self._git("config", "--local", "--get-regexp", r"^remote\..*\.url$").splitlines()
        urls = {name: url for name, _, url in (line.partition(" ") for line in lines)}
        url = urls.get("remote.origin.url") or next(iter(urls.values()), None)
        if not url:
            return None
        if address := _ADDRESS.fullmatch(url):
            path = address["path"].strip("/").removesuffix(".git")
            return f"{address['host'] or address['scp']}/{path}".lower()
        local = (self.top / url.removeprefix("file://")).resolve()
        return str(local.parent if local.name == ".git" else local)

    def _git(self, *arguments: str) -> str:
        return git.output(*arguments, cwd=self.top, timeout=60).decode("utf-8", "replace").strip()


def find_checkout(folder: Path) -> Checkout | None:
    """The checkout that holds a folder. A repository of dotfiles in the home folder is not one."""
    home = Path.home().resolve()
    for top in (folder, *folder.parents):
        if top == home:
            break
        if common := _common_directory(top / ".git"):
            return Checkout(top, common)
    return None


def _common_directory(entry: Path) -> Path | None:
    try:
        if entry.is_file():
            entry = entry.parent / entry.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        if not (entry / "HEAD").exists():
            return None
        if (pointer := entry / "commondir").exists():
            entry = entry / pointer.read_text(encoding="utf-8").strip()
        return entry.resolve()
    except (OSError, ValueError):
        return None
