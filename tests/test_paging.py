import json

import pytest
from typer.testing import CliRunner

from keptwell import cli
from keptwell.mcp.server import catalogue
from keptwell.store import conflicts

PEOPLE = ("Ana", "Bo", "Cy")


@pytest.fixture
def filled(keywords_only, memory, repo, monkeypatch):
    """Three of everything."""
    monkeypatch.chdir(repo)
    ids = [memory.relate(name, "owns", f"{name}-walrus", at="2020-01-01").id for name in PEOPLE]
    for number, name in enumerate(PEOPLE):
        conflicts.flag(memory.context.db, ids[number], ids[number - 1], "they differ")
        memory.pods.create(f"pod {name}")
    return memory


def run(*words):
    result = CliRunner().invoke(cli.build(), [*words, "--json"], catch_exceptions=False)
    printed = json.loads(result.stdout)
    return printed["memories"] if isinstance(printed, dict) else printed, result.stderr


def test_a_command_says_when_there_is_more_and_pages(filled):
    commands = "conflicts,stale,search walrus,graph search walrus,graph query,pod list --type custom,pod show shop"
    for words in map(str.split, commands.split(",")):
        first, remark = run(*words, "--limit", "2")
        rest, last_remark = run(*words, "--limit", "2", "--offset", "2")
        assert (len(first), len(rest)) == (2, 1) and rest[0] not in first, words
        assert "More with --offset 2" in remark and "More" not in last_remark, words
    assert "of 3" in run("conflicts", "--limit", "2")[1]


def test_a_tool_says_when_there_is_more_and_pages(filled):
    walrus = {"query": "walrus"}
    calls = {"search": walrus, "search_entity": walrus, "kg_query": {}, "list_pods": {"type": "custom"}}
    for name, arguments in (calls | {"get_pod": {"uid": "shop"}}).items():
        first, rest = (catalogue()[name](filled, arguments | {"limit": 2, "offset": offset}) for offset in (0, 2))
        assert "More with offset=2." in first and "More with" not in rest, name
        assert sorted(sum(person in page for person in PEOPLE) for page in (first, rest)) == [1, 2], name


def test_a_json_listing_s_last_item_points_to_the_next_page(filled):
    for name, arguments in {"search_memory": {"query": "walrus"}, "list_recent": {}, "list_stale": {}}.items():
        arguments["top_k" if arguments else "limit"] = 2
        first, rest = (json.loads(catalogue()[name](filled, arguments | {"offset": offset})) for offset in (0, 2))
        assert [each.get("next_offset") for each in first + rest] == [None, 2, None], name
        assert len({each["id"] for each in first + rest}) == 3, name


def test_the_list_of_notes_names_what_it_lacks(filled, repo):
    for name in PEOPLE:
        filled.sources.note(f"{name} was here")
    with (repo / ".context/notes.ndjson").open("a") as log:
        log.write("<<<<<<< HEAD\n")
    for remarks in run("note", "--list", "2")[1], catalogue()["read_memory"](filled, {"limit": 2}):
        assert "1 older note not shown" in remarks and "passed over: 4." in remarks
