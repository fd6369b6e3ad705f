import json
import marshal
import os
import shutil
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from processes import KEPTWELL, McpClient, eventually, fire, run

import keptwell
from keptwell import StoreError, link
from keptwell.daemon import listener
from keptwell.daemon.server import Daemon
from keptwell.daemon.services import Service
from keptwell.settings import Settings

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets and process groups")

# A client that starts a session, leaves the pipe open in another child, and waits to be killed.
CLIENT = """
import subprocess, sys
relay = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
relay.stdout.readline()
print(relay.pid, flush=True)
relay.wait()
"""
START = json.dumps({"hook_event_name": "SessionStart"})  # Its answer comes once the store is open.
PING = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'


@posix
def test_start_status_stop_with_a_private_socket_and_no_port(home, gone):
    assert json.loads(run("daemon", "status", "--json").stdout) == {"running": False}
    started = json.loads(run("daemon", "start", "--json").stdout)
    process = psutil.Process(started["pid"])
    assert started["url"] is None
    assert process.net_connections("inet") == []
    assert [stat.S_IMODE(path.stat().st_mode) for path in (home, home / "run")] == [0o700, 0o700]
    assert "Stopped" in run("daemon", "stop").stdout
    assert link.status(str(home)) is None
    gone(process)


def test_callers_that_race_to_start_it_share_one(home):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: link.ask(str(home), "wake", start=True, timeout=60), range(4)))
    assert len({reply["pid"] for reply in replies}) == 1


@posix
def test_ended_sessions_leave_only_the_daemon_which_then_exits(home, repo, daemon, gone, monkeypatch):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": repo}
    closed = [subprocess.Popen([*KEPTWELL, "mcp"], **pipes) for _ in range(15)]
    killed = [subprocess.Popen([sys.executable, "-c", CLIENT, *KEPTWELL, "mcp"], **pipes) for _ in range(15)]
    for relay in closed:
        assert json.loads(relay.communicate(PING)[0])["id"] == 1
    orphans = []
    for client in killed:
        client.stdin.write(PING)
        client.stdin.flush()
        orphans.append(psutil.Process(int(client.stdout.readline())))
        client.kill()
    assert all(map(gone, orphans))
    for client in killed:
        client.communicate()
    eventually(lambda: link.status(str(home))["clients"] == 0)
    monkeypatch.setenv("KEPTWELL_IDLE_MINUTES", "0.001")
    assert link.ask(str(home), "wake")["pid"] == daemon.pid
    gone(daemon)


def test_it_makes_way_for_a_newer_caller_and_serves_an_older_one(home, daemon, gone):
    assert link.ask(str(home), "wake", version="0.0.1")["pid"] == daemon.pid
    with pytest.raises(link.NotRunning):
        link.ask(str(home), "wake", version="99.0.0")
    gone(daemon)


@posix
def test_it_lets_go_of_a_store_that_was_replaced(home, daemon, gone):
    assert fire(START) == {}
    shutil.copy(home / "keptwell.db", home / "backup.db")
    (home / "backup.db").replace(home / "keptwell.db")
    gone(daemon)


@posix
def test_nothing_is_saved_to_a_file_that_was_deleted(home):
    service = Service(Settings.load(home))
    service.memory()
    (home / "keptwell.db").unlink()
    with pytest.raises(StoreError, match="replaced or deleted"):
        service.memory()
    service.close()


@posix
def test_a_suspended_client_does_not_keep_it_from_stopping(home, repo, short_grace, daemon, gone):
    with McpClient(cwd=repo) as client:
        relay = psutil.Process(client.process.pid)
        relay.suspend()
        try:
            daemon.terminate()
            gone(daemon)
        finally:
            relay.resume()
        assert "search" in client.tools()


def test_a_reinstall_replaces_it_under_a_connected_client(home, repo, tmp_path, gone):
    copy = shutil.copytree(Path(keptwell.__file__).parent, tmp_path / "site" / "keptwell")
    with McpClient(cwd=repo, env=os.environ | {"PYTHONPATH": str(copy.parent)}) as client:
        client.call("remember", facts=["We deploy on Fridays"])
        old = psutil.Process(link.status(str(home))["pid"])
        os.utime(copy / "__init__.py", (0, 0))
        assert link.ask(str(home), "wake", start=True, timeout=60)["pid"] != old.pid
        gone(old)
        assert "Fridays" in client.call("search", query="deploy")


@posix
def test_a_long_home_works_and_deleting_it_ends_the_daemon(tmp_path, gone):
    home = tmp_path / ("Test User (é) " * 10)
    assert fire(START, env=os.environ | {"KEPTWELL_HOME": str(home)}) == {}
    process = psutil.Process(link.status(str(home))["pid"])
    socket_path = Path(marshal.loads((home / "run" / "address").read_bytes())["path"])
    shutil.rmtree(home, ignore_errors=True)
    gone(process)
    assert not socket_path.parent.exists()


def test_without_unix_sockets_only_readers_of_the_address_get_in(home, monkeypatch):
    monkeypatch.setattr(listener, "HAS_UNIX_SOCKETS", False)
    daemon = Daemon(home, listener.Listener.claim(home))
    thread = threading.Thread(target=daemon.serve, args=({"KEPTWELL_RECALL_MODE": "lexical"},))
    thread.start()
    try:
        assert link.status(str(home))["pid"] == os.getpid()
        address = marshal.loads((home / "run" / "address").read_bytes())
        for side in ("caller", "daemon"):
            (home / "copy" / "run").mkdir(parents=True, exist_ok=True)
            (home / "copy" / "run" / "address").write_bytes(marshal.dumps(address | {side: bytes(16)}))
            assert link.status(str(home / "copy")) is None
    finally:
        daemon.leave()
        thread.join()


@pytest.mark.parametrize("where", ["variable", "file"])
def test_no_daemon_means_none_is_started(home, monkeypatch, where):
    if where == "variable":
        monkeypatch.setenv("KEPTWELL_NO_DAEMON", "1")
    else:
        home.mkdir()
        (home / "config.toml").write_text("NO_DAEMON = true\n")
    assert link.wake(str(home)) is False
    with pytest.raises(link.NotRunning, match="no_daemon"):
        link.ask(str(home), "wake", start=True)
