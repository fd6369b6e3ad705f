"""How `solve` routes tasks with no language model. A wrong HIT runs a skill that should not have run."""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.scratch import scratch_memory
from keptwell import Memory


def install(memory: Memory, signature: str, skill: dict[str, Any]) -> None:
    """The skill does nothing, and fails outside its example, so that routing learns nothing from earlier tasks."""
    source = "\n".join(f"{number}. {rule}" for number, rule in enumerate(skill["rules"], 1))
    rules = [f"r{number}" for number in range(1, len(skill["rules"]) + 1)]
    ir = {
        "signature": signature,
        "intent": skill["intent"],
        "steps": [
            {"id": "idle", "kind": "check", "rules": rules, "that": "not task", "message": "Routed."},
            {"id": "done", "kind": "return", "summary": "Done."},
        ],
        "examples": [{"assertions": ["summary == 'Done.'"]}],
    }
    if files := skill.get("writes"):
        ir |= {"deliverables": files, "capabilities": {"write": files}}
        ir["steps"].insert(1, {"id": "write", "kind": "code", "rules": rules, "code": f"write_text({files[0]!r}, '')"})
    compiled = memory.skills.learn(source, ir)
    assert compiled.skill, compiled.diagnostics


def measure(memory: Memory, labels: dict[str, Any], split: str) -> dict[str, Counter[str]]:
    cases = [("unrelated", None, task) for task in labels["unrelated"][split]]
    for signature, skill in labels["skills"].items():
        if skill["split"] == split:
            cases += [(label, signature, task) for label in ("same", "more") for task in skill[label]]
    counts: dict[str, Counter[str]] = {label: Counter() for label in ("same", "more", "unrelated")}
    for label, signature, task in cases:
        solved = memory.skills.solve(task)
        elsewhere = label == "same" and solved.signature not in (None, signature)
        counts[label][f"{solved.route} on another skill" if elsewhere else solved.route] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="benchmarks/labels/routing.json")
    parser.add_argument("--recall-mode", default="hybrid")
    arguments = parser.parse_args()
    labels = json.loads(arguments.data.read_bytes())
    with scratch_memory(recall_mode=arguments.recall_mode) as memory:
        for signature, skill in labels["skills"].items():
            install(memory, signature, skill)
        for split in ("dev", "holdout"):
            for label, routes in measure(memory, labels, split).items():
                print(f"{split:8}{label:10}of {routes.total():2}: {dict(sorted(routes.items()))}")


if __name__ == "__main__":
    main()
