import pytest
from procedures import SOURCE, tidy
from scripted_model import ScriptedModel


@pytest.fixture
def small():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def frontier():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def table(memory, repo):
    """The skill tidy_table, and a file for it."""
    (repo / "messy.csv").write_text("First  Name,Total ($)\nAda,12\n")
    return memory.skills.learn(SOURCE, tidy()).skill
