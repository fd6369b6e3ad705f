from keptwell.git import output


def test_a_caller_inside_a_git_hook_is_told_of_the_folder_that_it_names(make_repo, git, monkeypatch):
    shop, other = make_repo("shop"), make_repo("other")
    git(other, "switch", "-c", "elsewhere")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    assert output("branch", "--show-current", cwd=shop).strip() == b"main"


def test_a_failure_prints_nothing(repo):
    assert output("rev-parse", "no-such-branch", cwd=repo) == b""
    assert output("status", cwd=repo / "missing") == b""
