"""Backups: a copy of the file on SQLite, and on PostgreSQL an export of all that the caller can see."""

import secrets
from collections.abc import Collection, Iterator
from pathlib import Path

from keptwell.errors import KeptwellError, StoreError
from keptwell.records import STATEMENTS
from keptwell.scope.context import Context
from keptwell.store.erase import Blank, blank_values
from keptwell.store.sqlite.backup import back_up
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.text.times import now
from keptwell.transfer import exporting
from keptwell.transfer.lines import Entry, entries, line_of, replacing

_WORDS = ("text", "title", "meta", "topics", "task", "summary", "result", "verdict")


def make(context: Context) -> Path:
    folder = context.settings.home / "backups"
    try:
        if isinstance(context.db, SqliteDatabase):
            return back_up(context.db)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise StoreError(f"Cannot write a backup in {folder}: {error.strerror}.") from error
    path = folder / f"{now():%Y%m%d-%H%M%S}-backup-{secrets.token_hex(2)}.jsonl"
    with replacing(path) as file:
        records = exporting.write(context.db, file).total()
    if sum(1 for _ in entries(path)) != records + 2:
        path.unlink()
        raise StoreError(f"The backup in {folder} did not read back whole. Check that disk.")
    return path


def erase(home: Path, uids: Collection[str], blanks: list[Blank]) -> list[str]:
    """Take purged memories out of the backups that are exports, and name those that could not be rewritten."""
    left = []
    for path in sorted((home / "backups").glob("*.jsonl")):
        try:
            with replacing(path) as file:
                for number, entry in enumerate(_without(path, uids, blanks)):
                    if entry.get("record") == exporting.END:
                        entry["records"] = number - 1  # less the header
                    file.write(line_of(entry))
        except KeptwellError:
            left.append(str(path))
    return left


def _without(path: Path, uids: Collection[str], blanks: list[Blank]) -> Iterator[Entry]:
    blanked_texts: dict[str, str] = {}
    for _, entry in entries(path):
        if any(entry.get(key) in uids for key in ("uid", "memory", "first", "second")):
            continue
        kept = entry | {key: None for key in ("superseded_by", "cited") if entry.get(key) in uids}
        if entry.get("form") not in STATEMENTS:
            for blank in blanks:
                kept |= {key: blank_values(kept[key], blank) for key in _WORDS if key in kept}
        if entry.get("record") == "memory" and kept["text"] != entry["text"]:
            blanked_texts[entry["uid"]] = str(kept["text"]).lower()
        # A mention or an anchor goes with the words that named it.
        remaining = blanked_texts.get(entry.get("memory", ""))
        if remaining is None or entry.get("name", "").lower() in remaining:
            yield kept
