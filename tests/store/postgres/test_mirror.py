"""A process that keeps searching ranks on its own copy. It must answer as the server would."""

import random
import threading
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from keptwell import Turn
from keptwell.facts import write
from keptwell.records import Draft
from keptwell.store import memories

index = pytest.importorskip("keptwell.store.postgres.index")
mirror = pytest.importorskip("keptwell.store.postgres.mirror")
WORDS = ["heron", "egret", "stork", "crane", "finch", "robin"]
USUAL_CALLS = index.CALLS_BEFORE_COPYING


@pytest.fixture(autouse=True)
def copying_at_once(monkeypatch):
    monkeypatch.setattr(index, "CALLS_BEFORE_COPYING", 0)


def add(member, *texts, **place):
    context = member.memory.using(**place).context
    return write.append(context, [Draft(form="chunk", text=text) for text in texts])


def found(member, term="heron"):
    """From the copy alone: None if it leaves the search to the server."""
    context = member.memory.context
    matches = context.index._copy().match([term], context.here(), 50)
    return matches and sorted(matches.ids)


@pytest.mark.parametrize("seed", range(3))
def test_the_copy_follows_whatever_two_people_do(ana, ben, seed):
    chance, ids = random.Random(seed), []
    context = ben.memory.using(session="talk").context
    for _ in range(30):
        member, text = chance.choice([ana, ben]), " ".join(chance.sample(WORDS, chance.randint(1, 4)))
        own, row = member.memory.context, chance.choice(ids or [0])
        with suppress(ZeroDivisionError), own.db.transaction():
            match chance.randrange(8):
                case 0:
                    memories.delete(own.db, [row])
                case 1:
                    memories.change(own.db, row, **memories.derived(text, [], {}))
                case 2:
                    own.db.execute(
                        "UPDATE memories SET visibility = ? WHERE id = ? AND owner = ?",
                        [chance.choice(["private", "shared"]), row, member.name],
                    )
                case 3:
                    ids += member.memory.using(project=f"of {member.name}").add_turns("talk", [Turn("user", text)])
                case 4:
                    own.index.put_vectors("model", [row], np.array([[1, chance.random() * 3]], np.float32))
                case _:
                    ids += add(member, text)
                    own.index.put_vectors("model", ids[-1:], np.array([[1, chance.random() * 3]], np.float32))
            if member is ben:
                assert found(ben) is not None
            if chance.random() < 0.25:
                raise ZeroDivisionError
        for where in (context.here(), context.everywhere(), context.here(origins=("user",))):
            copy = context.index._copy()
            for _ in range(2):  # the first search finds out what was deleted
                matches = copy.match(WORDS, where, 99)
            served = index.PostgresIndex(context.db)._match_on_server(WORDS, where, 99)
            assert (sorted(matches.ids), matches.rows) == (sorted(served.ids), served.rows)
            assert {term: n for term, n in matches.frequencies.items() if n} == {
                term: n for term, n in served.frequencies.items() if n
            }
            embedded = f"SELECT id FROM memories AS m JOIN vectors ON memory_id = id WHERE {where.sql} ORDER BY id"
            near = copy.nearest("model", np.array([1, 0], np.float32), where, 99)
            assert [(each,) for each in sorted(near)] == context.db.rows(embedded, where.params)


def test_the_copy_ranks_as_the_server_does(ana):
    ids = add(ana, "heron", "heron egret finch robin", "egret", "heron stork", "robin")
    context = ana.memory.context
    context.index.put_vectors("model", ids, np.array([[1, n] for n in range(5)], np.float32))
    terms, where = ["heron", "stork", "egret"], context.here()
    assert context.index._copy().match(terms, where, 3) == index.PostgresIndex(context.db)._match_on_server(
        terms, where, 3
    )
    vector = np.array([1, 3], np.float32)
    assert context.index._copy().nearest("model", vector, where, 3) == [ids[3], ids[4], ids[2]]
    context.index.drop_vectors([ids[3]])
    assert context.index._copy().nearest("model", vector, replace(where, hidden=(ids[4],)), 2) == [ids[2], ids[1]]


