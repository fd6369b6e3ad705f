import json
from pathlib import Path

import pytest

from benchmarks import train_aims
from benchmarks.injection import injectors, measure
from benchmarks.scratch import scratch_memory
from keptwell import KeptwellError, Turn
from keptwell.facts.write import save_all
from keptwell.records import Draft

LABELS = json.loads((Path(__file__).parents[2] / "benchmarks/labels/prompts.json").read_text("utf-8"))


def injected(memory, prompt):
    return [hit.text for hit in memory.context_for(prompt)]


@pytest.mark.parametrize(("mode", "least_served"), [("hybrid", 0.85), ("lexical", 0.55)])
def test_prompts_get_what_they_need_and_chatter_gets_nothing(mode, least_served):
    with scratch_memory(recall_mode=mode) as memory:
        served, silent, size = measure(LABELS["prompts"], injectors(memory, LABELS["facts"])["Keptwell"])
    assert served >= least_served
    assert silent >= 0.9
    assert size < 1.5


def test_the_weights_were_trained_on_the_present_labels_and_features(embedding_model):
    stored = json.loads(train_aims.WEIGHTS.read_text("utf-8"))
    assert train_aims.train(embedding_model) == pytest.approx(stored, abs=0.3)


def test_a_request_brings_the_rule_for_its_kind_of_work(memory):
    rule = memory.remember("Flyway applies every change to the tables").text
    memory.remember("the blog is written in Markdown")
    assert injected(memory, "give each order a gift_note column") == [rule]


def test_a_general_question_that_shares_a_word_brings_nothing(memory):
    memory.remember("the staging cluster is rebuilt every night")
    assert injected(memory, "what is a star cluster") == []


def test_an_old_wording_brings_the_current_fact_only(memory):
    memory.remember("the package manager is yarn")
    memory.remember("moved from yarn to pnpm")
    assert injected(memory, "which package manager do we use?") == ["moved from yarn to pnpm"]


def test_turns_forgotten_facts_and_other_projects_stay_out(memory):
    memory.add_turns("earlier", [Turn("user", "the billing api listens on port 7001")])
    memory.using(project="other").remember("the billing api listens on port 7002")
    memory.forget(memory.remember("the billing api listens on port 7003").id)
    memory.wait()
    assert injected(memory, "which port does the billing api listen on?") == []


def test_of_two_facts_in_conflict_the_newer_comes_first(memory):
    memory.remember("the blog is hosted on Heroku")
    assert memory.remember("Fly.io runs the blog").conflicts
    assert injected(memory, "where is the blog hosted?") == ["Fly.io runs the blog", "the blog is hosted on Heroku"]


def test_a_request_is_found_after_a_long_paste(memory):
    memory.remember("invoices are immutable once issued")
    prompt = "```\n" + "x = compute(y)\n" * 5000 + "```\nlet staff edit an issued invoice"
    assert injected(memory, prompt) == ["invoices are immutable once issued"]


def test_another_script_needs_shared_words(memory):
    memory.remember("数据库迁移必须可以回滚")
    assert injected(memory, "今天天气怎么样") == []
    assert injected(memory, "写一个数据库迁移") == ["数据库迁移必须可以回滚"]


@pytest.mark.parametrize("prompt", ["", "  ", "ok, go ahead", "\ud83d", '"a" OR (b*'])
def test_an_empty_or_odd_prompt_brings_nothing(memory, prompt):
    memory.remember("never go ahead without an ok from the owner")
    assert injected(memory, prompt) == []


def test_a_prompt_must_be_text(memory):
    with pytest.raises(KeptwellError, match="must be text"):
        memory.context_for(None)


def test_a_document_must_match_clearly_and_comes_after_the_user(memory):
    texts = ["the release checklist is kept in the wiki", "a blueprint registers routes when the app starts"]
    save_all(memory.context, [Draft(text=text, origin="document") for text in texts])
    memory.remember("releases are cut on Tuesdays")
    assert injected(memory, "where is the release checklist?") == ["releases are cut on Tuesdays", texts[0]]
    assert injected(memory, "the app feels slow") == []
