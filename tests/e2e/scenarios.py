"""What happens inside the isolation. test_real_clients.py starts each of these there."""

import json
import time

import pytest
from e2e.isolation import is_isolated
from e2e.streaming_model import StreamingModel
from e2e.workstation import Workstation
from scripted_model import Call


@pytest.fixture
def desk(tmp_path, repo):
    assert is_isolated(), "Real clients run only in isolation: run tests/e2e/test_real_clients.py."
    with StreamingModel() as model:
        workstation = Workstation(tmp_path, repo, model)
        yield workstation
        workstation.keptwell("daemon", "stop")


def await_fact(desk, word):
    """Facts are distilled in the background, and nothing announces them to another process."""
    deadline = time.monotonic() + 60
    while not any(
        word in hit["text"] and hit["form"] == "fact" for hit in json.loads(desk.keptwell("search", word, "--json"))
    ):
        assert time.monotonic() < deadline, f"No fact about {word}:\n{desk.keptwell('status')}"


def last_tool_result(requests):
    """Codex's, so that what a hook injected cannot pass for it."""
    return json.dumps([item["output"] for item in requests[-1]["input"] if item["type"] == "function_call_output"][-1])


def test_decisions_cross_between_clients_with_no_tool_call(desk):
    desk.keptwell("init", "--yes")
    assert "/hooks" in desk.keptwell("doctor")
    found = desk.approve_codex_hooks()
    assert (len(found["hooks"]), found["warnings"], found["errors"]) == (6, [], [])
    assert "/hooks" not in desk.keptwell("doctor", "--deep")

    assert "Keptwell memory" in json.dumps(
        desk.converse("claude", "We decided to use Kysely for all database queries.")
    )
    await_fact(desk, "Kysely")
    assert "Kysely" in json.dumps(desk.converse("codex", "Write a database query that lists the orders."))

    assert "Keptwell memory" in json.dumps(desk.converse("codex", "We decided to deploy the storefront on Hetzner."))
    await_fact(desk, "Hetzner")
    assert "Hetzner" in json.dumps(desk.converse("claude", "Where should the storefront be deployed?"))

    desk.keptwell("disable")
    for client in ("claude", "codex"):
        received = json.dumps(desk.converse(client, "Write a database query for the storefront."))
        assert not [word for word in ("Kysely", "Hetzner", "Keptwell memory", "mcp__keptwell") if word in received]
    for name in (".claude/settings.json", ".claude/rules", ".codex/hooks.json", ".codex/AGENTS.md"):
        assert not (desk.user / name).exists()
    for name in (".claude.json", ".codex/config.toml"):
        assert "bin/keptwell" not in (desk.user / name).read_text()


@pytest.mark.parametrize("transport", [[], ["--http"]], ids=["stdio", "http"])
def test_codex_receives_the_correction_that_claude_code_saved(desk, transport):
    desk.keptwell("config", "set", "capture", "off")
    desk.keptwell("register", "--client", "claude-code", "--client", "codex", *transport)
    here = {"cwd": str(desk.project)} if transport else {}
    desk.converse("claude", "Note this.", Call("remember", facts=["we use npm"], **here))
    desk.converse("claude", "Note this.", Call("remember", facts=["we switched from npm to pnpm"], **here))

    found = last_tool_result(desk.converse("codex", "Look it up.", Call("search", query="do we use npm?", **here)))
    assert "we switched from npm to pnpm" in found
    assert "we use npm" not in found.replace("do we use npm?", "")


def test_a_prompt_brings_the_memory_that_bears_on_it_and_no_other(desk):
    desk.keptwell("init", "--yes", "--no-index")
    desk.approve_codex_hooks()
    desk.keptwell("config", "set", "prime_tokens", "1")  # So that the start hook cannot be the source.
    desk.keptwell("config", "set", "capture", "off")
    desk.keptwell("remember", "We use Kysely for all database queries.")
    for client in ("claude", "codex"):
        assert "Kysely" not in json.dumps(desk.converse(client, "Make the logo bigger."))
        assert "Kysely" in json.dumps(desk.converse(client, "Write a database query that lists the orders."))


def test_the_hot_context_reaches_a_subagent_and_outlives_compaction(desk):
    desk.keptwell("init", "--yes", "--no-index")
    desk.keptwell("remember", "Always write commit messages in French.")
    task = Call("Agent", description="Count", prompt="Count the walruses.", subagent_type="general-purpose")
    requests = desk.converse("claude", "We decided to use Kysely for all database queries.", task)
    delegated = [text for text in map(json.dumps, requests) if "walruses" in text and "toolu_" not in text]
    assert delegated and all("in French" in text for text in delegated)

    desk.converse("claude", "/compact", options=["--continue"])
    after = json.dumps(desk.converse("claude", "Go on.", options=["--continue"])[-1]["messages"])
    assert ("walruses" in after, "Kysely" in after, after.count("in French")) == (False, True, 1)


def test_a_failing_command_brings_up_what_fixed_it_before(desk):
    desk.keptwell("init", "--yes", "--no-index")
    desk.keptwell("config", "set", "prime_tokens", "1")
    (desk.project / "build.sh").write_text(
        '[ "$1" = --offline ] || { echo "error: the registry is unreachable"; exit 1; }'
    )
    failing, working = Call("Bash", command="sh build.sh"), Call("Bash", command="sh build.sh --offline")
    allowed = ["--allowedTools", "Bash"]
    desk.converse("claude", "Go on.", failing, working, options=allowed)
    await_fact(desk, "unreachable")
    first, *_, last = map(json.dumps, desk.converse("claude", "Go on.", failing, options=allowed))
    assert ("--offline` worked instead" in first, "--offline` worked instead" in last) == (False, True)
