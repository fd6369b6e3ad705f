import re

import pytest

from keptwell import Turn, limits
from keptwell.facts import write
from keptwell.records import Draft


def test_arguments_are_coerced_by_schema_and_text_stays_text(agent):
    agent.call("store", content="[4,5]", tags=None)
    agent.call("remember", facts="The walrus sleeps")
    assert [each["content"] for each in agent.json("get_memories", ids="[1,2]")] == ["[4,5]", "The walrus sleeps"]
    assert agent.json("get_memory", id=2)["id"] == "2"
    assert "walrus" in agent.call("search", query="walrus", limit="3", deep="False", podScope=["global"], project="")


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("remember", {}, "`facts` is required"),
        ("remember", {"fact": "x"}, "Did you mean `facts`"),
        ("remember", {"facts": ["fine", {"a": 1}]}, "each item text"),
        ("remember", {"facts": ["fine", ""]}, "empty"),
        ("remember", {"facts": ["fine"], "cwd": "/no/such/folder"}, "does not exist"),
        ("remember", {"facts": ["fine"], "workspace": "a", "namespace": "b"}, "just one"),
        ("search", {"query": "x", "limit": "many"}, "whole number from 1 to 100"),
        ("search", {"query": "x", "limit": 1.5}, "whole number"),
        ("search", {"query": "x", "format": "tiny"}, "one of full, compact"),
        ("search", {"query": "x", "pointInTime": "March"}, "ISO 8601"),
        ("search", {"query": "x", "podScope": {"a": 1}}, "scope must be"),
        ("forget", {"id": ""}, "not a memory id"),
        ("forget", {"id": "1", "agent_id": "someone"}, "does not belong"),
        ("delete", {}, "`id` is required"),
        ("get_memories", {"ids": ["77"]}, "not found"),
        ("get_fact_context", {}, "either"),
        ("no_such_tool", {}, "Tools: "),
    ],
)
def test_bad_arguments_get_advice_and_change_nothing(agent, memory, name, arguments, advice):
    memory.remember("The walrus sleeps")
    assert advice in agent.call(name, failing=True, **arguments)
    assert (memory.count(scope="global"), memory.workspaces()) == (1, {"default": 1})


def test_a_conflict_comes_with_the_call_that_settles_it(agent, memory):
    old = write.save(memory.context, Draft(text="Tickets are filed on paper cards"))
    reply = agent.call("remember", facts=["Tickets are filed in a shared spreadsheet by the support team"])
    assert f'supersedes=["{old.id}"]' in reply
    agent.call("remember", facts=["Tickets are filed in a shared spreadsheet by the support team"], supersedes=[old.id])
    assert (memory.count(), memory.conflicts()) == (1, [])


def test_only_the_first_search_of_a_session_brings_the_hot_context(agent, memory):
    memory.remember_all(["Always keep answers short", "The walrus sleeps"])
    first, second = (agent.call("search", query="walrus") for _ in range(2))
    assert "answers short" in first and "answers short" not in second and first.count("walrus sleeps") == 1


def test_a_named_folder_sees_only_its_own_project(agent, make_repo):
    one, two = str(make_repo("client1/api")), str(make_repo("client2/api"))
    agent.call("remember", facts=["The walrus sleeps"], cwd=one)
    reply = agent.call("search", query="walrus", cwd=two)
    assert "sleeps" not in reply and "Other projects have hits" in reply
    assert "project api" in agent.call("search", query="walrus", cwd=two, podScope="global")


def test_workspaces_are_read_together_only_on_request(agent):
    agent.call("remember", facts=["The walrus sleeps"], namespace="night")
    agent.call("remember", facts=["The walrus hunts for clams"])
    assert "sleeps" not in agent.call("search", query="walrus", podScope="global")
    assert agent.call("search", query="walrus", namespaces=["night", "default"]).count("walrus") == 2


def test_the_best_hits_are_whole_and_the_rest_are_previews(agent, memory):
    memory.add_turns("talk", [Turn("Ana", f"The walrus {number} {'rests there ' * 30}END") for number in range(5)])
    agent.call("prime")
    reply = agent.call("search", query="walrus rests")
    assert (reply.count("END"), reply.count("…")) == (1, 4)
    assert len(re.findall(r"^- \[\d+\] .*\d{4}-\d\d-\d\d", reply, re.MULTILINE)) == 5
    assert agent.call("search", query="walrus", format="compact").count("\n") == 0


