"""Run Keptwell as its users' clients do: as processes."""

import json
import queue
import subprocess
import sys
import threading
import time

KEPTWELL = [sys.executable, "-m", "keptwell"]
PATIENCE = 60


def run(*arguments, **options):
    return subprocess.run([*KEPTWELL, *arguments], capture_output=True, encoding="utf-8", timeout=PATIENCE, **options)


def fire(payload, *arguments, **options):
    """Fire a hook, which must exit 0, and return its answer."""
    done = run("hook", *arguments, input=payload, **options)
    assert done.returncode == 0
    return json.loads(done.stdout or "{}")


def injected(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", answer.get("additional_context", ""))


def eventually(condition):
    """Wait for something in another process, which has no event to wait on."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class McpClient:
    """A bare stdio client, for what the SDK's would hide: the process, and each line."""

    def __init__(self, *arguments, capabilities=None, **options):
        command, self.capabilities = [*KEPTWELL, "mcp", *arguments], capabilities or {}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.lines, self.count = queue.Queue(), 0
        self.reader = threading.Thread(target=lambda: [self.lines.put(line) for line in self.process.stdout])
        self.reader.start()

    def __enter__(self):
        info = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities=self.capabilities, clientInfo=info)
        self.send(method="notifications/initialized")
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0
        self.reader.join()
        self.process.stdout.close()

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        reply = json.loads(self.lines.get(timeout=PATIENCE))
        assert reply["id"] == self.count
        return reply

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)["result"]
        assert not result["isError"], result
        return result["content"][0]["text"]

    def refusal(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)["result"]
        assert result["isError"], result
        return result["content"][0]["text"]

    def tools(self):
        return [tool["name"] for tool in self.ask("tools/list")["result"]["tools"]]
