"""Answer a question with the files of a checkout, and the notes that bear on it."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from keptwell import atomic, limits
from keptwell.code.ranking import CodeQuestion, FileScores, read_question, score_files, term_counts
from keptwell.code.symbols import Symbol, outline
from keptwell.errors import ModelError, Refused
from keptwell.graph.anchors import ties
from keptwell.models.interfaces import Embedder
from keptwell.scope.context import Context
from keptwell.sources import code_index, notes
from keptwell.sources.files import stored_checkout, top_of
from keptwell.sources.notes import Note
from keptwell.store import memories
from keptwell.text.clean import checked, clean, one_line, shorten
from keptwell.text.redact import redact
from keptwell.text.times import now

QUERY_CONTEXT, LAST_QUERY = "query-context.md", "last-query.json"
NotedFiles = dict[str, list[str]]
"""The files that relevant notes name, each with those notes."""


@dataclass(frozen=True, slots=True)
class RankedFile:
    path: str
    """Relative to the project, with "/"."""
    score: float
    symbols: list[Symbol]
    """The definitions that bear most on the question, in the order of the file."""
    notes: list[str] = field(default_factory=list)
    """The relevant notes that name this file."""


@dataclass(frozen=True, slots=True)
class Answer:
    query: str
    files: list[RankedFile]
    notes: list[Note]
    """The recent notes that bear on the question."""

    def __str__(self) -> str:
        lines = [f"# {self.query}"]
        if self.notes:
            lines += ["", "## Notes", *map(Note.line, self.notes)]
        lines += ["", "## Files"]
        for number, file in enumerate(self.files, start=1):
            lines.append(f"{number}. {file.path}" + (" (named in a note)" if file.notes else ""))
            lines += [f"    {symbol.line}: {symbol.signature}" for symbol in file.symbols]
        return "\n".join(lines if self.files else [*lines, "No file matches. Try the words that the code would use."])


def answer(context: Context, query: str, limit: int) -> Answer:
    question = read_question(checked(query, "query", limits.QUERY_CHARS))
    top = top_of(context)
    code_index.update(context)
    scores = score_files(question, stored_checkout(context).profiles(), context.project.name)
    recent = notes.recent(context, RECENT_NOTES)

    def ranked(embedder: Embedder | None) -> Answer:
        found = relevant_notes(question, recent, embedder)
        noted = files_named(context, found, scores.paths)
        files = rank(question, scores, top, embedder, noted, limit)
        return Answer(one_line(redact(question.text)), files, notes.with_warnings(context, found))

    try:
        result = ranked(context.models.embedder())
    except ModelError:
        result = ranked(None)
    last = {"ts": now().isoformat(), "query": result.query, "files": [file.path for file in result.files]}
    with suppress(OSError, Refused):  # a read-only checkout can still be asked
        for name, text in (QUERY_CONTEXT, f"{result}\n"), (LAST_QUERY, json.dumps(last, ensure_ascii=False)):
            atomic.write(notes.prepare_context_file(top, name), text.encode(), mode=0o666, durable=False)
    return result


def last_session(context: Context) -> list[str]:
    """The last question that was asked in the checkout, with its files, as lines of Markdown."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        last = json.loads(notes.read_context_file(top_of(context), LAST_QUERY))
        query, files = (one_line(clean(str(each))) for each in (last["query"], ", ".join(last["files"])))
        return ["", "## Last session", f"**Last query:** {shorten(query, 500)}", f"**Focus files:** {files or 'none'}"]
    return []


# The ranking: keywords pick a shortlist, and the embedder judges what each of those files is about.

SHORTLIST = 16
MEANING_WEIGHT = 10.0
# A file that shares no word with the question needs this similarity to be listed.
MEANING_ALONE = 0.25
SHOWN_SYMBOLS = 8
DESCRIPTION_WORDS = 60

_COMMENT = re.compile(r'"""(.*?)"""|/\*(.*?)\*/|((?:^[ \t]*(?://|--|#(?![\[!\w]))[^\n]*\n)+)', re.S | re.M)
_LEGAL = re.compile("copyright|licen[sc]e", re.IGNORECASE)
_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")


