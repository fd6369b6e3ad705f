"""The control that every recall figure stands beside: plain FTS5 with the Porter stemmer and BM25."""

import re
from collections.abc import Iterable

import apsw

from keptwell.text.terms import STOP_WORDS


class Fts5:
    def __init__(self, texts: Iterable[str]) -> None:
        self._db = apsw.Connection(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5 (text, tokenize = 'porter unicode61')")
        with self._db:
            self._db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", list(enumerate(texts)))

    def search(self, query: str, limit: int) -> list[int]:
        """The places of the best texts. Stop words are dropped from the query."""
        words = [word for word in re.findall(r"\w+", query.lower()) if word not in STOP_WORDS]
        if not words:
            return []
        sql = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?"
        return [place for (place,) in self._db.execute(sql, [" OR ".join(f'"{word}"' for word in words), limit])]
