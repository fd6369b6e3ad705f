import subprocess

import pytest
from conversations import ClaudeLog, texts
from processes import KEPTWELL, fire, injected, run

from keptwell import Memory

pytestmark = pytest.mark.usefixtures("keywords_only")


def test_with_no_daemon_one_session_reaches_the_next(home, repo, tmp_path):
    first, second = ClaudeLog(tmp_path, repo).user("Always write commit messages in French."), ClaudeLog(tmp_path, repo)
    assert fire(first.payload("PreCompact", trigger="auto")) == {}
    assert "French" in injected(fire("\ufeff" + second.payload("SessionStart", source="startup")))
    assert not (home / "daemon.log").exists()


@pytest.mark.parametrize("arguments", [[], ["--client"], ["--client", "nobody", "--what"]])
def test_bad_usage_and_bad_input_are_silent(arguments):
    done = run("hook", *arguments, input="{" * len(arguments))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_damaged_store_is_reported_at_the_start_and_loses_nothing(home, repo, tmp_path):
    home.mkdir()
    (home / "keptwell.db").write_bytes(b"not a database" * 100)
    log = ClaudeLog(tmp_path, repo).user("Fix the cart")
    assert "damaged" in fire(log.payload("SessionStart"))["systemMessage"]
    assert fire(log.payload("Stop")) == {}
    (home / "keptwell.db").unlink()
    with Memory.open(home, cwd=repo) as memory:
        memory.wait()
        assert texts(memory, "turn") == ["Fix the cart"]


def test_a_client_that_never_closes_stdin_is_not_kept_waiting(monkeypatch):
    monkeypatch.setenv("KEPTWELL_HOOK_SECONDS", "0.05")
    with subprocess.Popen([*KEPTWELL, "hook"], stdin=subprocess.PIPE) as process:
        assert process.wait(30) == 0
