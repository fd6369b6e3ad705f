import json
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import httpx2
import psutil
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from procedures import coded, learn
from processes import PATIENCE, McpClient, eventually

import keptwell
from keptwell import Memory, link

INFO = {"name": "test", "version": "1"}
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": INFO},
}


def post(url, **headers):
    headers["Accept"] = "application/json, text/event-stream"
    return httpx2.post(url, json=INITIALIZE, headers=headers, trust_env=False, timeout=30).status_code


def talk(url, token, *calls):
    async def converse():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=PATIENCE) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            tools = [tool.name for tool in (await client.list_tools()).tools]
            return tools, [(await client.call_tool(*call)).content[0].text for call in calls]

    return anyio.run(converse)


@pytest.fixture
def opened(warm_home):
    return link.ask(str(warm_home), "http", timeout=60, port=0)


def test_it_serves_the_same_tools_to_local_callers_with_the_token(warm_home, repo, monkeypatch):
    monkeypatch.chdir(repo)
    opened = link.ask(str(warm_home), "http", timeout=60, port=0)
    url, token = opened["url"], link.http_token(str(warm_home))
    bearer = f"Bearer {token}"
    assert {each.laddr.ip for each in psutil.Process(opened["pid"]).net_connections("inet")} == {"127.0.0.1"}
    assert post(url) == post(url, Authorization="Bearer wrong") == post(url, Authorization=token) == 401
    assert post(url, Authorization=bearer, Origin="https://example.test") == 403
    assert post(url, Authorization=bearer, Origin="http://localhost.example.test") == 403
    assert post(url, Authorization=bearer, Host="example.test") == post(opened["origin"], Host="example.test") == 421
    assert post(url, Authorization=bearer, Origin=opened["origin"]) == 200
    assert post(f"{url}?tools=nonsense", Authorization=bearer) == 400

    calls = [("remember", {"facts": ["Logs go to Loki"]}), ("remember", {"facts": ["We use Go"], "cwd": str(repo)})]
    tools, (homeless, placed) = talk(url, token, *calls)
    assert "unfiled" in homeless.lower()
    assert "shop" in placed
    assert talk(f"{url}?tools=search", token)[0] == ["search"]
    with McpClient() as stdio:
        assert stdio.tools() == tools


def test_a_call_with_cwd_reaches_the_skill_of_a_repository(opened, repo):
    with Memory.open(cwd=repo) as memory:
        learn(memory, coded("greet", "result = 'hello'"))
        memory.skills.share("greet")
    calls = [("use_skill", {"signature": "greet"}), ("use_skill", {"signature": "greet", "cwd": str(repo)})]
    tools, (elsewhere, there) = talk(f"{opened['url']}?tools=skills", opened["token"], *calls)
    assert "skill_greet" not in tools
    assert "no skill 'greet' here" in elsewhere
    assert "Finished. hello" in there


def test_each_session_is_offered_the_skills_of_the_folder_that_it_named(opened, repo):
    with Memory.open(cwd=repo) as memory:
        learn(memory, coded("greet", "result = 'hello'"))
    headers = {"Authorization": f"Bearer {opened['token']}", "Accept": "application/json, text/event-stream"}
    here = {"cwd": str(repo)}
    with httpx2.Client(headers=headers, trust_env=False, timeout=PATIENCE) as http:

        def ask(session, method, **params):
            message = {"jsonrpc": "2.0", "id": 2, "method": method, "params": params}
            return http.post(opened["url"], json=message, headers={"mcp-session-id": session}).text

        mine, other = (http.post(opened["url"], json=INITIALIZE).headers["mcp-session-id"] for _ in range(2))
        assert "skill_greet" not in ask(mine, "tools/list") + ask(other, "tools/list")
        assert "tools/list_changed" in ask(mine, "tools/call", name="prime", arguments=here)
        assert "tools/list_changed" not in ask(mine, "tools/call", name="status") + ask(
            other, "tools/call", name="status"
        )
        assert "skill_greet" in ask(mine, "tools/list") and "skill_greet" not in ask(other, "tools/list")
        assert "Unknown tool" in ask(mine, "tools/call", name="skill_greet")
        assert "Finished. hello" in ask(mine, "tools/call", name="skill_greet", arguments=here)

    talk(opened["url"], opened["token"], ("prime", here))  # the modern protocol has no session to remember it for
    assert "skill_greet" not in talk(opened["url"], opened["token"])[0]


