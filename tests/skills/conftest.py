import contextlib

import pytest
from procedures import SOURCE, tidy
from scripted_model import ScriptedModel

from keptwell import Memory


@pytest.fixture
def reopen(home, repo, embedding_model, monkeypatch):
    """Open the same store again, with other settings."""
    with contextlib.ExitStack() as stack:

        def open_with(**settings):
            for key, value in settings.items():
                monkeypatch.setenv(f"KEPTWELL_{key.upper()}", value)
            return stack.enter_context(Memory.open(home, cwd=repo))

        yield open_with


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
