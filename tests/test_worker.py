import subprocess
import sys
import threading
import zlib
from pkgutil import resolve_name

import numpy as np
import pytest

from keptwell import ModelError, Turn, worker
from keptwell.models.interfaces import Embedder
from keptwell.store import jobs


class HashedWords(Embedder):
    """A stand-in for another embedding model."""

    def __init__(self, name, dimensions):
        self.name, self.dimensions = name, dimensions

    def embed(self, texts, *, query=False):
        vectors = np.full((len(texts), self.dimensions), 1e-6, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in text.lower().split():
                vector[zlib.crc32(f"{self.name}{word}".encode()) % self.dimensions] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def use(memory, monkeypatch, embedder):
    def fetch(progress=False):
        if embedder is None:
            raise ModelError("The download failed.")
        return embedder

    monkeypatch.setattr(memory.context.models, "embedder", lambda: embedder)
    monkeypatch.setattr(memory.context.models, "fetch_embedder", fetch)


def test_every_kind_of_job_has_its_function():
    assert all(callable(resolve_name(name)) for name in worker.HANDLERS.values())


def test_with_no_model_keywords_work_and_vectors_follow(memory, monkeypatch, embedding_model):
    use(memory, monkeypatch, None)
    memory.remember("We use pnpm")
    memory.wait()
    assert "meaning" not in memory.search("pnpm")[0].why
    assert [job.error for job in memory.status().failed_jobs] == ["The download failed."]
    use(memory, monkeypatch, embedding_model)
    memory.wait()
    assert "meaning" in memory.search("pnpm")[0].why
    assert memory.status().jobs == {"queued": 0, "running": 0, "failed": 0}


def test_a_change_of_model_is_noticed_and_vectors_never_mix(memory, monkeypatch):
    memory.remember("We use pnpm")
    for embedder in (HashedWords("same size", 384), HashedWords("larger", 768)):
        use(memory, monkeypatch, embedder)
        assert (memory.status().unembedded, "meaning" in memory.search("pnpm")[0].why) == (1, False)
        memory.wait()
        assert (memory.status().unembedded, memory.search("We use pnpm")[0].relevance) == (0, pytest.approx(1))


def test_a_failed_job_is_kept_shown_and_tried_again_in_its_own_place(memory, monkeypatch):
    seen = []

    def flaky(context, payload):
        seen.append((context.project.name, context.session, payload))
        if len(seen) == 1:
            raise ValueError("cut-off JSON")

    monkeypatch.setattr(worker.HANDLERS["facts.settle"].replace(":", "."), flaky)
    memory.using(project="other", session="talk").context.enqueue("facts.settle", {"n": 1})
    memory.wait()
    assert "cut-off JSON" in memory.status().failed_jobs[0].error and memory.prime().count("Warning") == 1
    memory.wait()
    assert seen == [("other", "talk", {"n": 1})] * 2 and memory.prime() == ""


def test_the_job_of_a_dead_process_is_taken_over(memory):
    memory.add_turns("talk", [Turn("Ana", "We use pnpm")])
    code = "import os, socket; print(f'{socket.gethostname()}:{os.getpid()}')"
    assert jobs.claim(memory.context.db, subprocess.check_output([sys.executable, "-c", code], text=True).strip())
    memory.wait()
    assert memory.status().unembedded == 0


def test_the_background_worker_picks_up_new_jobs(memory, monkeypatch):
    done, stop = threading.Event(), threading.Event()
    monkeypatch.setattr(worker.HANDLERS["facts.settle"].replace(":", "."), lambda context, payload: done.set())
    thread = threading.Thread(target=memory.work, args=[stop])
    thread.start()
    memory.context.enqueue("facts.settle")
    ran = done.wait(30)
    stop.set()
    thread.join()
    assert ran
