"""Write a file whole or not at all, and keep small private files."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# Windows refuses to replace a file for as long as a reader, or a virus scanner, has it open.
RETRY_PAUSES = (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ()


@contextmanager
def replacing(path: Path, *, mode: int = 0o600, durable: bool = True) -> Iterator[Path]:
    """Give an empty draft, which takes the place of `path` if the block ends well. `durable` outlasts a power cut."""
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        try:
            yield draft
            if durable:
                sync(descriptor)
        finally:
            os.close(descriptor)
        _move(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    with replacing(path, mode=mode, durable=durable) as draft:
        draft.write_bytes(content)


def sync(descriptor: int) -> None:
    """Wait until a file is on the disk. On macOS `fsync` only hands it to the drive. Some volumes can do no more."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _move(draft: Path, path: Path) -> None:
    for pause in RETRY_PAUSES:
        try:
            draft.replace(path)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    draft.replace(path)


def write_private(path: Path, text: str, *, durable: bool = True) -> None:
    """Write a file whole or not at all, for its owner's eyes only."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write(path, text.encode(errors="replace"), durable=durable)


def write_json(path: Path, value: object, *, durable: bool = True) -> None:
    write_private(path, json.dumps(value), durable=durable)


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file that can be done without. It is empty if the file is missing or damaged."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def prune(folder: Path, seconds: float) -> None:
    """Remove the files that have not been written for this long."""
    for path in folder.glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - seconds:
                path.unlink()
