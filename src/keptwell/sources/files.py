"""Which files are worth reading, and which must never be."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from keptwell import git, limits
from keptwell.errors import Refused
from keptwell.sources.readers import Unreadable
from keptwell.text.decoding import NotText, decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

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
UNREADABLE = "unreadable"
"""The stamp of a file that may not be looked at."""

_LOCK_FILES = frozenset(LOCK_FILES.split())
_SKIPPED_ENDINGS = tuple(f".{extension}" for extension in SKIPPED_EXTENSIONS.split())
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


def is_secret(path: str) -> bool:
    """Whether a path, written with "/", names a file that usually holds credentials."""
    return _SECRET.search(path.lower()) is not None


def is_noise(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return name in _LOCK_FILES or name.endswith(_SKIPPED_ENDINGS) or _GENERATED.search(name) is not None


def walk(folder: Path) -> Iterator[File]:
    """The files under `folder` that git would not ignore, less binaries, lock files and secrets."""
    prefix = f"{folder}{os.sep}"
    for path in candidates(folder):
        if not is_noise(path) and not is_secret(path) and (file := look_at(prefix + path, path)):
            yield file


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
        raise Unreadable(f"it cannot be opened ({error.strerror})") from error


def check_size(size: int) -> None:
    if size > limits.FILE_BYTES:
        raise Refused(f"it is too large: the limit is {limits.FILE_BYTES >> 20} MB; split it into smaller parts")


# List a folder as git sees it, whether or not it is in a repository.

_TOOL_FOLDERS = """
    .git .hg .svn .context .keptwell node_modules __pycache__ .venv site-packages .tox .mypy_cache .pytest_cache
    .ruff_cache .next .gradle .terraform
"""
SKIPPED_FOLDERS = frozenset(_TOOL_FOLDERS.split())
_SUBMODULE_MODE = "160000"

Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]


def candidates(folder: Path) -> Iterator[str]:
    """Relative paths, with "/". Git answers where it can; a folder that it ignores whole is still listed."""
    ask_git = partial(git.output, cwd=folder)
    listing = os.fsdecode(ask_git("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"))
    if not listing and ask_git("rev-parse", "--git-dir") and not ask_git("check-ignore", "."):
        return
    entries = dict(map(_entry, listing.split("\0")[:-1]))
    if entries.keys() <= {"./"}:
        yield from _scan(folder, "", ())
        return
    for path, is_repository in entries.items():
        if not SKIPPED_FOLDERS.isdisjoint(path.split("/")):
            continue
        if is_repository:
            yield from _nested(folder, path.rstrip("/"))
        else:
            yield path


def _entry(line: str) -> tuple[str, bool]:
    """The path in a line of git's listing, and whether it is a repository inside this one."""
    if line.startswith("? "):
        return line[2:], line.endswith("/")
    details, _, path = line[2:].partition("\t")
    return path, details.startswith(_SUBMODULE_MODE)


def _nested(folder: Path, path: str) -> Iterator[str]:
    """The files of a repository inside this one. A linked worktree is the same project again, and is left out."""
    inner = folder / path
    with suppress(OSError):
        if (inner / ".git").is_file() and b"/worktrees/" in (inner / ".git").read_bytes():
            return
    if (inner / ".git").exists():
        yield from (f"{path}/{name}" for name in candidates(inner))


def _scan(folder: Path, prefix: str, rules: Rules) -> Iterator[str]:
    try:
        entries = sorted(os.scandir(folder / prefix), key=lambda entry: entry.name)
    except OSError:
        return
    names = {entry.name for entry in entries}
    if prefix and "pyvenv.cfg" in names:
        return
    if ".gitignore" in names:
        rules = (*_rules(folder, prefix), *rules)
    for entry in entries:
        path = prefix + entry.name
        if not entry.is_dir(follow_symlinks=False):
            if not _ignored(path, rules):
                yield path
        elif entry.name not in SKIPPED_FOLDERS and not _ignored(f"{path}/", rules):
            yield from _scan(folder, f"{path}/", rules)


def _rules(folder: Path, prefix: str) -> Rules:
    from pathspec import GitIgnoreSpec

    valid = []
    with suppress(OSError, NotText):
        for line in decode((folder / prefix / ".gitignore").read_bytes()).splitlines():
            with suppress(ValueError):  # git passes over a malformed pattern too
                GitIgnoreSpec.from_lines([line])
                valid.append(line)
    return ((prefix, GitIgnoreSpec.from_lines(valid)),)


def _ignored(path: str, rules: Rules) -> bool:
    """The nearest .gitignore that speaks of a path decides."""
    for prefix, spec in rules:
        if (verdict := spec.check_file(path.removeprefix(prefix)).include) is not None:
            return verdict
    return False
