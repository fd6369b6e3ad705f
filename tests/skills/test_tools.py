import json
import re
import subprocess
import sys

import anyio
import mcp_types as types
import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError
from procedures import SOURCE, coded, compile_example, learn, tidy

from keptwell.mcp.server import KeptwellServer

PROTOCOLS = pytest.mark.parametrize("mode", ["auto", "legacy"])


def talk(memory, conversation, tools="skills", **options):
    async def main():
        async with Client(KeptwellServer(lambda: memory, tools), **options) as client:

            async def call(name, fails=False, **arguments):
                result = await client.call_tool(name, arguments)
                assert result.is_error == fails, result.content[0].text
                return result.content[0].text

            with anyio.fail_after(60):
                await conversation(client, call)

    anyio.run(main)


def quoted(name, reply):
    return re.search(f'{name}="([^"]+)"', reply)[1]


def person(*answers):
    """An elicitation callback. None declines to answer."""
    remaining = list(answers)

    async def callback(context, params):
        callback.asked.append(params.message)
        answer = remaining.pop(0)
        if answer is None:
            return types.ElicitResult(action="decline")
        return types.ElicitResult(action="accept", content={"answer": answer})

    callback.asked = []
    return callback


def test_the_calling_agent_authors_a_skill_and_fills_its_slot(memory, repo):
    (repo / "SKILL.md").write_text(SOURCE)
    (repo / "messy.csv").write_text("A!,B?\n1,2\n")

    async def conversation(client, call):
        brief = await call("learn_skill", task="SKILL.md")
        assert "r5 (never) Never invent a column." in brief
        draft = quoted("draft", brief)
        assert await call("submit_skill", draft=draft) == brief
        assert "[coverage]" in await call("submit_skill", draft=draft, ir=tidy(read={"rules": []}))
        assert "Unenforced" in await call("submit_skill", draft=draft, ir=json.dumps(tidy()))

        ticket = quoted("run", await call("skill_tidy_table", path="messy.csv"))
        assert "must be of type array" in await call("resume_skill", fails=True, run=ticket, value="a")
        assert "Wrote: tidy.csv" in await call("resume_skill", run=ticket, value=["a", "b"])

        hit = await call("solve", task="Clean up the headers of messy.csv")
        assert hit.startswith("HIT: tidy_table.")
        assert "Bad names" in await call("resume_skill", fails=True, run=quoted("run", hit), value='["a", "a"]')
        assert "Skill tidy_table failed" in await call("recall_memory", query="tidy_table bad names")

    talk(memory, conversation)


def test_learn_skill_is_no_way_to_read_other_files(memory, repo):
    (repo / "private.md").write_text("1. Hidden words.")
    (repo / "SKILL.md").symlink_to(repo / "private.md")

    async def conversation(client, call):
        for path in ("private.md", "SKILL.md"):
            assert "Hidden" not in await call("learn_skill", fails=True, task=path)

    talk(memory, conversation)


@PROTOCOLS
def test_old_and_new_clients_hear_that_the_tools_changed(memory, mode):
    async def conversation(client, call):
        heard.append(anyio.Event())
        assert "skill_job" not in [tool.name for tool in (await client.list_tools()).tools]
        draft = quoted("draft", await call("learn_skill", task="Do the job."))
        if mode == "legacy":
            await call("submit_skill", draft=draft, ir=coded("job", "result = 'x'"))
            await heard[0].wait()
        else:
            async with client.listen(tools_list_changed=True) as changes:
                await call("submit_skill", draft=draft, ir=coded("job", "result = 'x'"))
                await anext(aiter(changes))
        assert "skill_job" in [tool.name for tool in (await client.list_tools()).tools]

    async def on_message(message):
        if isinstance(message, types.ToolListChangedNotification):
            heard[0].set()

    heard = []
    talk(memory, conversation, mode=mode, message_handler=on_message)


def test_skills_are_listed_under_every_profile_and_the_policy_holds_at_listing_and_call(memory, reopen):
    learn(memory, coded("shout", "result = text.upper()"))
    learn(memory, coded("barred", "result = 'x'"))

    async def conversation(client, call):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {"skill_shout", "resume_skill"} <= set(tools)
        assert not {"skill_barred", "solve"} & set(tools)
        assert tools["skill_shout"].description == "Do the shout job."
        assert set(tools["skill_shout"].input_schema["properties"]) == {"task", "live", "text", "cwd", "workspace"}
        assert '"result": "[4,5]"' in await call("skill_shout", text="[4,5]", live="true")
        with pytest.raises(MCPError, match="Unknown tool"):
            await client.call_tool("skill_barred", {})

    talk(reopen(deny_skills="barred"), conversation, tools="core")
    assert memory.skills.get("barred").runs == 0


@PROTOCOLS
def test_the_gate_asks_once_and_an_ask_goes_to_the_person(memory, repo, mode):
    compile_example(memory, "release-notes")
    (repo / "RELEASE_NOTES.md").write_text("mine")
    asker = person(False, True, None, True)

    async def conversation(client, call):
        assert "did not approve" in await call("skill_release_notes", fails=True)
        ticket = quoted("run", await call("solve", task="Draft the release notes"))
        assert "Only a person" in await call("resume_skill", fails=True, run=ticket, value=True)
        assert f"keptwell approve {ticket}" in await call("resume_skill", fails=True, run=ticket)
        assert "succeeded" in await call("resume_skill", run=ticket)
        assert "paused" in await call("use_skill", signature="release_notes")

    talk(memory, conversation, mode=mode, elicitation_callback=asker)
    assert ["outside the sandbox" in message for message in asker.asked] == [True, True, False, False]
    assert (repo / "RELEASE_NOTES.md").read_text().startswith("# Changes")


def test_a_client_that_cannot_ask_is_sent_to_the_approve_command(memory):
    compile_example(memory, "release-notes")

    async def conversation(client, call):
        assert "keptwell approve release_notes" in await call("use_skill", fails=True, signature="release_notes")

    talk(memory, conversation)


def test_cwd_is_no_way_into_a_hidden_folder(memory, user_home, make_repo):
    (user_home / ".keys").mkdir()
    other = make_repo("other")
    (other / "a.txt").touch()
    learn(memory, coded("peek", "result = str(list_files())", read=["**"]), everywhere=True)

    async def conversation(client, call):
        for name, arguments in [
            ("skill_peek", {}),
            ("use_skill", {"signature": "peek"}),
            ("solve", {"task": "Do the peek job"}),
        ]:
            assert "allowed_folders" in await call(name, fails=True, cwd=str(user_home / ".keys"), **arguments)
            assert "a.txt" in await call(name, cwd=str(other), **arguments)

    talk(memory, conversation)


def test_listing_skills_loads_neither_the_compiler_nor_the_sandbox():
    code = "import sys, keptwell.mcp.tools.skills; print({'pydantic_monty', 'yaml'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_without_the_sandbox_skills_say_what_is_missing():
    code = """import sys; sys.modules['pydantic_monty'] = None
import keptwell.skills.api, keptwell.skills.sandbox as sandbox; sandbox.type_errors('')"""
    assert "x64 Python" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
