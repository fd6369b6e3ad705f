"""The state of a paused run, which keeps what it has read out of the store's files, logs and backups.

A journal cannot be redacted, since the run must get back exactly what it read. So it is encrypted, under a key of its
own that stays in the home folder and is deleted when the run ends.
"""

import contextlib
import json
import shutil
import zlib
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from keptwell import atomic
from keptwell.errors import Refused, StoreError
from keptwell.scope.context import Context
from keptwell.store import skill_runs
from keptwell.text.blanking import Blank, blank_values
from keptwell.text.keys import digest


@dataclass
class State:
    """All that is needed to replay a run up to its pause."""

    folder: str
    now: str
    facts: list[str]
    inputs: dict[str, Any]
    """This and the journal are sealed in the store."""
    has_inputs: bool = False
    journal: list[dict[str, Any]] = field(default_factory=list)
    awaited: str = ""
    """The journal key that the answer will be filed under."""
    pauses: int = 0
    named_project: bool = False
    """Whether its project was asked for, and so need not be the folder's."""
    copy: str = ""
    """For a probe, the folder that it works in."""


def seal(context: Context, run_id: str, state: State) -> str:
    from cryptography.fernet import Fernet  # it is slow to import, and every `forget` loads this file

    fields = vars(state).copy()
    unredacted = json.dumps({name: fields.pop(name) for name in ("inputs", "journal")})
    path = _key_file(context.settings.home, run_id)
    try:
        if not path.exists():
            atomic.write_private(path, (Fernet.generate_key() + b" " + _store_mark(context)).decode())
        key = Fernet(_key_and_mark(path)[0])
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}. Check the home folder's access.") from error
    return json.dumps(fields | {"sealed": key.encrypt(zlib.compress(unredacted.encode(), 1)).decode()})


def unseal(home: Path, run_id: str, stored: str) -> State:
    from cryptography.fernet import Fernet, InvalidToken

    fields = json.loads(stored)
    try:
        key = Fernet(_key_and_mark(_key_file(home, run_id))[0])
        unredacted = json.loads(zlib.decompress(key.decrypt(fields.pop("sealed"))))
    except (OSError, ValueError, InvalidToken) as error:
        raise Refused(
            f"The key of {run_id} is not in {home}. Resume it where it was paused, or start again."
        ) from error
    return State(**fields, **unredacted)


def erase(context: Context, blank: Blank) -> list[str]:
    """For a purge: drop the paused runs that have read a text, and name those that cannot be looked into.

    The keys of all this store's runs that are gone go too, since a backup may hold what they sealed.
    """
    db, home, unread = context.db, context.settings.home, []
    for run_id, stored in skill_runs.paused_states(db, context.workspace):
        try:
            state = unseal(home, run_id, stored)
        except Refused:
            unread.append(f"the paused run {run_id}, whose key is not on this machine")
        else:
            if blank_values(held := [state.inputs, state.journal], blank) != held:
                skill_runs.remove(db, run_id)
    for path in (home / "paused").glob("run-*.key"):
        with contextlib.suppress(OSError):
            if _key_and_mark(path)[1] == _store_mark(context) and not skill_runs.exists(db, path.stem):
                drop(home, path.stem)
    return unread


def copy_folder(home: Path, run_id: str) -> Path:
    """Where a probe's copy of the project lies, for as long as the run's key would."""
    return _key_file(home, run_id).with_suffix("")


def drop(home: Path, run_id: str) -> None:
    shutil.rmtree(copy_folder(home, run_id), ignore_errors=True)
    with contextlib.suppress(OSError):
        _key_file(home, run_id).unlink()


def drop_before(home: Path, moment: datetime) -> None:
    """For the runs that went with a forgotten skill."""
    for path in (home / "paused").glob("run-*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < moment.timestamp():
                drop(home, path.stem)


def _key_file(home: Path, run_id: str) -> Path:
    return home / "paused" / f"{Path(run_id).name}.key"


def _key_and_mark(path: Path) -> tuple[bytes, bytes]:
    key, _, mark = path.read_bytes().partition(b" ")
    return key, mark


def _store_mark(context: Context) -> bytes:
    """One home may serve its own store and those of several teams."""
    return digest(context.db.location).encode() if context.settings.database_url else b""
