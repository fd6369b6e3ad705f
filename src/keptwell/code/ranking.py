"""Score every file by its words: BM25 over body and definitions, and matches in the path."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from keptwell.code.profiles import TOP_WEIGHT, key, look_up, term_counts
from keptwell.code.questions import SIDE_WEIGHTS, CodeQuestion, side_of
from keptwell.text import bm25

WEIGHTS = {"body": 9.0, "names": 4.5, "file": 2.0, "whole file": 0.7, "folders": 1.0}
DEFINES_THE_NAME, DEFINES_A_NAME = 6.0, 2.0
NAMES_THE_FILE = 6.0
# A file says far more than a sentence, so repeats keep counting for longer than in the usual BM25.
BODY_SATURATION, NAME_SATURATION = 5.0, 1.0
SIZE_EFFECT = 0.06
PREFIX_MATCH = 0.7
# These stand for their folder.
PACKAGE_FILES = frozenset({"__init__", "index", "mod", "lib"})

Scores = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class FileScores:
    paths: list[str]
    scores: Scores
    priors: Scores
    """The share of its score that each file keeps, by its kind and size."""
    rarity: dict[str, float]
    """The weight of each term of the question."""


def score_files(question: CodeQuestion, profiles: Iterable[tuple[str, bytes]], project_name: str) -> FileScores:
    """Profiles stream past: only the counts that the question asks for are kept."""
    terms, names = question.terms, question.names
    wanted = [key("length", "body"), key("length", "names")]
    wanted += [*(key("body", t) for t in terms), *(key("names", t) for t in terms), *(key("defines", n) for n in names)]
    keys = np.array(wanted, dtype=np.uint32)
    found = [(path, look_up(packed, keys)) for path, packed in profiles]
    paths = [path for path, _ in found]
    if not paths:
        return FileScores([], np.zeros(0), np.zeros(0), dict.fromkeys(terms, 1.0))
    counts = np.array([each for _, each in found], dtype=np.float64)
    lengths, body, named, defined = np.split(counts, [2, 2 + len(terms), 2 + 2 * len(terms)], axis=1)

    sides = [side_of(path) for path in paths]
    own = np.array([side is None for side in sides]) if None in sides else np.ones(len(paths), dtype=bool)
    in_file, whole_file, in_folders = _path_matches(paths, terms)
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
    return FileScores(paths, scores, priors, dict(zip(terms, rarity.tolist(), strict=True)))


def _saturated(counts: Scores, lengths: Scores, own: NDArray[np.bool_], saturation: float) -> Scores:
    relative = lengths / (lengths[own].mean() or 1)
    return np.asarray(bm25.saturation(counts, relative[:, None], saturation) / (saturation + 1))


def _project_terms(terms: list[str], counts: Scores, project_name: str) -> set[str]:
    """In "how does Shop send mail", the project's own name points nowhere. Nor does a part of it that is everywhere."""
    name = set(term_counts(project_name))
    if name <= set(terms) and len(terms) >= len(name) + 2:
        return name
    ignored = name & {term for term, share in zip(terms, (counts > 0).mean(axis=0), strict=True) if share > 0.3}
    return ignored if len(ignored) < len(terms) else set()


def _named(question: CodeQuestion, paths: list[str], defined: Scores) -> Scores:
    """The bonus for defining an identifier of the question, or for being a file that it spells out."""
    known = defined[:, defined.any(axis=0)] / TOP_WEIGHT
    bonus = known.sum(axis=1) / (known.shape[1] or 1) * (DEFINES_THE_NAME if question.is_name else DEFINES_A_NAME)
    spelled = tuple(f"/{name}" for word in re.findall(r"[\w./-]+", question.text) if "." in (name := word.strip("./")))
    return np.asarray(bonus + NAMES_THE_FILE * np.array([f"/{path}".endswith(spelled) for path in paths]))


def _path_matches(paths: list[str], terms: list[str]) -> tuple[Scores, Scores, Scores]:
    """Per file: the terms in its name, the share of its name that they cover, and the terms in its folders."""

    @cache
    def compare(text: str) -> tuple[list[float], float]:
        parts = term_counts(text)
        grid = [[_likeness(term, part) for part in parts] or [0.0] for term in terms]
        return [max(row) for row in grid], sum(map(max, zip(*grid, strict=True))) / (len(parts) or 1)

    in_file, whole_file, in_folders = [], [], []
    for path in paths:
        folders, _, name = path.rpartition("/")
        stem = name.lstrip(".").partition(".")[0]
        matches, covered = compare(folders.rpartition("/")[2] if stem in PACKAGE_FILES else stem)
        in_file.append(matches)
        whole_file.append(covered)
        in_folders.append(compare(folders)[0])
    return np.array(in_file), np.array(whole_file), np.array(in_folders)


def _likeness(term: str, part: str) -> float:
    """File names abbreviate: `auth` stands for "authentication"."""
    if term == part:
        return 1.0
    shorter, longer = sorted((term, part), key=len)
    return PREFIX_MATCH if len(shorter) >= 3 and longer.startswith(shorter) else 0.0
