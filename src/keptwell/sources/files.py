"""Which files of a folder are worth reading, and which must never be."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from keptwell import limits
from keptwell.errors import Refused
from keptwell.sources.ignoring import candidates
from keptwell.sources.readers import Unreadable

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
