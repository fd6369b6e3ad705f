"""A real disk that fills up or turns read-only. test_bad_stores.py runs these where they can mount one."""

import errno
import subprocess

import pytest
from conversations import ClaudeLog, texts
from e2e.isolation import is_isolated
from processes import McpClient, eventually, fire, injected, run

from keptwell import Memory, link

RULE = "Always answer briefly"


@pytest.fixture
def disk(home, repo):
    """The home folder on a small disk of its own, with one fact saved."""
    assert is_isolated(), "This changes mounts: run test_bad_stores.py."
    home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", home], check=True)
    with Memory.open(home, cwd=repo) as memory:
        memory.remember(RULE)
        memory.wait()
    return home


def fill(disk):
    with pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}"):
        (disk / "ballast").write_bytes(bytes(9 << 20))


def remount(disk, mode):
    subprocess.run(["mount", "-o", f"remount,bind,{mode}", disk], check=True)


def test_the_disk_fills_under_a_running_daemon(disk, repo, tmp_path):
    log = ClaudeLog(tmp_path, repo).user("Fix the cart")
    with McpClient(cwd=repo) as client:
        client.call("remember", facts=["We deploy on Fridays"])
        fill(disk)
        assert "disk is full" in client.refusal("remember", facts=["Logs go to Loki " + "and on " * 4000])
        assert "Fridays" in client.call("search", query="deploy")

        start = fire(log.payload("SessionStart"))
        assert RULE in injected(start) and "No space left" in start["systemMessage"]
        cursor = log.payload("beforeSubmitPrompt", prompt="Should you always answer briefly?", conversation_id="c")
        assert fire(cursor)["continue"] is True
        stop = run("hook", input=log.payload("Stop"))
        assert (stop.returncode, stop.stdout, "No space left" in stop.stderr) == (0, "", True)
        assert "No space left" in run("doctor").stdout

        (disk / "ballast").unlink()
        client.call("remember", facts=["Builds use Bazel"])
        assert fire(log.user("Now the checkout").payload("Stop")) == {}
    with Memory.open(disk, cwd=repo) as memory:
        eventually(lambda: texts(memory, "turn") == ["Fix the cart", "Now the checkout"])
        assert texts(memory, "fact") == [RULE, "We deploy on Fridays", "Builds use Bazel"]
        assert memory.context.db.check() == []


@pytest.mark.parametrize(
    ("fault", "cause", "remedy"), [("full", "No space left", "space"), ("ro", "Read-only", "writ")]
)
def test_nothing_can_be_written_from_the_start(disk, repo, tmp_path, fault, cause, remedy):
    log = ClaudeLog(tmp_path, repo).user("Fix the cart")
    fill(disk) if fault == "full" else remount(disk, "ro")
    started = run("daemon", "start")
    assert (started.returncode, cause in started.stderr, "Traceback" in started.stderr) == (1, True, False)
    assert link.status(str(disk)) is None
    assert remedy in fire(log.payload("SessionStart"))["systemMessage"]
    stop = run("hook", input=log.payload("Stop"))
    assert (stop.returncode, stop.stdout, cause in stop.stderr) == (0, "", True)
    with McpClient(cwd=repo) as client:
        assert remedy in client.refusal("remember", facts=["Logs go to Loki"])
        (disk / "ballast").unlink() if fault == "full" else remount(disk, "rw")
        client.call("remember", facts=["Builds use Bazel"])
    assert fire(log.payload("Stop")) == {}
    with Memory.open(disk, cwd=repo) as memory:
        assert eventually(lambda: texts(memory, "turn")) == ["Fix the cart"]
        assert texts(memory, "fact") == [RULE, "Builds use Bazel"]
