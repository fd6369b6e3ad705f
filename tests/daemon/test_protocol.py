import json

import pytest
from processes import PATIENCE, McpClient

SLOW_FILES = """
import time
from keptwell.sources import write
store = write.store
write.store = lambda *arguments: time.sleep(0.1) or store(*arguments)
"""
# Each line, and the id and error code of its answer.
MALFORMED = [
    (b"hello", None, -32700),
    (b'{"jsonrpc":"2.0","id":4,"meth', None, -32700),
    (b"[" * 100_000, None, -32700),
    (b'[{"jsonrpc":"2.0","id":4,"method":"ping"}]', None, -32600),
    (b"7", None, -32600),
    (b'{"jsonrpc":"2.0","id":"a"}', "a", -32600),
    (b'{"id":5,"method":"ping"}', 5, -32600),
    (b'{"jsonrpc":"2.0","id":6,"method":"ping","params":[]}', 6, -32600),
    (b'{"jsonrpc":"2.0","id":{},"method":"ping"}', None, -32600),
    (b'{"jsonrpc":"2.0","id":7,"method":"tools/unheard-of"}', 7, -32601),
    (b'{"jsonrpc":"2.0","id":8,"method":"tools/call","params":{"name":"serch"}}', 8, -32602),
    (b'{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":3}}', 9, -32602),
    (b'{"jsonrpc":"2.0","id":10,"method":"prompts/get","params":{"name":"a"}}', 10, -32602),
    (b'{"jsonrpc":"2.0","id":11,"method":"resources/read","params":{"uri":"a://b"}}', 11, -32002),
]


def answer(client, line=None):
    if line:
        client.process.stdin.write(line + b"\n")
        client.process.stdin.flush()
    return json.loads(client.lines.get(timeout=PATIENCE))


@pytest.mark.parametrize("no_daemon", ["0", "1"])
def test_every_request_gets_the_answer_that_the_specification_gives(repo, warm_home, monkeypatch, no_daemon):
    monkeypatch.setenv("KEPTWELL_NO_DAEMON", no_daemon)
    with McpClient(cwd=repo) as client:
        replies = [answer(client, line) for line, _, _ in MALFORMED]
        assert [(each["id"], each["error"]["code"]) for each in replies] == [each[1:] for each in MALFORMED]
        for unanswered in ({"requestId": 99}, {"requestId": []}, []):
            client.send(method="notifications/cancelled", params=unanswered)
        client.send(id=99, result=None)
        assert client.ask("resources/templates/list")["result"] == {"resourceTemplates": []}
        client.call("remember", facts=["The logo is a \ud83d\0walrus"])
        assert "The logo is a \ufffd walrus" in client.call("search", query="walrus \udc00")


def test_a_long_call_reports_progress_and_stops_when_it_is_cancelled(repo, patch_daemon):
    patch_daemon(SLOW_FILES)
    for number in range(300):
        (repo / f"{number}.txt").write_text(f"file {number}")
    with McpClient(cwd=repo) as client:
        call = {"name": "ingest", "arguments": {"filePath": ".", "wait": True}, "_meta": {"progressToken": "t"}}
        client.send(id="long", method="tools/call", params=call)
        reports = [answer(client)["params"] for _ in range(3)]
        assert {each["progressToken"] for each in reports} == {"t"} and reports[-1]["message"].endswith(".txt")
        assert reports[0]["progress"] < reports[1]["progress"] < reports[2]["progress"]
        client.send(method="notifications/cancelled", params={"requestId": "long"})
        client.send(id="next", method="ping")
        while "method" in (message := answer(client)):
            pass
        assert message["id"] == "next"
    assert not any(b'"long"' in line for line in client.lines.queue)
