"""Write an export: as JSON lines, which can be imported, or as Markdown to read."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TextIO

from keptwell.recall.render import labels
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store import counts, memories, projects, sessions, tables
from keptwell.store.engine import Database
from keptwell.store.filters import Filter
from keptwell.store.tables import TABLES
from keptwell.text.clean import one_line
from keptwell.transfer.lines import Entry, line_of, written

# The export format: a header, a line for each row, and a last line that counts them.

HEADER = {"record": "keptwell-export", "version": 1}
END = "end"


def write_jsonl(db: Database, file: TextIO) -> Counter[str]:
    """Write all that the caller can see, as of one moment, and count it by kind of record."""
    counts: Counter[str] = Counter()
    file.write(line_of(HEADER))
    with db.snapshot():
        for entry in _entries(db):
            file.write(line_of(entry))
            counts[entry["record"]] += 1
    file.write(line_of({"record": END, "records": counts.total()}))
    return counts


def _entries(db: Database) -> Iterator[Entry]:
    for uid, merged_into in tables.project_uids(db).items():
        name, kind = tables.project_name(db, uid)
        project = None if merged_into else projects.find(db, uid)
        place = {"folder": project and project.folder, "merged_into": merged_into, "keys": tables.project_keys(db, uid)}
        yield {"record": "project", "uid": uid, "name": name, "kind": kind, **place}
    for table in TABLES:
        for row in tables.read_rows(db, table):
            entry: Entry = {"record": table.record}
            entry |= {each.name: written(each, row[each.name]) for each in table.columns}
            # Whoever imports a row will own it, so a teammate's name has to travel inside it.
            if table.record == "memory" and row["owner"] != db.owner:
                entry |= {"origin": "teammate", "meta": {"author": row["owner"]} | entry["meta"]}
            yield entry


# The Markdown export: for reading, not for importing again.

TITLE = "# Keptwell memory"
SECTIONS = {"fact": "Facts", "note": "Notes", "episode": "Episodes", "attempt": "Skill runs", "turn": "Conversations"}
_PAGE = 1_000
# Text in a code span is shown as it is, so only what lies outside one needs escaping.
_MARKUP = re.compile(r"(?P<code>(?<!`)`[^`\n]+`(?!`))|[\\<`]|\](?=[(\[:])|^[#>~=-]", re.MULTILINE)


def write_markdown(context: Context, file: TextIO) -> Counter[str]:
    db, written = context.db, Counter[str]()
    file.write(f"{TITLE}\n")
    with db.snapshot():
        for workspace in sorted(sessions.workspaces(db)):
            named = {uid: name or uid or "unfiled" for uid, name, *_ in counts.by_project(db, workspace)}
            for name, uid in sorted((name, uid) for uid, name in named.items()):
                heading = name if workspace == "default" else f"{name} (workspace {workspace})"
                file.write(f"\n## {_plain(heading)}\n")
                where = Filter(workspaces=(workspace,), projects=(uid,), history=True)
                for form, title in SECTIONS.items():
                    for number, record in enumerate(_oldest_first(db, replace(where, forms=(form,)))):
                        if number == 0:
                            file.write(f"\n### {title}\n\n")
                        file.write(_item(record))
                        written[form] += 1
    return written


def _oldest_first(db: Database, where: Filter) -> Iterator[Record]:
    sql, params = where.sql()
    last = 0
    while page := memories.select(db, f"{sql} AND m.id > ? ORDER BY m.id LIMIT {_PAGE}", [*params, last]):
        yield from page
        last = page[-1].id


def _item(record: Record) -> str:
    text = _plain(record.text.strip()).replace("\n", "\n  ")
    details = _plain(one_line(", ".join([*labels(record), *(f"#{tag}" for tag in record.tags)])))
    return f"- {'' if record.current else '**No longer current:** '}{text} ({record.id}: {details})\n"


def _plain(text: str) -> str:
    return _MARKUP.sub(lambda match: match["code"] or f"\\{match[0]}", text)
