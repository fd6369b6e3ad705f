import subprocess
import sys

import pytest

from keptwell import KeptwellError, Memory
from keptwell.facts import write
from keptwell.records import Draft
from keptwell.settings import Settings

DIES_HALFWAY = """
import os, sys
from keptwell import Memory
def progress(stage, done, total):
    if stage == sys.argv[1] and done > total / 2:
        os._exit(9)
Memory.open().data.reindex(sys.argv[2] or None, progress=progress)
"""


def killed(stage, model=""):
    return subprocess.run([sys.executable, "-c", DIES_HALFWAY, stage, model]).returncode == 9


def test_a_damaged_index_is_rebuilt_also_after_a_kill(home, repo, monkeypatch):
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
    with Memory.open(home, cwd=repo) as memory:
        ids = write.append(memory.context, [Draft(form="turn", text=f"parcel {n}") for n in range(12_345)])
        memory.context.db.execute("UPDATE keywords_data SET block = randomblob(300) WHERE id > 10")
        assert memory.context.db.check() and killed("Keywords") and memory.count() == 12_345
        assert memory.data.reindex().memories == memory.count() == 12_345
        assert memory.search("12344")[0].id == ids[-1] and memory.context.db.check() == []


def test_a_change_of_model_takes_effect_only_when_it_is_complete(home, repo, embedding_model):
    other = "sentence-transformers/all-MiniLM-L6-v2"
    with Memory.open(home, cwd=repo) as memory:
        memory.remember("We use pnpm")
        with pytest.raises(KeptwellError):
            memory.data.reindex(str(repo / "no-model-here"))
        assert killed("Vectors", other) and Settings.load().embed_model != other
        assert memory.search("package manager") and memory.data.reindex(other).model_problem is None
    with Memory.open(home, cwd=repo) as memory:
        assert (memory.settings.embed_model, memory.status().unembedded) == (other, 0)
        assert memory.search("package manager") and memory.context.db.value("SELECT count(*) FROM vectors") == 1
