"""Write the store out: as JSON lines, which can be imported, or as Markdown to read."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from keptwell import atomic
from keptwell.errors import StoreError
from keptwell.recall.render import labels
from keptwell.records import Record
from keptwell.store import counts, memories, projects, sessions, tables
from keptwell.store.engine import Database
from keptwell.store.filters import Filter
from keptwell.text.clean import one_line
from keptwell.text.keys import digest
from keptwell.text.times import now

Entry = dict[str, Any]
"""The object on one line of an export."""
HEADER = {"record": "keptwell-export", "version": 1}
END = "end"
"""The kind of the last line, which counts those between it and the header."""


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
            entry |= {each.name: each.to_file(row[each.name]) for each in table.columns}
            # Whoever imports a row will own it, so a teammate's name has to travel inside it.
            if table.record == "memory" and row["owner"] != db.owner:
                entry |= {"origin": "teammate", "meta": {"author": row["owner"]} | entry["meta"]}
            yield entry


def line_of(entry: Entry) -> str:
    return json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n"


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a private file that takes the place of `path` only once it is complete."""
    try:
        with atomic.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
            yield file
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from error


def note_export(home: Path, path: Path) -> None:
    """Remember a file that holds the store's memories as of now, so that a purge can name it."""
    with suppress(OSError):
        atomic.write_json(home / "exports" / digest(os.fsencode(path)), {"path": str(path), "at": now().isoformat()})


# The Markdown export: for reading, not for importing again.

MARKDOWN = (".md", ".markdown", ".mdc", ".mdx")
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
