import os

import pytest

from keptwell.sources.files import is_secret, walk

TREE = {
    ".gitignore": "*.log\nbuild/\n/top.txt\n",
    "app.py": "",
    "top.txt": "",
    "debug.log": "",
    "build/out.py": "",
    "lib/.gitignore": "!keep.log\nlocal.py\n",
    "lib/keep.log": "",
    "lib/local.py": "",
    "lib/top.txt": "",
    "lib/naïve name.md": "",
    "node_modules/x/index.js": "",
    ".env": "",
    ".env.example": "",
    "uv.lock": "",
    "package-lock.json": "",
    "logo.png": "",
    "app.min.js": "",
}
KEPT = [".env.example", "app.py", "lib/keep.log", "lib/naïve name.md", "lib/top.txt"]


def paths(folder):
    return sorted(file.path for file in walk(folder))


def test_the_same_files_are_listed_with_and_without_git(repo, tmp_path, write):
    assert paths(write(repo, TREE)) == KEPT
    assert paths(write(tmp_path / "plain", TREE)) == KEPT


def test_a_subfolder_obeys_the_rules_above_it_unless_they_ignore_it_whole(repo, write):
    write(repo, TREE | {"docs/a.log": ""})
    assert paths(repo / "docs") == []
    assert paths(repo / "build") == ["out.py"]


def test_inner_repositories_are_listed_but_not_inner_worktrees(repo, make_repo, git, write):
    write(make_repo("shop/plugin"), {"a.py": ""})
    git(repo, "worktree", "add", "-q", "copy")
    write(repo, {"copy/b.py": ""})
    assert paths(repo) == ["plugin/a.py"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_listed(tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    assert paths(tmp_path) == []


@pytest.mark.parametrize(
    "path",
    [".env", "a/.env.production", "prod.env", "tls/server.KEY", "id_rsa", ".aws/config", "secrets.yaml", ".npmrc"],
)
def test_secret_files(path):
    assert is_secret(path)


@pytest.mark.parametrize("path", ["env.py", "secrets.py", "docs/credentials.md", ".env.local.example", "keys.go"])
def test_files_that_only_sound_secret(path):
    assert not is_secret(path)
