"""The files of a checkout: their names in it, which are worth reading, and which a caller may have read."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from keptwell import git, limits
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.scope.context import Context
from keptwell.scope.paths import name_within, real_path
from keptwell.sources.report import naming
from keptwell.store.checkouts import OUTSIDE, StoredCheckout
from keptwell.text.clean import clean
from keptwell.text.decoding import NotText, decode

LOCK_FILES = """
    package-lock.json npm-shrinkwrap.json pnpm-lock.yaml packages.lock.json go.sum go.work.sum package.resolved
    pylock.toml .terraform.lock.hcl
"""
SKIPPED_EXTENSIONS = """
    lock lockb lockfile map svg png jpg jpeg gif webp avif ico icns bmp tif tiff heic psd mp3 mp4 mov avi mkv wav
    ogg flac webm ttf otf woff woff2 eot zip gz tgz bz2 xz zst 7z rar tar jar war whl egg deb rpm dmg iso exe dll so
    dylib a o obj lib class pyc pyo wasm bin db sqlite sqlite3 db-wal db-shm parquet npy npz pkl pt onnx safetensors
    gguf mo swp
"""
TOOL_FOLDERS = """
    .git .hg .svn .context .keptwell node_modules __pycache__ .venv site-packages .tox .mypy_cache .pytest_cache
    .ruff_cache .next .gradle .terraform
"""
UNREADABLE = "unreadable"
"""The stamp of a file that may not be looked at."""

_LOCK_FILES, _TOOL_FOLDERS = frozenset(LOCK_FILES.split()), frozenset(TOOL_FOLDERS.split())
_SKIPPED_ENDINGS = tuple(f".{extension}" for extension in SKIPPED_EXTENSIONS.split())
_SUBMODULE_MODE = "160000"
_GENERATED = re.compile(r"\.min\.(?:js|css)$|^~\$|^\.(?:ds_store|gitignore|gitattributes|gitkeep)$")
_SECRET = re.compile(
    r"""(?:^|/)(?:
        \.env(?:rc|[._-](?!(?:.*\.)?(?:example|sample|template|dist)$)[^/]*)? | [^/]*\.env | \.flaskenv | \.dev\.vars
      | [^/]*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|tfvars|tfstate|tfstate\.backup)
      | id_(?:rsa|dsa|ecdsa|ed25519)[\w-]* | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token)
      | \.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|csv))?
      | (?:client_secret|service[-_]account)[^/]*\.json
      | kubeconfig | \.(?:ssh|aws|gnupg|kube|git)/.* | \.docker/config\.json
    )$""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class File:
    path: str
    """Relative to the folder that was walked, with "/"."""
    stamp: str
    """Differs whenever the file may have changed. Empty for a symbolic link."""
    modified: int
    """In microseconds since 1970."""
    size: int
    touched: int = 0
    """Like `modified`, but a move or an unpacking counts too."""

    def has_stamp(self, stored: str) -> bool:
        """Whether a document was read from this very file. Its stamp goes on with a hash of any options."""
        return f"{stored}:".startswith(f"{self.stamp}:")


def stored_checkout(context: Context) -> StoredCheckout:
    return StoredCheckout(context.db, context.workspace, context.project.uid, clean(context.project.folder or OUTSIDE))


def checkouts_seen(context: Context) -> list[StoredCheckout]:
    """The caller's checkout, and the one that holds files from outside the project."""
    here = stored_checkout(context)
    return [here, here.at(OUTSIDE)] if here.folder else [here]


def place_of(context: Context, path: Path) -> tuple[StoredCheckout, str]:
    """The checkout that holds a resolved path, and the path's name there."""
    here, name = stored_checkout(context), name_within(context.project.folder, path)
    return (here.at(OUTSIDE), clean(path.as_posix())) if name is None else (here, name)


def top_of(context: Context) -> Path:
    if not context.project.folder:
        raise InvalidInput("This needs a project's folder, and the present one is none. Go there, or pass it as cwd.")
    return context.top


def is_secret(path: str) -> bool:
    """Whether a path, written with "/", names a file that usually holds credentials."""
    return _SECRET.search(path.lower()) is not None


def walk(folder: Path) -> Iterator[File]:
    """The files under `folder` that git would not ignore, less binaries, lock files and secrets."""
    prefix = f"{folder}{os.sep}"
    for path in _listed(folder):
        name = path.rpartition("/")[2].lower()
        is_noise = name in _LOCK_FILES or name.endswith(_SKIPPED_ENDINGS) or _GENERATED.search(name)
        if not is_noise and not is_secret(path) and (file := look_at(prefix + path, path)):
            yield file


