"""Erase purged words from stored documents, and from every later reading of their sources."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from keptwell.store import documents
from keptwell.store.engine import Database
from keptwell.text.blanking import BLANK, Eraser
from keptwell.text.digest import digest

_FEW_CLUES = 8
_WORD = re.compile(r"[^\W_]+")
_NOT_LINE_END = re.compile(".")


def erase(db: Database, workspace: str, blank: Eraser) -> dict[str, str]:
    """Blank wordings in the documents, and keep a hash of each where it was. Returns those texts as they were."""
    likely, clues = may_hold("name || title || text", blank)
    before = {}
    for (uid,) in db.rows(f"SELECT uid FROM documents WHERE workspace = ? AND {likely}", [workspace, *clues]):
        [(project, visibility, channel, name, title, text, meta)] = db.rows(
            "SELECT project, visibility, channel, name, title, text, meta FROM documents WHERE uid = ?", [uid]
        )
        if not (found := blank.found_in(text) + blank.found_in(title)):
            continue
        before[uid], name, meta = text, blank(name) if channel == "content" else name, json.loads(meta)
        meta["options"]["title"] = meta["options"]["title"] and blank(meta["options"]["title"])
        documents.change(db, uid, text=blank(text), title=blank(title), name=name, meta=meta)
        db.execute_many(
            """INSERT INTO erasures (workspace, project, owner, visibility, digest, opening, words)
            VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
            [
                (workspace, project, db.owner, visibility, _digest(words), _opening(words[0]), len(words))
                for words in filter(None, map(_WORD.findall, found))
            ],
        )
    return before


def may_hold(text: str, blank: Eraser) -> tuple[str, list[str]]:
    """A condition that an SQL text meets if it holds one of the wordings, and its parameters."""
    clues = [f"%{each}%" for each in blank.clues] if len(blank.clues) <= _FEW_CLUES else ["%"]
    return f"({' OR '.join([f'lower({text}) LIKE ?'] * len(clues)) or '1 = 0'})", clues


def erase_again(db: Database, workspace: str, project: str, text: str) -> str:
    """Blank what was purged from a project's documents wherever a text says it, in any case and spacing."""
    by_opening: dict[int, list[tuple[int, str]]] = defaultdict(list)
    sql = "SELECT opening, words, digest FROM erasures WHERE workspace = ? AND project = ? ORDER BY words DESC"
    for opening, count, hashed in db.rows(sql, [workspace, project]):
        by_opening[opening].append((count, hashed))
    # A span that was purged around an earlier blank matches only once that blank is back.
    while by_opening and (blanked := _blanked(text, by_opening)) != text:
        text = blanked
    return text


def _blanked(text: str, by_opening: dict[int, list[tuple[int, str]]]) -> str:
    pieces, done = [], 0
    for first in _WORD.finditer(text):
        for count, hashed in by_opening.get(_opening(first[0]), ()):
            run = list(islice(_WORD.finditer(text, first.start()), count))
            if first.start() >= done and _digest(word[0] for word in run) == hashed:
                pieces += [text[done : first.start()], _NOT_LINE_END.sub(BLANK, text[first.start() : run[-1].end()])]
                done = run[-1].end()
    return "".join([*pieces, text[done:]])


def _opening(word: str) -> int:
    """Too few bits to give the word away, and enough to pass over nearly all others."""
    return zlib.crc32(word.casefold().encode()) & 0x3FF


def _digest(words: Iterable[str]) -> str:
    return digest(" ".join(words).casefold())
