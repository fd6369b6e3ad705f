"""Write the store out: as JSON lines, which can be imported, as Markdown to read, or as a backup."""

import os
import re
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from keptwell import atomic
from keptwell.errors import StoreError
from keptwell.recall.render import labels
from keptwell.records import Record
from keptwell.store import counts, memories, projects, sessions, tables
from keptwell.store.engine import Database
from keptwell.store.filters import Filter
from keptwell.store.sqlite.database import SqliteDatabase, back_up
from keptwell.text.clean import one_line
from keptwell.text.keys import digest
from keptwell.text.times import now
from keptwell.transfer.lines import Entry, entries, line_of, replacing, written

# The export format: a header, a line for each row, and a last line that counts them.

HEADER = {"record": "keptwell-export", "version": 1}
END = "end"


def write_jsonl(db: Database, path: Path) -> Counter[str]:
    """Write all that the caller can see, as of one moment, and count it by kind of record."""
    counts: Counter[str] = Counter()
    with replacing(path) as file, db.snapshot():
        file.write(line_of(HEADER))
        for entry in _entries(db):
            file.write(line_of(entry))
            counts[entry["record"]] += 1
        file.write(line_of({"record": END, "records": counts.total()}))
    return counts


def _entries(db: Database) -> Iterator[Entry]:
    yield from ({"record": "project", **row} for row in projects.exported(db))
    for table in tables.TABLES:
        for row in tables.read_rows(db, table):
            entry: Entry = {"record": table.record}
            entry |= {each.name: written(each, row[each.name]) for each in table.columns}
            # Whoever imports a row will own it, so a teammate's name has to travel inside it.
            if table.record == "memory" and row["owner"] != db.owner:
                entry |= {"origin": "teammate", "meta": {"author": row["owner"]} | entry["meta"]}
            yield entry


def make_backup(db: Database, home: Path) -> Path:
    """A copy of the file on SQLite, and on PostgreSQL an export."""
    folder = home / "backups"
    try:
        if isinstance(db, SqliteDatabase):
            return back_up(db)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise StoreError(f"Cannot write a backup in {folder}: {error.strerror}.") from error
    path = folder / f"{now():%Y%m%d-%H%M%S}-backup-{secrets.token_hex(2)}.jsonl"
    records = write_jsonl(db, path).total()
    if sum(1 for _ in entries(path)) != records + 2:
        path.unlink()
        raise StoreError(f"The backup in {folder} did not read back whole. Check that disk.")
    return path


def note_export(home: Path, path: Path) -> None:
    """Remember a file that holds the store's memories as of now, so that a purge can name it."""
    with suppress(OSError):
        atomic.write_json(home / "exports" / digest(os.fsencode(path)), {"path": str(path), "at": now().isoformat()})


# The Markdown export: for reading, not for importing again.

TITLE = "# Keptwell memory"
SECTIONS = {"fact": "Facts", "note": "Notes", "episode": "Episodes", "attempt": "Skill runs", "turn": "Conversations"}
# Text in a code span is shown as it is, so only what lies outside one needs escaping.
_MARKUP = re.compile(r"(?P<code>(?<!`)`[^`\n]+`(?!`))|[\\<`]|\](?=[(\[:])|^[#>~=-]", re.MULTILINE)


def write_markdown(db: Database, path: Path) -> Counter[str]:
    written = Counter[str]()
    with replacing(path) as file, db.snapshot():
        file.write(f"{TITLE}\n")
        for workspace in sorted(sessions.workspaces(db)):
            named = {uid: name or uid or "unfiled" for uid, name, *_ in counts.by_project(db, workspace)}
            for name, uid in sorted((name, uid) for uid, name in named.items()):
                heading = name if workspace == "default" else f"{name} (workspace {workspace})"
                file.write(f"\n## {_plain(heading)}\n")
                where = Filter(workspaces=(workspace,), projects=(uid,), history=True)
                for form, title in SECTIONS.items():
                    for number, record in enumerate(memories.oldest_first(db, replace(where, forms=(form,)))):
                        if number == 0:
                            file.write(f"\n### {title}\n\n")
                        file.write(_item(record))
                        written[form] += 1
    return written


def _item(record: Record) -> str:
    text = _plain(record.text.strip()).replace("\n", "\n  ")
    details = _plain(one_line(", ".join([*labels(record), *(f"#{tag}" for tag in record.tags)])))
    return f"- {'' if record.current else '**No longer current:** '}{text} ({record.id}: {details})\n"


def _plain(text: str) -> str:
    return _MARKUP.sub(lambda match: match["code"] or f"\\{match[0]}", text)
