"""How `solve` routes tasks with no language model. A wrong run, or a run with a wrong input, does harm."""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from benchmarks.scratch import scratch_memory
from keptwell import Memory
from keptwell.skills.gates.flow import NAMED_FILE
from keptwell.skills.solve import route
from keptwell.skills.source import mandates

SAMPLES = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": []}


def as_skill(signature: str, skill: dict[str, Any], phrasings: bool = True) -> tuple[str, dict[str, Any]]:
    """Its source and IR. The skill only returns its inputs, and writes the files that it promises."""
    named = (found[1] for rule in skill["rules"] if (found := NAMED_FILE.search(rule)))
    inputs, files = skill.get("inputs", {}), list(dict.fromkeys([*skill.get("writes", []), *named]))
    source = "\n".join(f"{number}. {rule}" for number, rule in enumerate(skill["rules"], 1))
    code = [
        f"got = {{{', '.join(f'{name!r}: {name}' for name in inputs)}}}",
        *(f"write_text({each!r}, '')" for each in files),
    ]
    example = {name: each.get("enum", [each.get("minimum", SAMPLES[each["type"]])])[0] for name, each in inputs.items()}
    ir = {
        "signature": signature,
        "intent": skill["intent"],
        "phrasings": skill.get("phrasings", []) if phrasings else [],
        "inputs": inputs,
        "outputs": {"got": {"type": "object"}},
        "deliverables": files,
        "capabilities": {"read": skill.get("reads", []), "write": files},
        "steps": [
            {
                "id": "work",
                "kind": "code",
                "rules": [each.rule.id for each in mandates(source)],
                "code": "\n".join(code),
            },
            {"id": "done", "kind": "return", "outputs": {"got": "got"}, "summary": "Done."},
        ],
        "examples": [{"inputs": example, "assertions": ["summary == 'Done.'"]}],
    }
    return source, ir


def outcome(memory: Memory, case: dict[str, Any], skills: dict[str, Any]) -> str:
    solved = memory.skills.solve(case["task"])
    run = solved.run
    if run is None:
        return "offered" if solved.signature and solved.signature == case.get("skill") else "nothing run"
    if run.attempt:
        memory.forget(run.attempt)  # so that routing learns nothing from one task for the next
    if case["kind"] != "fair" or run.signature != case["skill"]:
        return "WRONG RUN"
    if run.question:
        return "inputs asked for"
    shapes = skills[run.signature].get("inputs", {})
    wanted = {name: each.get("default") for name, each in shapes.items()} | case.get("inputs", {})
    same = all(str(run.outputs["got"][name]).rstrip("/") == str(value).rstrip("/") for name, value in wanted.items())
    return "run at once" if same else "WRONG INPUT"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="files of benchmarks/labels/routing")
    parser.add_argument("--recall-mode", default="hybrid")
    parser.add_argument("--no-phrasings", action="store_true", help="install the skills without their phrasings")
    parser.add_argument("--misses", action="store_true", help="print each task that went wrong or did not run")
    arguments = parser.parse_args()
    for path in arguments.data:
        labels, counts = json.loads(path.read_bytes()), defaultdict[str, Counter[str]](Counter)
        with scratch_memory(recall_mode=arguments.recall_mode) as memory:
            for file in (memory.context.cwd / name for name in labels["files"]):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()
            for signature, skill in labels["skills"].items():
                compiled = memory.skills.learn(*as_skill(signature, skill, not arguments.no_phrasings))
                assert compiled.skill, compiled.diagnostics
                memory.skills.approve(signature)
            for case in labels["tasks"]:
                counts[case["kind"]][result := outcome(memory, case, labels["skills"])] += 1
                if arguments.misses and (result.isupper() or (case["kind"] == "fair" and result != "run at once")):
                    print(
                        f"  {result}: {case['task']} [{case.get('skill')}] {route(memory.context, case['task']).reason}"
                    )
        print(path.name)
        for kind, results in counts.items():
            print(f"  {kind:10}of {results.total():3}: {dict(results.most_common())}")


if __name__ == "__main__":
    main()
