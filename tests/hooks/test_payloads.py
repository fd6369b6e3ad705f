import json
import random
from pathlib import Path

import pytest
from conversations import RECORDINGS

from keptwell.capture.events import Call, Message, Outcome
from keptwell.hooks import payloads
from keptwell.known_clients.table import CLIENTS

CURSOR = {"conversation_id": "c1", "generation_id": "g1", "cursor_version": "3", "workspace_roots": ["/shop"]}
GEMINI = {"session_id": "s1", "cwd": "/shop", "timestamp": "2026-01-01T00:00:00Z"}


def read(common, event, client=None, **fields):
    return payloads.read(json.dumps({**common, "hook_event_name": event, **fields}), client, "/elsewhere")


def recorded(folder):
    return (RECORDINGS / folder / "hook_payloads.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize(("folder", "client"), [("claude_basic", "claude-code"), ("codex_basic", "codex")])
def test_recorded_payloads_are_recognised_without_the_clients_name(folder, client):
    hooks = [hook for line in recorded(folder) if (hook := payloads.read(line, None, None))]
    assert {(hook.client, hook.cwd) for hook in hooks} == {(client, "/home/dev/my_proj.v1")}
    assert {hook.kind for hook in hooks} == {"start", "prompt", "file", "tool", "stop", "compact", "end"}
    assert all(bool(hook.transcript) == (hook.kind not in ("file", "tool")) for hook in hooks)


def test_the_summary_of_a_compaction_is_never_taken_for_a_message():
    hooks = [hook for line in recorded("claude_basic") if (hook := payloads.read(line, None, None))]
    assert not [hook for hook in hooks if "summary" in hook.last_message]


def test_a_conversation_stays_in_its_project_when_the_agent_changes_folder():
    payload = json.dumps({"hook_event_name": "Stop", "session_id": "s", "cwd": "/tmp"})
    assert payloads.read(payload, "claude-code", "/", project_dir="/shop").cwd == "/shop"
    assert payloads.read(payload, "codex", "/", project_dir="/shop").cwd == "/tmp"


def test_cursor_is_recognised_even_through_claude_codes_settings():
    hook = read(CURSOR, "beforeSubmitPrompt", "claude-code", prompt="We use pnpm.")
    assert (hook.client, hook.session, hook.cwd) == ("cursor", "c1", "/shop")
    assert hook.events == read(CURSOR, "beforeSubmitPrompt", "cursor", prompt="We use pnpm.").events
    assert json.loads(payloads.answer(hook, "recalled")) == {"continue": True, "additional_context": "recalled"}


@pytest.mark.parametrize(
    ("common", "event", "fields", "output"),
    [
        (CURSOR, "postToolUse", {"tool_name": "Shell", "tool_output": '{"exitCode":0,"stdout":"ok"}'}, "ok"),
        (CURSOR, "postToolUse", {"tool_name": "Shell", "tool_output": '{"exitCode":1,"stderr":"boom"}'}, "boom"),
        (CURSOR, "postToolUseFailure", {"tool_name": "Shell", "error_message": "boom"}, "boom"),
        (GEMINI, "AfterTool", {"tool_name": "run_shell_command", "tool_response": {"llmContent": "Output: ok"}}, "ok"),
        (
            GEMINI,
            "AfterTool",
            {"tool_name": "run_shell_command", "tool_response": {"llmContent": "Output: boom\nExit Code: 2"}},
            "boom",
        ),
        (GEMINI, "PostToolUseFailure", {"tool_name": "Bash", "error": "Exit code 2\nboom"}, "boom"),
    ],
)
def test_each_client_tells_how_a_command_ended(common, event, fields, output):
    hook = read(common, event, tool_input={"command": "make"}, tool_use_id="t", **fields)
    assert hook.events == [Call("t", command="make"), Outcome("t", output == "boom", output)]


def test_gemini_gives_the_prompt_as_typed_and_the_response():
    (prompt,) = read(GEMINI, "BeforeAgent", prompt="hello").events
    (response,) = read(GEMINI, "AfterAgent", prompt="hello, and injected text", prompt_response="hi").events
    assert (prompt, response) == (Message(prompt.key, "user", "hello"), Message(response.key, "assistant", "hi"))


@pytest.mark.parametrize(
    ("folder", "client"), [("gemini_interactive", "gemini"), ("qwen_basic", "qwen"), ("copilot_basic", "copilot")]
)
def test_recorded_payloads_give_the_prompt_as_typed_the_files_and_the_failure(folder, client):
    hooks = [hook for line in recorded(folder) if (hook := payloads.read(line, client, "/"))]
    prompts = [hook.prompt for hook in hooks if hook.kind == "prompt"]
    assert prompts[0] == "Round the cart total to cents, see @notes.md please"
    assert len(prompts) == len([hook for hook in hooks if hook.kind == "stop"]) + (
        client == "gemini"
    )  # one was cut off
    assert next(hook.files for hook in hooks if hook.files) == [str(Path("/home/dev/shop/cart.py"))]
    assert [hook.failure for hook in hooks if hook.failure] == ["sh test.sh\n1 failed"]


def test_gemini_is_read_from_its_transcript_where_there_is_one():
    transcript = str(next(RECORDINGS.glob("gemini_interactive/session-*")))
    hook = read(
        GEMINI, "BeforeAgent", prompt="<hook_context>Recalled</hook_context>\n\nhello", transcript_path=transcript
    )
    assert (hook.prompt, hook.transcript, hook.events, bool(hook.compaction)) == ("hello", transcript, [], True)
    assert read(GEMINI, "PreCompress", trigger="auto") is None


@pytest.mark.parametrize("payload", ["", "{", "[]", "null", "{}", '{"hook_event_name": []}', "[" * 100_000])
def test_what_is_no_payload_is_nothing_to_do(payload):
    assert payloads.read(payload, "no-such-client", None) is None


@pytest.mark.parametrize("seed", range(5))
def test_fields_of_any_type_are_survived(seed):
    chance, junk = random.Random(seed), [None, 1, True, "", "\ud83d", [], [None], {}, {"command": []}]
    events = sorted({name for client in CLIENTS for name in client.events})
    for line in recorded("claude_basic"):
        row = {key: chance.choice([value, value, *junk]) for key, value in (CURSOR | json.loads(line)).items()}
        hook = read(row, chance.choice(events))
        assert "decision" not in json.loads(payloads.answer(hook, "context"))
        assert "\ud83d" not in hook.session + hook.prompt + hook.failure + hook.last_message


def test_a_client_with_claude_codes_payloads_reports_a_failure(monkeypatch):
    monkeypatch.setitem(payloads.BY_NAME, "other", payloads.BY_NAME["claude-code"])
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "error": "no rule"}
    hook = payloads.read(json.dumps({"hook_event_name": "PostToolUseFailure", **call}), "other", None)
    assert (hook.client, hook.failure) == ("other", "make\nno rule")


def test_a_named_client_keeps_an_event_whose_name_another_client_has(monkeypatch):
    monkeypatch.setitem(payloads.BY_NAME, "other", payloads.BY_NAME["gemini"])
    assert payloads.read(json.dumps({"hook_event_name": "BeforeAgent"}), "other", None).client == "other"
