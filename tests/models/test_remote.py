import numpy as np
import pytest
from scripted_model import Status

from keptwell import Memory
from keptwell.errors import ModelError


def test_embeddings_from_a_provider(shelf, server):
    embedder = shelf(embed_model=server.name).embedder()
    vectors = embedder.embed([f"text {number}" for number in range(100)])
    assert [len(request["input"]) for request in server.requests] == [64, 36]
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(vectors[70], embedder.embed(["text 70"])[0])


def test_models_and_servers_have_different_names(shelf, server):
    spellings = ["ollama:a", "ollama:b", f"ollama:a@{server.url}"]
    assert len({shelf(embed_model=spelling).embedder().name for spelling in spellings}) == 3


@pytest.mark.parametrize("answer", [Status(500), {"data": [{"index": 0, "embedding": []}]}, {"other": 1}])
def test_a_failing_provider(shelf, server, answer):
    server.otherwise = answer
    with pytest.raises(ModelError, match="openai:scripted"):
        shelf(embed_model=server.name).fetch_embedder()


def test_anthropic_has_no_embeddings(shelf):
    models = shelf(embed_model="anthropic:claude")
    assert models.embedder() is None
    assert "serves no embeddings" in models.embedder_problem


def test_vectors_of_different_models_never_mix(home, repo, server, monkeypatch):
    def opened(name, dimensions):
        server.dimensions = dimensions
        monkeypatch.setenv("KEPTWELL_EMBED_MODEL", f"openai:{name}@{server.url}/v1")
        return Memory.open(home, cwd=repo)

    with opened("a", 384) as memory:
        saved = memory.remember("We use pnpm")
        memory.wait()
    for name, dimensions in (("b", 384), ("c", 768)):
        with opened(name, dimensions) as memory:
            assert memory.status().unembedded == 1
            assert [hit.id for hit in memory.search("pnpm")] == [saved.id]
            memory.wait()
            assert memory.status().unembedded == 0
            assert [hit.id for hit in memory.search("pnpm")] == [saved.id]


def test_saving_and_searching_outlive_the_provider(home, repo, server, monkeypatch):
    monkeypatch.setenv("KEPTWELL_EMBED_MODEL", server.name)
    server.otherwise = Status(503)
    with Memory.open(home, cwd=repo) as memory:
        saved = memory.remember("We use pnpm")
        assert [hit.id for hit in memory.search("pnpm")] == [saved.id]
        server.otherwise = None
        memory.wait()
        assert memory.status().unembedded == 0


def test_the_store_is_not_locked_while_the_provider_embeds_a_documents_facts(home, repo, server, monkeypatch):
    monkeypatch.setenv("KEPTWELL_EMBED_MODEL", server.name)
    with Memory.open(home, cwd=repo) as memory:
        embedder, locked = memory.context.models.embedder(), []

        def embed(texts, embed=embedder.embed, **options):
            with memory.context.db.connection() as connection:
                locked.append(connection.in_transaction)
            return embed(texts, **options)

        monkeypatch.setattr(embedder, "embed", embed)
        memory.ingest(content="We decided to use Postgres for the billing queue.", name="queue.md", wait=True)
        assert memory.count(form="fact") == 1
        assert set(locked) == {False}
