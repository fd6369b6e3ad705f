import sys

import pytest

from keptwell.skills.standalone import effects
from keptwell.skills.standalone.effects import Folder, Stop, command_matches, path_matches, run_program
from keptwell.skills.standalone.shapes import misfits


@pytest.mark.parametrize(
    ("path", "glob", "matches"),
    [
        ("a.csv", "*.csv", True),
        ("d/a.csv", "*.csv", False),
        ("a.csv", "**/*.csv", True),
        ("d/e/a.csv", "./d/**", True),
        (".env", "**", False),
        (".ssh/key", "**/*", False),
        (".github/ci.yml", ".github/*", True),
        ("/".join("a" * 40), "**/" * 40 + "b", False),
    ],
)
def test_globs_work_as_in_a_shell(path, glob, matches):
    assert path_matches(path, glob) is matches


@pytest.mark.parametrize(
    ("command", "pattern", "matches"),
    [
        ("git log", "git log *", True),
        ("git log -3 main", "git log *", True),
        ("git push", "git log *", False),
        ("git", "git log *", False),
        ("git status --short", "git status", False),
        ("git show a --", "git show * --", True),
        ("git show a b --", "git show * --", False),
    ],
)
def test_a_command_pattern_matches_argument_by_argument(command, pattern, matches):
    assert command_matches(command.split(), pattern) is matches


def test_a_folder_keeps_to_its_globs_whatever_the_spelling(tmp_path):
    root, home = tmp_path / "work", tmp_path / "work" / "memory"
    for folder in (home, root / ".git", root / "out"):
        folder.mkdir(parents=True)
    for file in (tmp_path / "outside.txt", home / "store.txt", root / "in.txt", root / "private.md"):
        file.write_text("text")
    (root / "away.txt").symlink_to(tmp_path / "outside.txt")
    (root / "out" / "alias").symlink_to(root / "private.md")
    folder = Folder(root, ["**/*.txt"], ["out/**", ".*/*"], barred=[home])

    assert folder.list_files() == ["in.txt"]
    assert folder.read_text(str(root / "in.txt")) == "text"
    for path, reason in [("../outside.txt", "outside"), ("away.txt", "outside"), ("memory/store.txt", "home")]:
        with pytest.raises(Stop, match=reason):
            folder.read_text(path)
    for path, reason in [("out/../in.txt", "may not"), ("out/alias", "may not"), (".git/x", "git"), (".GIT/x", "git")]:
        with pytest.raises(Stop, match=reason):
            folder.write_text(path, "changed")
    assert (root / "in.txt").read_text() == (root / "private.md").read_text() == "text"


def test_a_program_gets_no_secrets_and_no_more_than_its_time(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "value")
    done = run_program([sys.executable, "-c", "import os; print(*os.environ); exit(3)"], tmp_path, 60)
    assert done["code"] == 3
    assert "PATH" in done["stdout"].split()
    assert "SOME_API_KEY" not in done["stdout"]
    assert "KEPTWELL" not in done["stdout"]
    assert run_program(["no-such-program"], tmp_path, 60)["code"] == 127
    monkeypatch.setattr(effects, "MAX_PRINTED_BYTES", 10)
    with pytest.raises(Stop, match="for printing more than"):
        run_program(
            [sys.executable, "-uc", "import threading; print(' ' * 11); threading.Event().wait()"], tmp_path, 60
        )
    with pytest.raises(Stop, match="was stopped after"):
        run_program([sys.executable, "-c", "import threading; threading.Event().wait()"], tmp_path, 0.05)


def test_misfits_say_where_and_why():
    item = {"type": "object", "properties": {"n": {"type": "integer", "maximum": 3}}, "required": ["n"]}
    assert list(misfits([{"n": True}, {"n": 4}, {}], {"type": "array", "items": item, "maxItems": 2})) == [
        "the value must have at most 2 items",
        "the value[0]['n'] must be of type integer, not true",
        "the value[1]['n'] must be at most 3",
        "the value[2] must have 'n'",
    ]
