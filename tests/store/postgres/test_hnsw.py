import numpy as np
import pytest

from keptwell.facts import write
from keptwell.records import Draft

index = pytest.importorskip("keptwell.store.postgres.index")
ROWS = 240
SCANS = "SELECT sum(pg_stat_get_xact_numscans(oid)) FROM pg_class WHERE relname LIKE 'vectors\\_%\\_%'"


@pytest.fixture
def context(ana, monkeypatch):
    monkeypatch.setattr(index, "EXACT_UP_TO", 20)
    return ana.memory.context


def fill(context, dimensions):
    """Every sixth row is tagged, and lies on the far side from the query."""
    vectors = np.random.default_rng(1).normal(size=(ROWS, dimensions)).astype(np.float32)
    vectors[:, 0] = np.where(np.arange(ROWS) % 6, 1, -1) * (abs(vectors[:, 0]) + 1) * dimensions**0.5 / 4
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    ids = write.append(context, [Draft(form="chunk", text="row", tags=[] if n % 6 else ["far"]) for n in range(ROWS)])
    context.index.put_vectors("model", ids, vectors)
    return np.array(ids), vectors


@pytest.mark.parametrize("dimensions", [3, 384, 4096])
def test_the_graph_is_used_and_finds_the_nearest(context, dimensions):
    ids, vectors = fill(context, dimensions)
    with context.db.transaction():
        found = context.index.nearest("model", vectors[1], context.here(), 10)
        assert context.db.value(SCANS) == 1
    assert found[0] == ids[1]
    assert len(set(found) & set(ids[np.argsort(-(vectors @ vectors[1]))[:10]])) >= 9


@pytest.mark.parametrize("walk", ["strict_order", "off"])
def test_rows_far_from_the_query_are_found_even_if_the_walk_gives_up(context, walk):
    ids, vectors = fill(context, 16)
    with context.db.transaction():
        context.db.script(f"SET LOCAL hnsw.iterative_scan = {walk}")
        found = context.index.nearest("model", vectors[1], context.here(tag="far"), 5)
    assert found == ids[::6][np.argsort(-(vectors[::6] @ vectors[1]))[:5]].tolist()
