import subprocess

import pytest

PARSER = '''def parse_config(path, strict=False):
    """Read the settings."""
    with open(path) as file:
        lines = [line.strip() for line in file if line.strip()]
    return dict(line.split("=", 1) for line in lines)
'''
OTHER = "def main():\n    return 0\n"

pytestmark = pytest.mark.usefixtures("keywords_only")


@pytest.fixture
def commit(repo, git):
    def run(files, folder=repo):
        for path, text in files.items():
            if text is None:
                (folder / path).unlink()
            else:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text)
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "-m", "Change")
        return git(folder, "rev-parse", "HEAD")[:10]

    run({"src/config.py": PARSER + OTHER})
    return run


@pytest.fixture(params=["settled", "not settled"])
def remember(request, memory):
    """A job finds each anchor's file, and the answers must be the same before it has run."""

    def save(text, **options):
        saved = memory.remember(text, **options)
        if request.param == "settled":
            memory.wait()
        return saved

    return save


def warnings(memory, query="settings"):
    return memory.search(query)[0].warnings


@pytest.mark.parametrize("name", ["src/config.py", "config.py", "`./src/config.py`"])
def test_a_deleted_file_is_reported_with_its_commit(memory, commit, remember, name):
    saved = remember(f"Settings are read by {name}.", type="decision")
    assert warnings(memory) == []
    removal = commit({"src/config.py": None})
    commit({"README.md": "later"})
    [warning] = warnings(memory)
    assert warning.endswith(f"config.py is gone: removed in commit {removal}")
    assert warning in memory.prime()
    assert [(each.id, each.warnings) for each in memory.stale()] == [(saved.id, [warning])]


def test_a_file_is_followed_through_renames(memory, commit, remember):
    remember("settings are read by src/config.py")
    commit({"src/config.py": None, "src/options.py": PARSER + OTHER})
    second = commit({"src/options.py": None, "lib/é options.py": PARSER + OTHER})
    assert warnings(memory) == [f"src/config.py was renamed to lib/é options.py in commit {second}"]
    assert memory.stale() == []
    third = commit({"lib/é options.py": None})
    assert warnings(memory) == [f"src/config.py, later lib/é options.py, is gone: removed in commit {third}"]


def test_a_folder_is_followed(memory, commit, remember):
    remember("settings code lives in src/")
    moved = commit({"src/config.py": None, "lib/config.py": PARSER + OTHER})
    assert warnings(memory) == [f"src was renamed to lib in commit {moved}"]


def test_uncommitted_changes_count_and_can_be_undone(memory, repo, commit, remember):
    remember("settings are read by src/config.py")
    (repo / "src/config.py").rename(repo / "src/options.py")
    assert warnings(memory) == ["src/config.py was renamed to src/options.py in uncommitted changes"]
    (repo / "src/options.py").unlink()
    assert warnings(memory) == ["src/config.py is gone: removed in uncommitted changes"]
    (repo / "src/config.py").write_text(PARSER)
    assert warnings(memory) == []


def test_a_deleted_symbol_is_reported_though_its_name_is_still_written(memory, commit, remember):
    remember("settings go through parse_config")
    assert warnings(memory) == []
    removal = commit({"src/config.py": "# parse_config was here\n" + OTHER})
    assert warnings(memory) == [f"parse_config is gone: removed in commit {removal}"]


def test_a_symbol_is_followed_through_a_move_and_a_rename(memory, commit, remember):
    remember("settings go through `parse_config()`")
    commit({"src/config.py": OTHER, "src/reading.py": "import os\n" + PARSER})
    assert warnings(memory) == []
    renamed = commit({"src/reading.py": "import os\n" + PARSER.replace("parse_config", "parse_config_file")})
    assert warnings(memory) == [f"parse_config was renamed to parse_config_file in commit {renamed}"]


@pytest.mark.parametrize("name", ["`render`", "render()", "the render function", "`DbPool.render`", "DbPool"])
def test_a_symbol_is_tied_however_it_is_written(memory, commit, name):
    commit({"src/pool.py": "class DbPool:\n    def render(self):\n        pass\n"})
    memory.remember(f"settings pass through {name} first")
    removal = commit({"src/pool.py": None})
    assert [each.partition(" ")[2] for each in warnings(memory)] == [f"is gone: removed in commit {removal}"]
    assert memory.graph.search(type="technology") == []


def test_another_function_in_its_place_is_not_a_rename(memory, commit, remember):
    remember("settings go through parse_config")
    removal = commit({"src/config.py": "def send_mail(to):\n    print(to)\n" + OTHER})
    assert warnings(memory) == [f"parse_config is gone: removed in commit {removal}"]


def test_code_that_was_not_yet_committed_is_tied_too(memory, repo, commit, remember):
    (repo / "src/new.ts").write_text("export function loadSettings() { return 1 }\n")
    remember("settings come from loadSettings")
    commit({})
    removal = commit({"src/new.ts": "export const other = 2\n"})
    assert warnings(memory) == [f"loadSettings is gone: removed in commit {removal}"]


def test_names_that_were_never_this_codes_raise_nothing(memory, commit, remember):
    commit({"src/old.py": OTHER})
    commit({"src/old.py": None})
    remember("settings avoid useEffect, asyncio.main(), src/old.py, docs/planned.md and src/../../outside.py")
    commit({"src/config.py": None})
    assert warnings(memory) == []


def test_each_worktree_is_judged_by_its_own_files(memory, repo, git, commit, remember, tmp_path):
    remember("settings are read by parse_config in src/config.py")
    git(repo, "worktree", "add", "-q", "-b", "cleanup", tmp_path / "cleanup")
    commit({"src/config.py": None}, tmp_path / "cleanup")
    assert len(warnings(memory.using(cwd=tmp_path / "cleanup"))) == 2
    assert warnings(memory) == []


def test_code_of_another_branch_is_missing_and_not_gone(memory, repo, git, commit, remember):
    git(repo, "checkout", "-q", "-b", "feature")
    commit({"src/extra.py": "def extra_settings():\n    pass\n"})
    remember("settings are extended by extra_settings in src/extra.py")
    git(repo, "checkout", "-q", "main")
    assert warnings(memory) == [f"{name} is missing from this checkout" for name in ("src/extra.py", "extra_settings")]


def test_another_projects_memory_is_not_judged_here(memory, commit, remember, make_repo):
    remember("settings are read by src/config.py")
    assert memory.using(cwd=make_repo("blog")).search("settings", scope="global")[0].warnings == []


def test_outside_git_a_missing_file_is_still_reported(memory, tmp_path):
    (folder := tmp_path / "plain").mkdir()
    (folder / "settings.toml").touch()
    view = memory.using(cwd=folder)
    view.remember("settings are in settings.toml")
    (folder / "settings.toml").unlink()
    assert warnings(view) == ["settings.toml is missing from this checkout"]


def test_a_repeated_search_starts_no_process(memory, commit, remember, monkeypatch):
    commit({"src/old.py": OTHER})
    remember("settings are read by parse_config in config.py, and by src/old.py")
    commit({"src/old.py": None})
    first = warnings(memory)
    monkeypatch.setattr("keptwell.graph.anchors.TRUSTED_SECONDS", 3600)
    monkeypatch.setattr(subprocess, "run", lambda *arguments, **options: pytest.fail(str(arguments)))
    assert warnings(memory) == first != []


def test_search_works_without_git(memory, repo, commit, remember, monkeypatch):
    remember("settings are read by parse_config")
    (repo / "src/config.py").unlink()
    monkeypatch.setenv("PATH", "")
    assert warnings(memory) == []
