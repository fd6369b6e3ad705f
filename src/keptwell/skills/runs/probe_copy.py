"""The copy of a project in which a probe runs, so that evaluating a skill changes none of the user's files."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from keptwell import git
from keptwell.errors import Refused
from keptwell.scope.checkout import find_checkout
from keptwell.scope.context import Context
from keptwell.skills import library
from keptwell.skills.library import SkillEntry
from keptwell.skills.standalone.effects import Folder, Stop, in_git_folder

MAX_BYTES = 1_000_000_000
MAX_FILES = 100_000
MAX_FILE_SHOWN = 6_000
MOST_FILES_SHOWN = 6
GIT_SETTINGS = ("user.name", "user.email", "core.autocrlf")


class ProbeCopy:
    """It holds what the skill's globs match; and, as a program may need anything, all that git does not ignore."""

    def __init__(self, context: Context, entry: SkillEntry) -> None:
        allowed = [each.procedure.capabilities for each in (entry, *library.siblings(context, entry))]
        runs = any(each.commands for each in allowed)
        checkout = find_checkout(context.cwd) if runs else None
        top, home = checkout.top.resolve() if checkout else None, context.settings.home.resolve()
        globs = [glob for each in allowed for glob in (*each.read, *each.write)] + (["**"] if runs and not top else [])
        folder = Folder(context.cwd, globs, (), [home])
        try:
            matched = {name for glob in globs for name in folder.list_files(glob)}
        except Stop as stop:
            raise Refused(f"The folder cannot be copied for a probe: {stop}.") from None
        files = {folder.root / name for name in matched if not in_git_folder(name)}
        if top:
            listed = git.output("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=top).split(b"\0")
            files |= {file for name in listed if not (file := top / os.fsdecode(name)).is_relative_to(home)}
        self._cwd, self._repository = folder.root, top
        self._files = [file for file in files if file.is_symlink() or file.is_file()]
        if len(self._files) > MAX_FILES or sum(file.lstat().st_size for file in self._files) > MAX_BYTES:
            most = f"{MAX_FILES:,} files and {MAX_BYTES // 10**9} GB"
            raise Refused(f"A probe copies at most {most}. Evaluate in a smaller folder.")

    def make(self, holder: Path) -> Path:
        """Copy the files into a new folder in `holder`, and return the working folder there. Raises `OSError`."""
        top = self._repository or self._cwd
        copy = holder / (top.name or "project")
        holder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (copy / self._cwd.relative_to(top)).mkdir(parents=True)
        for file in self._files:
            target = copy / file.relative_to(top)
            target.parent.mkdir(parents=True, exist_ok=True)
            # A link that leads out of the copy would be a way back to the user's files.
            if not file.is_symlink() or Path(os.path.normpath(target.parent / file.readlink())).is_relative_to(copy):
                shutil.copy2(file, target, follow_symlinks=False)
            elif file.is_file() and file.resolve().is_relative_to(top):
                shutil.copy2(file, target)
        if self._repository:
            _copy_history(self._repository, copy)
        return copy / self._cwd.relative_to(top)


def produced(folder: Folder, files: Sequence[str]) -> dict[str, str]:
    """The start of the first few files that a run wrote, for a judge."""
    texts = dict.fromkeys(files[:MOST_FILES_SHOWN], "(it cannot be read)")
    for path in texts:
        with contextlib.suppress(Stop, OSError, ValueError):
            texts[path] = folder.read_text(path)[:MAX_FILE_SHOWN]
    return texts


def _copy_history(top: Path, copy: Path) -> None:
    """A repository of its own, with the same refs and index, and no remote or hook."""
    own = copy / ".git"
    changes = [("core.bare", "false"), ("--remove-section", "remote.origin")]
    changes += [(key, value) for key in GIT_SETTINGS if (value := git.output("config", key, cwd=top).decode().strip())]
    clone = ("-c", "clone.defaultRemoteName=origin", "clone", "--quiet", "--mirror", "--shared", "--template=", "--")
    settings = (("config", "--file", str(own / "config"), *each) for each in changes)
    for arguments in ((*clone, str(top), str(own)), *settings):
        if (done := git.run(*arguments)).returncode:
            raise OSError(done.stderr.decode(errors="replace").strip())
    index = top / os.fsdecode(git.output("rev-parse", "--git-path", "index", cwd=top).strip())
    if index.is_file():
        shutil.copy2(index, own / "index")
