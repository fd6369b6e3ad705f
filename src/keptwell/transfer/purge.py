"""A purge that reaches every copy: the store, the spool, the log of injections, paused runs, backups and sync."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from keptwell.atomic import read_json
from keptwell.capture.spool import Spool
from keptwell.errors import KeptwellError
from keptwell.facts.purge import Forgotten, purge
from keptwell.records import STATEMENTS, Record
from keptwell.scope import injections
from keptwell.scope.context import Context
from keptwell.skills.runs import pauses
from keptwell.store.erase import Erased
from keptwell.store.tables import BY_RECORD
from keptwell.text.blanking import blank_values
from keptwell.text.clean import clean
from keptwell.transfer.export import END
from keptwell.transfer.lines import Entry, entries, line_of, replacing
from keptwell.transfer.sync import Sync

_WORDS = ("text", "title", "meta", "topics", "task", "summary", "result", "verdict")


def purge_everywhere(context: Context, records: Sequence[Record], *, earlier: bool = True) -> Forgotten:
    forgotten = purge(context, records, partial(_erase_files, context), earlier=earlier)
    return replace(forgotten, beyond_reach=[*sync_of(context).after_purge(), *forgotten.beyond_reach])


def sync_of(context: Context) -> Sync:
    """A sync that carries out the other machines' purges here."""
    return Sync(context, lambda doomed: purge(context, doomed, partial(_erase_files, context), exactly=True))


def _erase_files(context: Context, doomed: Sequence[Record], erased: Erased) -> list[str]:
    """Take purged memories out of the files in the home folder, and name the backups and exports that may keep them."""
    home, uids = context.settings.home, {each.uid for each in doomed}
    Spool(context.settings).rewrite(erased.blank)
    injections.erase(home, uids)
    left = [f"the backup {path}" for path in sorted((home / "backups").glob("*")) if not _rewrite(path, uids, erased)]
    left += pauses.erase(context, erased.blank)
    since = min(each.recorded_at for each in doomed)
    for export in map(read_json, sorted((home / "exports").glob("*"))):
        with suppress(OSError, ValueError, KeyError):
            if datetime.fromisoformat(export["at"]) >= since:
                moved = "" if Path(export["path"]).exists() else ", if it was moved and not deleted"
                left.append(f"the export {clean(export['path'])}{moved}")
    return left


def _rewrite(backup: Path, uids: Collection[str], erased: Erased) -> bool:
    """False if the backup may keep them. One that is a database is purged along with the store."""
    if backup.suffix != ".jsonl":
        return backup.suffix in (".db", ".db-wal", ".db-shm")
    try:
        with replacing(backup) as file:
            for number, entry in enumerate(_without(backup, uids, erased)):
                counted = {"records": number - 1} if entry.get("record") == END else {}  # less the header
                file.write(line_of(entry | counted))
    except KeptwellError:
        return False
    return True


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
