import pytest
from procedures import coded, learn
from scripted_model import Call

from keptwell.errors import ModelError


def tools_in(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def test_chat_says_that_it_needs_a_model(memory):
    with pytest.raises(ModelError, match="Chat needs a model"):
        memory.skills.chat(lambda approval: None)


def test_each_turn_has_the_current_facts_and_the_history(reopen, small):
    memory = reopen(small_model=small.name)
    chat = memory.skills.chat(lambda approval: None)
    small.say(Call("remember_fact", fact="The staging cluster runs in Frankfurt"), "Noted.")
    assert chat.say("Keep that in mind") == "Noted."
    small.say(Call("recall_memory", query="staging cluster"), "Frankfurt.")
    chat.say("Where does the staging cluster run?")
    assert "runs in Frankfurt" in small.prompts[2]
    assert "Keep that in mind" in small.prompts[2]
    assert "runs in Frankfurt" in small.requests[3]["messages"][-1]["content"]


def test_a_learnt_skill_joins_the_tools(reopen, small):
    chat = reopen(small_model=small.name).skills.chat(lambda approval: None)
    use = Call("use_skill", signature="shout", inputs={"text": "one"})
    small.say(Call("learn_skill", task="Shout a text"), coded("shout", "result = text.upper()"), use, "Done.")
    chat.say("Learn to shout")
    assert "ONE" in small.prompts[-1]
    small.say(Call("skill_shout", text="two"), "Done.")
    chat.say("Again")
    assert "TWO" in small.prompts[-1]


@pytest.mark.parametrize("answer", [True, False])
def test_a_sub_agent_is_under_the_same_policy_and_gate(memory, reopen, small, answer):
    learn(memory, coded("barred", "result = 'x'"))
    learn(memory, coded("branches", "result = run(['git', 'branch'])['stdout']", commands=["git branch"]))
    asked = []
    skills = reopen(small_model=small.name, deny_skills="barred").skills
    chat = skills.chat(lambda approval: asked.append(approval.name) or answer)
    calls = [Call("use_skill", signature="barred"), Call("skill_branches")]
    small.say(Call("delegate", task="List the branches"), *calls, "Reported.", "Done.")
    chat.say("Delegate it")
    assert tools_in(small.requests[1]) == [
        "remember_fact",
        "recall_memory",
        "learn_skill",
        "use_skill",
        "skill_branches",
    ]
    assert "deny_skills" in small.prompts[2]
    assert asked == ["branches"]
    assert [skills.get(name).runs for name in ("barred", "branches")] == [0, int(answer)]
