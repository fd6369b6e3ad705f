"""Does a prompt bring the facts that it needs, and nothing when it needs none?"""

import json
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.control import Fts5
from benchmarks.labelled import HALVES, parser_for
from benchmarks.scratch import scratch_memory
from keptwell import Memory, Turn

Injector = Callable[[str], list[int | None]]
"""From a prompt to the labels' ids of what is injected; None for anything that is not a labelled fact."""


def measure(prompts: list[dict[str, Any]], inject: Injector) -> tuple[float, float, float]:
    """The share of needy prompts served, the share of the others left alone, and the mean number of facts."""
    given = [(set(prompt["relevant"]), inject(prompt["text"])) for prompt in prompts]
    served = mean(not wanted.isdisjoint(found) for wanted, found in given if wanted)
    silent = mean(not found for wanted, found in given if not wanted)
    return served, silent, mean(len(found) for _, found in given)


def injectors(memory: Memory, facts: list[dict[str, Any]]) -> dict[str, Injector]:
    labels = {memory.remember(fact["text"]).id: fact["id"] for fact in facts}
    memory.wait()
    control = Fts5(fact["text"] for fact in facts)
    return {
        "FTS5 control": lambda prompt: [facts[place]["id"] for place in control.search(prompt, 3)],
        "Keptwell": lambda prompt: [labels.get(hit.id) for hit in memory.context_for(prompt)],
    }


def main() -> None:
    parser = parser_for("injection.json", __doc__)
    parser.add_argument("--conversations", type=Path, help="DevMemBench's sessions.json, stored in another project")
    parser.add_argument("--repository", type=Path, help="a folder to ingest into the same project")
    options = parser.parse_args()
    data = json.loads(options.data.read_text("utf-8"))
    with scratch_memory(recall_mode=options.recall_mode) as memory:
        for number, session in enumerate(
            json.loads(options.conversations.read_bytes()) if options.conversations else ()
        ):
            turns = [Turn(message["role"], message["content"]) for message in session["messages"]]
            memory.using(project="elsewhere").add_turns(f"session-{number}", turns)
        if options.repository:
            memory.ingest(options.repository)
        for name, inject in injectors(memory, data["facts"]).items():
            served, silent, size = measure(data["prompts"][HALVES[options.rows]], inject)
            print(f"{name:16} served {served:.2f}   silent {silent:.2f}   facts a prompt {size:.2f}")


if __name__ == "__main__":
    main()
