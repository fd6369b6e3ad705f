"""A folder's git checkout: its identity and its branch. Finding it starts no process."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from keptwell import git
from keptwell.records import Project
from keptwell.text.clean import clean

TRUNKS = ("main", "master", "trunk", "develop")
"""These are trunks in any repository, and so is the default branch of `origin`."""

_ADDRESS = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?/|(?:[^/@]*@)?(?P<scp>[^/:\\]{2,}):(?!//))(?P<path>.+)", re.I
)
_SUBMODULE_PATH = re.compile(r'^\s*path\s*=\s*"?(.*?)"?\s*$', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Checkout:
    top: Path
    common: Path
    """The git directory that all worktrees share."""
    own: Path
    """The git directory of this worktree, which holds its HEAD."""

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
        """The address of `origin`, or else of the first remote."""
        lines = self._git("config", "--local", "--get-regexp", r"^remote\..*\.url$").splitlines()
        urls = {name: url for name, _, url in (line.partition(" ") for line in lines)}
        url = urls.get("remote.origin.url") or next(iter(urls.values()), None)
        return address_of(url, self.top) if url else None

    def has_commit(self, commit: str) -> bool:
        return bool(self._git("rev-parse", "--quiet", "--verify", "--end-of-options", f"{commit}^{{commit}}"))

    def branch(self) -> str | None:
        """The branch that is checked out or being rebased. None on a detached HEAD."""
        for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
            with suppress(OSError):
                ref = (self.own / name).read_text(encoding="utf-8", errors="replace").removeprefix("ref:").strip()
                if ref == "refs/heads/.invalid":  # the references are in a reftable
                    return self._git("branch", "--show-current") or None
                if ref.startswith("refs/heads/"):
                    return clean(ref.removeprefix("refs/heads/"))
        return None

    def _git(self, *arguments: str) -> str:
        return git.output(*arguments, cwd=self.top, timeout=60).decode("utf-8", "replace").strip()


def find_checkout(folder: Path) -> Checkout | None:
    """The checkout that holds a folder. A repository of dotfiles in the home folder is not one."""
    for top in chain([folder], folder.parents):
        if os.path.exists(f"{top}/.git") and (checkout := _checkout_at(top)):  # noqa: PTH110
            home = Path.home().resolve()
            return None if folder.is_relative_to(home) and home.is_relative_to(top) else checkout
    return None


def checkout_of(project: Project) -> Checkout | None:
    return find_checkout(Path(project.folder)) if project.kind == "git" and project.folder else None


def superproject_of(top: str) -> Path | None:
    """The top of the checkout that has this one as a submodule. It is asked for every search, so it spares `Path`."""
    outer = top
    while outer != (outer := os.path.dirname(outer)):  # noqa: PTH120
        if os.access(f"{outer}/.gitmodules", os.R_OK) and Path(outer) != Path.home().resolve():
            with suppress(OSError):
                listed = _SUBMODULE_PATH.findall(Path(outer, ".gitmodules").read_text("utf-8", "replace"))
                return Path(outer) if Path(top).relative_to(outer).as_posix() in listed else None
    return None


def address_of(url: str, top: Path) -> str:
    """A remote's address, the same for each way to write it. A relative path starts at `top`."""
    if address := _ADDRESS.fullmatch(url):
        path = address["path"].strip("/").removesuffix(".git")
        return f"{address['host'] or address['scp']}/{path}".lower()
    local = (top / url.removeprefix("file://")).resolve()
    return str(local.parent if local.name == ".git" else local)


def _checkout_at(top: Path) -> Checkout | None:
    own = top / ".git"
    try:
        if own.is_file():
            own = top / own.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        if not (own / "HEAD").exists():
            return None
        pointer = own / "commondir"
        common = own / pointer.read_text(encoding="utf-8").strip() if pointer.exists() else own
        return Checkout(top, common.resolve(), own.resolve())
    except (OSError, ValueError):
        return None
