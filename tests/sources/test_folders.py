import pytest

from keptwell.cli.commands.sources import _project_of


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
    nowhere, above = memory.using(cwd=user_home), memory.using(cwd=tmp_path)
    assert _project_of(memory, other / "a.md") is memory
    assert _project_of(above, other / "a.md").context.cwd == other
    assert _project_of(above, loose) is above
    assert _project_of(nowhere, loose).context.cwd == loose
    assert _project_of(nowhere, loose / "a.md") is nowhere


def test_a_refresh_in_no_project_looks_only_at_what_was_ingested(lexical, user_home, write, monkeypatch):
    monkeypatch.chdir(write(user_home, {"tool.py": "def walrus(): ...", "diary.txt": "Mine"}))
    nowhere = lexical.using(cwd=user_home)
    uid = nowhere.ingest("tool.py").uid
    assert nowhere.sources.refresh().unchanged == 1
    assert lexical.context.db.column("SELECT path FROM code_files") == [uid]
