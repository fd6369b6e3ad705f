"""Backups: a copy of the file on SQLite, and on PostgreSQL an export. And what a purge does about them and exports."""

import json
import os
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from keptwell import atomic
from keptwell.errors import KeptwellError, StoreError
from keptwell.records import STATEMENTS, Record
from keptwell.scope.context import Context
from keptwell.store.erase import Erased
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.store.sqlite.schema import back_up
from keptwell.store.tables import BY_RECORD
from keptwell.text.blanking import blank_values
from keptwell.text.clean import clean
from keptwell.text.digest import digest
from keptwell.text.times import now
from keptwell.transfer import export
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
        records = export.write_jsonl(context.db, file).total()
    if sum(1 for _ in entries(path)) != records + 2:
        path.unlink()
        raise StoreError(f"The backup in {folder} did not read back whole. Check that disk.")
    return path


def note_export(home: Path, path: Path) -> None:
    """Remember a file that holds the store's memories as of now, so that a purge can name it."""
    with suppress(OSError):
        (home / "exports").mkdir(mode=0o700, exist_ok=True)
        atomic.write(
            home / "exports" / digest(os.fsencode(path)),
            json.dumps({"path": str(path), "at": now().isoformat()}).encode(),
        )


def erase(home: Path, doomed: Sequence[Record], erased: Erased) -> list[str]:
    """Take purged memories out of the backups that are exports, and name the backups and exports that may keep them."""
    left, uids = [], {each.uid for each in doomed}
    for path in sorted((home / "backups").glob("*")):
        try:
            if path.suffix == ".jsonl":
                _rewrite(path, _without(path, uids, erased))
            elif path.suffix not in (".db", ".db-wal", ".db-shm"):
                left.append(f"the backup {path}")
        except KeptwellError:
            left.append(f"the backup {path}")
    since = min(each.recorded_at for each in doomed)
    for note in sorted((home / "exports").glob("*")):
        with suppress(OSError, ValueError, KeyError):
            export = json.loads(note.read_bytes())
            if datetime.fromisoformat(export["at"]) >= since:
                moved = "" if Path(export["path"]).exists() else ", if it was moved and not deleted"
                left.append(f"the export {clean(export['path'])}{moved}")
    return left


def _rewrite(path: Path, kept: Iterator[Entry]) -> None:
    with replacing(path) as file:
        for number, entry in enumerate(kept):
            if entry.get("record") == export.END:
                entry["records"] = number - 1  # less the header
            file.write(line_of(entry))


def _without(path: Path, uids: Collection[str], erased: Erased) -> Iterator[Entry]:
    blanked_texts: dict[str, str] = {}
    for _, entry in entries(path):
        table = BY_RECORD.get(entry.get("record", ""))
        lost = [each for each in table.columns if each.parent and entry.get(each.name) in uids] if table else []
        if entry.get("uid") in uids or any(not each.optional or each.name == "memory" for each in lost):
            continue
        kept = entry | {each.name: None for each in lost} | erased.rewritten.get(entry.get("uid", ""), {})
        if entry.get("form") not in STATEMENTS:
            kept |= {key: blank_values(kept[key], erased.blank) for key in _WORDS if key in kept}
        if entry.get("record") == "memory" and kept["text"] != entry["text"]:
            blanked_texts[entry["uid"]] = str(kept["text"]).lower()
        # A mention or an anchor goes with the words that named it.
        remaining = blanked_texts.get(entry.get("memory", ""))
        if remaining is None or entry.get("name", "").lower() in remaining:
            yield kept
