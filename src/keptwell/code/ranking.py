"""Rank files for a question by their words, the names that they define and their paths. `ask` and `search` share it."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from keptwell.code.symbols import outline
from keptwell.text import bm25
from keptwell.text.tags import CONFIG_LANGS, DATA_LANGS, PROSE_LANGS, kind_of, lang_of, layer_of
from keptwell.text.terms import STOP_WORDS, index_terms

# What the code index holds for a file: counts of hashed terms, and so none of its text.

VERSION = 2
"""Raise this when `profile` changes, and every file is indexed again."""

Field = Literal["body", "names", "defines", "line", "length"]

# How surely, out of 10, someone who types a name means this definition of it.
DEFINITION_WEIGHTS = {"method": 7, "variable": 5, "impl": 4, "module": 3}
TOP_WEIGHT = 10

_WORD = re.compile(r"\w+")


def term_counts(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, times in Counter(_WORD.findall(text)).items():
        for term in _word_terms(word):
            counts[term] += times
    return counts


def profile(path: str, text: str) -> bytes:
    """Sorted keys, then their counts, as little-endian 32-bit integers."""
    symbols = outline(path, text)
    counts: dict[int, int] = {}
    fields: dict[Field, str] = {"body": text, "names": " ".join(symbol.name for symbol in symbols)}
    for field, words in fields.items():
        terms = term_counts(words)
        counts |= {key(field, term): count for term, count in terms.items()}
        counts[key("length", field)] = terms.total()
    for symbol in symbols:
        weight = DEFINITION_WEIGHTS.get(symbol.kind, TOP_WEIGHT)
        for name in (symbol.name, f"{symbol.parent}.{symbol.name}") if symbol.parent else (symbol.name,):
            if weight > counts.get(key("defines", name), 0):
                counts |= {key("defines", name): weight, key("line", name): symbol.line}
    return np.array(sorted(counts.items()), dtype="<u4").T.tobytes()


def key(field: Field, term: str) -> int:
    return zlib.crc32(f"{field} {term}".encode())


def look_up(profiles: Sequence[bytes], keys: Sequence[int]) -> NDArray[np.uint32]:
    """The count of each key in each profile, a row a profile. One scan of them all is quicker than a search of each."""
    numbers = np.frombuffer(b"".join(profiles), dtype="<u4")
    sizes = np.array([len(each) // 8 for each in profiles], dtype=np.int64)
    starts = 2 * (sizes.cumsum() - sizes)
    counts = np.zeros((len(profiles), len(keys)), dtype=np.uint32)
    for column, wanted in enumerate(keys):
        places = np.flatnonzero(numbers == wanted)
        rows = starts.searchsorted(places, side="right") - 1
        is_key = places < starts[rows] + sizes[rows]
        counts[rows[is_key], column] = numbers[(places + sizes[rows])[is_key]]
    return counts


def line_defining(packed: bytes, names: Sequence[str]) -> int:
    """The line on which a profile's file defines the first of these names that it has, or 0."""
    return next(filter(None, look_up([packed], [key("line", name) for name in names])[0].tolist()), 0)


@lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    return () if word.lower() in STOP_WORDS else tuple(index_terms(word))


# Read a question: its terms, the identifiers in it, and the kinds of file that it asks for.

MAX_TERMS = 64
# A question is nearly always about the code itself, so other files keep this share of their score...
SIDE_WEIGHTS = {
    "test": 0.45,
    "test support": 0.6,
    "docs": 0.5,
    "example": 0.5,
    "vendor": 0.5,
    "config": 0.65,
    "stub": 0.75,
}
# ...unless it names their kind.
SIDE_CUES = {
    "test": r"tests|tested|specs|(?:which|what|unit|integration|a) test|test (?:for|of|that|cases?|files?)",
    "test support": r"test\w*|fixtures?|mocks?",
    "docs": r"docs?|documentation|documented|readme|guide|tutorial|changelog|licen[sc]e",
    "example": r"examples?|samples?|demos?|benchmarks?",
    "stub": r"types?|typings?|typescript|stubs?|interfaces?|declarations?",
    "vendor": r"vendor\w*|third.party",
    "config": r"config\w*|settings?|dependenc\w+|workflows?|ci",
}
EXAMPLE_FOLDERS = frozenset({"example", "examples", "samples", "demo", "demos", "bench", "benches", "benchmarks"})
VENDOR_FOLDERS = frozenset({"vendor", "vendored", "_vendor", "third_party", "third-party", "dist", "generated"})
STUB_ENDINGS = (".d.ts", ".d.mts", ".d.cts", ".pyi")

