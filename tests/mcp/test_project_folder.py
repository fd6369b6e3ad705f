"""A server that its client starts in the home folder, or at the root."""

import json
import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from procedures import coded, learn
from processes import PATIENCE, McpClient

from keptwell import link
from keptwell.hooks.client_process import ClientProcess
from keptwell.mcp.server import KeptwellServer

pytestmark = pytest.mark.usefixtures("keywords_only")
ABOUT = {"name": "editor", "version": "1"}
SAVE = {"name": "remember", "arguments": {"facts": ["We use pnpm"]}}


def test_cursor_names_its_folder_in_a_variable(spawn, repo, user_home):
    agent = spawn(cwd=user_home, WORKSPACE_FOLDER_PATHS=str(repo))
    assert agent.call("remember", facts=["We use pnpm"]).startswith("Project: shop.")


def test_a_projects_skills_are_listed_once_a_call_has_named_it(connect, memory, repo, user_home, make_repo):
    learn(memory, coded("greet", "result = 'hello'"))
    homeless, settled = (
        connect(KeptwellServer(partial(memory.using, cwd=each), "core")) for each in (user_home, make_repo("blog"))
    )
    assert "skill_greet" not in homeless.tools()
    for agent in (homeless, settled):
        agent.call("prime", cwd=str(repo))
    assert homeless.tools()["skill_greet"].input_schema["required"] == ["cwd"]
    assert "skill_greet" not in settled.tools()


def test_the_clients_hooks_tell_the_folder_until_they_have_seen_two(spawn, repo, home, tmp_path):
    agent, client = spawn(cwd=Path(repo.anchor)), ClientProcess(home, os.getpid())
    assert "pass its folder as cwd" in agent.call("prime")
    client.enter("first", str(repo))
    assert agent.call("remember", facts=["We use pnpm"]).startswith("Project: shop.")
    assert "as cwd" not in agent.call("search", query="pnpm")
    client.enter("second", str(tmp_path))
    assert agent.call("remember", facts=["We use bun"]).startswith("Unfiled")


@pytest.mark.parametrize("daemon", [False, True], ids=["alone", "daemon"])
def test_a_clients_one_root_is_the_project_and_no_other_is_guessed(repo, tmp_path, home, monkeypatch, request, daemon):
    """Speaks the protocol by hand, to choose its version and to answer wrongly."""
    if daemon:
        monkeypatch.delenv("KEPTWELL_NO_DAEMON")
        request.addfinalizer(lambda: link.stop(str(home)))
    one, several = ({"roots": [{"uri": each.as_uri()} for each in roots]} for roots in ([repo], [repo, tmp_path]))

    with McpClient(capabilities={"roots": {"listChanged": True}}) as client:
        assert save(client, error={"code": -32601, "message": "Method not found"}).startswith("Unfiled")
        assert save(client, result=several).startswith("Unfiled")
        assert save(client, result=one).startswith("Project: shop.")

    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {"roots": {}}, "clientInfo": ABOUT}
    call = SAVE | {"_meta": {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}}
    with ExitStack() as stack:
        stack.push(client := McpClient())  # This version has no handshake.
        [key] = client.ask("tools/call", **call)["result"]["inputRequests"]
        reply = client.ask("tools/call", **call, inputResponses={key: one})
        assert reply["result"]["content"][0]["text"].startswith("Project: shop.")


def save(client, **answer):
    """Say that the roots have changed, save a fact, and give this answer when the server asks for them."""
    client.send(method="notifications/roots/list_changed")
    client.ask("ping")
    client.send(id="save", method="tools/call", params=SAVE)
    client.send(id=json.loads(client.lines.get(timeout=PATIENCE))["id"], **answer)
    return json.loads(client.lines.get(timeout=PATIENCE))["result"]["content"][0]["text"]
