"""What hooks, relays and the daemon say when the store fails them, and that nothing they acknowledged is lost."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from conversations import ClaudeLog, texts
from e2e import isolation
from processes import McpClient, eventually, fire, injected, run

from keptwell import Memory, link
from keptwell.store import migrations


def set_format(home, number):
    with closing(apsw.Connection(str(home / "keptwell.db"))) as connection:
        connection.set_busy_timeout(60_000)
        connection.pragma("user_version", number)


@pytest.fixture
def saved(home, repo):
    with Memory.open(home, cwd=repo) as memory:
        memory.remember("Always answer briefly")
        memory.wait()


@pytest.mark.parametrize("no_daemon", ["0", "1"])
def test_a_newer_store_is_left_alone_and_an_upgrade_is_asked_for(home, repo, tmp_path, saved, monkeypatch, no_daemon):
    monkeypatch.setenv("KEPTWELL_NO_DAEMON", no_daemon)
    set_format(home, migrations.latest() + 1)
    before, log = (home / "keptwell.db").read_bytes(), ClaudeLog(tmp_path, repo).user("Fix the cart")
    assert "Upgrade Keptwell" in fire(log.payload("SessionStart"))["systemMessage"]
    assert fire(log.payload("Stop")) == {}
    with McpClient(cwd=repo) as client:
        assert "Upgrade Keptwell" in client.refusal("remember", facts=["Logs go to Loki"])
    link.stop(str(home))
    assert (home / "keptwell.db").read_bytes() == before

    set_format(home, migrations.latest())
    with Memory.open(home, cwd=repo) as memory:
        memory.wait()
        assert (texts(memory, "fact"), texts(memory, "turn")) == (["Always answer briefly"], ["Fix the cart"])


def test_a_store_migrated_under_the_daemon_is_still_read_and_the_user_is_told(home, repo, tmp_path, saved):
    log = ClaudeLog(tmp_path, repo).user("Fix the cart")
    with McpClient(cwd=repo) as client:
        client.call("status")
        set_format(home, migrations.latest() + 1)
        assert "Upgrade Keptwell" in client.refusal("remember", facts=["Logs go to Loki"])
    assert fire(log.payload("Stop")) == {}
    eventually(lambda: "Upgrade Keptwell" in fire(log.payload("SessionStart")).get("systemMessage", ""))
    assert "briefly" in injected(fire(log.payload("SessionStart")))
    set_format(home, migrations.latest())
    eventually(lambda: "systemMessage" not in fire(log.payload("SessionStart")))
    with Memory.open(home, cwd=repo) as memory:
        assert eventually(lambda: texts(memory, "turn")) == ["Fix the cart"]


def test_a_damaged_store_is_named_everywhere_and_a_copy_brings_all_back(home, repo, tmp_path, saved):
    database, log = home / "keptwell.db", ClaudeLog(tmp_path, repo).user("Fix the cart")
    copy = shutil.copy(database, tmp_path / "copy.db")
    with database.open("r+b") as file:
        file.seek(100)
        file.write(b"\xff" * 20_000)
    started = run("daemon", "start")
    assert (started.returncode, "damaged" in started.stderr, "Traceback" in started.stderr) == (1, True, False)
    assert "damaged" in fire(log.payload("SessionStart"))["systemMessage"]
    assert fire(log.payload("Stop")) == {}
    with McpClient(cwd=repo) as client:
        assert "damaged" in client.refusal("remember", facts=["Logs go to Loki"])
        link.stop(str(home))
        shutil.copy(copy, database)
        assert "briefly" in client.call("search", query="answer briefly")
        eventually(lambda: "Fix the cart" in client.call("search", query="cart"))


def test_a_full_disk_and_a_read_only_home(tmp_path):
    if not isolation.is_possible():
        pytest.skip("needs Linux namespaces, to mount a small disk")
    scenarios = Path(__file__).with_name("bad_disks.py")
    inside = [sys.executable, "-m", "pytest", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 't'}"]
    argv = isolation.command(*inside, str(scenarios))
    plain = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(argv, env=plain, capture_output=True, encoding="utf-8", errors="replace", timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
