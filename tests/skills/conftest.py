from functools import cache

import pytest
from procedures import SOURCE, tidy
from scripted_model import ScriptedModel

from keptwell.skills.gates import examples

checked_once = cache(examples.type_errors)


@pytest.fixture
def small():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def frontier():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def table(memory, repo, monkeypatch):
    """The skill tidy_table, and a file for it. Its code never changes, so it is type-checked only once."""
    (repo / "messy.csv").write_text("First  Name,Total ($)\nAda,12\n")
    with monkeypatch.context() as patch:
        patch.setattr(examples, "type_errors", checked_once)
        return memory.skills.learn(SOURCE, tidy()).skill
