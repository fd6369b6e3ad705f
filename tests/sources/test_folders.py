import pytest

from keptwell.sources.ingest import project_folder_for


@pytest.fixture
def branch(lexical, repo, tmp_path, git, write):
    write(repo, {"same.py": "def shared(): ...", "cart.py": "def walrus(): ...", "old.py": "def dodo(): ..."})
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Add")
    lexical.ingest(repo)
    git(repo, "worktree", "add", "-q", tmp_path / "branch")
    write(tmp_path / "branch", {"cart.py": "def narwhal(): ..."})
    (tmp_path / "branch" / "old.py").unlink()
    return lexical.using(cwd=tmp_path / "branch")


def found(memory):
    return [word for word in ("shared", "walrus", "narwhal", "dodo") if memory.search(word)]


def test_each_worktree_sees_its_own_files(lexical, branch):
    assert found(branch) == ["shared", "walrus", "dodo"]
    assert branch.sources.refresh().chunks == 1
    assert (found(lexical), found(branch)) == (["shared", "walrus", "dodo"], ["shared", "narwhal"])
    assert [each.sources.text("cart.py") for each in (lexical, branch)] == ["def walrus(): ...", "def narwhal(): ..."]
    assert [[file.path for file in each.ask("narwhal")] for each in (lexical, branch)] == [[], ["cart.py"]]


def test_a_removed_worktree_leaves_nothing_behind(lexical, branch, repo, git):
    branch.sources.refresh()
    git(repo, "worktree", "remove", "--force", branch.project.folder)
    lexical.sources.refresh()
    assert lexical.status().counts["chunks"] == 3


def test_a_moved_repository_keeps_its_chunks(lexical, repo, write):
    uid = lexical.ingest(write(repo, {"a.md": "Text"}) / "a.md").uid
    moved = lexical.using(cwd=repo.rename(repo.with_name("moved")))
    assert (moved.sources.refresh().chunks, moved.sources.document("a.md").uid) == (0, uid)


def test_from_outside_a_repository_a_path_goes_to_its_own_project(memory, make_repo, user_home, tmp_path):
    other, loose = make_repo("other"), tmp_path / "loose"
    loose.mkdir()
    nowhere, above = memory.using(cwd=user_home).context, memory.using(cwd=tmp_path).context
    assert project_folder_for(memory.context, other / "a.md") is None
    assert project_folder_for(above, other / "a.md") == other
    assert project_folder_for(above, loose) is None
    assert project_folder_for(nowhere, loose) == loose
    assert project_folder_for(nowhere, loose / "a.md") is None