def test_the_json_tools_follow_a_memory_through_its_life(agent, memory):
    agent.call("store", content="We decided to use Kysely", tags="db,orm")
    [hit] = agent.json("search_memory", query="Kysely", repo="shop", after="2020-01-01")
    assert {"id", "type", "level", "snippet", "repos", "score", "created_at", "est_tokens", "agent_id"} == set(hit)
    assert (hit["type"], hit["level"], hit["repos"]) == ("decision", "long-term", ["shop"])
    new = agent.json("update_memory", id=hit["id"], content="We decided to use Drizzle")
    assert [each["current"] for each in agent.json("get_lineage", id=hit["id"])] == [False, True]
    assert [each["id"] for each in agent.json("list_recent", tag="orm")] == [new["id"]]
    assert "Other versions" in agent.call("get_fact_context", factId=new["id"]) and memory.get(new["id"]).uses == 1
    agent.call("forget", id=new["id"], agent_id=hit["agent_id"])
    assert agent.json("search_memory", query="Drizzle") == []


def test_stale_and_shared_memories(agent, memory):
    memory.remember("The logo is teal", at="2020-01-01", pod="global")
    [stale] = agent.json("list_stale")
    assert {"id", "type", "snippet", "age_days", "access_count", "survival_score"} <= set(stale)
    assert agent.json("get_memory", id=stale["id"])["level"] == "shared" and agent.json("list_stale") == []


def test_neighbors_cross_projects(agent):
    agent.call("remember_fact", fact="Retries use exponential backoff")
    agent.call("store", content="The lunch menu is in the lobby")
    agent.call("store", content="Failed calls are tried again with growing delays", project="other")
    assert agent.call("neighbors", id="1", limit=1).startswith("- [3] ")
    assert "backoff" in agent.call("recall_memory", query="retries")


def test_a_reply_past_the_limit_is_valid_and_says_how_to_go_on(agent, memory):
    ids = write.append(memory.context, [Draft(form="note", text=f"{number} {'walrus ' * 4000}") for number in range(3)])
    assert len(agent.call("get_memories", ids=ids)) <= limits.REPLY_CHARS
    assert agent.json("get_memories", ids=ids)[-1]["more_ids"] == [str(each) for each in ids[1:]]


def test_a_text_longer_than_a_reply_comes_in_parts_of_valid_json(agent, memory):
    text = '"walrus"\n' * 8_000
    [turn] = memory.add_turns("talk", [Turn("Ana", text)])
    parts = [agent.json("get_memory", id=turn)]
    while "next_offset" in parts[-1]:
        parts += agent.json("get_memories", ids=[turn], offset=parts[-1]["next_offset"])
    assert len(parts) > 1 and "".join(part["content"] for part in parts) == text
    assert len(agent.call("search", query="walrus")) < 1_000


def test_any_spelling_of_an_id_will_do(agent, memory):
    first, second = memory.remember_all(["The walrus sleeps", "The logo is teal"])
    for spelling in (first.id, str(first.id), first.uid):
        assert "walrus" in agent.call("get_fact_context", factId=spelling)
    assert [each["uid"] for each in agent.json("get_memories", ids=f"1, {second.uid}")] == [first.uid, second.uid]


@pytest.mark.parametrize(
    ("name", "parameter", "call"),
    [
        ("remember", "facts", 'supersedes=["1"], workspace="night")'),
        ("store", "content", 'delete(id="1", workspace="night")'),
        ("remember_fact", "fact", "`keptwell conflicts --keep 2 --end 1 --workspace night`"),
    ],
)
def test_the_settling_call_suits_the_profile_and_the_workspace(agent, memory, name, parameter, call):
    memory.using(workspace="night").remember("Tickets are filed on paper cards")
    fact = "Tickets are filed in a shared spreadsheet by the support team"
    assert call in agent.call(name, workspace="night", **{parameter: fact})


@pytest.mark.parametrize("format", ["full", "compact"])
def test_a_hit_from_elsewhere_says_where_it_is(agent, format):
    agent.call("store", content="The walrus sleeps", project="zoo", workspace="night")
    reply = agent.call("search", query="walrus", namespaces=["night"], podScope="global", format=format)
    assert "project zoo" in reply and "in workspace night" in reply
