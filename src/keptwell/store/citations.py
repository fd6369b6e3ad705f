"""Where facts were said, and the tombstones that keep ended facts from being captured again."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from keptwell.records import Citation, Record
from keptwell.store.engine import Database
from keptwell.text.keys import fingerprint
from keptwell.text.times import from_micros, now_micros, to_micros

_COLUMNS = "cited_id, span_start, span_end, source, session, agent, origin, said_at"


def add(db: Database, memory_id: int, cite: Citation) -> bool:
    """Join a source to a fact. False if the same place is already cited."""
    place = (cite.cited, cite.start, cite.source, cite.session, cite.agent, cite.origin)
    if any(place == (c.cited, c.start, c.source, c.session, c.agent, c.origin) for c in of(db, memory_id)):
        return False
    insert(db, memory_id, cite)
    return True


def insert(db: Database, memory_id: int, cite: Citation) -> None:
    """Give a new fact its first source."""
    values = [cite.cited, cite.start, cite.end, cite.source, cite.session, cite.agent, cite.origin, cite.at]
    db.insert("citations", dict(zip(_COLUMNS.split(", "), values, strict=True), memory_id=memory_id, owner=db.owner))


def drop_copies(db: Database, memory_id: int, of_id: int) -> None:
    """Take back the sources that a merge copied from another fact. The first source is always a fact's own."""
    rows = db.rows(f"SELECT id, {_COLUMNS} FROM citations WHERE memory_id = ? ORDER BY id", [memory_id])
    theirs = {tuple(row) for row in db.rows(f"SELECT {_COLUMNS} FROM citations WHERE memory_id = ?", [of_id])}
    if copies := [row[0] for row in rows[1:] if tuple(row[1:]) in theirs]:
        db.execute("DELETE FROM citations WHERE id IN ?", [copies])


def of(db: Database, memory_id: int) -> list[Citation]:
    rows = db.rows(f"SELECT {_COLUMNS} FROM citations WHERE memory_id = ? ORDER BY id", [memory_id])
    return [Citation(*row[:-1], at=from_micros(row[-1])) for row in rows]  # type: ignore[misc]


def cited_by(db: Database, fact_ids: Sequence[int]) -> list[tuple[int, int]]:
    """Pairs of a fact and a turn or chunk that it cites."""
    sql = "SELECT memory_id, cited_id FROM citations WHERE memory_id IN ? AND cited_id IS NOT NULL"
    return db.rows(sql, [fact_ids])


def citing(db: Database, cited_ids: Sequence[int]) -> list[int]:
    """The memories that were drawn from these turns or chunks."""
    return db.column("SELECT DISTINCT memory_id FROM citations WHERE cited_id IN ?", [cited_ids])


def refresh_cited(db: Database, fact_id: int) -> None:
    """Make each turn and chunk that a fact cites current exactly while all the facts that cite it are.

    A fact that was set aside as no fact at all says nothing against its turn.
    """
    endings = """SELECT m.ended, m.valid_to FROM citations AS c JOIN memories AS m ON m.id = c.memory_id
        WHERE c.cited_id = ? AND m.ended <> 'outdated'"""
    for _, cited in cited_by(db, [fact_id]):
        row = "WHERE id = ? AND (ended IS NULL OR ended = 'outdated')"
        if not (ends := db.rows(endings, [cited])):
            db.execute(f"UPDATE memories SET ended = NULL, valid_to = NULL {row}", [cited])
        elif any(ended == "forgotten" for ended, _ in ends):
            db.execute(f"UPDATE memories SET ended = 'outdated', valid_to = valid_from {row}", [cited])
        else:
            db.execute(f"UPDATE memories SET ended = 'outdated', valid_to = ? {row}", [min(e[1] for e in ends), cited])


def follow_words(db: Database, chunk_ids: Sequence[int], remaining: Mapping[int, str]) -> None:
    """As these chunks go, a fact follows its words into the `remaining` chunk that holds them, or loses the source.

    One that has no other source ends, but leaves no tombstone: it may return.
    """
    sql = """SELECT c.id, c.memory_id, m.text, c.span_start, c.span_end
        FROM citations AS c JOIN memories AS m ON m.id = c.cited_id WHERE c.cited_id IN ?"""
    drawn = "id = ? AND origin = 'document' AND ended IS NULL"
    for citation, fact, text, start, end in db.rows(sql, [list(chunk_ids)]):
        words = text[start:end]
        if home := next((chunk for chunk, said in remaining.items() if words in said), None):
            at = remaining[home].index(words)
            db.update("citations", {"id": citation}, {"cited_id": home, "span_start": at, "span_end": at + len(words)})
            refresh_cited(db, fact)
            continue
        db.execute("DELETE FROM citations WHERE id = ?", [citation])
        if others := of(db, fact):
            db.execute(f"UPDATE memories SET source = ? WHERE {drawn}", [others[0].source, fact])
        else:
            db.execute(f"UPDATE memories SET ended = 'outdated', valid_to = ? WHERE {drawn}", [now_micros(), fact])


def add_tombstone(db: Database, record: Record, at: datetime) -> None:
    db.execute(
        """INSERT INTO tombstones (workspace, project, owner, visibility, fingerprint, ended_at)
        VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (workspace, project, fingerprint, owner) DO UPDATE SET ended_at = excluded.ended_at""",
        [record.workspace, record.project, db.owner, record.visibility, fingerprint(record.text), to_micros(at)],
    )


def set_tombstone_visibility(db: Database, record: Record, visibility: str) -> None:
    sql = "UPDATE tombstones SET visibility = ? WHERE workspace = ? AND project = ? AND fingerprint = ? AND owner = ?"
    db.execute(sql, [visibility, record.workspace, record.project, fingerprint(record.text), db.owner])


def remove_tombstone(db: Database, workspace: str, project: str, text: str) -> None:
    sql = "DELETE FROM tombstones WHERE workspace = ? AND project = ? AND fingerprint = ?"
    db.execute(sql, [workspace, project, fingerprint(text)])


def tombstone_time(db: Database, workspace: str, project: str, text: str) -> datetime | None:
    sql = "SELECT max(ended_at) FROM tombstones WHERE workspace = ? AND project = ? AND fingerprint = ?"
    ended_at: int | None = db.value(sql, [workspace, project, fingerprint(text)])
    return from_micros(ended_at)
