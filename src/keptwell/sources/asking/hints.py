"""Which recent notes bear on a question, and which files they name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from keptwell.code.profiles import term_counts
from keptwell.code.questions import CodeQuestion
from keptwell.graph.anchors.warnings import ties
from keptwell.scope.context import Context
from keptwell.sources.notes import Note
from keptwell.store import memories

if TYPE_CHECKING:
    from keptwell.models.kinds import Embedder

RECENT_NOTES = 50
MOST_NOTES = 5
# A note must share this much of the question's words, or the question this much of the note's.
LEAST_OVERLAP = 1 / 3
# One shared word may be chance, so the embedder, if there is one, has to agree.
LEAST_SIMILARITY = 0.3
# Any question or note about code may use these, whatever it is about.
EMPTY_TERMS = frozenset(
    term_counts(
        "code logic file folder module function method class src lib work live handle happen use get make find look "
        "see implement implementation define located now new still need todo"
    )
)

_PATH = re.compile(r"[\w@.\\/\[\]-]+")
_PATH_MARK = re.compile(r"[/\\]|\w\.[A-Za-z]")


def relevant(question: CodeQuestion, notes: Sequence[Note], embedder: Embedder | None) -> list[Note]:
    asked = set(question.terms) - EMPTY_TERMS
    found = []
    for note in notes[:RECENT_NOTES]:
        words = [word for word in note.text.split() if not _PATH_MARK.search(word)]
        prose = set(term_counts(" ".join([*words, note.tag or ""]))) - EMPTY_TERMS
        shared = asked & (prose | set(term_counts(note.text)))
        overlap = max(len(shared) / (len(asked) or 1), len(asked & prose) / (len(prose) or 1))
        if overlap >= LEAST_OVERLAP and (
            len(shared) > 1 or shared == asked or _agrees(embedder, question, note, overlap)
        ):
            found.append((overlap, note))
    return [note for _, note in sorted(found, key=lambda pair: -pair[0])[:MOST_NOTES]]


def files_named(context: Context, notes: Sequence[Note], paths: Sequence[str]) -> dict[str, list[str]]:
    """Each file that a note names, with those notes. A file that was renamed since counts under its new name."""
    named: dict[str, list[str]] = {}
    for note in notes:
        spelled = (_file_spelled(word, paths) for word in _PATH.findall(note.text))
        for path in dict.fromkeys([*spelled, *_files_tied(context, note)]):
            if path and path in paths:
                named.setdefault(path, []).append(note.text)
    return named


def _file_spelled(word: str, paths: Sequence[str]) -> str | None:
    """The file that has this path, or that alone has this ending."""
    spelled = word.strip("[]").rstrip(".-").replace("\\", "/").removeprefix("./")
    if "." not in spelled and "/" not in spelled:
        return None
    if spelled in paths:
        return spelled
    fitting = [path for path in paths if path.endswith(f"/{spelled}")]
    return fitting[0] if len(fitting) == 1 else None


def _files_tied(context: Context, note: Note) -> list[str | None]:
    record = memories.find(context.db, note.id) if note.id else None
    return [tie.path for tie in ties(context, record) if tie.kind == "file" and tie.warning] if record else []


def _agrees(embedder: Embedder | None, question: CodeQuestion, note: Note, overlap: float) -> bool:
    if embedder is None:
        return overlap > LEAST_OVERLAP
    similarity = embedder.embed([note.text])[0] @ embedder.embed([question.text], query=True)[0]
    return bool(similarity >= LEAST_SIMILARITY)
