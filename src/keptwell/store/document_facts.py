"""Keep the facts drawn from a document tied to it while its chunks come and go."""

from collections.abc import Sequence
from typing import NamedTuple

from keptwell.store.engine import Database
from keptwell.text.times import now_micros


class Quote(NamedTuple):
    citation: int
    fact: int
    text: str


def quotes(db: Database, chunk_ids: Sequence[int]) -> list[Quote]:
    """The words of these chunks that facts cite."""
    sql = """SELECT c.id, c.memory_id, m.text, c.span_start, c.span_end
        FROM citations AS c JOIN memories AS m ON m.id = c.cited_id WHERE c.cited_id IN ?"""
    return [Quote(each, fact, text[start:end]) for each, fact, text, start, end in db.rows(sql, [list(chunk_ids)])]


def citing(db: Database, chunk_id: int) -> list[int]:
    return list(dict.fromkeys(quote.fact for quote in quotes(db, [chunk_id])))


def move(db: Database, quote: Quote, chunk_id: int, start: int) -> None:
    sql = "UPDATE citations SET cited_id = ?, span_start = ?, span_end = ? WHERE id = ?"
    db.execute(sql, [chunk_id, start, start + len(quote.text), quote.citation])


def withdraw(db: Database, quote: Quote) -> None:
    """The document no longer says it. A fact with no other source ends, but leaves no tombstone: it may return."""
    db.execute("DELETE FROM citations WHERE id = ?", [quote.citation])
    drawn = "id = ? AND origin = 'document' AND ended IS NULL"
    if sources := db.rows("SELECT source FROM citations WHERE memory_id = ? ORDER BY id LIMIT 1", [quote.fact]):
        db.execute(f"UPDATE memories SET source = ? WHERE {drawn}", [sources[0][0], quote.fact])
    else:
        db.execute(f"UPDATE memories SET ended = 'outdated', valid_to = ? WHERE {drawn}", [now_micros(), quote.fact])
