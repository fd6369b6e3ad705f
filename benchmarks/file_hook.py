"""The whole process of the file hook with a warm daemon, beside `python -c pass`; and the cost of a Stop.

The episodes are made up. A tenth of them edit one file, and the hook is asked about that one, a rare one and one with
no history, each in a new session.
"""

import argparse
import json
import os
import random
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.scratch import scratch_memory
from benchmarks.warm import compare, filler, keptwell, timed, warm_daemon
from keptwell import Memory
from keptwell.capture.work import Work, save
from keptwell.hooks import payloads, respond

FILES = {"in a tenth of them": "src/app.py", "in a few": "src/part7.py", "in none": "src/new.py"}
RUNS = 40


def add_episodes(memory: Memory, count: int) -> None:
    chance, texts = random.Random(0), filler(6 * count)
    with memory.context.db.transaction():
        for number in range(count):
            at = datetime.now(UTC) - timedelta(hours=count - number)
            work = Work(uid=f"episode-{number:016x}", started=at, ended=at, asked=next(texts))
            work.reply = ". ".join(next(texts) for _ in range(5))
            work.add_keywords(work.reply, 300)
            for path in [f"src/part{chance.randrange(2000)}.py" for _ in range(3)] + ["src/app.py"] * (
                number % 10 == 0
            ):
                work.add_file(path, 1)
            save(memory.using(session=f"past-{number // 3}").context, work)


def file_hook(count: int) -> None:
    with warm_daemon([], 0, lambda memory: add_episodes(memory, count)):
        for name, path in FILES.items():
            hooks, baselines = [], []
            for run in range(RUNS):
                payload = {"hook_event_name": "PreToolUse", "session_id": f"s{run}", "cwd": str(Path.cwd())}
                payload |= {"tool_name": "Read", "tool_input": {"file_path": str(Path(path).resolve())}}
                elapsed, output = timed(*keptwell("hook"), stdin=json.dumps(payload))
                if bool(output) == (name == "in none"):
                    raise SystemExit(f"The hook's answer for {path} was {output!r}.")
                hooks.append(elapsed)
                baselines.append(timed(sys.executable, "-c", "pass")[0])
            compare(f"a file {name}", hooks, "python -c pass", baselines)


def stops(count: int) -> None:
    """Processor time from the hook's payload to the stored episode, with its vectors."""
    with scratch_memory() as memory:
        folder, texts, times = memory.context.cwd, filler(2 * count), []
        common = {"sessionId": "long", "cwd": str(folder)}
        stop = {"hook_event_name": "Stop", "session_id": "long", "cwd": str(folder)}
        for number in range(count):
            edit = {"type": "tool_use", "id": f"t{number}", "name": "Edit", "input": {"file_path": f"{number % 50}.py"}}
            rows = [
                ("user", f"Why is it that {next(texts)}?"),
                ("assistant", [edit]),
                ("user", [{"type": "tool_result", "tool_use_id": edit["id"]}]),
                ("assistant", next(texts)),
            ]
            with (folder / "long.jsonl").open("a") as log:
                for place, (role, content) in enumerate(rows):
                    row = {"type": role, "uuid": f"{number}-{place}", "timestamp": datetime.now(UTC).isoformat()}
                    print(json.dumps(common | row | {"message": {"content": content}}), file=log)
            began = time.process_time()
            if hook := payloads.read(json.dumps(stop | {"transcript_path": log.name}), "claude-code", None):
                respond.observe(memory.settings, hook, os.getpid())
            memory.wait()
            times.append(1000 * (time.process_time() - began))
        early, late = statistics.median(times[10:60]), statistics.median(times[-50:])
        print(f"A Stop: {early:.0f} ms at the start of a session, {late:.0f} ms after {count:,} turns")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--episodes", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=500)
    arguments = parser.parse_args()
    stops(arguments.turns)
    file_hook(arguments.episodes)


if __name__ == "__main__":
    main()
