import numpy as np
import pytest
from scripted_model import Status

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
