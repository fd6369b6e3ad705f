"""Episodes, as they happen, from the clients that came after Claude Code and Codex."""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from conversations import RECORDINGS, hook

from keptwell import Turn
from keptwell.clients.registry import Registry
from keptwell.hooks import payloads, respond
from keptwell.known_clients.table import BY_NAME

pytestmark = pytest.mark.usefixtures("keywords_only")
ASKED, STEP = "Round the cart total to cents, see @notes.md please", "Describe rounding in the manual"


def relocated(recording, repo):
    hour = f"{datetime.now(UTC) - timedelta(hours=1):%Y-%m-%dT%H}"
    return recording.read_text().replace("/home/dev/shop", repo.as_posix()).replace("2026-12-31T02", hour)


def context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def test_gemini_gives_an_episode_with_its_subagents_edit_and_hears_of_it_after_compression(memory, repo, tmp_path):
    chat, helper = (next(RECORDINGS.glob(f"gemini_interactive/{name}")) for name in ("session-*", "*/*.jsonl"))
    (tmp_path / helper.parent.name).mkdir()
    (tmp_path / helper.parent.name / helper.name).write_text(relocated(helper, repo))
    whole, path = relocated(chat, repo), tmp_path / chat.name
    common = {"session_id": helper.parent.name, "cwd": str(repo), "transcript_path": str(path)}

    def fire(event, **more):
        return context(hook(memory, json.dumps({"hook_event_name": event, **common, **more}), "gemini"))

    path.write_text(whole.partition('{"$set":{"sessionId"')[0])
    fire("AfterAgent")
    [episode] = memory.history(file="cart.py")
    assert (episode.asked, set(episode.files), list(episode.open_steps)) == (ASKED, {"cart.py", "CHANGES.md"}, [STEP])
    assert STEP not in fire("BeforeAgent", prompt="Go on")

    path.write_text(whole)
    assert [STEP in fire("BeforeAgent", prompt="Go on") for _ in range(2)] == [True, False]
    fire("SessionEnd")
    assert memory.capture.backfill(tmp_path / chat.name).turns == 0


def test_a_gemini_session_that_was_captured_from_its_hooks_is_not_doubled(memory, repo, tmp_path):
    chat = next(RECORDINGS.glob("gemini_interactive/session-*"))
    (tmp_path / chat.name).write_text(relocated(chat, repo))
    session = next(RECORDINGS.glob("gemini_interactive/*/")).name
    memory.add_turns(session, [Turn("user", ASKED)])
    assert memory.capture.backfill(tmp_path / chat.name).turns == 0


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_plugins_payloads_make_an_episode(memory, repo, interrupted):
    def tool(name, output="", exit_code=0, **arguments):
        response = {"exit_code": exit_code, "output": output}
        return {"tool_name": name, "tool_input": arguments, "tool_use_id": name, "tool_response": response}

    for number, (event, fields) in enumerate(
        [
            ("UserPromptSubmit", {"prompt": "Round the cart total to cents"}),
            ("PostToolUse", tool("edit", filePath=str(repo / "cart.py"), oldString="a", newString="b")),
            ("PostToolUse", tool("todowrite", todos=[{"content": STEP, "status": "pending"}])),
            ("PostToolUse", tool("bash", "1 failed", 1, command="pytest")),
            ("Stop", {"last_assistant_message": "The total is rounded.", "interrupted": interrupted}),
        ]
    ):
        common = {"hook_event_name": event, "session_id": "s", "cwd": str(repo), "timestamp": number}
        hook(memory, json.dumps(common | fields), "opencode")
    [episode] = memory.history()
    assert (episode.agent, list(episode.files), list(episode.open_steps)) == ("opencode", ["cart.py"], [STEP])
    assert episode.outcome == ("interrupted" if interrupted else "failed")


