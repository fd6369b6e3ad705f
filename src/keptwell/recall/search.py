"""The search pipeline, from a query to its hits in their final order, and the memories nearest to one memory."""

from dataclasses import replace

from keptwell.code.search import CodeRanking, rank_code
from keptwell.graph.anchors import warnings_for
from keptwell.graph.view import related_facts
from keptwell.recall import episodes, rerank
from keptwell.recall.pool import CandidatePool
from keptwell.recall.query import Query, parse_query
from keptwell.recall.score import CLEAR, ScoredRow, ranked, score
from keptwell.records import STATEMENTS, TRUSTED, Hit, Record
from keptwell.scope import branches
from keptwell.scope.context import Context
from keptwell.store import citations, conflicts, memories
from keptwell.store.filters import Filter
from keptwell.store.index import Candidate

CLEAR_AMONG_CHUNKS = 0.3
RELATED = 0.25
"""The relevance of a fact that only the graph found."""
_STEP = 1e-4
_LONGEST_LINEAGE = 1_000


def search(context: Context, query: Query) -> list[Hit]:
    parsed = parse_query(context, query)
    with context.index.searching():
        pool = CandidatePool(context, query, parsed)
        work = episodes.score(context, query, parsed)
        pool.fill()
        if code := rank_code(context, query.text, query.where, pool.rows.values()):
            pool.add(code.added)
        found = score(context, query, parsed, pool, work)
        found = current_versions(context, query, found)
        if query.deep:
            found = rerank.rerank(context, query, found)
        if code:
            _by_file(code, found)
        found = ranked(episodes.before_their_turns(context, query, found))
        found = _facts_first(context, found)
        if query.use_graph:
            found = _with_related(context, query, found)
        found = newer_first(context, query, found)
        page = hits(context, found[query.offset : query.offset + query.limit], query.where)
    return list(map(branches.view(context, None).show, page)) if query.where.history or query.where.at else page


def hits(context: Context, page: list[ScoredRow], where: Filter | None = None) -> list[Hit]:
    scored = {each.row.id: each for each in page}
    records = memories.load(context.db, scored)
    facts = [each.id for each in records if each.form == "fact"]
    rivals = branches.rivals(context, facts, where)
    warnings = warnings_for(context, records)
    return [
        Hit(
            **record.as_dict(),
            score=round(scored[record.id].score, 5),
            relevance=round(scored[record.id].relevance, 3),
            why={name: round(part, 5) for name, part in scored[record.id].why.items()},
            conflicts=rivals.get(record.id, []),
            warnings=warnings.get(record.id, []),
        )
        for record in records
    ]


def neighbors(context: Context, record: Record, limit: int) -> list[Hit]:
    """The memories nearest to one memory, in any project."""
    query = Query(record.text[:2000], replace(context.everywhere(), hidden=(record.id,)), limit)
    parsed = parse_query(context, query)
    if parsed.vector is None:
        return search(context, query)
    cosines = parsed.cosines(parsed.nearest(query.where, limit))
    rows = sorted(context.index.candidates(list(cosines)), key=lambda row: -cosines[row.id])
    return hits(context, [ScoredRow(row, max(cosines[row.id], 0.0), {"meaning": cosines[row.id]}) for row in rows])


# From scores to the final order: current before outdated, facts before raw text, and related facts after.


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
        rows |= {row.id: row for row in context.index.candidates([i for i, _ in following if i and i not in rows])}
        reached = [(rows[i], old) for i, old in following if i in rows]
        heads += [(row, old) for row, old in reached if not ended(row)]
    allowed = set(context.index.passing([row.id for row, _ in heads], query.where))
    for row, old in heads:
        if row.id in allowed:
            own = best.setdefault(row.id, ScoredRow(row, 0.0))
            _lift(own, old.score * 0.95, "earlier wording")
            own.relevance = max(own.relevance, old.relevance)
    return ranked(list(best.values()))


def _by_file(code: CodeRanking, scored: list[ScoredRow]) -> None:
    """Reorder the chunks among themselves by how well their files match."""
    scores = code.rescore({each.row.id: each.score for each in scored})
    for each in scored:
        if each.row.id in scores:
            each.why["file"] = scores[each.row.id] - each.score


def _facts_first(context: Context, scored: list[ScoredRow]) -> list[ScoredRow]:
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
    rows = {row.id: row for row in context.index.candidates(list(rivals), query.where)}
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


def _with_related(context: Context, query: Query, found: list[ScoredRow]) -> list[ScoredRow]:
    """The best direct hits keep the first half of the page. Facts about related entities may take the second."""
    direct = found[: (query.limit + 1) // 2]
    seeds = [each.row.id for each in direct]
    related = related_facts(context, query.where, query.text, seeds, query.offset + 2 * query.limit)
    related = [each for each in related if each not in seeds]
    rows = {row.id: row for row in context.index.candidates(related)}
    scored = {each.row.id: each for each in found}
    top, bottom = (direct[-1].score, found[-1].score) if found else (RELATED, RELATED)
    for rank, memory_id in enumerate(filter(rows.__contains__, related)):
        entry = scored.setdefault(memory_id, ScoredRow(rows[memory_id], RELATED))
        wanted = (top if rank < query.limit // 2 else bottom) - (rank + 1) * _STEP
        if wanted > entry.score or not entry.why:
            entry.why["graph"] = wanted - entry.score
    return ranked(list(scored.values()))