def test_a_row_that_commits_after_a_later_one_is_not_missed(ana, ben):
    assert found(ben) == []
    with ana.memory.context.db.transaction():
        early = add(ana, "heron")
        late = add(ben, "heron", project="global")
        assert found(ben) == late
    assert found(ben) == early + late


def test_the_copy_holds_only_what_its_person_may_read(team, ana, ben):
    ana.memory.add_turns("talk", [Turn("user", "heron")])
    shared = add(ana, "heron")
    context = ben.memory.context
    assert context.index.match(["heron"], context.everywhere(), 9).frequencies == {"heron": 1}
    assert found(ben) == shared
    team.revoke(ben.name, "shop")
    assert context.index.match(["heron"], context.everywhere(), 9).rows == 0
    team.grant(ben.name, "shop")
    assert found(ben) == shared


def test_a_large_place_is_served_until_its_copy_is_ready(ana, ben, monkeypatch):
    monkeypatch.setattr(mirror, "BATCH", 3)
    ids, go_on, keep = add(ana, *["heron"] * 5), threading.Event(), mirror.Mirror._keep
    monkeypatch.setattr(mirror.Mirror, "_keep", lambda *given: go_on.wait(60) and keep(*given))
    before = set(threading.enumerate())
    assert found(ben) is None
    [reader] = set(threading.enumerate()) - before
    ids += add(ana, "heron")
    context = ben.memory.context
    assert sorted(context.index.match(["heron"], context.here(), 9).ids) == ids
    go_on.set()
    reader.join()
    assert found(ben) == ids


def test_a_place_too_large_to_copy_stays_on_the_server(ana, monkeypatch):
    monkeypatch.setattr(mirror, "MOST_BYTES", 300)
    add(ana, *["heron"] * 5)
    assert found(ana) is None
    assert len(ana.memory.search("heron", limit=9)) == 5


def test_a_single_search_copies_nothing_and_warming_up_does(ana, monkeypatch):
    monkeypatch.setattr(index, "CALLS_BEFORE_COPYING", USUAL_CALLS)
    ids = add(ana, *["heron"] * 5)
    assert ana.memory.search("heron") and ana.memory.context.index._mirror is None
    monkeypatch.setattr(mirror, "BATCH", 3)
    ana.memory.warm_up()
    monkeypatch.setattr(index.PostgresIndex, "_match_on_server", None)
    assert sorted(hit.id for hit in ana.memory.search("heron")) == ids


def test_a_shortlist_keeps_the_nearest_and_gives_way_to_a_narrow_filter(ana, monkeypatch):
    monkeypatch.setattr(mirror, "SHORTLIST", 10)
    context, vectors = ana.memory.context, np.random.default_rng(1).normal(size=(300, 128)).astype(np.float32)
    vectors[7] = vectors[0] * -1
    ids = write.append(context, [Draft(form="chunk", text="row", tags=["far"] * (n == 7)) for n in range(300)])
    for part in (slice(0, 280), slice(280, 300)):  # before the shortlist is first made, and after
        context.index.put_vectors("model", ids[part], vectors[part])
        assert context.index._copy().nearest("model", vectors[part][-1], context.here(), 1) == ids[part][-1:]
    assert context.index.nearest("model", vectors[0], context.here(tag="far"), 1) == [ids[7]]


def test_asking_for_changes_reads_no_unchanged_row(ana, url, plain):
    add(ana, *["heron"] * 200)
    plain(url).execute("ANALYZE")
    assert found(ana)
    db = ana.memory.context.db
    read = (
        "SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) FROM pg_index WHERE indrelid = 'memories'::regclass"
    )
    with db.transaction():
        before = db.value(read)
        assert found(ana, "egret") == []
        assert db.value(read) == before
