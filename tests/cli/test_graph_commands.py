import json

import pytest
from typer.testing import CliRunner

from keptwell.cli import build
from keptwell.errors import InvalidInput


@pytest.fixture
def run(memory, repo, monkeypatch):
    monkeypatch.chdir(repo)
    app = build()

    def invoke(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return invoke


def test_the_graph_is_read_and_edited(run, memory):
    memory.remember("Priya owns invoicing")
    saved = run("graph", "add", "billing service", "uses", "Redis", "--json")
    assert run("graph", "path", "Priya", "Redis").startswith("No path")
    assert "also invoicing" in run("graph", "merge", "invoicing", "billing service")
    assert run("graph", "path", "Priya", "Redis").startswith("Path: Priya -> billing service -> Redis")
    assert [step["depth"] for step in run("graph", "related", "Priya", "--json")["steps"]] == [1, 2]
    run("graph", "split", "invoicing")
    run("graph", "end", saved["id"])
    assert [each["current"] for each in run("graph", "query", "billing", "--json")] == [False]
    assert run("graph", "rebuild") == "Read 2 memories.\n"
    assert "Priya owns invoicing" in run("graph", "show", "invoicing")
    assert [each["entity"]["name"] for each in run("graph", "search", "--type", "person", "--json")] == ["Priya"]


def test_pods_are_managed(run, memory):
    saved = memory.remember("the launch is on a Tuesday")
    memory.using(project="old shop").remember("receipts are kept for a year")
    run("pod", "create", "launch")
    run("pod", "attach", "launch", saved.id)
    assert saved.text in run("pod", "show", "launch")
    run("pod", "detach", "launch", saved.id)
    run("pod", "archive", "launch")
    run("pod", "merge", "old shop", "shop")
    assert [(each["name"], each["memories"]) for each in run("pod", "list", "--json")] == [("shop", 2)]
    run("pod", "restore", "launch")
    assert run("pod", "delete", "launch") == "Deleted launch.\n"
    person = run("pod", "create", "Ana", "--type", "person", "--handle", "github=ana", "--json")
    assert person["metadata"]["handles"] == {"github": "ana"}
    with pytest.raises(InvalidInput, match="github=bo"):
        run("pod", "create", "Bo", "--type", "person", "--handle", "bo")
