"""`keptwell mcp` as a process. Each takes seconds to start, so a test checks all that one server can show."""

import json

from keptwell import Memory

NOISY_MODEL = """
import os
from keptwell.models.embedder import LocalEmbedder
embed = LocalEmbedder.embed
def noisy(*arguments, **options):
    print("loading from Python")
    os.write(1, b"loading from C\\n")
    return embed(*arguments, **options)
LocalEmbedder.embed = noisy
"""
ENDLESS_MODEL = """
import threading
from keptwell.models.registry import Models
Models.embedder = lambda self: threading.Event().wait()
"""


def call(number, name, arguments):
    return (
        f'{{"jsonrpc":"2.0","id":{number},"method":"tools/call","params":{{"name":"{name}","arguments":{arguments}}}}}'
    )


def test_one_conversation_saves_and_the_next_gets_the_current_fact(spawn, embedding_model):
    first = spawn()
    first.call("remember", facts=["we use npm"])
    second = spawn("--tools", "distill,remember")
    assert "supersedes 1" in second.call("remember", facts=["we switched from npm to pnpm"])
    reply = first.call("search", query="which package manager do we use?")
    assert "[2] we switched from npm to pnpm" in reply and "we use npm" not in reply


def test_output_is_only_the_protocol_in_utf8_and_the_session_closes_with_the_connection(wire, home, embedding_model):
    lines = [
        call(1, "remember", '{"facts":["le café 数据库"]}'),
        call(2, "search", r'{"query":"a \ud83d"}'),  # A lone surrogate is answered, and the server goes on.
        call(3, "remember", r'{"facts":["a \ud83d"]}'),
        call(4, "search", '{"query":"数据库"}'),
    ]
    written = wire(lines, NOISY_MODEL, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0", PYTHONIOENCODING="ascii")
    messages = [json.loads(line) for line in written.decode("utf-8").splitlines()]
    assert [message["id"] for message in messages] == [0, 1, 2, 3, 4]
    assert "le café 数据库" in messages[4]["result"]["content"][0]["text"]
    with Memory.open(home) as memory:
        assert [pod.status for pod in memory.pods.list(type="session", status="all")] == ["archived"]


def test_core_is_listed_in_under_8000_bytes_while_the_model_loads(wire):
    listing = wire(['{"jsonrpc":"2.0","id":1,"method":"tools/list"}'], ENDLESS_MODEL).splitlines()[1]
    assert len(json.loads(listing)["result"]["tools"]) == 10
    assert len(json.dumps(json.loads(listing))) < 8_000


def test_replies_say_that_the_store_is_damaged_or_there_is_no_model_or_no_project(spawn, tmp_path, user_home, home):
    home.mkdir()
    (home / "keptwell.db").write_bytes(b"not a database" * 100)
    agent = spawn("--tools", "core,store", cwd=user_home, HF_HUB_CACHE=str(tmp_path / "empty"), HF_HUB_OFFLINE="1")
    assert "search" in agent.tools() and "damaged" in agent.call("search", failing=True, query="anything")
    (home / "keptwell.db").unlink()
    assert "Keyword search only" in agent.call("remember", facts=["We use pnpm"])
    reply = agent.call("search", query="pnpm")
    assert "[1] We use pnpm" in reply and "Keyword search only" in reply
    assert "keyword only" in agent.call("status")
    assert "Project: shop" in agent.call("store", content="The walrus sleeps", project="shop")
    assert "Unfiled" in agent.call("store", content="The otter swims")
