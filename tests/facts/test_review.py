import pytest
from scripted_model import ScriptedModel, Status

from keptwell import Memory
from keptwell.errors import ModelError
from keptwell.facts.review import settle_by_model
from keptwell.facts.write import save
from keptwell.records import Draft

OLD, NEW = "we use npm", "we use pnpm"


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as scripted:
        monkeypatch.setenv("KEPTWELL_SMALL_MODEL", scripted.name)
        monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
        yield scripted


@pytest.fixture
def memory(store_env, model, home, repo):
    with Memory.open(home, cwd=repo) as opened:
        yield opened


def settle(memory, model, *answers, old=OLD, new=NEW, origin="user"):
    first, second = memory.remember(old), save(memory.context, Draft(text=new, origin=origin))
    assert second.conflicts == [first.id]
    model.say(*({"answer": answer} if isinstance(answer, str) else answer for answer in answers))
    settle_by_model(memory.context, {"ids": [second.id, first.id]})
    return memory.get(first.id).current, bool(memory.conflicts())


@pytest.mark.parametrize(
    ("answers", "old_is_current", "still_open"),
    [
        (("replaces", "no"), False, False),
        (("same", "no"), False, False),
        (("both", "yes"), True, False),
        (("replaces", "yes"), True, True),
        (("both", "no"), True, True),
        (("unsure",), True, True),
    ],
)
def test_only_two_answers_that_agree_settle_a_pair(memory, model, answers, old_is_current, still_open):
    assert settle(memory, model, *answers) == (old_is_current, still_open)
    assert len(model.prompts) == len(answers)
    assert model.prompts[0].index(OLD) < model.prompts[0].index(NEW)


def test_the_model_cannot_let_a_document_retire_the_users_fact(memory, model):
    assert settle(memory, model, "replaces", "no", origin="document") == (True, True)


def test_the_model_cannot_retire_a_fact_for_one_of_its_claims(memory, model):
    assert settle(memory, model, "replaces", "no", old=f"{OLD}. Releases go out on Fridays.") == (True, True)


def test_a_pair_that_was_settled_meanwhile_is_left_as_it_is(memory, model):
    def keep_both_then_answer(_):
        [conflict] = memory.conflicts()
        memory.settle(conflict.newer.id, conflict.older.id, "both")
        return {"answer": "no"}

    assert settle(memory, model, "replaces", keep_both_then_answer) == (True, False)


def test_a_failing_model_leaves_the_pair_open(memory, model):
    with pytest.raises(ModelError):
        settle(memory, model, Status(401))
    assert len(memory.conflicts()) == 1
