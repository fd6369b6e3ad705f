import pytest

from keptwell.errors import ModelError


def test_the_reranker_gives_the_scores_on_its_model_card(shelf):
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    reranker = shelf().fetch_reranker()
    assert reranker.score("How many people live in Berlin?", texts) == pytest.approx([8.607, -4.320], abs=0.4)
    assert len(reranker.score("long " * 5000, ["", "long " * 5000])) == 2


def test_an_embedder_is_no_reranker(shelf, embedding_model):
    from keptwell.models import hub

    with pytest.raises(ModelError, match="not a cross-encoder"):
        shelf(rerank_model=str(hub.find("Xenova/all-MiniLM-L6-v2").folder)).fetch_reranker()
