"""How well past work bears on a query.

A task may be five words or a pasted issue, and an episode holds hundreds of terms. BM25 grows with both, so the
keyword part here is a cosine of TF-IDF weights, which stays on one scale.
"""

import math
import re
from collections import Counter
from dataclasses import replace

from keptwell.recall.prompts import FENCED, ROUTINE_WORDS, SMALL_WORDS, task_terms
from keptwell.recall.query import ParsedQuery, Query
from keptwell.recall.score import ScoredRow
from keptwell.scope.context import Context
from keptwell.store import episodes, memories
from keptwell.store.filters import Filter
from keptwell.store.index import Candidate, Matches
from keptwell.text.periods import Period
from keptwell.text.tags import kind_of
from keptwell.text.terms import index_terms

SCALE = 2.6
"""From an episode's match, which is about 0.35 where it is fair, to the scores of the other forms."""
RELEVANCE = 1.3
"""From the same to their relevance."""
MEANING = 0.5
KEYWORD_ALONE, MEANING_ALONE = 2.6, 0.66
"""Their weights where the other is missing."""
NAMES_ITS_FILE = 0.06
IN_PERIOD = 0.15
SAME_FILE = 0.9
"""What is left of the score of an episode on the same main file as a better one."""
TASK_TERMS = 12
"""A query with this many terms describes a task, and wants the work rather than single turns of it."""
DEPTH, FINALISTS = 30, 10
_TITLE_TERMS = 4
_MOST_TERMS, _MOST_REPEATS = 64, 8
_PRIOR_ROWS = 6
_TYPICAL_WEIGHT = 0.6
"""The average weight of an episode's terms, beside the rarest."""
_HEAD, _TAIL, _LEAD = 5_000, 1_000, 1_000
_NO_WORDS = re.compile(r"<!--.*?-->|https?://\S+", re.DOTALL)
_LATEST_WORK = re.compile(
    r"\b(?:le(?:ft|ave) (?:it |things )?off|where (?:were we|was i|did (?:we|i) (?:stop|get to|end))"
    r"|(?:was|were) (?:i|we) (?:last )?(?:doing|working on)"
    r"|what (?:did|have) (?:i|we) (?:do|done|work(?:ed)? on|been (?:doing|working on)))\b",
    re.IGNORECASE,
)
_LATELY = frozenset(index_terms("recently lately earlier previously far session project repo"))


def score(context: Context, query: Query, parsed: ParsedQuery) -> list[ScoredRow]:
    """The best episodes, in no order."""
    if query.where.forms and "episode" not in query.where.forms:
        return []
    where, counts = replace(query.where, forms=("episode",)), _term_counts(query.text)
    matches = context.index.match(list(counts) if parsed.by_keyword else [], where, DEPTH)
    if not matches.rows:
        return []
    asked = _LATEST_WORK.search(query.text[:200])
    if asked and (parsed.period or not set(task_terms(query.text[asked.end() : 200])) - _LATELY):
        return _latest(context, query, parsed, where)
    lead = replace(parsed, text=_lead(query.text))
    ids = list({*matches.ids, *lead.nearest(where, DEPTH)})
    meanings = lead.meanings(ids)
    weights = {term: (1 + math.log(count)) * _rarity(matches, term) for term, count in counts.items()}
    scored = []
    for row in context.index.candidates(ids):
        keyword, matched = _cosine(row, weights, matches) if parsed.by_keyword else (0.0, [])
        why = {"keyword": keyword * (1 if row.id in meanings else KEYWORD_ALONE)}
        if row.id in meanings:
            why["meaning"] = meanings[row.id] * (MEANING if parsed.by_keyword else MEANING_ALONE)
        scored.append(ScoredRow(row, 0.0, why, matched))
    scored = sorted(scored, key=lambda each: -each.score)[: max(FINALISTS, query.offset + query.limit)]
    return _with_files(context, query, parsed.period, scored)