def test_a_posted_message_is_read_as_one_on_stdio_is(opened):
    headers = {"Authorization": f"Bearer {opened['token']}", "Accept": "application/json, text/event-stream"}
    with httpx2.Client(headers=headers | {"Content-Type": "application/json"}, trust_env=False, timeout=30) as http:
        assert http.post(opened["url"], content="hello").json()["error"]["code"] == -32700
        refusal = http.post(opened["url"], content='{"id": 4}').json()
        assert (refusal["id"], refusal["error"]["code"]) == (4, -32600)
        halved = json.dumps(INITIALIZE).replace('"test"', '"a \\ud83d"')
        assert '"serverInfo"' in http.post(opened["url"], content=halved).text


def test_a_link_does_not_let_a_caller_read_outside_its_project(opened, repo, tmp_path):
    (tmp_path / "outside.md").write_text("The walrus sleeps")
    (repo / "inside.md").symlink_to(tmp_path / "outside.md")
    here = {"cwd": str(repo)}
    calls = [("ingest", {"filePath": "inside.md", **here}), ("search", {"query": "walrus", **here})]
    _, (refusal, found) = talk(opened["url"], opened["token"], *calls)
    assert "allowed_folders" in refusal
    assert "sleeps" not in found


def test_calls_under_way_are_answered_while_a_successor_serves_the_rest(home, repo, gone, short_grace, monkeypatch):
    monkeypatch.setenv("KEPTWELL_BUSY_SECONDS", str(PATIENCE))
    opened = link.ask(str(home), "http", start=True, timeout=60, port=0)
    old = psutil.Process(opened["pid"])
    with Memory.open(home, cwd=repo) as store, McpClient(cwd=repo) as stdio, ThreadPoolExecutor() as pool:
        first, second = (str(store.remember(text).id) for text in ("We deploy on Fridays", "Logs go to Loki"))
        with store.context.db.transaction():
            on_stdio = pool.submit(stdio.call, "update_memory", id=first, content="We deploy on Mondays")
            call = ("update_memory", {"id": second, "content": "Logs go to Splunk"})
            on_http = pool.submit(talk, opened["url"], opened["token"], call)
            eventually(lambda: link.status(str(home))["calls"] == 2)
            old.terminate()
            eventually(lambda: link.status(str(home)) is None)
            link.ask(str(home), "wake", start=True, timeout=60)
            assert eventually(lambda: link.status(str(home))["url"]) == opened["url"]
            assert psutil.wait_procs([old], timeout=short_grace + 1) == ([], [old])
        assert on_stdio.result() and on_http.result()
        assert {record.text for record in store.recent()} == {"We deploy on Mondays", "Logs go to Splunk"}
        gone(old)


def test_after_an_upgrade_the_port_returns_with_no_client_to_start_the_daemon(home, tmp_path, gone, monkeypatch):
    copy = shutil.copytree(Path(keptwell.__file__).parent, tmp_path / "site" / "keptwell")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    opened = link.ask(str(home), "http", start=True, timeout=60, port=0)
    old = psutil.Process(opened["pid"])
    os.utime(copy / "__init__.py", (0, 0))
    gone(old)
    assert eventually(lambda: link.status(str(home))["url"]) == opened["url"]


def test_the_port_returns_after_a_crash_but_not_after_a_stop(home, daemon, gone):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(link.LinkError, match="--port"):
        link.ask(str(home), "http", port=taken.getsockname()[1], timeout=60)
    url = link.ask(str(home), "http", port=0)["url"]
    daemon.kill()
    gone(daemon)
    with McpClient() as client:  # The new daemon loads what the port needs and what this needs at the same time.
        assert "search" in client.tools() and link.status(str(home))["clients"] == 1
    assert eventually(lambda: link.status(str(home))["url"]) == url
    assert post(url) == 401 and "Error" not in (home / "daemon.log").read_text()
    link.stop(str(home))
    assert link.ask(str(home), "wake", start=True, timeout=60, ready=True)["url"] is None
