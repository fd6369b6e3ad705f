from pathlib import Path

import pytest

from keptwell import Memory
from keptwell.errors import InvalidInput
from keptwell.scope import paths


@pytest.fixture
def context(home, repo, keywords_only):
    (repo / "src").mkdir()
    with Memory.open(home, cwd=repo / "src") as memory:
        yield memory.context


def test_a_file_has_one_name_however_it_is_given(context, repo, git, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "side")
    given = ["app.py", "..\\src\\app.py", f"{repo}/src/app.py", f"{tmp_path}/side/src/app.py"]
    given.append(f"{repo}/.claude/worktrees/gone/src/app.py")
    assert {paths.project_path(context, each) for each in given} == {"src/app.py"}


def test_what_is_no_file_of_the_project_has_no_name(context, tmp_path):
    for given in ("..", "../.git/config", f"{tmp_path}/other.py", "~/notes.md"):
        assert paths.project_path(context, given) is None


def test_a_path_that_is_asked_about_may_start_here_or_at_the_top(context, tmp_path):
    assert paths.possible_names(context, Path("app.py")) == ["src/app.py", "app.py"]
    assert paths.possible_names(context, Path("..")) == ["."]
    with pytest.raises(InvalidInput, match="outside the project's folder"):
        paths.possible_names(context, tmp_path / "other.py")
