import pytest

from keptwell.facts.write import save
from keptwell.records import Draft


def from_document(memory, text):
    return save(memory.context, Draft(text=text, origin="document"))


def test_documents_that_contradict_each_other_are_flagged_and_both_stay(memory):
    old = from_document(memory, "the api listens on port 8080")
    new = from_document(memory, "the api listens on port 9090")
    assert (new.replaced, new.conflicts) == ([], [old.id])


def test_a_doubt_between_documents_is_not_flagged_but_one_against_the_user_is(memory):
    from_document(memory, "the api uses Postgres")
    assert from_document(memory, "the api uses MySQL").conflicts == []
    said = memory.remember("the worker uses Kafka")
    assert from_document(memory, "the worker uses RabbitMQ").conflicts == [said.id]


def test_switching_back_and_forth_leaves_one_current_fact(memory):
    texts = ["we use npm", "we switched from npm to pnpm", "we switched from pnpm to npm", "we switched to pnpm"]
    assert [memory.remember(text).action for text in texts] == ["added", "updated", "updated", "updated"]
    assert [record.text for record in memory.recent()] == texts[-1:]


@pytest.mark.parametrize(
    "texts",
    [
        ["we use C", "we use C#", "we use C++"],
        ["数据库迁移必须可以回滚", "提交信息必须用英文", "不要在周五发布"],
        ["мы используем табы", "релизы выходят по средам"],
    ],
)
def test_facts_that_look_alike_to_the_model_coexist(memory, texts):
    assert [(saved.action, saved.conflicts) for saved in memory.remember_all(texts)] == [("added", [])] * len(texts)
