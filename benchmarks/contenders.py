"""One system's part of the speed benchmark. It runs in that system's own environment, and times what it is asked to."""

import json
import sys
import time
from pathlib import Path

import psutil


class Keptwell:
    def __init__(self, folder: Path) -> None:
        from keptwell import Memory
        from keptwell.settings import Settings

        (project := folder / "project").mkdir()
        self._memory = Memory.open(cwd=project, settings=Settings.load(folder / "home", {}))

    def write(self, text: str) -> None:
        self._memory.remember(text)

    def write_turn(self, text: str) -> None:
        self._add_turns([text])

    def load_turns(self, texts: list[str]) -> None:
        self._add_turns(texts)
        self._memory.wait()

    def load_facts(self, texts: list[str]) -> None:
        self._memory.remember_all(texts)
        self._memory.wait()

    def search(self, query: str) -> None:
        self._memory.search(query, limit=10)

    def settle(self) -> None:
        self._memory.wait()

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
        self.load_facts([text])

    def load_facts(self, texts: list[str]) -> None:
        self._memory.add([{"role": "user", "content": text} for text in texts], user_id="user", infer=False)

    write_turn, load_turns = write, load_facts

    def search(self, query: str) -> None:
        self._memory.search(query, filters={"user_id": "user"}, top_k=10)

    def settle(self) -> None:
        """Nothing is left for later."""


def main() -> None:
    """Answer each line, an action and its inputs, with the milliseconds of each call and the resident megabytes."""
    system = {"keptwell": Keptwell, "mem0": Mem0}[sys.argv[1]](Path(sys.argv[2]))
    for line in sys.stdin:
        action, inputs = json.loads(line)
        times = []
        for each in inputs:
            start = time.perf_counter()
            getattr(system, action)(each)
            times.append((time.perf_counter() - start) * 1000)
        system.settle()
        print(json.dumps([times, psutil.Process().memory_info().rss / 1e6]), flush=True)


if __name__ == "__main__":
    main()
