"""Erase purged words from stored documents, and from every later reading of their sources."""

import hashlib
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice

from keptwell.store import documents
from keptwell.store.engine import Database

_BLANK = "█"
_WORD = re.compile(r"[^\W_]+")
_NOT_LINE_END = re.compile(".")


def erase(db: Database, workspace: str, wording: str, blank: Callable[[str], str]) -> None:
    """Apply `blank`, which removes `wording`, to the workspace's documents, and keep a hash of it where it was."""
    words = _WORD.findall(wording)
    clue = max(re.findall(r"[a-z0-9]+", wording.lower()), key=len, default="")
    sql = "SELECT uid FROM documents WHERE workspace = ? AND lower(name || title || text) LIKE ?"
    for (uid,) in db.rows(sql, [workspace, f"%{clue}%"]) if words else ():
        [(project, visibility, channel, name, title, text, meta)] = db.rows(
            "SELECT project, visibility, channel, name, title, text, meta FROM documents WHERE uid = ?", [uid]
        )
        if (blank(text), blank(title)) == (text, title):
            continue
        name, meta = blank(name) if channel == "content" else name, json.loads(meta)
        meta["options"]["title"] = meta["options"]["title"] and blank(meta["options"]["title"])
        documents.change(db, uid, text=blank(text), title=blank(title), name=name, meta=meta)
        db.execute(
            """INSERT INTO erasures (workspace, project, owner, visibility, digest, opening, words)
            VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
            [
                workspace,
                project,
                db.owner,
                visibility,
                _digest(words),
                _opening(words[0]),
                len(words),
            ],
        )


def erase_again(db: Database, workspace: str, project: str, text: str) -> str:
    """Blank what was purged from a project's documents wherever a text says it, in any case and spacing."""
    by_opening: dict[int, list[tuple[int, str]]] = defaultdict(list)
    sql = "SELECT opening, words, digest FROM erasures WHERE workspace = ? AND project = ? ORDER BY words DESC"
    for opening, count, digest in db.rows(sql, [workspace, project]):
        by_opening[opening].append((count, digest))
    # A span that was purged around an earlier blank matches only once that blank is back.
    while by_opening and (blanked := _blanked(text, by_opening)) != text:
        text = blanked
    return text


def _blanked(text: str, by_opening: dict[int, list[tuple[int, str]]]) -> str:
    pieces, done = [], 0
    for first in _WORD.finditer(text):
        for count, digest in by_opening.get(_opening(first[0]), ()):
            run = list(islice(_WORD.finditer(text, first.start()), count))
            if first.start() >= done and _digest(word[0] for word in run) == digest:
                pieces += [text[done : first.start()], _NOT_LINE_END.sub(_BLANK, text[first.start() : run[-1].end()])]
                done = run[-1].end()
    return "".join([*pieces, text[done:]])


def _opening(word: str) -> int:
    """Too few bits to give the word away, and enough to pass over nearly all others."""
    return zlib.crc32(word.casefold().encode()) & 0x3FF


def _digest(words: Iterable[str]) -> str:
    return hashlib.blake2b(" ".join(words).casefold().encode(), digest_size=12).hexdigest()
