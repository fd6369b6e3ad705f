import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from keptwell import KeptwellError, cli


@pytest.fixture
def run(store_env, repo, monkeypatch, embedding_model):
    monkeypatch.chdir(repo)

    def invoke(*arguments, input=None):
        result = CliRunner().invoke(cli.build(), list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return invoke


def test_a_fact_from_saving_to_erasing(run):
    run("teach", "we use npm")
    assert "Superseded [1]" in run("remember", "-", input="we switched from npm to pnpm")
    [hit] = run("recall", "pnpm", "--json")
    assert (hit["id"], hit["text"], hit["form"]) == (2, "we switched from npm to pnpm", "fact")
    assert "score" in run("search", "pnpm", "--why") and "pnpm" in run("prime")
    assert run("update", 2, "we use bun", "--vital", "--json")["replaced"] == [2] and run("show", 3, "--json")["vital"]
    assert [each["id"] for each in run("lineage", 1, "--json")] == [1, 2, 3]
    run("forget", 3)
    assert run("search", "bun", "--json") == [] and run("restore", 3, "--json")["current"]
    assert "transcripts" in run("forget", 3, "--purge")
    with pytest.raises(KeptwellError, match="not found"):
        run("show", 3)


def test_stored_text_is_printed_as_it_is(run):
    run("remember", "Use [bold]brackets[/bold] and :smile: freely")
    assert "[bold]brackets[/bold] and :smile:" in run("search", "brackets")


def test_conflicts_are_listed_and_settled(run):
    run("remember", "Tickets are filed on paper cards", "--at", "2020-01-01")
    assert "--keep 2 --end 1" in run("remember", "Tickets are filed in a shared spreadsheet by the support team")
    assert [each["id"] for each in run("stale", "--json")] == [run("conflicts", "--json")[0]["older"]["id"]] == [1]
    run("conflicts", "--keep", 2, "--end", 1)
    assert run("conflicts", "--json") == [] and run("status", "--json")["counts"]["ended"] == 1


def test_the_active_workspace_is_kept(run):
    run("remember", "The walrus sleeps")
    run("workspace", "use", "play")
    assert run("search", "walrus", "--json") == [] and run("search", "walrus", "-w", "default", "--json")
    assert [(each["name"], each["active"]) for each in run("workspace", "--json")] == [
        ("default", False),
        ("play", True),
    ]


def test_config_changes_a_key_and_never_prints_a_secret(run):
    run("config", "set", "recall_mode", "lexical")
    run("config", "set", "openai_api_key", "made-up-key")
    assert run("config", "get", "RECALL_MODE") == "lexical\n" and "made-up-key" not in run("config")
    run("config", "unset", "recall_mode")
    assert run("config", "--json")["recall_mode"] == "hybrid"


def test_an_error_is_one_line_on_standard_error():
    done = subprocess.run([sys.executable, "-m", "keptwell", "forget", "Deploy plan 3"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1) and "not found" in done.stderr


@pytest.mark.parametrize("words", [("workspace", "lst"), ("config", "set", "mcp_tools", "distil")])
def test_a_slip_changes_no_setting(run, words):
    before = run("config")
    with pytest.raises(KeptwellError, match="Use"):
        run(*words)
    assert run("config") == before


@pytest.mark.sqlite_only
def test_share_takes_a_skill_as_well_as_facts(keywords_only, run, repo):
    example = Path(__file__).parents[2] / "examples/skills/check-links"
    run("compile", example, "--ir", example / "ir.json")
    run("remember", "We use pnpm")
    assert "Wrote SKILL.md" in run("share", "check_links") and "Wrote .keptwell/facts" in run("share", 1)
    assert len(list(repo.glob(".keptwell/skills/*/ir.json"))) == 1


@pytest.mark.parametrize("words", [["config", "--help"], ["teach", "--help"], ["daemon", "--help"], ["serch"], []])
def test_a_command_built_alone_is_as_it_is_among_the_rest(words):
    alone, among = (CliRunner().invoke(app, words).output for app in (cli.build(*words[:1]), cli.build()))
    assert alone == among


def test_no_command_hides_another_of_its_name():
    names = [
        command.name for group in cli.build().registered_groups for command in group.typer_instance.registered_commands
    ]
    assert len(names) == len(set(names)) > 40
