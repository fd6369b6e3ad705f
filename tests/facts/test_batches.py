"""Many facts in one call, and the model that runs beside it."""

import itertools
import json
import threading
from pathlib import Path

import pytest

from keptwell import Memory
from keptwell.errors import ModelError
from keptwell.facts import vectors, write
from keptwell.models.interfaces import Embedder
from keptwell.records import Draft
from keptwell.settings import Settings

PAIRS = Path(__file__).parents[2] / "benchmarks/labels/coding-memory/updates.jsonl"


class Watched(Embedder):
    """The real model, which first calls `before` with the number of the call."""

    def __init__(self, model, before):
        self.name, self._model, self._before, self._calls = model.name, model, before, itertools.count(1)

    def embed(self, texts, *, query=False):
        self._before(next(self._calls))
        return self._model.embed(texts, query=query)


def outcomes(saved):
    place = {each.id: number for number, each in reversed(list(enumerate(saved)))}
    return [(each.action, place[each.id], {place[old] for old in each.replaced}) for each in saved]


@pytest.mark.parametrize("mode", ["hybrid", "lexical"])
def test_one_call_does_what_many_do(store_env, home, repo, embedding_model, monkeypatch, mode):
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", mode)
    pairs = [json.loads(line) for line in PAIRS.read_text("utf-8").splitlines()[:30]]
    facts = [pair["old"] for pair in pairs] + [pair["new"] for pair in pairs]
    with Memory.open(home, cwd=repo) as memory:
        singly = [memory.remember(text) for text in facts]
        other = memory.using(project="other")
        together = other.remember_all(facts[:10]) + other.remember_all(facts[10:])
        assert outcomes(together) == outcomes(singly)
        assert {"added", "updated", "merged"} <= {each.action for each in together}
        for question in [pair["question"] for pair in pairs[:5]]:
            assert [hit.text for hit in other.search(question)] == [hit.text for hit in memory.search(question)]


def test_earlier_versions_do_not_crowd_out_the_current_one(memory):
    saved = memory.remember_all([f"the API listens on port {8000 + number % 20}" for number in range(30)])
    assert [each.replaced for each in saved] == [[], *([each.id] for each in saved[:-1])]
    assert memory.count() == 1


def test_a_call_sees_the_repeats_and_tombstones_of_its_own_facts(memory):
    said = ["we use npm", "We use npm.", "we switched from npm to pnpm"]
    drafts = [*(Draft(text=text) for text in said), Draft(text="we use npm", origin="assistant")]
    first, again, switch, captured = write.save_all(memory.context, drafts)
    assert (again.action, again.id, switch.replaced, captured) == ("merged", first.id, [first.id], None)


def test_a_model_that_fails_midway_loses_no_fact(memory, embedding_model, monkeypatch):
    def fail_second(call):
        if call == 2:
            raise ModelError("The model is gone.")

    memory.remember("The first save measures the model")
    monkeypatch.setattr(vectors, "TEXTS_PER_PART", 2)
    monkeypatch.setattr(memory.context.models, "embedder", lambda: Watched(embedding_model, fail_second))
    memory.remember_all(["Lunch is pizza", "The logo is teal", "CI runs on Jenkins", "We use pnpm"])
    assert (memory.count(), memory.context.index.count_unembedded(embedding_model.name)) == (5, 2)
    monkeypatch.setattr(memory.context.models, "embedder", lambda: embedding_model)
    memory.wait()
    assert memory.context.index.count_unembedded(embedding_model.name) == 0


@pytest.mark.parametrize("slow", ["a server", "a large local model"])
def test_the_store_is_not_locked_while_a_slow_model_runs(home, repo, embedding_model, monkeypatch, slow):
    events = []

    def note(call):
        threading.Event().wait(0.02)
        events.append("embedded")

    settings = Settings.load(home, {"KEPTWELL_EMBED_MODEL": "ollama:any"} if slow == "a server" else {})
    monkeypatch.setattr(vectors, "TEXTS_PER_PART", 1)
    monkeypatch.setattr(vectors, "LOCKED_SECONDS", 0.001)
    with Memory.open(cwd=repo, settings=settings) as memory:
        db, model = memory.context.db, Watched(embedding_model, note)
        begin = db.transaction
        monkeypatch.setattr(memory.context.models, "embedder", lambda: model)
        monkeypatch.setattr(db, "transaction", lambda *given, **more: events.append("locked") or begin(*given, **more))
        memory.remember_all(["Lunch is pizza", "The logo is teal", "CI runs on Jenkins"])
    assert events.index("locked") == (1 if slow == "a server" else 3)
