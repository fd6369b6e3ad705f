"""The whole process of the prompt hook with a warm daemon, beside `python -c pass`.

    python -m benchmarks.hook DATA_PATH [--memories 10000]

DATA_PATH is the coding-memory folder. Its facts, and as many more as are needed made from a seeded grammar, are saved
in one project, so that all of them are in the hook's scope. Each of its prompts is sent through the launcher, in turn
with the baseline, and the medians are compared.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

from benchmarks.warm import compare, keptwell, timed, warm_daemon


def measure_hook(prompts: list[str], project: Path) -> None:
    hooks, baselines, served = [], [], 0
    for number, prompt in enumerate(prompts):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number // 10}", "cwd": str(project)}
        elapsed, output = timed(*keptwell("hook"), stdin=json.dumps(payload | {"prompt": prompt}))
        hooks.append(elapsed)
        served += bool(output)
        baselines.append(timed(sys.executable, "-c", "pass")[0])
    compare("prompt hook", hooks, "python -c pass", baselines)
    print(
        f"  p95 {statistics.quantiles(hooks, n=20)[-1]:.1f} ms; {served} of {len(prompts)} prompts were given memories"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--memories", type=int, default=10_000)
    arguments = parser.parse_args()
    data = json.loads((arguments.data / "injection.json").read_text(encoding="utf-8"))
    with warm_daemon([each["text"] for each in data["facts"]], arguments.memories):
        measure_hook([each["text"] for each in data["prompts"]], Path.cwd())


if __name__ == "__main__":
    main()
