"""Order the chunks that a search finds by the ranking of their files, which is the one that `ask` starts from.

Chunks alone rank code badly: tests and docs repeat a question's words more densely than the code that they are about.
"""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from keptwell.scope.context import Context
from keptwell.store import documents
from keptwell.store.documents import DocumentProfile
from keptwell.store.filters import Filter
from keptwell.store.index import Candidate
from keptwell.text import bm25
from keptwell.text.clean import one_line

LEADING_FILES = 8
"""How many files offer their best chunk, whether or not the search found it."""
# A chunk is worth its share of the best chunk's score, plus its file's share of the best file's, plus these:
DEFINITION = 0.5
"""For holding the definition of a name in the query."""
QUOTED, QUOTED_WORDS = 2.0, 4
"""For holding a query of so many words or more, word for word."""
REPEAT = 0.5
"""What is left of a chunk's worth for each better one of the same file."""
OWN_BEST_PLACE = 3
"""The chunk that matches best by itself, often one of the docs, is no lower than this among chunks."""


class CodeRanking:
    """The ranking of some ingested files for one query."""

    def __init__(
        self, context: Context, text: str, where: Filter, found: list[int], files: Sequence[DocumentProfile]
    ) -> None:
        from keptwell.code import ranking  # NumPy, which a search among facts may do without

        question = ranking.read_question(text)
        scored = ranking.score_files(question, _relative(files), context.project.name)
        weighted, uids = scored.scores, [file.uid for file in files]
        self._shares = dict(zip(uids, (weighted / (weighted.max() or 1)).tolist(), strict=True))
        self._priors = dict(zip(uids, scored.priors.tolist(), strict=True))

        texts = [row for row in documents.chunk_texts(context.db, found) if row[1] in self._shares]
        self._files = {chunk: uid for chunk, uid, _ in texts}
        quote = one_line(text).casefold().strip("\"'`.?")
        is_quote = len(quote.split()) >= QUOTED_WORDS
        self._bonuses = {chunk: QUOTED for chunk, _, said in texts if is_quote and quote in one_line(said).casefold()}

        for place in (-weighted).argsort(kind="stable")[: min(LEADING_FILES, (weighted > 0).sum())]:
            uid, line = uids[place], ranking.line_defining(files[place].profile, question.names)
            chunks = documents.chunk_terms(context.db, uid)
            if best := next((chunk for chunk in chunks if line and chunk.holds(line)), None):
                self._bonuses.setdefault(best.id, DEFINITION * self._priors[uid])
            if best := best or max(chunks, key=lambda chunk: _keyword_score(chunk.terms, scored.rarity), default=None):
                self._files[best.id] = uid
        self.added = context.index.passing(list(self._files.keys() - found), where)
        """The best chunks of the leading files, where the search had not found them."""

    def rescore(self, scores: Mapping[int, float]) -> dict[int, float]:
        """Deal the scores of the chunks among `scores` out again, so that every other memory keeps its rank."""
        own = {chunk: score for chunk, score in scores.items() if chunk in self._files}
        if not own:
            return {}
        leader = max(own, key=own.__getitem__)
        worth = {}
        for chunk, score in own.items():
            uid, share = self._files[chunk], score / max(own[leader], 1e-9)
            worth[chunk] = share * self._priors[uid] + self._shares[uid] + self._bonuses.get(chunk, 0.0)
        better: Counter[str] = Counter()
        for chunk in sorted(worth, key=worth.__getitem__, reverse=True):
            worth[chunk] *= REPEAT ** better[self._files[chunk]]
            better[self._files[chunk]] += 1
        order = sorted(worth, key=worth.__getitem__, reverse=True)
        if order.index(leader) >= OWN_BEST_PLACE:
            order.remove(leader)
            order.insert(OWN_BEST_PLACE - 1, leader)
        # An added chunk brings no place of its own but the last. The step keeps equal scores in this order.
        places = sorted((min(own.values()) if chunk in self.added else own[chunk] for chunk in own), reverse=True)
        return {chunk: places[rank] - rank * 1e-9 for rank, chunk in enumerate(order)}


def rank_code(context: Context, text: str, where: Filter, found: Iterable[Candidate]) -> CodeRanking | None:
    """Rank the ingested files of the projects whose chunks were `found`. None if those projects hold no code."""
    projects = {row.id: row.project for row in found if row.form == "chunk"}
    files = documents.profiles(context.db, where.workspaces, list({*projects.values()})) if projects else []
    return CodeRanking(context, text, where, list(projects), files) if files else None


def _relative(files: Sequence[DocumentProfile]) -> list[tuple[str, bytes]]:
    """A file from outside the project is named by its whole path, whose first folders say nothing about it."""
    shared = os.path.commonprefix([file.name for file in files if os.path.isabs(file.name)])  # noqa: PTH117, RUF071
    top = shared[: shared.rfind("/") + 1]
    return [(file.name.removeprefix(top), file.profile) for file in files]


def _keyword_score(terms: str, rarity: Mapping[str, float]) -> float:
    held = terms.split()
    return float(sum(weight * bm25.saturation(held.count(term), 1) for term, weight in rarity.items()))
