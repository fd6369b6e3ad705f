"""Run the MCP conformance scenarios that apply to any server against the daemon's HTTP port.

    npm install --prefix /tmp/conformance @modelcontextprotocol/conformance@0.1.13
    python -m benchmarks.conformance /tmp/conformance

The suite cannot send a token, so it talks to a proxy that adds one and changes nothing else. Its other scenarios
need the fixture tools of its own example server.
"""

import argparse
import os
import re
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from keptwell import link

SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
)
REQUEST_LINE = re.compile(rb"(?:GET|POST|DELETE) /\S* HTTP/1\.1\r\n")


def token_proxy(port: int, token: str) -> socketserver.TCPServer:
    header = f"Authorization: Bearer {token}\r\n".encode()

    def pump(source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(REQUEST_LINE.sub(lambda line: line[0] + header, data))
            target.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as daemon:
                threading.Thread(target=pump, args=(self.request, daemon), daemon=True).start()
                pump(daemon, self.request)

    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    proxy.daemon_threads = True
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    return proxy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prefix", type=Path, help="the npm prefix that holds the suite")
    parser.add_argument("--scenario", action="append", help="run only this one; may be repeated")
    arguments, passed_on = parser.parse_known_args()
    suite, failed = arguments.prefix.absolute() / "node_modules" / ".bin" / "conformance", 0
    for name in [name for name in os.environ if name.startswith("KEPTWELL_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as home:
        try:
            opened = link.ask(home, "http", start=True, timeout=60, port=0)
            proxy = token_proxy(urlsplit(opened["url"]).port or 0, opened["token"])
            url = f"http://127.0.0.1:{proxy.server_address[1]}/mcp"
            for scenario in arguments.scenario or SCENARIOS:
                command = [suite, "server", "--url", url, "--scenario", scenario, *passed_on]
                done = subprocess.run(command, cwd=home, capture_output=True, encoding="utf-8", timeout=120)
                summary = re.search(r"Passed: [1-9].*", done.stdout)
                passed = summary and not done.returncode
                failed += not passed
                print(f"{scenario}: {summary[0] if passed else f'FAILED{os.linesep}{done.stdout}{done.stderr}'}")
        finally:
            link.stop(home)
    sys.exit(failed)


if __name__ == "__main__":
    main()
