"""Keep what a paused run has read out of the store's files, logs and backups.

A journal cannot be redacted, since the run must get back exactly what it read. So it is encrypted, under a key of its
own that stays in the home folder and is deleted when the run ends.
"""

import contextlib
import json
import os
import shutil
import zlib
from datetime import datetime
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from keptwell.errors import Refused, StoreError


def seal(home: Path, run_id: str, value: Any) -> str:
    path = _key_file(home, run_id)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError), open(path, "xb", opener=_private) as file:
            file.write(Fernet.generate_key())
            file.flush()
            os.fsync(file.fileno())
        key = Fernet(path.read_bytes())
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}. Check the home folder's access.") from error
    return key.encrypt(zlib.compress(json.dumps(value).encode(), 1)).decode()


def unseal(home: Path, run_id: str, sealed: str) -> Any:
    try:
        return json.loads(zlib.decompress(Fernet(_key_file(home, run_id).read_bytes()).decrypt(sealed)))
    except (OSError, ValueError, InvalidToken) as error:
        raise Refused(
            f"The key of {run_id} is not in {home}. Resume it where it was paused, or start again."
        ) from error


def copy_folder(home: Path, run_id: str) -> Path:
    """Where a probe's copy of the project lies, for as long as the run's key would."""
    return _key_file(home, run_id).with_suffix("")


def drop(home: Path, run_id: str) -> None:
    shutil.rmtree(copy_folder(home, run_id), ignore_errors=True)
    with contextlib.suppress(OSError):
        _key_file(home, run_id).unlink()


def drop_before(home: Path, moment: datetime) -> None:
    """For the runs that went with a forgotten skill, or in a purge."""
    for path in (home / "paused").glob("run-*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < moment.timestamp():
                drop(home, path.stem)


def _key_file(home: Path, run_id: str) -> Path:
    return home / "paused" / f"{Path(run_id).name}.key"


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
