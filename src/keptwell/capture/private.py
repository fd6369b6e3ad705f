"""The small files in which capture keeps what is on its way."""

import time
from contextlib import suppress
from pathlib import Path

from keptwell import atomic


def write_private(path: Path, text: str, *, durable: bool = True) -> None:
    """Write a file whole or not at all, for its owner's eyes only."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write(path, text.encode(errors="replace"), durable=durable)


def prune(folder: Path, seconds: float) -> None:
    """Remove the files that have not been written for this long."""
    for path in folder.glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - seconds:
                path.unlink()
