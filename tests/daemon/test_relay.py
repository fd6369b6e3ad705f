import io
import json
import os
import queue
import socket
import subprocess
import sys
import threading

import anyio
import psutil
import pytest
from conversations import ClaudeLog
from mcp import Client, StdioServerParameters
from procedures import coded, learn
from processes import KEPTWELL, McpClient, fire, injected

from keptwell import Memory, link
from keptwell.daemon.relay import Exchange, Upstream

HEAVY = {"typer", "rich", "mcp", "pydantic", "numpy", "apsw", "typing", "pathlib", "dataclasses", "subprocess"}
NOISY_MODEL = """
import os
from keptwell.models.embedder import LocalEmbedder
embed = LocalEmbedder.embed
def noisy(*arguments, **options):
    print("from Python", flush=True)
    os.write(1, b"from C")
    return embed(*arguments, **options)
LocalEmbedder.embed = noisy
"""
ENDLESS_MODEL = """
import threading
from keptwell.models.registry import Models
Models.embedder = lambda self: threading.Event().wait()
"""


def imported(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *arguments], input=b"{}", capture_output=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}


def test_each_client_has_its_own_folder_tools_session_and_settings(warm_home, make_repo):
    shop, blog = make_repo("shop"), make_repo("blog")
    elsewhere = os.environ | {"KEPTWELL_WORKSPACE": "work", "KEPTWELL_MCP_TOOLS": "remember"}
    with McpClient(cwd=shop) as first, McpClient("--tools=distill", cwd=blog) as second:
        with McpClient(cwd=shop, env=elsewhere) as third:
            assert third.tools() == ["remember"]
            third.call("remember", facts=["Invoices are due on Mondays"])
        assert "search_memory" in second.tools()
        first.call("remember", facts=["We deploy on Fridays"])
        assert "Fridays" not in second.call("search_memory", query="deploy")
        for session, fact in (("before-clear", "Logs go to Loki"), ("after-clear", "Builds use Bazel")):
            fire(json.dumps({"hook_event_name": "SessionStart", "session_id": session, "cwd": str(shop)}))
            first.call("remember", facts=[fact])
        bare = imported("-c", "import runpy")
        assert not (imported("-m", "keptwell", "mcp") - bare) & HEAVY
        assert not (imported("-m", "keptwell", "hook") - bare) & {*HEAVY, "json", "re", "socket"}

    with Memory.open(cwd=shop) as memory:
        *named, unnamed = [record.session for record in memory.recent()]
        assert named == ["after-clear", "before-clear"]
        assert unnamed.startswith("session-")
        assert [record.text for record in memory.using(workspace="work").recent()] == ["Invoices are due on Mondays"]


@pytest.mark.skipif(sys.platform == "win32", reason="The program is a shell script.")
def test_a_skill_runs_the_programs_of_its_own_client(warm_home, repo, tmp_path):
    program = tmp_path / "toolchain" / "own-tool"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "from $VIRTUAL_ENV"\n')
    program.chmod(0o755)
    with Memory.open(cwd=repo) as memory:
        learn(memory, coded("job", "result = run(['own-tool'])['stdout']", commands=["own-tool"]))
        memory.skills.approve("job")
    own = {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}", "VIRTUAL_ENV": "the-shop"}
    with McpClient(cwd=repo, env=os.environ | own) as client:
        assert "from the-shop" in client.call("skill_job")


def test_a_client_outlives_a_stop_a_kill_and_a_daemon_that_cannot_return(home, repo, gone):
    with McpClient(cwd=repo) as client:
        client.call("remember", facts=["We deploy on Fridays"])
        assert link.stop(str(home))
        assert "Fridays" in client.call("search", query="deploy")
        (home / "config.toml").write_text("no_daemon = true\n")
        daemon = psutil.Process(link.status(str(home))["pid"])
        daemon.kill()
        gone(daemon)
        assert "Fridays" in client.call("search", query="deploy")
        assert link.status(str(home)) is None


def test_an_idle_client_or_its_death_never_holds_up_another(warm_home, repo):
    with McpClient(cwd=repo) as busy:
        idle = McpClient(cwd=repo).__enter__()
        idle.call("remember", facts=["We deploy on Fridays"])
        busy.call("remember", facts=["Logs go to Loki"])
        with idle.process:
            idle.process.kill()
            idle.reader.join()
        busy.call("remember", facts=["Builds use Bazel"])
    with Memory.open(cwd=repo) as memory:
        assert memory.count() == 3


