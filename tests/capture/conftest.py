from dataclasses import replace

import pytest
from conversations import ClaudeLog

from keptwell import Memory


@pytest.fixture
def log(tmp_path, repo):
    return ClaudeLog(tmp_path / "transcripts", repo)


@pytest.fixture
def with_settings(memory):
    """The same store, as seen by a process with other settings."""
    opened = []

    def reopen(**changes):
        opened.append(Memory.open(cwd=memory.context.cwd, settings=replace(memory.settings, **changes)))
        return opened[-1]

    yield reopen
    for each in opened:
        each.close()
