import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from keptwell.errors import ModelError
from keptwell.models import hub
from keptwell.models.embedder import LocalEmbedder

DEFAULT = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture
def copy_model(embedding_model, tmp_path):
    source = hub.find(DEFAULT).folder
    return lambda folder="all-MiniLM-L6-v2": shutil.copytree(source, tmp_path / folder)


@pytest.fixture
def empty_cache(embedding_model, tmp_path, monkeypatch):
    """Switches to an empty cache, and returns a function that puts the default model in it."""
    source = hub.find(DEFAULT).folder.parent.parent
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    return lambda: shutil.copytree(source, tmp_path / "cache" / source.name, symlinks=True, dirs_exist_ok=True)


def test_similar_texts_are_near(embedding_model):
    vectors = embedding_model.embed(["We install packages with pnpm", "The cat sat on the mat"])
    [query] = embedding_model.embed(["Which package manager do we use?"], query=True)
    assert (vectors.shape, vectors.dtype) == ((2, 384), np.float32)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ query > vectors[1] @ query + 0.3


def test_a_vector_does_not_depend_on_its_batch(embedding_model):
    texts = [f"Service {number} " + "retries failed calls " * number for number in range(12)]
    alone = np.vstack([embedding_model.embed([text]) for text in texts])
    assert np.array_equal(embedding_model.embed(texts), alone)


def test_odd_texts(embedding_model):
    assert embedding_model.embed([]).shape == (0, 384)
    assert np.isfinite(embedding_model.embed(["", "\0", "\ud83d", "[SEP] [PAD]", "日本語", "word " * 100_000])).all()


def test_finding_a_cached_model_loads_nothing_heavy(embedding_model):
    script = """
import sys
from keptwell.models.registry import Models
from keptwell.settings import Settings
models = Models(Settings.load())
assert models.embedder_problem is None
assert not {"numpy", "onnxruntime", "pydantic"} & set(sys.modules)
assert models.embedder().embed(["text"]).shape == (1, 384)
assert not {"huggingface_hub", "onnx"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_lexical_mode_uses_no_model(shelf):
    models = shelf(recall_mode="lexical")
    assert models.embedder() is None
    assert "recall_mode is lexical" in models.embedder_problem


def test_a_failed_download_is_explained_and_a_later_model_is_noticed(shelf, empty_cache, monkeypatch):
    def offline(*_, **__):
        raise OSError("Network is unreachable")

    monkeypatch.setattr(hub, "download", offline)
    models = shelf()
    assert models.embedder() is None
    assert "not downloaded yet" in models.embedder_problem
    with pytest.raises(ModelError, match="Network is unreachable"):
        models.fetch_embedder()
    assert "Network is unreachable" in models.embedder_problem

    empty_cache()
    assert models.embedder_problem is None
    assert models.embedder().embed(["text"]).shape == (1, 384)


def test_a_damaged_model_is_explained_and_fetched_again(shelf, empty_cache, monkeypatch):
    empty_cache()
    weights = hub.find(DEFAULT).weights
    sound = weights.read_bytes()
    weights.write_bytes(sound[:1000])
    monkeypatch.setattr(hub, "download", lambda model, progress, again: again and weights.write_bytes(sound))
    models = shelf()
    assert models.embedder() is None
    assert "cannot be loaded" in models.embedder_problem
    assert models.fetch_embedder().embed(["text"]).shape == (1, 384)


def test_a_copy_in_a_folder_is_the_same_model(shelf, copy_model, embedding_model):
    assert shelf(embed_model=str(copy_model())).embedder().name == embedding_model.name


def test_the_name_changes_with_the_weights(shelf, copy_model, embedding_model):
    import onnx

    folder = copy_model()
    graph = onnx.load(folder / "onnx/model_quantized.onnx")
    bias = next(each for each in graph.graph.initializer if each.name.endswith("LayerNorm.bias"))
    bias.raw_data = bytes(len(bias.raw_data))
    onnx.save(graph, folder / "onnx/model_quantized.onnx")
    assert shelf(embed_model=str(folder)).embedder().name != embedding_model.name


def test_prompts_are_applied_and_change_the_name(shelf, copy_model, embedding_model):
    folder = copy_model()
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "ask: "}}))
    prompted = shelf(embed_model=str(folder)).embedder()
    assert prompted.name != embedding_model.name
    assert np.array_equal(prompted.embed(["why"], query=True), embedding_model.embed(["ask: why"]))
    assert np.array_equal(prompted.embed(["why"]), embedding_model.embed(["why"]))


def test_a_folder_without_a_model(shelf, tmp_path):
    with pytest.raises(ModelError, match="holds no model"):
        shelf(embed_model=str(tmp_path)).fetch_embedder()


def test_the_default_model_stays_at_its_revision_when_the_hub_moves_on(empty_cache):
    repository = empty_cache()
    pinned = hub.find(DEFAULT).folder
    shutil.copytree(pinned, repository / "snapshots" / "newer", symlinks=True)
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs" / "main").write_text("newer")
    assert hub.find(DEFAULT).folder == pinned


def test_without_onnx_runtime_search_is_by_keyword_and_says_why(shelf, monkeypatch):
    monkeypatch.setattr(hub, "_has_runtime", lambda: False)
    assert shelf().embedder() is None
    with pytest.raises(ModelError, match="ONNX Runtime"):
        shelf().fetch_embedder()


def test_a_started_embedding_is_the_same_and_works_while_the_program_ends(embedding_model):
    texts = ["We use pnpm", "Which database?"]
    assert np.array_equal(embedding_model.start(texts).result(), embedding_model.embed(texts))
    script = """
