"""One system's part of the speed benchmark. It runs in that system's own environment: a workload in, figures out."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median

import psutil


class Keptwell:
    def __init__(self, folder: Path) -> None:
        from keptwell import Memory
        from keptwell.settings import Settings

        (project := folder / "project").mkdir()
        self._memory = Memory.open(cwd=project, settings=Settings.load(folder / "home", {}))
        self._memory.context.models.fetch_embedder()

    def write(self, text: str) -> None:
        self._memory.remember(text)

    def write_turn(self, text: str) -> None:
        self._add_turns([text])

    def load(self, texts: list[str]) -> None:
        self._add_turns(texts)
        self._memory.wait()

    def load_facts(self, texts: list[str]) -> None:
        self._memory.remember_all(texts)
        self._memory.wait()

    def search(self, query: str) -> None:
        self._memory.search(query, limit=10)

    def _add_turns(self, texts: list[str]) -> None:
        from keptwell import Turn

        self._memory.add_turns("talk", [Turn("user", text) for text in texts])


class Mem0:
    def __init__(self, folder: Path) -> None:
        from mem0 import Memory

        vectors = {"path": str(folder / "qdrant"), "embedding_model_dims": 384, "on_disk": True}
        self._memory = Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {"model": "sentence-transformers/all-MiniLM-L6-v2"}},
                "vector_store": {"provider": "qdrant", "config": vectors},
                "llm": {"provider": "openai", "config": {"api_key": "unused"}},
                "history_db_path": str(folder / "history.db"),
            }
        )

    def write(self, text: str) -> None:
        self.load([text])

    def load(self, texts: list[str]) -> None:
        self._memory.add([{"role": "user", "content": text} for text in texts], user_id="user", infer=False)

    write_turn, load_facts = write, load

    def search(self, query: str) -> None:
        self._memory.search(query, filters={"user_id": "user"}, top_k=10)


def timed(action: Callable, inputs: Iterable) -> list[float]:
    """Milliseconds for each call."""
    times = []
    for each in inputs:
        start = time.perf_counter()
        action(each)
        times.append((time.perf_counter() - start) * 1000)
    return times


def measure(system: Keptwell | Mem0, workload: dict) -> dict[str, float]:
    system.write("The first write loads the model.")
    [load] = timed(getattr(system, workload["method"]), [workload["texts"]])
    system.search("The first search reads the indexes.")
    search = median(timed(system.search, workload["questions"]))
    resident = psutil.Process().memory_info().rss / 1e6
    return {
        "load": load,
        "search": search,
        "memory": resident,
        "write": median(timed(system.write, workload["writes"][::2])),
        "turn": median(timed(system.write_turn, workload["writes"][1::2])),
    }


def main() -> None:
    contender = {"keptwell": Keptwell, "mem0": Mem0}[sys.argv[1]]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        print(json.dumps(measure(contender(Path(folder)), json.load(sys.stdin))))


if __name__ == "__main__":
    main()