_GENERATED = re.compile(r"\.pb\.|_pb2|[._]generated\.|\.gen\.")
_NAME = re.compile(r"\w+(?:(?:\.|::|#)\w+)*")
_LOOKS_LIKE_CODE = re.compile(r"[_.]|[A-Z]")
_SENTENCE_WORD = re.compile(r"[A-Z][a-z]*")


@dataclass(frozen=True, slots=True)
class CodeQuestion:
    text: str
    terms: list[str]
    names: list[str]
    """Words that may be identifiers."""
    is_name: bool
    """Whether it is nothing but a name, perhaps with "where is ... defined"."""
    sides: frozenset[str]


def read_question(text: str) -> CodeQuestion:
    words = [re.sub("::|#", ".", word) for word in _NAME.findall(text)]
    telling = [word for word in words if set(term_counts(word)) - _ASKING_TERMS] or words[-1:]
    is_name = len(telling) == 1
    names = [word for word in telling if is_name or _is_identifier(word, first=word == words[0])]
    names += [name.rpartition(".")[2] for name in names if "." in name]
    sides = frozenset(side for side, cue in SIDE_CUES.items() if re.search(rf"\b(?:{cue})\b", text, re.IGNORECASE))
    terms = list(term_counts(" ".join(telling) if is_name else text))
    return CodeQuestion(text, terms[:MAX_TERMS], list(dict.fromkeys(names))[:MAX_TERMS], is_name, sides)


def side_of(path: str) -> str | None:
    """The kind of a file that is not the project's own code."""
    *folders, name = path.lower().split("/")
    lang = lang_of(path)
    if kind_of(path) == "test":
        is_test = kind_of(path.rpartition("/")[2]) == "test" or folders[0] in ("test", "tests")
        return "test" if is_test else "test support"
    if not VENDOR_FOLDERS.isdisjoint(folders) or _GENERATED.search(name):
        return "vendor"
    # In a package path such as com/example/shop, "example" is only a name.
    if not EXAMPLE_FOLDERS.isdisjoint(folders) and "com" not in folders and "org" not in folders:
        return "example"
    if name.endswith(STUB_ENDINGS):
        return "stub"
    if lang in PROSE_LANGS or layer_of(path) == "docs":
        return "docs"
    return "config" if lang in CONFIG_LANGS or lang in DATA_LANGS else None


def _is_identifier(word: str, *, first: bool) -> bool:
    return bool(_LOOKS_LIKE_CODE.search(word)) and not (first and _SENTENCE_WORD.fullmatch(word))


_ASKING_TERMS = frozenset(term_counts("defined definition declared implemented implementation located find class"))


# Score every file by its words: BM25 over body and definitions, and matches in the path.

WEIGHTS = {"body": 9.0, "names": 4.5, "file": 2.0, "whole file": 0.7, "folders": 1.0}
DEFINES_THE_NAME, DEFINES_A_NAME = 6.0, 2.0
NAMES_THE_FILE = 6.0
# A file says far more than a sentence, so repeats keep counting for longer than in the usual BM25.
BODY_SATURATION, NAME_SATURATION = 5.0, 1.0
SIZE_EFFECT = 0.06
PREFIX_MATCH = 0.7
PROFILES_PER_SCAN = 500
# These stand for their folder.
PACKAGE_FILES = frozenset({"__init__", "index", "mod", "lib"})

Scores = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class FileScores:
    paths: list[str]
    scores: Scores
    priors: Scores
    """The share of its score that each file has kept, by its kind and size."""
    rarity: dict[str, float]
    """The weight of each term of the question."""