import atexit
from keptwell.models.threads import on_another_thread
on_another_thread(int).result()
atexit.register(lambda: print(on_another_thread(lambda: "late").result()))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "late\n"


def test_an_estimate_is_exact_for_a_text_that_fits_its_opening(embedding_model):
    texts = ["We use pnpm", "The worker retries a failed call three times, and then gives up", ""]
    estimates, exact = embedding_model.estimate(texts, [32, 4, 0]), embedding_model.embed(texts)
    assert estimates[0] == pytest.approx(exact[0], abs=1e-6)
    assert 0.5 < estimates[1] @ exact[1] < 0.99
    assert np.isfinite(estimates).all()


@pytest.mark.parametrize("opening", [0, 8])
def test_an_estimate_knows_what_comes_after_the_opening(embedding_model, opening):
    lead = "Some notes that were taken during the meeting on Tuesday afternoon:"
    subjects = {
        "postgres tables and their indexes": "database",
        "invoices, refunds and credit cards": "payment",
        "passwords and login tokens": "authentication",
        "fonts, colours and buttons": "visual design",
    }
    estimates = embedding_model.estimate([f"{lead} {each}" for each in subjects], [opening] * 4)
    queries = embedding_model.embed(list(subjects.values()), query=True)
    assert (queries @ estimates.T).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_the_optimised_copy_is_only_a_cache(shelf, empty_cache, embedding_model, tmp_path):
    empty_cache()
    files, text, assets = hub.find(DEFAULT), ["We use pnpm"], tmp_path / "assets"
    expected = embedding_model.embed(text)
    assert np.array_equal(LocalEmbedder(DEFAULT, files).embed(text), expected)
    [weights] = assets.glob("keptwell/*/weights")
    weights.write_bytes(bytes(weights.stat().st_size))
    assert np.array_equal(LocalEmbedder(DEFAULT, files).embed(text), expected)
    shutil.rmtree(assets)
    assets.write_text("No folder can be made here.")
    assert np.array_equal(LocalEmbedder(DEFAULT, files).embed(text), expected)


def test_texts_that_share_a_title_are_near_it_and_still_differ(embedding_model):
    texts = ["def refund(card): ...", "def send_invoice(email): ...", "def draw(button): ..."]
    estimates = embedding_model.estimate(texts, ["billing/payments.py", "billing/payments.py", "ui/widgets.py"])
    title, refund = embedding_model.embed(["billing/payments.py", "refund"]) @ estimates.T
    assert min(title[:2]) > 0.8 > title[2]
    assert refund.argmax() == 0
