"""What `keptwell mcp` costs a client with a warm daemon: the time to its tools, and memory.

    python -m benchmarks.relay [--memories 1000]

The time is the median of whole processes, run in turn with the baseline. The memory is the resident size of the daemon
and all its relays, once each client has searched; pages that they share count once for each. A larger store flatters
that ratio.
"""

import argparse
import json
import subprocess
import sys
import time

import psutil

from benchmarks.warm import compare, keptwell, timed, warm_daemon

INITIALIZE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
OPENING = [
    {"id": 1, "method": "initialize", "params": INITIALIZE},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]
SEARCH = {"id": 3, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "billing retries"}}}


def connect(*messages: dict[str, object]) -> subprocess.Popen[str]:
    """Start a server, and see each request answered."""
    relay = subprocess.Popen(keptwell("mcp"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    for message in messages:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=relay.stdin, flush=True)
        if "id" in message:
            reply = json.loads(relay.stdout.readline())
            if "result" not in reply or reply["result"].get("isError"):
                raise SystemExit(f"{message['method']} failed: {reply}")
    return relay


def measure_start() -> None:
    starts, baselines = [], []
    for _ in range(9):
        start = time.perf_counter()
        relay = connect(*OPENING)
        starts.append(1000 * (time.perf_counter() - start))
        relay.communicate()
        baselines.append(timed(sys.executable, "-c", "import mcp")[0])
    compare("spawn to tools/list", starts, 'python -c "import mcp"', baselines)


def measure_memory(daemon: int) -> None:
    relays, totals = [], []
    for _ in range(5):
        relays.append(connect(*OPENING, SEARCH))
        processes = [daemon, *(relay.pid for relay in relays)]
        totals.append(sum(psutil.Process(pid).memory_info().rss for pid in processes) / 2**20)
    for relay in relays:
        relay.communicate()
    print(f"resident, daemon and relays: five clients {totals[-1]:.0f} MB, one {totals[0]:.0f} MB", end="")
    print(f", ratio {totals[-1] / totals[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--memories", type=int, default=1_000)
    with warm_daemon([], parser.parse_args().memories) as daemon:
        measure_memory(daemon)  # First, since clients that have left would add to the size with one.
        measure_start()


if __name__ == "__main__":
    main()
