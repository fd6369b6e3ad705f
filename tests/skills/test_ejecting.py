import json
import subprocess
import sys

import pytest
from procedures import coded, compile_example, guarded, learn, step


@pytest.fixture
def eject(memory, repo, tmp_path):
    """Runs the script with no site-packages, so with no Keptwell."""

    def run(signature, *arguments, stdin=""):
        script = tmp_path / "ejected.py"
        script.write_text(memory.skills.eject(signature), encoding="utf-8")
        command = [sys.executable, "-I", "-S", "-W", "error", script, *arguments]
        return subprocess.run(command, cwd=repo, input=stdin, capture_output=True, text=True)

    return run


def test_a_slot_is_answered_by_option_stdin_or_a_model(table, eject, repo, small):
    small.say({"value": ["e", "f"]})
    for header, arguments, stdin in [
        ("a,b", ["--answer", 'name=["a", "b"]'], ""),
        ("c,d", [], '["c", "d"]\n'),
        ("e,f", ["--model-url", f"{small.url}/v1"], ""),
    ]:
        done = eject("tidy_table", "-i", "path=messy.csv", *arguments, stdin=stdin)
        assert json.loads(done.stdout) == {"outputs": {"rows": 1}, "summary": "Tidied messy.csv."}
        assert (repo / "tidy.csv").read_text() == f"{header}\nAda,12\n"


def test_checks_and_globs_still_hold(table, eject):
    for arguments, error in [
        (["-i", "path=messy.csv", "--answer", 'name=["a", "a"]'], "failed at step unique: Bad names"),
        (["-i", "path=../messy.csv"], "outside the working folder"),
        (["-i", "path=messy.csv"], "Give --answer name=VALUE"),
        ([], "must have 'path'"),
    ]:
        done = eject("tidy_table", *arguments)
        assert (done.returncode, error in done.stderr) == (1, True)


def test_programs_run_and_called_skills_are_copied_in(memory, eject, repo):
    compile_example(memory, "release-notes")
    learn(memory, coded("unused", "result = 'x'"))
    steps = [step("call", "call", skill="release_notes", into="got"), step("keep", "code", code="result = str(got)")]
    learn(memory, guarded("outer", *steps, skills=["*"]))
    assert json.loads(eject("outer").stdout)["outputs"] == {"result": "{'commits': 1}"}
    assert "- Start (" in (repo / "RELEASE_NOTES.md").read_text()
    assert "unused" not in memory.skills.eject("outer")