def test_what_a_model_prints_reaches_no_client(home, repo, patch_daemon, embedding_model, monkeypatch):
    monkeypatch.delenv("KEPTWELL_RECALL_MODE")
    patch_daemon(NOISY_MODEL)
    with McpClient(cwd=repo) as client:  # It parses every line, as `fire` does.
        client.call("remember", facts=["We use pnpm"])
        assert "pnpm" in client.call("search", query="package manager")
    assert client.lines.empty()
    assert "pnpm" in injected(fire(json.dumps({"hook_event_name": "SessionStart", "cwd": str(repo)})))
    assert "from C" in (home / "daemon.log").read_text()


def test_tools_are_listed_and_hooks_end_while_the_model_loads(home, repo, tmp_path, patch_daemon, monkeypatch):
    monkeypatch.delenv("KEPTWELL_RECALL_MODE")
    patch_daemon(ENDLESS_MODEL)
    with McpClient(cwd=repo) as client:
        assert "search" in client.tools()
    log = ClaudeLog(tmp_path, repo).user("Fix the cart")
    assert fire(log.payload("Stop")) == {}
    monkeypatch.setenv("KEPTWELL_HOOK_SECONDS", "0.5")
    assert fire(log.payload("UserPromptSubmit", prompt="Which package manager do we use?")) == {}
    psutil.Process(link.status(str(home))["pid"]).kill()


def test_the_sdks_client_outlives_a_restart(warm_home, repo):
    async def talk():
        command = StdioServerParameters(
            command=KEPTWELL[0], args=[*KEPTWELL[1:], "mcp"], env=dict(os.environ), cwd=repo
        )
        async with Client(command) as client:
            await client.call_tool("remember", {"facts": ["We deploy on Fridays"]})
            assert link.stop(str(warm_home))
            return await client.call_tool("search", {"query": "deploy"})

    assert "Fridays" in anyio.run(talk).content[0].text


class Peer(link.Connection):
    def send(self, message):
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self):
        return json.loads(self.lines.readline())


class Bench:
    """A relay between a scripted client and scripted servers."""

    def __init__(self):
        self.input, self.output, self.servers, self.sockets = queue.Queue(), queue.Queue(), queue.Queue(), []
        sink = io.BytesIO()
        sink.write = lambda line: self.output.put(json.loads(line))
        exchange = Exchange(self.connect(), self.connect, sink)
        self.thread = threading.Thread(target=exchange.forward, args=(iter(self.input.get, None),), daemon=True)
        self.thread.start()

    def connect(self):
        near, far = map(Peer, socket.socketpair())
        far.socket.settimeout(30)
        self.sockets.append(far)
        self.servers.put(far)
        return Upstream(near.socket.sendall, near.lines, near.close, ["search"])

    def say(self, **message):
        self.input.put(json.dumps(message).encode())

    def hear(self):
        return self.output.get(timeout=30)


@pytest.fixture
def bench():
    made = Bench()
    yield made
    made.input.put(None)
    for each in made.sockets:
        each.close()
    made.thread.join()


def test_a_call_that_is_safe_to_repeat_is_repeated_once(bench):
    bench.say(id=1, method="tools/call", params={"name": "search"})
    for _ in range(2):
        server = bench.servers.get(timeout=30)
        assert server.receive()["id"] == 1
        server.close()
    assert "error" in bench.hear()


def test_another_call_is_failed_while_subscriptions_resume(bench):
    first = bench.servers.get()
    bench.say(id="listen", method="subscriptions/listen")
    bench.say(id=1, method="tools/call")
    assert [first.receive()["id"] for _ in range(2)] == ["listen", 1]
    first.close()
    assert "may or may not" in bench.hear()["error"]["message"]
    bench.say(id=2, method="tools/list")
    second = bench.servers.get(timeout=30)
    assert [second.receive()["id"] for _ in range(2)] == ["listen", 2]
    second.send({"id": 2, "result": "tools"})
    assert bench.hear()["result"] == "tools"


def test_a_daemon_that_says_goodbye_finishes_its_call(bench):
    server = bench.servers.get()
    bench.say(id=1, method="tools/call")
    server.receive()
    server.socket.sendall(b"\n")
    server.send({"id": 1, "result": "done"})
    assert bench.hear() == {"id": 1, "result": "done"}
    assert server.lines.read() == b""