def files_at(top: Path, root: str) -> Iterator[tuple[str, File]]:
    """The files of the root that is at `top`, each with the name that it is stored under."""
    if top.is_dir() and not top.is_symlink():
        yield from ((clean(f"{root}/{file.path}" if root else file.path), file) for file in walk(top))
    elif file := look_at(str(top), ""):
        yield root, file


def look_at(location: str, path: str) -> File | None:
    """None for what is gone, and for pipes and devices, which could block a reader for ever."""
    try:
        info = os.lstat(location)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return File(path, UNREADABLE, 0, 0)
    if stat.S_ISLNK(info.st_mode):
        return File(path, "", 0, 0)
    if not stat.S_ISREG(info.st_mode):
        return None
    # The change time catches an edit that keeps the size and restores the modification time.
    stamp = f"{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}"
    return File(path, stamp, info.st_mtime_ns // 1000, info.st_size, max(info.st_mtime_ns, info.st_ctime_ns) // 1000)


def read_bytes(location: Path) -> bytes:
    """The content of a file whose path is already resolved. One that has since become a link is refused."""
    if Path(os.path.realpath(location)) != location:
        raise Refused("its path leads through a symbolic link")
    try:
        with location.open("rb") as file:
            check_size(size := os.fstat(file.fileno()).st_size)
            return file.read(size)
    except OSError as error:
        raise InvalidInput(f"it cannot be opened ({error.strerror})") from error


def check_size(size: int) -> None:
    if size > limits.FILE_BYTES:
        raise Refused(f"it is too large: the limit is {limits.FILE_BYTES >> 20} MB; split it into smaller parts")


def _listed(folder: Path) -> Iterator[str]:
    """Relative paths, with "/". Git answers where it can; a folder that it ignores whole is still listed."""
    ask_git = partial(git.output, cwd=folder)
    listing = os.fsdecode(ask_git("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"))
    if not listing and ask_git("rev-parse", "--git-dir") and not ask_git("check-ignore", "."):
        return
    entries = dict(map(_entry, listing.split("\0")[:-1]))
    if entries.keys() <= {"./"}:
        yield from _scan(folder, "", lambda path: False)
        return
    for path, is_repository in entries.items():
        if _TOOL_FOLDERS.isdisjoint(path.split("/")):
            yield from _nested(folder, path.rstrip("/")) if is_repository else [path]


def _entry(line: str) -> tuple[str, bool]:
    """The path in a line of git's listing, and whether it is a repository inside this one."""
    if line.startswith("? "):
        return line[2:], line.endswith("/")
    details, _, path = line[2:].partition("\t")
    return path, details.startswith(_SUBMODULE_MODE)


def _nested(folder: Path, path: str) -> Iterator[str]:
    """The files of a repository inside this one. A linked worktree is the same project again, and is left out."""
    marker = folder / path / ".git"
    with suppress(OSError):
        if marker.is_file() and b"/worktrees/" in marker.read_bytes():
            return
    if marker.exists():
        yield from (f"{path}/{name}" for name in _listed(folder / path))


def _scan(folder: Path, prefix: str, is_ignored: Callable[[str], bool]) -> Iterator[str]:
    """List a folder as git would, if it were a repository."""
    try:
        entries = {entry.name: entry for entry in os.scandir(folder / prefix)}
    except OSError:
        return
    if prefix and "pyvenv.cfg" in entries:
        return
    if ".gitignore" in entries:
        is_ignored = _with_gitignore(folder, prefix, is_ignored)
    for name in sorted(entries):
        if not entries[name].is_dir(follow_symlinks=False):
            if not is_ignored(prefix + name):
                yield prefix + name
        elif name not in _TOOL_FOLDERS and not is_ignored(f"{prefix}{name}/"):
            yield from _scan(folder, f"{prefix}{name}/", is_ignored)


def _with_gitignore(folder: Path, prefix: str, outer: Callable[[str], bool]) -> Callable[[str], bool]:
    """The nearest .gitignore that speaks of a path decides."""
    from pathspec import GitIgnoreSpec

    valid = []
    with suppress(OSError, NotText):
        for line in decode((folder / prefix / ".gitignore").read_bytes()).splitlines():
            with suppress(ValueError):  # git passes over a malformed pattern too
                GitIgnoreSpec.from_lines([line])
                valid.append(line)
    check = GitIgnoreSpec.from_lines(valid).check_file
    return lambda path: outer(path) if (verdict := check(path.removeprefix(prefix)).include) is None else verdict


# Whether a path that a caller names may be read. An agent is confined; a person or a program may name any.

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