def test_continue_is_watched_only_from_when_it_is_connected(memory, repo, home, user_home):
    recording, sessions = next(RECORDINGS.glob("continue_basic/*.json")), user_home / ".continue/sessions"
    sessions.mkdir(parents=True)

    def save(name, seconds_from_now):
        for file, text in ((name, relocated(recording, repo).replace(recording.stem, name)), ("sessions", "[]")):
            (sessions / f"{file}.json").write_text(text)
            os.utime(sessions / f"{file}.json", (when := time.time() + seconds_from_now, when))
        memory.capture.drain()
        return [episode.session for episode in memory.history()]

    assert save("before-keptwell", -60) == []
    registry = Registry(home)
    registry.register(BY_NAME["continue"], registry.setup_of(BY_NAME["continue"]))
    assert save("while-connected", 1) == save("while-connected", 2) == ["while-connected"]
    registry.disable()
    assert save("after-keptwell", 3) == ["while-connected"]


RULE = "From now on, always answer in JSON."


def rules(memory):
    assert RULE in [each.text for each in memory.recent(form="turn")]
    return [each.text for each in memory.recent(form="fact")]


@pytest.mark.parametrize(
    ("arguments", "typed"),
    [([], True), (["-i", RULE], True), (["-p", RULE], False), (["--prompt=x"], False), (["--yolo", RULE], False)],
)
def test_a_prompt_that_qwen_was_started_with_sets_no_rule(memory, repo, tmp_path, arguments, typed):
    common = {"session_id": "s", "cwd": str(repo), "transcript_path": str(path := tmp_path / "s.jsonl")}
    prompt = payloads.read(json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": RULE, **common}), "qwen", None)
    with subprocess.Popen([sys.executable, "-c", "input()", *arguments], stdin=subprocess.PIPE) as client:
        respond.observe(memory.settings, prompt, client.pid)
        client.communicate(b"\n")
    row = {"uuid": "1", "sessionId": "s", "cwd": str(repo), "type": "user", "message": {"parts": [{"text": RULE}]}}
    path.write_text(json.dumps(row) + "\n")
    hook(memory, json.dumps({"hook_event_name": "Stop", **common}), "qwen")
    assert len(rules(memory)) == typed


@pytest.mark.parametrize("typed", [True, False])
def test_copilots_instructions_tell_of_a_script(memory, repo, tmp_path, typed):
    told = "You are the GitHub Copilot CLI. You are " + (
        "interactive." if typed else "running in non-interactive mode."
    )
    rows = {
        "session.start": {"sessionId": "s", "context": {"cwd": str(repo)}},
        "user.message": {"content": RULE},
        "system.message": {"role": "system", "content": told},
    }
    lines = (json.dumps({"type": kind, "data": data, "id": kind}) + "\n" for kind, data in rows.items())
    (tmp_path / "events.jsonl").write_text("".join(lines))
    memory.capture.backfill(tmp_path / "events.jsonl")
    assert len(rules(memory)) == typed


@pytest.mark.parametrize("typed", [True, False])
def test_clines_record_of_a_session_tells_of_a_script(memory, repo, user_home, typed):
    (folder := user_home / ".cline/data/sessions/s").mkdir(parents=True)
    (folder / "s.json").write_text(json.dumps({"interactive": typed}))
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(repo), "prompt": RULE}
    hook(memory, json.dumps(prompt), "cline")
    assert len(rules(memory)) == typed


@pytest.mark.parametrize(("earlier", "in_editor"), [(0, False), (1, False), (0, True)])
def test_a_lone_prompt_on_continues_command_line_sets_no_rule(memory, repo, tmp_path, earlier, in_editor):
    history = [{"message": {"role": "user", "content": text}} for text in ["Fix the cart"] * earlier + [RULE]]
    document = {"sessionId": "s", "workspaceDirectory": repo.as_uri() if in_editor else str(repo), "history": history}
    (tmp_path / "s.json").write_text(json.dumps(document))
    memory.capture.backfill(tmp_path / "s.json")
    assert len(rules(memory)) == (earlier or in_editor)