def rank(
    question: CodeQuestion, matches: FileScores, top: Path, embedder: Embedder | None, noted: NotedFiles, limit: int
) -> list[RankedFile]:
    """The best `limit` files of the checkout at `top`."""
    order = np.lexsort((-matches.priors, -matches.scores)).tolist()
    places = {matches.paths[place]: place for place in order}
    listed = list(dict.fromkeys([*list(places)[: max(SHORTLIST, limit)], *noted]))
    texts = {path: code_index.text_of(top, path) for path in listed}
    symbols = {path: _best_first(outline(path, texts[path]), question, matches.rarity) for path in listed}
    scores = {path: float(matches.scores[places[path]]) for path in listed}
    if embedder and (shortlist := listed[:SHORTLIST]):
        cards = [card for path in shortlist for card in _summaries(path, texts[path], symbols[path])]
        query = embedder.embed([_gist(question, matches.rarity)], query=True)[0]
        similarities = (embedder.embed(cards) @ query).reshape(-1, 2).mean(axis=1).clip(0)
        for path, similarity in zip(shortlist, similarities.tolist(), strict=True):
            if scores[path] or similarity >= MEANING_ALONE:
                scores[path] += MEANING_WEIGHT * similarity * float(matches.priors[places[path]])
    # A person's answer goes before the ranking's.
    lift = max(scores.values(), default=0.0) + 1
    scores |= {path: scores[path] + lift for path in noted}
    best = sorted((path for path in listed if scores[path] > 0), key=lambda path: -scores[path])[:limit]
    return [RankedFile(path, round(scores[path], 3), _shown(symbols[path]), noted.get(path, [])) for path in best]


def _best_first(symbols: list[Symbol], question: CodeQuestion, rarity: dict[str, float]) -> list[Symbol]:
    def fit(symbol: Symbol) -> tuple[bool, float, bool, bool]:
        shared = sum(rarity.get(term, 0.0) for term in term_counts(symbol.name))
        return symbol.name in question.names, shared, symbol.kind != "variable", symbol.parent is None

    return sorted(symbols, key=fit, reverse=True)


def _gist(question: CodeQuestion, rarity: dict[str, float]) -> str:
    """The question as plain words, without the project's name, which would favour the files called after it."""
    if question.is_name:
        return _as_words(question.text)
    unweighted = {term for term, weight in rarity.items() if not weight}
    return " ".join(word for word in question.text.split() if not unweighted or set(term_counts(word)) != unweighted)


def _summaries(path: str, text: str, symbols: list[Symbol]) -> tuple[str, str]:
    """Two short texts that say what a file is for: its opening comments, and its most fitting names."""
    title = _as_words(" ".join(path.rpartition(".")[0].split("/")[-3:]) or path)
    comments = ["".join(groups) for groups in _COMMENT.findall(text[:8000])] or [text[:400]]
    words = [word for each in comments if not _LEGAL.search(each) for word in re.findall(r"[^\W\d_]+", each)[:40]]
    names = list(dict.fromkeys(_as_words(symbol.name) for symbol in symbols))[:5]
    return f"{title}: {' '.join(words[:DESCRIPTION_WORDS])}", f"{title}: {', '.join(names)}"


def _as_words(name: str) -> str:
    return " ".join(_NAME_PARTS.findall(name)).lower()


def _shown(symbols: list[Symbol]) -> list[Symbol]:
    chosen = sorted(symbols[:SHOWN_SYMBOLS], key=lambda symbol: symbol.line)
    return [replace(symbol, signature=redact(symbol.signature)) for symbol in chosen]


# Which recent notes bear on a question, and which files they name.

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


def relevant_notes(question: CodeQuestion, notes: Sequence[Note], embedder: Embedder | None) -> list[Note]:
    asked = set(question.terms) - EMPTY_TERMS
    found = []
    for note in notes:
        words = [word for word in note.text.split() if not _PATH_MARK.search(word)]
        prose = set(term_counts(" ".join([*words, note.tag or ""]))) - EMPTY_TERMS
        shared = asked & (prose | set(term_counts(note.text)))
        overlap = max(len(shared) / (len(asked) or 1), len(asked & prose) / (len(prose) or 1))
        is_no_chance = len(shared) > 1 or shared == asked
        if overlap >= LEAST_OVERLAP and (is_no_chance or _agrees(embedder, question, note, overlap)):
            found.append((overlap, note))
    return [note for _, note in sorted(found, key=lambda pair: -pair[0])[:MOST_NOTES]]


def files_named(context: Context, notes: Sequence[Note], paths: Sequence[str]) -> NotedFiles:
    """A file that was renamed since counts under its new name."""
    named: NotedFiles = {}
    for note in notes:
        spelled = (_file_spelled(word, paths) for word in _PATH.findall(note.text))
        tied = ties(context, record) if note.id and (record := memories.find(context.db, note.id)) else []
        for path in dict.fromkeys([*spelled, *(tie.path for tie in tied if tie.kind == "file" and tie.warning)]):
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


def _agrees(embedder: Embedder | None, question: CodeQuestion, note: Note, overlap: float) -> bool:
    if embedder is None:
        return overlap > LEAST_OVERLAP
    similarity = embedder.embed([note.text])[0] @ embedder.embed([question.text], query=True)[0]
    return bool(similarity >= LEAST_SIMILARITY)
