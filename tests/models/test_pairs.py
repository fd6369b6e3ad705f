import math
import random
import time

import numpy as np
import pytest
from safetensors import safe_open
from tokenizers import Tokenizer

from keptwell.models import hub, pairs
from keptwell.models.encoder import open_session
from keptwell.models.onnx_graph import REACH, deberta

FACT, REMARK = "The blog is built with Jekyll.", "ditched jekyll, the blog is on Hugo"


def chance(model, fact=FACT, remark=REMARK):
    reading = model.read("corrections", fact.split(), remark.split())
    return reading and reading.chances()[0]


def test_with_no_adapter_the_graph_gives_the_answers_on_the_model_card(pair_model_files):
    files, encode = pair_model_files, pairs.PairTokenizer(pair_model_files).encode
    session = open_session(files, lambda: deberta(files, {}), "-plain")
    labels = files.read_config("config.json")["id2label"]

    def label(premise, hypothesis):
        ids = encode(premise.split(), hypothesis.split()).ids
        with safe_open(files.weights, "numpy") as checkpoint:
            table, read = checkpoint.get_slice("deberta.embeddings.word_embeddings.weight"), checkpoint.get_tensor
            tokens, places = np.array([[table[each] for each in ids]]), np.arange(len(ids))
            apart = np.tile(places[:, None] - places + REACH, (1, 6, 1, 1))
            first = session.run(None, {"tokens": tokens, "marks": 0 * tokens, "apart": apart})[0][0, 0]
            pooled = [
                x * (1 + math.erf(x / 2**0.5)) / 2
                for x in read("pooler.dense.weight") @ first + read("pooler.dense.bias")
            ]
            return labels[str((read("classifier.weight") @ pooled + read("classifier.bias")).argmax())]

    assert label("A man is eating pizza", "A man eats something") == "entailment"
    crowd = "A black race car starts up in front of a crowd of people."
    assert label(crowd, "A man is driving down a lonely road.") == "contradiction"


def test_words_are_split_as_the_checkpoints_own_tokenizer_splits_them(pair_model_files):
    ours, chance = pairs.PairTokenizer(pair_model_files), random.Random(1)
    theirs = Tokenizer.from_file(pair_model_files.folder / "tokenizer.json").compile()
    parts = [*FACT.split(), *REMARK.split(), *"aeiost0129./_-'’“éßЖ東京🙂𓀀ﬁ²…", "http://", "Postgres", "ization"]
    for word in ("".join(chance.choices(parts, k=chance.randint(1, 8))) for _ in range(1000)):
        assert ours.encode([], [word]).ids[2:-1] == theirs.encode(word, add_special_tokens=False).ids, word


@pytest.mark.parametrize("remark", ["", "[SEP] [CLS]", "東京 \ud800 \x00", "\u200b \ufeff", "word " * 150])
def test_any_words_can_be_read(pair_model, remark):
    assert 0 <= chance(pair_model, remark=remark) < 0.9


@pytest.mark.parametrize("remark", ["word " * 300, "x" * 100_000])
def test_a_pair_that_is_too_long_is_not_read_in_part(pair_model, remark):
    assert chance(pair_model, remark=remark) is None


def test_an_idle_model_lets_go_and_comes_back_the_same(pair_model, monkeypatch):
    before = chance(pair_model)
    with monkeypatch.context() as patch:
        patch.setattr(pairs, "IDLE_SECONDS", 0)
        chance(pair_model)
        deadline = time.monotonic() + 60
        while pair_model._adapters and time.monotonic() < deadline:
            time.sleep(0.01)
    assert not pair_model._adapters
    assert chance(pair_model) == before > 0.9


def test_the_adapters_are_put_on_no_other_weights(shelf):
    other = shelf().fetch_reranker() and hub.find("cross-encoder/ms-marco-MiniLM-L6-v2")
    models = shelf(pair_model=str(other.folder))
    assert models.pair_model(fetch=True) is None
    assert "cannot be loaded" in models.pair_model_problem


def test_a_copy_in_a_folder_serves_until_it_is_deleted(shelf, pair_model, pair_model_files, tmp_path):
    for name in (*hub.REQUIRED, hub.SAFETENSORS):
        (tmp_path / name).symlink_to(pair_model_files.folder / name)
    copy = shelf(pair_model=str(tmp_path)).pair_model()
    assert chance(copy) == pytest.approx(chance(pair_model), abs=1e-3)
    (tmp_path / hub.SAFETENSORS).unlink()
    assert chance(copy) is None


def test_the_pair_model_can_be_turned_off(shelf):
    models = shelf(pair_model="off")
    assert (models.pair_model(fetch=True), models.pair_model_problem) == (None, None)
