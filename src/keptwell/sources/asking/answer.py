"""Answer a question with files, and leave the answer in `.context` for the next agent."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from keptwell import limits
from keptwell.code.questions import read_question
from keptwell.code.ranking import score_files
from keptwell.errors import ModelError, Refused
from keptwell.models.kinds import Embedder
from keptwell.scope.context import Context
from keptwell.sources import context_folder, notes
from keptwell.sources.asking import hints, index
from keptwell.sources.asking.ranking import RankedFile, rank
from keptwell.sources.folders import checkout_of
from keptwell.sources.notes import Note
from keptwell.sources.report import note_line
from keptwell.store import code_files
from keptwell.text.clean import checked, one_line
from keptwell.text.redact import redact
from keptwell.text.times import now


@dataclass(frozen=True, slots=True)
class Answer:
    query: str
    files: list[RankedFile]
    notes: list[Note]
    """The recent notes that bear on the question."""

    def __str__(self) -> str:
        lines = [f"# {self.query}"]
        if self.notes:
            lines += ["", "## Notes", *map(note_line, self.notes)]
        lines += ["", "## Files"]
        for number, file in enumerate(self.files, start=1):
            lines.append(f"{number}. {file.path}" + (" (named in a note)" if file.notes else ""))
            lines += [f"    {symbol.line}: {symbol.signature}" for symbol in file.symbols]
        return "\n".join(lines if self.files else [*lines, "No file matches. Try the words that the code would use."])


def answer(context: Context, query: str, limit: int) -> Answer:
    question = read_question(checked(query, "query", limits.QUERY_CHARS))
    top = context_folder.top_of(context)
    index.update(context, top)
    scores = score_files(question, code_files.profiles(context.db, checkout_of(context)), context.project.name)
    recent = notes.recent(context, hints.RECENT_NOTES)

    def ranked(embedder: Embedder | None) -> Answer:
        found = hints.relevant(question, recent, embedder)
        noted = hints.files_named(context, found, scores.paths)
        files = rank(question, scores, partial(index.text_of, top), embedder, noted, limit)
        return Answer(one_line(redact(question.text)), files, notes.with_warnings(context, found))

    try:
        result = ranked(context.models.embedder())
    except ModelError:
        result = ranked(None)
    _leave(top, result)
    return result


def _leave(top: Path, result: Answer) -> None:
    last = {"ts": now().isoformat(), "query": result.query, "files": [file.path for file in result.files]}
    with suppress(OSError, Refused):  # a read-only checkout can still be asked
        context_folder.write(top, context_folder.QUERY_CONTEXT, f"{result}\n")
        context_folder.write(top, context_folder.LAST_QUERY, json.dumps(last, ensure_ascii=False))
