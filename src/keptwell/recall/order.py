"""From scores to the final order: current before outdated, facts before raw text, and related facts after."""

from keptwell.code.search import CodeRanking
from keptwell.graph.view import related_facts
from keptwell.recall.query import Query
from keptwell.recall.score import CLEAR, ScoredRow, ranked
from keptwell.records import STATEMENTS, TRUSTED
from keptwell.scope.context import Context
from keptwell.store import candidates, citations, conflicts, memories
from keptwell.store.engine import Candidate

CLEAR_AMONG_CHUNKS = 0.3
RELATED = 0.25
"""The relevance of a fact that only the graph found."""
_STEP = 1e-4
_LONGEST_LINEAGE = 1_000


def current_versions(context: Context, query: Query, scored: list[ScoredRow]) -> list[ScoredRow]:
    """Put in each ended fact's place the one that is current, with the better of their scores."""
    here = {old: new for old, _, new in query.where.ended_at}  # on this branch, or for this reader

    def ended(row: Candidate) -> bool:
        return bool(row.ended) or row.id in here

    if query.where.at or query.where.history or query.where.forgotten or not any(ended(each.row) for each in scored):
        return scored
    best = {each.row.id: each for each in scored if not ended(each.row)}
    rows = {each.row.id: each.row for each in scored}
    reached, heads = [(each.row, each) for each in scored if ended(each.row)], []
    for _ in range(_LONGEST_LINEAGE):
        following = [(row.superseded_by if row.ended else here[row.id], old) for row, old in reached if ended(row)]
        if not following:
            break
        rows |= {row.id: row for row in candidates.load(context.db, [i for i, _ in following if i and i not in rows])}
        reached = [(rows[i], old) for i, old in following if i in rows]
        heads += [(row, old) for row, old in reached if not ended(row)]
    allowed = set(candidates.passing(context.db, [row.id for row, _ in heads], query.where))
    for row, old in heads:
        if row.id in allowed:
            own = best.setdefault(row.id, ScoredRow(row, 0.0))
            _lift(own, old.score * 0.95, "earlier wording")
            own.relevance = max(own.relevance, old.relevance)
    return ranked(list(best.values()))


def by_file(code: CodeRanking, scored: list[ScoredRow]) -> None:
    """Reorder the chunks among themselves by how well their files match."""
    scores = code.rescore({each.row.id: each.score for each in scored})
    for each in scored:
        if each.row.id in scores:
            each.why["file"] = scores[each.row.id] - each.score


def facts_first(context: Context, scored: list[ScoredRow]) -> list[ScoredRow]:
    """A fact goes above the raw text that says the same, and clear facts get at least every second place."""
    facts = {each.row.id: each for each in scored if each.row.form in STATEMENTS}
    raw = {each.row.id: each for each in scored if each.row.form not in STATEMENTS}
    if not facts or not raw:
        return scored
    by_words = {each.row.fingerprint: each.row.id for each in raw.values()}
    pairs = [(fact.row.id, by_words.get(fact.row.fingerprint, 0)) for fact in facts.values()]
    for fact_id, source in (*pairs, *citations.cited_by(context.db, list(facts))):
        if source in raw and raw[source].row.form == "turn" and _answers_as_well(facts[fact_id], raw[source]):
            _lift(facts[fact_id], raw[source].score + _STEP, "above its source")
    ordered = ranked(scored)
    # A repository has chunks on every subject, so among those a fact need not be as clear.
    bar = CLEAR_AMONG_CHUNKS if all(each.row.form == "chunk" for each in list(raw.values())[:3]) else CLEAR
    clear = [
        each for each in ordered if each.row.id in facts and each.relevance >= bar and each.row.origin != "document"
    ]
    for number, fact in enumerate(clear):
        if (place := 2 * number + 1) < (was := ordered.index(fact)):
            _lift(fact, ordered[place].score + _STEP, "fact")
            ordered[: place + 1] = ranked([*ordered[: place + 1], ordered.pop(was)])
    return ordered


def _answers_as_well(fact: ScoredRow, turn: ScoredRow) -> bool:
    """A long turn may have matched on a part that the fact leaves out."""
    return fact.relevance >= turn.relevance or set(fact.matched) >= set(turn.matched)


def newer_first(context: Context, query: Query, scored: list[ScoredRow]) -> list[ScoredRow]:
    """Of two facts that may conflict, show the newer just above the older, even if only the older matched."""
    page = [each for each in scored[: query.offset + query.limit] if each.row.form == "fact"]
    rivals = conflicts.rivals(context.db, [each.row.id for each in page]) if page else {}
    if not rivals:
        return scored
    found = {each.row.id: each for each in scored}
    rows = {row.id: row for row in candidates.load(context.db, list(rivals), query.where)}
    records = sorted(memories.load(context.db, rows), key=lambda each: (each.said_at, each.id))
    for place, older in enumerate(records):
        for newer in records[place + 1 :]:
            outranks = newer.origin in (*TRUSTED, "teammate") or older.origin not in TRUSTED
            if older.id in found and newer.id in rivals[older.id] and outranks:
                entry = found.setdefault(newer.id, ScoredRow(rows[newer.id], found[older.id].relevance))
                step = -_STEP if _singled_out(found[older.id], entry) else _STEP
                _lift(entry, found[older.id].score + step, "newer")
    return ranked(list(found.values()))


def _singled_out(older: ScoredRow, newer: ScoredRow) -> bool:
    """Whether the query asks for the older fact by its date, or by a number, flag or symbol that only it has."""
    exact = {term for term in older.matched if not term.isalpha()} - set(newer.row.terms.split())
    return bool(exact) or older.why.get("period", 0) > newer.why.get("period", 0)


def _lift(scored: ScoredRow, to: float, reason: str) -> None:
    if to > scored.score:
        scored.why[reason] = scored.why.get(reason, 0.0) + to - scored.score


def with_related(context: Context, query: Query, found: list[ScoredRow]) -> list[ScoredRow]:
    """The best direct hits keep the first half of the page. Facts about related entities may take the second."""
    direct = found[: (query.limit + 1) // 2]
    seeds = [each.row.id for each in direct]
    related = related_facts(context, query.where, query.text, seeds, query.offset + 2 * query.limit)
    related = [each for each in related if each not in seeds]
    rows = {row.id: row for row in candidates.load(context.db, related)}
    scored = {each.row.id: each for each in found}
    top, bottom = (direct[-1].score, found[-1].score) if found else (RELATED, RELATED)
    for rank, memory_id in enumerate(filter(rows.__contains__, related)):
        entry = scored.setdefault(memory_id, ScoredRow(rows[memory_id], RELATED))
        wanted = (top if rank < query.limit // 2 else bottom) - (rank + 1) * _STEP
        if wanted > entry.score or not entry.why:
            entry.why["graph"] = wanted - entry.score
    return ranked(list(scored.values()))