def score_files(question: CodeQuestion, profiles: Iterable[tuple[str, bytes]], project_name: str) -> FileScores:
    """Profiles stream past: only the counts that the question asks for are kept."""
    terms, names = question.terms, question.names
    wanted = [key("length", "body"), key("length", "names")]
    wanted += [*(key("body", t) for t in terms), *(key("names", t) for t in terms), *(key("defines", n) for n in names)]
    paths, pages, rest = list[str](), [], iter(profiles)
    while page := list(islice(rest, PROFILES_PER_SCAN)):
        paths += [path for path, _ in page]
        pages.append(look_up([packed for _, packed in page], wanted))
    if not paths:
        return FileScores([], np.zeros(0), np.zeros(0), dict.fromkeys(terms, 1.0))
    counts = np.concatenate(pages, dtype=np.float64)
    lengths, body, named, defined = np.split(counts, [2, 2 + len(terms), 2 + 2 * len(terms)], axis=1)

    sides, file_terms, folder_terms = _read_paths(tuple(paths))
    own = np.array([side is None for side in sides]) if None in sides else np.ones(len(paths), dtype=bool)
    (in_file, whole_file), (in_folders, _) = file_terms.match(terms), folder_terms.match(terms)
    rarity = np.array([bm25.weight(holders, own.sum()) for holders in (body[own] > 0).sum(axis=0)])
    if not question.is_name:
        ignored = _project_terms(terms, body[own], project_name)
        rarity[[term in ignored for term in terms]] = 0
        defined[:, [set(term_counts(name)) <= ignored for name in names]] = 0
    shares = rarity * (body + in_file + in_folders).any(axis=0)
    shares /= shares.sum() or 1

    parts = {
        "body": _saturated(body, lengths[:, 0], own, BODY_SATURATION) @ shares,
        "names": _saturated(named, lengths[:, 1], own, NAME_SATURATION) @ shares,
        "file": in_file @ shares,
        "whole file": whole_file * (in_file @ shares > 0),
        "folders": in_folders @ shares,
    }
    scores = sum(WEIGHTS[name] * part for name, part in parts.items()) + _named(question, paths, defined)
    kept = [SIDE_WEIGHTS[side] if side and side not in question.sides else 1.0 for side in sides]
    priors = np.array(kept) * ((lengths[:, 0] + 20) / (lengths[own, 0].mean() + 20)) ** SIZE_EFFECT
    return FileScores(paths, scores * priors, priors, dict(zip(terms, rarity.tolist(), strict=True)))


def _saturated(counts: Scores, lengths: Scores, own: NDArray[np.bool_], saturation: float) -> Scores:
    relative = lengths / (lengths[own].mean() or 1)
    return np.asarray(bm25.saturation(counts, relative[:, None], saturation) / (saturation + 1))


def _project_terms(terms: list[str], counts: Scores, project_name: str) -> set[str]:
    """In "how does Shop send mail", the project's own name, which is all over its code, points nowhere."""
    everywhere = {term for term, share in zip(terms, (counts > 0).mean(axis=0), strict=True) if share > 0.3}
    ignored = everywhere & set(term_counts(project_name))
    return ignored if len(ignored) < len(terms) else set()


def _named(question: CodeQuestion, paths: list[str], defined: Scores) -> Scores:
    """The bonus for defining an identifier of the question, or for being a file that it spells out."""
    known = defined[:, defined.any(axis=0)] / TOP_WEIGHT
    bonus = known.sum(axis=1) / (known.shape[1] or 1) * (DEFINES_THE_NAME if question.is_name else DEFINES_A_NAME)
    spelled = tuple(f"/{name}" for word in re.findall(r"[\w./-]+", question.text) if "." in (name := word.strip("./")))
    return np.asarray(bonus + NAMES_THE_FILE * np.array([f"/{path}".endswith(spelled) for path in paths]))


class _PathTerms:
    """The terms in one part of each file's path, as pairs of a file and a term."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._terms: dict[str, int] = {}
        pairs = [
            (file, self._terms.setdefault(term, len(self._terms)))
            for file, text in enumerate(texts)
            for term in term_counts(text)
        ]
        self._files, self._held = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        self._sizes = np.bincount(self._files, minlength=len(texts)).clip(1)

    def match(self, terms: list[str]) -> tuple[Scores, Scores]:
        """Per file: how well it holds each of these terms, and the share of its own that they cover."""
        grid = np.array([[_likeness(term, own) for term in terms] for own in self._terms])
        likeness = grid.reshape(len(self._terms), len(terms))[self._held]
        best = np.zeros((len(self._sizes), len(terms)))
        pairs, columns = likeness.nonzero()
        np.maximum.at(best, (self._files[pairs], columns), likeness[pairs, columns])
        return best, np.bincount(self._files, likeness.max(axis=1, initial=0), len(self._sizes)) / self._sizes


@lru_cache(maxsize=4)
def _read_paths(paths: tuple[str, ...]) -> tuple[list[str | None], _PathTerms, _PathTerms]:
    """Each file's side, the terms of its name, and those of its folders. These seldom change between questions."""
    folders, stems = [], []
    for path in paths:
        folder, _, name = path.rpartition("/")
        stem = name.lstrip(".").partition(".")[0]
        folders.append(folder)
        stems.append(folder.rpartition("/")[2] if stem in PACKAGE_FILES else stem)
    return [side_of(path) for path in paths], _PathTerms(stems), _PathTerms(folders)


def _likeness(term: str, part: str) -> float:
    """File names abbreviate: `auth` stands for "authentication"."""
    if term == part:
        return 1.0
    return PREFIX_MATCH if term[:3] == part[:3] and (term.startswith(part) or part.startswith(term)) else 0.0
