import pytest

from keptwell.facts.write import append, save
from keptwell.records import Citation, Draft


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


def test_a_doubt_is_flagged_between_messages_but_not_within_one(memory):
    first, second = append(memory.context, [Draft(text=text, form="turn") for text in ("one", "two")])

    def said(text, turn):
        return save(memory.context, Draft(text=text, origin="user", cites=Citation(turn, 0, 3)))

    said("the api uses Postgres", first)
    assert said("the api uses MySQL", first).conflicts == []
    assert said("the api uses MariaDB", second).conflicts != []


def test_a_captured_fix_raises_no_doubt_about_a_fact(memory):
    memory.remember("Tests run with `uv run pytest`.")
    fix = '`pytest -q` failed with "No module named flask"; `uv run pytest -q` worked instead.'
    assert save(memory.context, Draft(text=fix, origin="assistant", type="failure")).conflicts == []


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


@pytest.fixture
def kept_pair(memory):
    first, second = memory.remember_all(["the api listens on port 8080", "the api listens on port 9090"])
    memory.restore(first.id)
    memory.settle(first.id, second.id, "both")
    return first.id, second.id


@pytest.mark.parametrize("again", ["the api listens on port 8080", "The api is listening on port 8080."])
def test_a_repeat_in_any_words_leaves_alone_what_was_kept_beside_it(memory, kept_pair, again):
    saved = memory.remember(again)
    assert (saved.action, saved.id, saved.replaced, saved.conflicts) == ("merged", kept_pair[0], [], [])
    assert memory.count() == 2


@pytest.mark.parametrize("edit", ["The API listens on port 8080.", "the api listens on port 8081"])
def test_an_edit_is_kept_beside_what_the_old_version_was(memory, kept_pair, edit):
    saved = memory.update(kept_pair[0], edit)
    assert (saved.replaced, saved.conflicts) == ([kept_pair[0]], [])
    assert [memory.remember(text).replaced for text in (edit, memory.get(kept_pair[1]).text)] == [[], []]
    assert memory.count() == 2
