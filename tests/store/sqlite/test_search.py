from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from keptwell import Memory, Turn
from keptwell.models.embedder import unit_rows
from keptwell.store.arrays import Signs
from keptwell.store.sqlite import search

ROWS = 3_000


@pytest.fixture
def memory(home, repo, monkeypatch):
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
    monkeypatch.setattr(search, "EXACT_UP_TO", 500)
    monkeypatch.setattr(search, "SHORTLIST", 400)
    with Memory.open(home, cwd=repo) as opened:
        yield opened


@pytest.fixture
def vectors(memory):
    """In clusters, and all to one side of the origin, as some models' are."""
    chance = np.random.default_rng(0)
    rows = unit_rows((chance.normal(size=(60, 200)).repeat(50, 0) + chance.normal(size=(ROWS, 200)) + 2).astype("f4"))
    ids = memory.add_turns("talk", [Turn("assistant" if n % 500 else "user", "heron") for n in range(ROWS)])
    memory.context.index.put_vectors("model", ids, rows)
    return rows


def test_a_shortlist_keeps_the_nearest(memory, vectors):
    for query in vectors[::300]:
        exact = np.argsort(-(vectors @ query))[:10] + 1
        found = memory.context.index.nearest("model", query, memory.context.here(), 20)
        assert set(exact) <= set(found)


def test_a_selective_filter_finds_what_the_shortlist_lacks(memory, vectors):
    found = memory.context.index.nearest("model", vectors[7], memory.context.here(origins=("user",)), 10)
    assert sorted(found) == list(range(1, ROWS, 500))


def test_a_vector_stored_later_is_shortlisted(memory, vectors):
    index, here = memory.context.index, memory.context.here()
    index.nearest("model", vectors[0], here, 1)
    ids = memory.add_turns("later", [Turn("user", "otter")] * 2_000)
    index.put_vectors("model", ids[-1:], -vectors[:1])
    assert index.nearest("model", -vectors[0], here, 1) == ids[-1:]


def test_kept_postings_follow_new_changed_and_purged_rows(memory):
    def found():
        return sorted(memory.context.index.match(["heron"], memory.context.here(), 10).ids)

    first, second, otter = (memory.remember(text).id for text in ("A heron waits", "Herons eat fish", "Otters swim"))
    assert found() == [first, second]
    [later] = memory.add_turns("talk", [Turn("user", "I saw a heron")])
    memory.remember("Otters swim", tags=["heron"])
    assert found() == [first, second, otter, later]
    memory.forget(first, purge=True)
    assert found() == [second, otter, later]


def test_a_period_finds_a_fact_whose_start_moved_back(memory):
    saved = memory.remember("A heron waits")
    before = replace(memory.context.here(), before=datetime(2021, 1, 1, tzinfo=UTC))
    assert memory.context.index.match(["heron"], before, 5).ids == []
    memory.remember("A heron waits", at="2020-01-01")
    assert memory.context.index.match(["heron"], before, 5).ids == [saved.id]


def test_erasing_many_rows_leaves_none_of_their_terms(memory, home):
    db, index = memory.context.db, memory.context.index
    ids = memory.add_turns("talk", [Turn("user", f"The qzxheron{n} waits") for n in range(150)])
    kept = memory.remember("The otter waits")
    with db.transaction(), index.erasing(len(ids)):
        db.execute("DELETE FROM memories WHERE id IN ?", [ids])
    assert db.scrub() == db.check() == []
    assert b"qzxheron" not in (home / "keptwell.db").read_bytes()
    assert db.value("SELECT v FROM keywords_config WHERE k = 'secure-delete'") == 1
    assert [hit.id for hit in memory.search("waits")] == [kept.id]


@pytest.mark.parametrize(("rows", "count"), [(1, 1), (64, 5), (333, 40), (333, 1_000)])
def test_signs_give_the_rows_that_agree_most_with_their_ties(rows, count):
    chance = np.random.default_rng(rows)
    vectors, query = chance.integers(-127, 128, (rows, 63), np.int8), chance.choice(np.int8([-9, 9]), 63)
    signs, mask = Signs(np.zeros((1, 63), np.int8)), chance.random(rows) < 0.7
    signs.put(np.arange(rows), -vectors)
    for ids in np.array_split(chance.permutation(rows), min(rows, 3)):
        signs.put(ids, vectors[ids])
    agreeing = ((vectors > 0) == (query > 0)).sum(axis=1)
    least = min(sorted(agreeing[mask], reverse=True)[:count], default=0)
    assert signs.nearest(query, mask, count).tolist() == np.flatnonzero(mask & (agreeing >= least)).tolist()
