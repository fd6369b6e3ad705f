import json
import re

import pytest
from procedures import EXAMPLES, SOURCE, tidy
from typer.testing import CliRunner

from keptwell.cli import build
from keptwell.errors import KeptwellError


@pytest.fixture
def keptwell(repo, monkeypatch):
    monkeypatch.chdir(repo)
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")

    def run(*arguments, code=0, stdin=""):
        result = CliRunner().invoke(build(), [str(each) for each in arguments], input=stdin)
        if result.exception and not isinstance(result.exception, SystemExit | KeptwellError):
            raise result.exception
        output = str(result.exception) if isinstance(result.exception, KeptwellError) else result.stdout
        assert result.exit_code == code, output
        return output

    return run


def compile_example(keptwell, name):
    return keptwell("compile", EXAMPLES / name, "--ir", EXAMPLES / name / "ir.json")


def test_a_skill_is_compiled_run_and_managed_with_no_model(keptwell, repo):
    (repo / "SKILL.md").write_text(SOURCE)
    (repo / "messy.csv").write_text("A!\n1\n")
    (repo / "bad.json").write_text(json.dumps(tidy(read={"rules": []})))
    (repo / "ir.json").write_text(json.dumps(tidy()))
    draft = re.search(r"draft-\w+", keptwell("compile", "SKILL.md"))[0]
    assert "Rules found in the source" in keptwell("compile", draft)
    assert "[coverage]" in keptwell("compile", draft, "--ir", "bad.json", code=1)
    assert "version 1" in keptwell("compile", draft, "--ir", "ir.json")

    ticket = re.search(r"resume (run-\S+)", keptwell("solve", "Clean up messy.csv", code=3))[1]
    assert "succeeded" in keptwell("resume", ticket, '["a"]')
    assert "no such file" in keptwell("solve", "--skill", "tidy_table", "-i", "path=gone.csv", code=1)
    assert keptwell("solve", "Clean up messy.csv and mail it", code=3).startswith("PARTIAL")

    assert "runs 2 (1 succeeded, 1 failed)" in keptwell("library")
    assert "unique (check)" in keptwell("library", "tidy_table")
    assert keptwell("tools", "skills").split()[:2] == ["skill_tidy_table", "open"]
    assert "1.00 (by assertions)" in keptwell("eval", "tidy_table")
    assert "the library is unchanged" in keptwell("relearn", "tidy_table", "--ir", "bad.json", code=1)
    keptwell("eject", "tidy_table")
    assert "--force" in keptwell("eject", "tidy_table", code=1)
    keptwell("forget", "tidy_table", stdin="y\n")
    assert json.loads(keptwell("library", "--json")) == []


def test_approve_passes_the_gate_and_answers_a_run(keptwell, repo):
    assert "keptwell approve release_notes" in compile_example(keptwell, "release-notes")
    assert "needs your approval" in keptwell("solve", "Draft the release notes", code=1, stdin="y\n")
    assert "git log" in keptwell("approve")
    assert "nothing has changed" in keptwell("approve", "release_notes", code=1)
    assert keptwell("approve", "release_notes", stdin="y\n") == "release_notes: approved.\n"
    keptwell("solve", "Draft the release notes")
    paused = json.loads(keptwell("solve", "Draft the release notes", "--json", code=3))["run"]
    assert "Only a person" in keptwell("resume", paused["question"]["ticket"], "true", code=1)
    assert "succeeded" in keptwell("approve", paused["id"], "--yes")
    assert "needs approval" in keptwell("approve", "release_notes", "--no")


def test_the_shipped_examples_run_with_no_model(keptwell, repo):
    (repo / "README.md").write_text("[ok](docs) [gone](docs/gone.md) [top](./)\n")
    compile_example(keptwell, "record-decision")
    keptwell("solve", "Add an ADR", "-i", "decision=Use pnpm.", "-i", "title=Use pnpm")
    assert "Status: accepted" in (repo / "docs/adr/0001-use-pnpm.md").read_text()
    compile_example(keptwell, "check-links")
    keptwell("solve", "Check the docs for broken links")
    assert (repo / "broken-links.md").read_text() == "# Broken links\n\n- `README.md:1 docs/gone.md`\n"


def test_chat_reads_lines_and_outlives_a_failed_turn(keptwell, small, monkeypatch):
    assert "Chat needs a model" in keptwell("chat", code=1)
    monkeypatch.setenv("KEPTWELL_SMALL_MODEL", small.name)
    small.say("One.", None, "Three.")
    assert keptwell("chat", stdin="a\nb\nc\n") == "One.\nThree.\n"
