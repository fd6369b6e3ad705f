import json

import pytest
from conversations import hook, on_disk, texts
from processes import injected
from scripted_model import ScriptedModel

pytest.importorskip("pydantic_ai")
pytestmark = pytest.mark.usefixtures("keywords_only")
RULES = [f"We keep the {part} in {place}." for part, place in zip(
    ["logs", "secrets", "invoices", "images", "metrics"], ["Loki", "Vault", "Stripe", "S3", "Prometheus"], strict=True
)]  # fmt: skip


def extract(request):
    said = next(rule for rule in RULES if rule in json.dumps(request))
    return {"facts": [{"text": said, "quote": said, "type": "decision"}]}


def stored(memory):
    return str([memory.context.db.rows(f"SELECT * FROM {table}") for table in ("memories", "citations", "jobs")])


@pytest.mark.parametrize("mode", ["all", "facts"])
def test_inputs_outlast_a_failing_model_and_the_next_session_is_warned_once(store_env, reopen, home, log, mode):
    with ScriptedModel(otherwise="Please sign in first.") as model:
        memory = reopen(small_model=model.name, capture=mode)
        for rule in RULES:
            hook(memory, log.user(f"Walrus aside. {rule}").payload("Stop"))
        assert model.requests == []
        memory.wait()
        assert (texts(memory, "fact"), memory.status().jobs["failed"]) == ([], 5)
        assert injected(hook(memory, log.payload("SessionStart", source="startup"))).count("Warning") == 1
        assert ("Walrus" in stored(memory)) == (mode == "all")
        model.otherwise = extract
        memory.wait()
    assert texts(memory, "fact") == RULES
    assert (b"Walrus" in on_disk(home) or "Walrus" in stored(memory)) == (mode == "all")


@pytest.mark.parametrize("mode", ["all", "facts"])
@pytest.mark.parametrize("when", ["while the job waits", "while the model works"])
def test_a_session_that_is_forgotten_leaves_no_fact_later(store_env, reopen, home, log, mode, when):
    def forget_and_extract(request):
        if when == "while the model works":
            memory.forget_session(log.session)
        return extract(request)

    with ScriptedModel(otherwise=forget_and_extract) as model:
        memory = reopen(small_model=model.name, capture=mode)
        hook(memory, log.user(RULES[0]).payload("Stop"))
        if when == "while the job waits":
            memory.forget_session(log.session)
        memory.wait()
    assert (texts(memory, "fact"), memory.status().jobs["failed"]) == ([], 0)
    assert mode == "all" or b"Loki" not in on_disk(home)


def test_a_purged_session_leaves_no_message_waiting_for_the_model(store_env, reopen, home, log):
    with ScriptedModel(otherwise=extract) as model:
        memory = reopen(small_model=model.name, capture="facts")
        hook(memory, log.user(RULES[0]).payload("Stop"))
        memory.forget_session(log.session, purge=True)
        assert b"Loki" not in on_disk(home)
        memory.wait()
    assert (model.requests, memory.recent()) == ([], [])


def test_edits_cost_no_model_call_and_no_space(store_env, reopen, home, log):
    with ScriptedModel(otherwise={"facts": []}) as model:
        memory, big = reopen(small_model=model.name), "x = 1\n" * 35_000
        edit = {"tool_name": "Edit", "tool_input": {"file_path": "big.py", "old_string": "1", "new_string": "2"}}
        for number in range(200):
            response = {"originalFile": big}
            hook(memory, log.payload("PostToolUse", tool_use_id=str(number), tool_response=response, **edit))
        memory.wait()
    assert (model.requests, memory.recent()) == ([], [])
    assert b"x = 1" not in on_disk(home)


def test_the_models_input_grows_with_what_was_said_not_with_the_transcript(store_env, reopen, log):
    with ScriptedModel(otherwise={"facts": []}) as model:
        memory = reopen(small_model=model.name)
        for rule in RULES:
            hook(memory, log.user(rule).tool("Write", {"file_path": "a", "content": "walrus"}).payload("Stop"))
        memory.wait()
    assert [[rule for rule in [*RULES, "walrus"] if rule in prompt] for prompt in model.prompts] == [[r] for r in RULES]
