"""An item as a file carries it, and the stamps that decide which of two values wins.

Each group of an item's fields has a stamp: a clock, and the digest of the value. The greater stamp wins, so the result
does not depend on the order in which entries are read, or on how often. A change's clock is its time, or one more than
that of the value it replaces if that is greater, so a wrong clock cannot undo what was done in the knowledge of it.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from keptwell import limits
from keptwell.capture.work import check_meta
from keptwell.errors import InvalidInput
from keptwell.records import SHARED_FACTS, STATEMENTS
from keptwell.store.engine import Database
from keptwell.store.sqlite import replica
from keptwell.store.sqlite.replica import COLUMNS, KEYS, PARTS, Row, SyncItem
from keptwell.store.tables import Column
from keptwell.text.blanking import blank_values
from keptwell.text.keys import digest
from keptwell.text.redact import REDACTED, redact
from keptwell.text.times import now_micros

# The fields of a memory that change together. Any other item is one group.
GROUPS = (
    ("text", "meta"),
    ("ended", "valid_to", "superseded_by"),
    PARTS,
    ("origin", "agent"),
    ("type",),
    ("vital",),
    ("tags",),
    ("project", "visibility"),
    ("said_at", "valid_from", "confidence"),
    ("version_of",),
)
WORDS, LIFE, ITS_PARTS = 0, 1, 2
_PROJECT_UID = re.compile(r"project-[0-9a-f]{16}")
_LABELS = ("source", "speaker", "name", "folded", "reason", "tags", "meta")


@dataclass(slots=True)
class SyncEntry:
    key: str
    kind: str
    names: list[Any]
    stamps: list[list[Any]]
    row: Row | None
    """None if the item is deleted. For a memory that is final."""


def local_rows(db: Database, keys: Sequence[str]) -> dict[str, Row]:
    """The rows of these items, less what each machine works out for itself."""
    found = replica.rows(db, keys)
    for row in found.values():
        if row.get("ended") == "outdated" and follows_others(row):
            row |= {"ended": None, "valid_to": None}
    return found


def follows_others(row: Row) -> bool:
    """A turn is outdated by the facts that cite it, and a fact of the repository by this machine's checkout."""
    return row["form"] == "turn" or (row["source"] or "").startswith(f"{SHARED_FACTS}/")


def digests(row: Row | None) -> list[str]:
    if row is None:
        return []
    if "form" not in row:
        return [_digest(list(row.values()))]
    parts = sorted(repr(each) for record in PARTS for each in row[record])
    return [_digest(parts if group is PARTS else [row[name] for name in group]) for group in GROUPS]


def stamp_changes(db: Database, keys: Sequence[str]) -> tuple[dict[str, SyncItem], dict[str, Row]]:
    """Stamp what has changed here in these items, and return them with their rows. Call it in a transaction."""
    times, known, rows = replica.take_changes(db, keys), replica.items(db, keys), local_rows(db, keys)
    touched, reworded = [], []
    for key in keys:
        item, row, is_memory = known.get(key), rows.get(key), key.startswith('["memory"')
        found = digests(row)
        if item is None:
            if not (row.get("travels", True) if row else key in times):
                continue
            stamps = [list(each) for each in zip(_first_clocks(row), found, strict=True)] if row else [[times[key], ""]]
            item = known[key] = SyncItem(key, stamps, found, own=True)
        elif found == item.digests or (is_memory and not item.digests):
            continue
        else:
            at, before = times.get(key) or now_micros(), item.stamps[WORDS]
            changes = zip(item.stamps, item.digests or [""], found or [""], strict=False)
            item.stamps = [stamp if old == new else [max(at, stamp[0] + 1), new] for stamp, old, new in changes]
            item.digests = found
            reworded += [key] * (is_memory and item.stamps[WORDS] != before)
        item.unsent = True
        touched.append(item)
    replica.put(db, touched)
    replica.outdate(db, reworded)
    return known, rows


def _first_clocks(row: Row) -> list[int]:
    """Two stores may hold one row from before they synced. The one to which more was done wins, until a change."""
    if "form" not in row:
        return [int(bool(row.get("kept") or row.get("ended_at")))]
    clocks = {
        "text": row["said_at"] if row["form"] == "episode" else len(row["meta"]),
        "ended": bool(row["ended"]) + (row["ended"] == "forgotten"),
        "origin": {"user": 2, "agent": 1}.get(row["origin"], 0),
        "type": row["type"] != "fact",
        "vital": row["vital"],
        "tags": len(row["tags"]),
        "said_at": row["said_at"],
    }
    return [int(clocks.get(group[0], 0)) for group in GROUPS]


def _digest(values: object) -> str:
    return digest(repr(values), 6)


def encode(item: SyncItem, row: Row | None) -> str:
    key = json.loads(item.key)
    values = _written(key[0], row) if row and item.digests else None
    return json.dumps({"key": key, "stamps": item.stamps, "values": values}, ensure_ascii=False, separators=(",", ":"))


def _written(record: str, row: Row) -> Row:
    values = {each.name: each.to_file(row[each.name]) for each in COLUMNS[record]}
    values |= {part: [_written(part, each) for each in row[part]] for part in PARTS if row.get(part)}
    return {name: value for name, value in values.items() if value is not None}


def decode(given: Any) -> SyncEntry:
    """Check and redact an entry. Raises InvalidInput with what is wrong."""
    try:
        (kind, *names), stamps, values = given["key"], given["stamps"], given["values"]
        if kind not in KEYS:
            raise ValueError("it is of an unknown kind")
        names = [column.to_store(name) for column, name in zip(KEYS[kind], names, strict=True)]
        row = None if values is None else _stored(kind, values)
        stamps = [[Column("clock", "integer").to_store(at), Column("digest").to_store(tie)] for at, tie in stamps]
        if len(stamps) != (len(GROUPS) if kind == "memory" and row else 1):
            raise ValueError("its stamps do not fit it")
        if kind == "project" and not (row and all(map(_PROJECT_UID.fullmatch, names + json.loads(row["uids"])))):
            raise ValueError("it names no project")
        if kind == "memory" and row:
            _check_memory(row, names[0])
    except ValueError as error:
        raise InvalidInput(str(error)) from error
    except (TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InvalidInput("it is not of the expected shape") from error
    return SyncEntry(replica.key_of(kind, *names), kind, names, stamps, row)


def _stored(record: str, values: Row) -> Row:
    values = {name: blank_values(value, redact) if name in _LABELS else value for name, value in values.items()}
    row = {each.name: each.to_store(values.get(each.name)) for each in COLUMNS[record]}
    if record == "memory":
        row |= {part: [_stored(part, each) for each in values.get(part, ())] for part in PARTS}
    return row


def _check_memory(row: Row, uid: str) -> None:
    if row["uid"] != uid or row["form"] not in (*STATEMENTS, "turn", "episode"):
        raise ValueError("it is no memory that travels")
    # A text that was just within the limit may have grown as its secrets were replaced.
    if row["form"] in STATEMENTS and len(row["text"].replace(REDACTED, "")) > limits.TEXT_CHARS:
        raise ValueError(f"its text is over the limit of {limits.TEXT_CHARS:,} characters")
    row["tags"] = json.dumps(json.loads(row["tags"])[: limits.TAGS], ensure_ascii=False)
    meta = json.loads(row["meta"])
    Column("packages", "list").to_store(meta.get("packages", []))
    if row["form"] == "episode":
        check_meta(meta)