def before_their_turns(context: Context, query: Query, scored: list[ScoredRow]) -> list[ScoredRow]:
    """For a task or its title, though not for a short question, an episode stands for the turns that it cites."""
    best = sorted((each.score for each in scored if each.row.form == "episode"), reverse=True)[:3]
    turns = [each for each in scored if each.row.form == "turn"]
    if best and turns and len(_term_counts(query.text)) >= (TASK_TERMS if "?" in query.text else _TITLE_TERMS):
        told = episodes.cited(context.db, [each.row.id for each in turns])
        for each in turns:
            if each.row.id in told or each.row.kind == "narration":
                each.why["told by an episode"] = min(0, best[-1] * each.score / (1 + abs(each.score)) - each.score)
    return scored


def _latest(context: Context, query: Query, parsed: ParsedQuery, where: Filter) -> list[ScoredRow]:
    """For "where did we leave off?" and "what did I do on Monday?", whose words match nothing."""
    if parsed.period:
        where = replace(where, after=parsed.period.start, before=parsed.period.end)
    ids = [each.id for each in episodes.newest(context.db, where, query.offset + query.limit)]
    rows = context.index.candidates(ids)
    return [ScoredRow(row, 0.6, {"latest work": 3 - ids.index(row.id) / 100}) for row in rows]


def _with_files(context: Context, query: Query, period: Period | None, scored: list[ScoredRow]) -> list[ScoredRow]:
    files = {each.id: each.meta.get("files", []) for each in memories.load(context.db, [s.row.id for s in scored])}
    text, seen = query.text.replace("\\", "/"), set[str]()
    for each in scored:
        main = [path for path in files.get(each.row.id, [])[:3] if kind_of(path) != "test"]
        if any(name in text for path in main for name in _ways_to_name(path)):
            each.why["names its file"] = NAMES_ITS_FILE
        each.relevance = min(1.0, RELEVANCE * each.score)
        if period and period.start.timestamp() <= each.row.valid_from / 1e6 < period.end.timestamp():
            each.why["period"] = IN_PERIOD
        if seen.intersection(main[:1]):
            each.why["same file"] = (SAME_FILE - 1) * each.score
        seen.update(main[:1])
        each.why = {name: part * SCALE for name, part in each.why.items()}
    return scored


def _ways_to_name(path: str) -> list[str]:
    """By its last folder and name, as a path or as a module."""
    parts = path.rpartition(".")[0].split("/")[-2:]
    return ["/".join(parts), ".".join(parts)] if len(parts) == 2 else [path]


def _term_counts(text: str) -> dict[str, int]:
    """The most frequent terms, and among equals the earliest. Repeated lines, as in a log, count once."""
    text = _NO_WORDS.sub(" ", text)
    lines = dict.fromkeys((text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n{text[-_TAIL:]}").split("\n"))
    counts = Counter(term for term in index_terms("\n".join(lines)) if not term.isdigit() or len(text) < _LEAD)
    telling = {term: count for term, count in counts.items() if term not in SMALL_WORDS and term not in ROUTINE_WORDS}
    return {term: min(count, _MOST_REPEATS) for term, count in Counter(telling or counts).most_common(_MOST_TERMS)}


def _lead(text: str) -> str:
    """What is embedded: the first prose, which a model has room for."""
    if len(text) <= _LEAD // 2:
        return text
    return " ".join(FENCED.sub(" ", _NO_WORDS.sub(" ", text)).split())[:_LEAD] or text[:_LEAD]


def _rarity(matches: Matches, term: str) -> float:
    return math.log((matches.rows + _PRIOR_ROWS) / (matches.frequencies.get(term, 0) + 0.5))


def _cosine(row: Candidate, weights: dict[str, float], matches: Matches) -> tuple[float, list[str]]:
    """The rarities of an episode's other terms are not looked up, so its norm is estimated."""
    own = {term: 1 + math.log(count) for term, count in Counter(row.terms.split()).items()}
    if not (matched := [term for term in weights if term in own]):
        return 0.0, []
    typical = _TYPICAL_WEIGHT * math.log((matches.rows + _PRIOR_ROWS) / 1.5)
    product = math.fsum(weights[term] * own[term] * _rarity(matches, term) for term in matched)
    return product / (math.hypot(*weights.values()) * math.hypot(*own.values()) * typical), matched
