"""The export format: a header, a line for each row, and a last line that counts them."""

from collections import Counter
from collections.abc import Iterator
from typing import TextIO

from keptwell.store import moving, projects
from keptwell.store.engine import Database
from keptwell.store.tables import TABLES
from keptwell.transfer.fields import written
from keptwell.transfer.lines import Entry, line_of

HEADER = {"record": "keptwell-export", "version": 1}
END = "end"


def write(db: Database, file: TextIO) -> Counter[str]:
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
    for uid, merged_into in moving.project_uids(db).items():
        name, kind = moving.project_name(db, uid)
        project = None if merged_into else projects.find(db, uid)
        place = {"folder": project and project.folder, "merged_into": merged_into, "keys": moving.project_keys(db, uid)}
        yield {"record": "project", "uid": uid, "name": name, "kind": kind, **place}
    for table in TABLES:
        for row in moving.read(db, table):
            entry: Entry = {"record": table.record}
            entry |= {each.name: written(each, row[each.name]) for each in table.columns}
            # Whoever imports a row will own it, so a teammate's name has to travel inside it.
            if table.record == "memory" and row["owner"] != db.owner:
                entry |= {"origin": "teammate", "meta": {"author": row["owner"]} | entry["meta"]}
            yield entry
