import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

from keptwell.mcp.server import KeptwellServer


class Agent:
    """The SDK's own client, made synchronous."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def call(self, name, failing=False, **arguments):
        try:
            result = self._portal.call(self._client.call_tool, name, arguments)
        except MCPError as error:
            assert failing and error.error.message.startswith("Unknown tool")
            return error.error.message
        assert result.is_error is failing and result.structured_content is None, result.content
        return result.content[0].text

    def json(self, name, **arguments):
        return json.loads(self.call(name, **arguments))


@pytest.fixture
def connect():
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        yield lambda server: Agent(portal, stack.enter_context(portal.wrap_async_context_manager(Client(server))))


@pytest.fixture
def agent(connect, memory):
    return connect(KeptwellServer(lambda: memory, "all"))


@pytest.fixture
def spawn(connect, repo):
    """An agent that talks to `keptwell mcp` over stdio."""

    def start(*options, cwd=repo, **env):
        command = ["-m", "keptwell", "mcp", *options]
        return connect(StdioServerParameters(command=sys.executable, args=command, cwd=cwd, env=dict(os.environ) | env))

    return start


@pytest.fixture
def wire(repo):
    """Send raw lines to a server, one at a time, and return every byte that it wrote."""

    def exchange(lines, prelude="", **env):
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}
        opening = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
        code = f"{prelude}\nimport sys\nfrom keptwell.__main__ import main\nsys.argv[1:] = ['mcp']\nmain()"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", code], cwd=repo, env=os.environ | env, **pipes) as server:
            written = b""
            for line in (f'{opening}\n{{"jsonrpc":"2.0","method":"notifications/initialized"}}', *lines):
                server.stdin.write(line.encode() + b"\n")
                server.stdin.flush()
                written += server.stdout.readline()
            return written + server.communicate(timeout=60)[0]

    return exchange
