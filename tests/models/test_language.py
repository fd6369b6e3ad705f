import asyncio
import contextlib
import threading

import pytest
from pydantic import BaseModel
from scripted_model import Call, CutOff, ScriptedModel, Status

from keptwell.errors import InvalidInput, ModelError, NotFound
from keptwell.models.interfaces import ModelTool
from keptwell.models.language import AllowanceSpent

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


class Facts(BaseModel):
    facts: list[str]


@pytest.fixture
def model(shelf, server):
    return shelf(small_model=server.name).small


@pytest.fixture(params=["openai:scripted@{}/v1", "ollama:qwen3:8b@{}", "anthropic:claude-haiku-4-5@{}"])
def any_model(request, shelf, server):
    return shelf(small_model=request.param.format(server.url)).small


def test_keys_in_the_environment_configure_no_model(shelf, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
    assert (shelf().small, shelf().frontier) == (None, None)


def test_text_and_typed_answers(any_model, server):
    server.say("Hello", {"facts": ["We use pnpm"]})
    assert any_model.ask("Be brief.", "Greet me", str) == "Hello"
    assert any_model.ask("List facts.", "We use pnpm", Facts) == Facts(facts=["We use pnpm"])
    assert "Be brief." in str(server.requests[0])


def test_tools_run_on_the_callers_thread_until_the_model_answers(any_model, server):
    threads = []
    double = ModelTool(
        "double", "Doubles", NUMBER, lambda given: threads.append(threading.get_ident()) or given["n"] * 2
    )
    server.say(Call("double", n=617), {"n": 1234})
    assert any_model.work("", "Double it", [double], schema=NUMBER) == {"n": 1234}
    assert threads == [threading.get_ident()]
    assert "1234" in server.prompts[1]


def test_the_model_hears_of_its_mistakes_with_tools(model, server):
    def missing(arguments):
        raise NotFound("No memory 7.")

    server.say(Call("other"), Call("get", n="x"), Call("get", n=7), "Sorry")
    assert model.work("", "Go", [ModelTool("get", "Gets", NUMBER, missing)]) == "Sorry"
    for complaint in ("no tool other", "'x' is not of type 'integer'", "No memory 7."):
        assert complaint in server.prompts[-1]


def test_tool_calls_are_bounded(model, server):
    calls = []
    server.otherwise = Call("get", n=1)
    with pytest.raises(ModelError, match="within 3 tool calls"):
        model.work("", "Go", [ModelTool("get", "Gets", NUMBER, calls.append)], max_calls=3)
    assert len(calls) == 3


def test_a_chat_carries_its_history(model, server):
    server.say("Ana")
    model.work("", "Who am I?", history=[("I am Ana", "Hello Ana")])
    assert server.prompts == ["I am Ana\nHello Ana\nWho am I?"]


@pytest.mark.parametrize(
    ("schema", "said", "value"),
    [
        ({"type": "array", "items": {"type": "integer"}}, "[1, 2]", [1, 2]),
        ({"enum": ["yes", "no"]}, '"no"', "no"),
        (NUMBER, 'Here:\n```json\n{"n": 3}\n```', {"n": 3}),
    ],
)
def test_any_schema(model, server, schema, said, value):
    server.say(said)
    assert model.ask_json("", "Go", schema) == value


def test_a_wrong_answer_is_repaired_once(model, server):
    server.say({"n": "three"}, {"n": 3})
    assert model.ask_json("", "Go", NUMBER) == {"n": 3}
    assert "$.n: 'three' is not of type 'integer'" in server.prompts[1]


@pytest.mark.parametrize(
    ("answer", "why"), [(CutOff('{"facts": ["We'), "cut off"), ("Sign in first", "not valid JSON"), ({}, "facts")]
)
def test_an_unusable_answer_is_an_error(model, server, answer, why):
    server.otherwise = answer
    with pytest.raises(ModelError, match=why):
        model.ask("", "Go", Facts)
    assert len(server.requests) == 2


def test_a_server_that_cannot_force_a_schema_is_asked_in_words(model, server):
    server.say(Status(400, "response_format is not supported"), {"n": 1})
    assert model.ask_json("", "Go", NUMBER) == {"n": 1}
    assert ["response_format" in request for request in server.requests] == [True, False]
    assert '"required": ["n"]' in server.prompts[1]


def test_a_schema_cannot_make_keptwell_fetch_a_url(model, server):
    server.otherwise = {"n": 1}
    with pytest.raises(InvalidInput, match="does not define"):
        model.work("", "Go", [ModelTool("t", "", NUMBER, print)], schema={"$ref": f"{server.url}/schema.json"})


def test_passing_failures_are_retried(model, server):
    server.say(Status(429), Status(503), "Hello")
    assert model.ask("", "Go", str) == "Hello"


def test_a_refused_key_is_named_but_not_shown(shelf, server):
    server.say(Status(401, "bad key test-key-123"))
    with pytest.raises(ModelError, match="Check openai_api_key") as raised:
        shelf(small_model=server.name, openai_api_key="test-key-123").small.ask("", "Go", str)
    assert "test-key-123" not in str(raised.value)
    assert server.headers[0]["Authorization"] == "Bearer test-key-123"


def test_the_environments_key_goes_only_to_the_environments_server(shelf, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    server.otherwise = "Hello"
    shelf(small_model="openai:scripted").small.ask("", "Go", str)
    shelf(small_model=server.name).small.ask("", "Go", str)
    assert [headers["Authorization"] for headers in server.headers] == ["Bearer test-key", "Bearer none"]


def test_a_stopped_server(shelf, monkeypatch):
    monkeypatch.setattr("keptwell.models.chat.RETRIES", 0)
    with ScriptedModel() as stopped:
        pass
    with pytest.raises(ModelError, match="Check that the server is running"):
        shelf(small_model=stopped.name).small.ask("", "Go", str)


@pytest.mark.parametrize(("spelling", "why"), [("qwen3", "Write it like"), ("anthropic:claude", "needs a key")])
def test_bad_settings_fail_only_when_the_model_is_used(shelf, spelling, why):
    model = shelf(frontier_model=spelling).frontier
    assert why in model.problem
    with pytest.raises(ModelError, match=why):
        model.ask("", "Go", str)


def test_the_daily_cap_is_shared_and_resets(shelf, server, home):
    server.otherwise = "Hello"
    shelf(small_model=server.name, daily_tokens=20).small.ask("", "Go", str)
    later = shelf(frontier_model=server.name, daily_tokens=20)
    with pytest.raises(AllowanceSpent, match="daily_tokens is 20"):
        later.frontier.ask("", "Go", str)
    assert len(server.requests) == 1

    [ledger] = (home / "tokens").iterdir()
    ledger.rename(ledger.with_name("2020-01-01.txt"))
    assert later.frontier.ask("", "Go", str) == "Hello"
    assert list((home / "tokens").iterdir()) == [ledger]


def test_asking_from_inside_an_event_loop(model, server):
    async def ask():
        return model.ask("", "Go", str)

    server.say("Hello")
    assert asyncio.run(ask()) == "Hello"


@pytest.mark.parametrize(
    ("words", "read", "cut"), [(9000, 4096, True), (9000, 2050, True), (3900, 4096, True), (3000, 3700, False)]
)
def test_a_prompt_that_ollama_cut_is_an_error_and_no_answer(shelf, server, monkeypatch, words, read, cut):
    respond = server.respond

    def counted(path, request):
        status, reply = respond(path, request)
        return status, reply | {"usage": {"prompt_tokens": read, "completion_tokens": 1, "total_tokens": read + 1}}

    monkeypatch.setattr(server, "respond", counted)
    server.say("Yes")
    with pytest.raises(ModelError, match="OLLAMA_CONTEXT_LENGTH") if cut else contextlib.nullcontext():
        assert shelf(small_model=f"ollama:qwen3@{server.url}").small.ask("Answer.", "word " * words, str) == "Yes"
