"""Run the language-model path against a real llama-server: text, a typed answer, embeddings, and a captured turn.

    python -m benchmarks.llama LLAMA_SERVER MODEL.gguf

This checks the wire and not the quality, so the smallest instruction-tuned model will do. It exits 1 if a step fails.
"""

import argparse
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchmarks.scratch import scratch_memory
from keptwell import Memory
from keptwell.capture.events import Message
from keptwell.capture.spool import Spool, SpoolEntry

TRIES = 4
"""A tiny model sometimes goes on until its context is full. The job then fails, is kept, and is tried again."""
SAID = "We decided to use Kysely for all database queries."


@dataclass
class Verdict:
    answer: Literal["yes", "no"]


@contextmanager
def llama_server(program: Path, model: Path, *options: str) -> Iterator[str]:
    """Give the model's name, as Keptwell's settings spell it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", model, "--host", "127.0.0.1", "--port", str(port), "-c", "1024", "-np", "1", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                if server.poll() is not None:
                    raise SystemExit(f"llama-server exited with status {server.returncode}.")
                time.sleep(0.2)
            yield f"openai:{model.stem}@http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_ready(port: int) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


def check_answers(memory: Memory) -> None:
    model = memory.context.models.small
    print("text:", repr(model.ask("Answer with one word.", "What is the capital of France?", str)[:80]))
    print("typed:", model.ask("Answer the question.", "Is Paris in France?", Verdict))


def check_capture(memory: Memory) -> None:
    turn = Message("1", "user", SAID)
    Spool(memory.settings).put(SpoolEntry(client="cursor", session="1", cwd=str(memory.context.cwd), events=[turn]))
    memory.capture.drain()
    if not memory.status().jobs["queued"]:
        raise SystemExit("capture: no job was queued for the model.")
    for _ in range(TRIES):
        memory.wait()
        if not (failed := memory.status().failed_jobs):
            print("capture: the model distilled the turn into", [fact.text for fact in memory.recent(form="fact")])
            return
        print("capture: the job was kept.", failed[0].error)
    raise SystemExit("capture: the model never gave a usable answer.")


def check_embeddings(memory: Memory) -> None:
    memory.remember(SAID)
    memory.wait()
    hits = memory.search(SAID)
    if memory.status().unembedded or not hits or "meaning" not in hits[0].why:
        raise SystemExit(f"embeddings: the fact was not found by its vector. {memory.status().failed_jobs}")
    print("embeddings: the fact was found by its vector")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    server = arguments.program, arguments.model
    with (
        llama_server(*server) as name,
        scratch_memory(small_model=name, recall_mode="lexical") as memory,
    ):
        check_answers(memory)
        check_capture(memory)
    with llama_server(*server, "--embeddings", "--pooling", "mean") as name, scratch_memory(embed_model=name) as memory:
        check_embeddings(memory)


if __name__ == "__main__":
    main()
