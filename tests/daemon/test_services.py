import json
import threading

import psutil
import pytest
from conversations import ClaudeLog, CodexLog, texts
from processes import McpClient, eventually, fire, injected
from scripted_model import CutOff, ScriptedModel

from keptwell import Memory, link

RULE = "Always write commit messages in French."


@pytest.fixture
def store(home, repo):
    with Memory.open(home, cwd=repo) as memory:
        yield memory


def test_a_hook_starts_the_daemon_and_one_client_reaches_another(home, repo, tmp_path, store):
    assert fire(ClaudeLog(tmp_path, repo).user(RULE).payload("Stop")) == {}
    eventually(lambda: texts(store, "fact"))
    assert link.status(str(home))
    assert RULE in injected(fire(CodexLog(tmp_path, repo).payload("SessionStart", source="startup")))


def test_with_the_store_unavailable_stop_stays_silent_and_all_arrives_later(home, repo, tmp_path):
    home.mkdir()
    (home / "keptwell.db").write_bytes(b"not a database" * 100)
    link.ask(str(home), "wake", start=True, timeout=60)
    log = ClaudeLog(tmp_path, repo)
    for number in range(20):
        assert fire(log.user(f"Step {number}").payload("Stop", stop_hook_active=bool(number % 2))) == {}
    (home / "keptwell.db").unlink()
    eventually(lambda: not list(home.glob("spool/*/*.json")))
    with Memory.open(home, cwd=repo) as memory:
        assert texts(memory, "turn") == [f"Step {number}" for number in range(20)]


def test_a_held_write_lock_does_not_keep_memories_from_a_session(repo, tmp_path, store, daemon, monkeypatch):
    store.remember(RULE)
    log = ClaudeLog(tmp_path, repo).user("Fix the cart")
    with store.context.db.transaction():
        assert fire(log.payload("Stop")) == {}
        monkeypatch.setenv("KEPTWELL_HOOK_SECONDS", "2")  # a start gives half of that to the capture that is held up
        assert RULE in eventually(lambda: injected(fire(log.payload("SessionStart"))))
    assert eventually(lambda: texts(store, "turn")) == ["Fix the cart"]


def test_hooks_do_not_wait_for_the_model_and_a_kill_loses_no_job(home, repo, tmp_path, store, gone, monkeypatch):
    pytest.importorskip("pydantic_ai")
    asked, released = threading.Event(), threading.Event()

    def stall(request):
        asked.set()
        released.wait()
        return CutOff('{"facts": [{"te')

    with ScriptedModel(otherwise=stall) as model:
        monkeypatch.setenv("KEPTWELL_SMALL_MODEL", model.name)
        log = ClaudeLog(tmp_path, repo).user(RULE)
        try:
            fire(log.payload("Stop"))
            assert asked.wait(60)
            for event in ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "PreCompact", "SessionEnd"):
                assert fire(log.payload(event, prompt="hello")) == {}
            assert fire("") == fire("{") == {}
            assert store.status().jobs["running"] == 1
            daemon = psutil.Process(link.status(str(home))["pid"])
            daemon.kill()
            gone(daemon)
        finally:
            released.set()
        link.ask(str(home), "wake", start=True, timeout=60)
        eventually(lambda: [job for job in store.status().failed_jobs if job.attempts == 2])
        assert [hit.form for hit in store.search("French")] == ["turn"]
        model.otherwise = {"facts": [{"text": RULE, "quote": RULE, "type": "instruction"}]}
        store.retry_jobs()
        assert eventually(lambda: texts(store, "fact")) == [RULE]


def test_a_huge_transcript_survives_a_kill_and_others_are_served(home, repo, tmp_path, store, daemon, gone):
    log, said = ClaudeLog(tmp_path, repo), [f"Step {number} ran." for number in range(1500)]
    for text in said:
        log.assistant(text).add({"type": "api-request-blob", "message": {"role": "user", "content": "x" * 50_000}})
    assert log.path.stat().st_size > 75_000_000
    fire(log.payload("Stop"))
    eventually(lambda: store.count())
    daemon.kill()
    gone(daemon)
    half = json.dumps(log.user("One more turn").row("user", "Cut in half")) + "\n"
    fire(log.write(half[:60]).payload("Stop"))
    with McpClient(cwd=repo) as client:
        assert "Step" in client.call("search", query="step ran")
    eventually(lambda: not store.capture.status().waiting)
    assert texts(store, "turn") == [*said, "One more turn"]
    fire(log.write(half[60:]).payload("Stop"))
    eventually(lambda: not store.capture.status().waiting)
    assert texts(store, "turn") == [*said, "One more turn", "Cut in half"]
    log.path.unlink()
