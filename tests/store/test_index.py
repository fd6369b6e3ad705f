"""The keyword and vector indexes give the same answers on each engine."""

from dataclasses import replace

import numpy as np
import pytest

from keptwell import Memory
from keptwell.facts import write
from keptwell.records import Draft
from keptwell.settings import Settings
from keptwell.store import memories


@pytest.fixture
def context(store_env, repo):
    with Memory.open(cwd=repo, settings=replace(Settings.load(), recall_mode="lexical")) as memory:
        yield memory.context


def add(context, texts, **more):
    return write.append(context, [Draft(form="chunk", text=text, **more) for text in texts])


def unit_vectors(count, dimensions):
    vectors = np.random.default_rng(1).normal(size=(count, dimensions)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_rare_terms_and_short_texts_come_first(context):
    long, short, *common = add(context, ["heron reeds", "heron", "pond", "pond", "pond"])
    add(Memory(context).using(project="other").context, ["heron"] * 9)
    matches = context.index.match(["heron", "pond", "absent"], context.here(), 4)
    assert matches.ids == [short, long, *common[:0:-1]]
    assert (matches.frequencies, matches.rows) == ({"heron": 2, "pond": 3, "absent": 0}, 5)
    assert matches.average_length == pytest.approx(6 / 5)


def test_the_filter_applies_before_the_limit(context):
    [wanted] = add(context, ["heron in a very long and wordy sentence"], tags=["rare"])
    add(context, ["heron"] * 100)
    assert context.index.match(["heron"], context.here(tag="rare"), 1).ids == [wanted]


def test_a_sessions_rows_are_matched_in_any_project(context):
    [wanted] = add(Memory(context).using(project="other", session="talk").context, ["heron"])
    assert context.index.match(["heron"], replace(context, session="talk").here(), 5).ids == [wanted]


def test_a_row_is_matched_where_it_now_is(context):
    elsewhere = Memory(context).using(project="it's \\ other", session="a 'b' | c").context
    [moved] = add(context, ["heron"])
    add(elsewhere, ["pond"])
    Memory(context).pods.merge("shop", elsewhere.project.uid)
    assert elsewhere.index.match(["heron"], elsewhere.here(), 5).ids == [moved]


def test_terms_are_never_syntax(context):
    [operators] = add(context, ["a && b || c <=> d"])
    for term in ("&&", "||", "<=>"):
        assert context.index.match([term], context.here(), 5).ids == [operators]
    assert context.index.match(["'", "\\", "x:*", "!b"], context.here(), 5).ids == []


def test_a_text_of_over_a_megabyte_of_terms_is_indexed(context):
    [huge] = add(context, ["heron"])
    memories.change(context.db, huge, terms="heron " + " ".join(f"{number:060}" for number in range(20_000)))
    assert context.index.match(["heron"], context.here(), 5).ids == [huge]


def test_models_never_mix_and_others_can_be_dropped(context):
    index, ids = context.index, add(context, ["one", "two", "three"])
    small, large = unit_vectors(3, 8), unit_vectors(3, 768)
    index.put_vectors("a", ids, small)
    index.put_vectors("it's b", [*ids[:2], 999], small[::-1])
    index.put_vectors("c", ids, large)
    assert index.nearest("a", small[2], context.here(), 1) == [ids[2]]
    assert index.nearest("it's b", small[2], context.here(), 1) == [ids[0]]
    assert index.similarities("c", large[0], [ids[0], 999]) == {ids[0]: pytest.approx(1, abs=0.01)}
    assert (index.unembedded("it's b", 5), index.count_unembedded("it's b")) == ([ids[2]], 1)
    assert index.drop_other_models("c") == 5
    assert index.nearest("a", small[2], context.here(), 1) == []
    index.put_vectors("c", ids[:1], -large[:1])
    assert index.nearest("c", large[0], context.here(), 3)[-1] == ids[0]


def test_rebuilding_keeps_every_row(context):
    ids = add(context, ["heron"] * 20)
    assert context.index.rebuild() == 20
    assert sorted(context.index.match(["heron"], context.here(), 50).ids) == ids
    assert context.db.check() == []
