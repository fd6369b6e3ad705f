"""What happens inside the isolation. test_real_clients.py starts each of these there."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from e2e.drivers import DRIVERS, NEW, OLD, STEP
from e2e.isolation import is_isolated
from e2e.streaming_model import Own, StreamingModel
from e2e.workstation import Workstation
from scripted_model import Call

NAMES = list(dict.fromkeys(os.environ["KEPTWELL_TEST_NAMES"].split()))
ROOT = Path(__file__).parents[2]
TASK, REPLY = (
    "Round the cart total to cents",
    "The total is now rounded, because floats added up to 0.30000000000000004.",
)


@pytest.fixture
def desk(tmp_path, repo):
    assert is_isolated(), "Real clients run only in isolation: run tests/e2e/test_real_clients.py."
    with StreamingModel() as model:
        workstation = Workstation(tmp_path, repo, model)
        workstation.install("claude-code", "codex")
        yield workstation
        if (workstation.user / ".cline").exists():  # Its hub stays, on a fixed port.
            workstation.run(["cline", "hub", "stop"])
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
    assert (len(found["hooks"]), found["warnings"], found["errors"]) == (7, [], [])
    assert "/hooks" not in desk.keptwell("doctor", "--deep")

    assert "Keptwell memory" in json.dumps(
        desk.converse("claude-code", "We decided to use Kysely for all database queries.")
    )
    await_fact(desk, "Kysely")
    assert "Kysely" in json.dumps(desk.converse("codex", "Write a database query that lists the orders."))

    assert "Keptwell memory" in json.dumps(desk.converse("codex", "We decided to deploy the storefront on Hetzner."))
    await_fact(desk, "Hetzner")
    assert "Hetzner" in json.dumps(desk.converse("claude-code", "Where should the storefront be deployed?"))

    desk.keptwell("disable")
    for client in ("claude-code", "codex"):
        received = json.dumps(desk.converse(client, "Write a database query for the storefront."))
        assert not [word for word in ("Kysely", "Hetzner", "Keptwell memory", "mcp__keptwell") if word in received]
    for name in (".claude/rules", ".codex/hooks.json", ".codex/AGENTS.md"):
        assert not (desk.user / name).exists()
    for name in (".claude.json", ".claude/settings.json", ".codex/config.toml"):
        assert "bin/keptwell" not in (desk.user / name).read_text()


@pytest.mark.parametrize("transport", [[], ["--http"]], ids=["stdio", "http"])
def test_codex_receives_the_correction_that_claude_code_saved(desk, transport):
    desk.keptwell("config", "set", "capture", "off")
    desk.keptwell("register", "--client", "claude-code", "--client", "codex", *transport)
    here = {"cwd": str(desk.project)} if transport else {}
    desk.converse("claude-code", "Note this.", Call("remember", facts=["we use npm"], **here))
    desk.converse("claude-code", "Note this.", Call("remember", facts=["we switched from npm to pnpm"], **here))

    found = last_tool_result(desk.converse("codex", "Look it up.", Call("search", query="do we use npm?", **here)))
    assert "we switched from npm to pnpm" in found
    assert "we use npm" not in found.replace("do we use npm?", "")


def test_a_prompt_brings_the_memory_that_bears_on_it_and_no_other(desk):
    desk.keptwell("init", "--yes", "--no-index")
    desk.approve_codex_hooks()
    desk.keptwell("config", "set", "prime_tokens", "1")  # So that the start hook cannot be the source.
    desk.keptwell("config", "set", "capture", "off")
    desk.keptwell("remember", "We use Kysely for all database queries.")
    for client in ("claude-code", "codex"):
        assert "Kysely" not in json.dumps(desk.converse(client, "Make the logo bigger."))
        assert "Kysely" in json.dumps(desk.converse(client, "Write a database query that lists the orders."))


def test_the_hot_context_reaches_a_subagent_and_outlives_compaction(desk):
    desk.keptwell("init", "--yes", "--no-index")
    desk.keptwell("remember", "Always write commit messages in French.")
    task = Own("Agent", description="Count", prompt="Count the walruses.", subagent_type="general-purpose")
    requests = desk.converse("claude-code", "We decided to use Kysely for all database queries.", task)
    delegated = [text for text in map(json.dumps, requests) if "walruses" in text and "toolu_" not in text]
    assert delegated and all("in French" in text for text in delegated)

    desk.converse("claude-code", "/compact", options=["--continue"])
    after = json.dumps(desk.converse("claude-code", "Go on.", options=["--continue"])[-1]["messages"])
    assert ("walruses" in after, "Kysely" in after, after.count("in French")) == (False, True, 1)


def test_a_failing_command_brings_up_what_fixed_it_before(desk):
    desk.keptwell("init", "--yes", "--no-index")
    desk.keptwell("config", "set", "prime_tokens", "1")
    (desk.project / "build.sh").write_text(
        '[ "$1" = --offline ] || { echo "error: the registry is unreachable"; exit 1; }'
    )
    failing, working = Own("Bash", command="sh build.sh"), Own("Bash", command="sh build.sh --offline")
    allowed = ["--allowedTools", "Bash"]
    desk.converse("claude-code", "Go on.", failing, working, options=allowed)
    await_fact(desk, "unreachable")
    first, *_, last = map(json.dumps, desk.converse("claude-code", "Go on.", failing, options=allowed))
    assert ("--offline` worked instead" in first, "--offline` worked instead" in last) == (False, True)


def work_on_the_cart(desk, client, task=TASK, name="cart.py"):
    """The client reads and edits a file, and stops with a step open."""
    (file := desk.project / name).write_text(f"t = {OLD}\n")
    driver = DRIVERS[client]
    reply = f"{REPLY}\n\nNext steps:\n- {STEP}" if client == "cline" else REPLY  # It keeps no to-do list.
    requests = desk.converse(client, task, *driver.work(str(file)), reply, options=driver.unattended)
    assert NEW in file.read_text()
    return requests


def added(requests):
    """What Keptwell has put into a conversation by its last request."""
    return re.findall(r"keptwell-memory(?:>|&gt;)\\n(.*?)/keptwell-memory", json.dumps(requests[-1]))


def test_codex_carries_on_where_claude_code_stopped_and_a_file_tells_its_history_once(desk):
    desk.keptwell("init", "--yes", "--no-index")
    desk.approve_codex_hooks()
    work_on_the_cart(desk, "claude-code")
    [hand_off] = added(desk.converse("codex", "Go on.")[:1])
    assert [each for each in (TASK, "cart.py", STEP) if each not in hand_off] == []

    work_on_the_cart(desk, "codex", task="Round the invoice total as well", name="invoice.py")
    reads = [Own("Read", file_path=str(desk.project / "cart.py"), limit=lines) for lines in (1, 2)]
    start, first, second = (added([request]) for request in desk.converse("claude-code", "Go on.", *reads))
    [history] = [text for text in first if text not in start]
    assert (TASK in history, "cart.py" in history, len(history) < 800, second) == (True, True, True, first)


@pytest.mark.parametrize("client", NAMES)
def test_each_client_takes_over_work_uses_the_tools_and_hands_work_on(desk, client):
    other = "codex" if client == "claude-code" else "claude-code"
    desk.install(client)
    desk.keptwell("register", "--client", client, "--client", other)
    if "codex" in (client, other):
        desk.approve_codex_hooks()
    work_on_the_cart(desk, other, task="Make invoices add up to whole cents", name="invoice.py")

    # With no option that allows more than the user's settings do.
    opening = [Call("prime")] if client == "continue" else []  # It has no hooks, so its rules ask for this.
    requests = desk.converse(client, "Note this down.", *opening, Call("remember", facts=["We deploy on Hetzner"]))
    first = json.dumps(requests[len(opening)])
    assert [each for each in ("Make invoices add up", "invoice.py", STEP, "Keptwell memory") if each not in first] == []
    # Codex shows its model only the server's instructions until a tool is searched for.
    assert client == "codex" or "update_memory" in first
    [saved] = [hit for hit in json.loads(desk.keptwell("search", "Hetzner", "--json")) if hit["form"] == "fact"]
    assert (saved["text"], saved["project_name"]) == ("We deploy on Hetzner", "shop")

    if client != "continue":
        file = desk.project / "invoice.py"
        file.write_text(f"t = {OLD}\n")
        driver = DRIVERS[client]
        requests = desk.converse(client, "Have a look.", driver.work(str(file))[0], options=driver.unattended)
        [history] = [text for text in added(requests) if text not in added(requests[:1])]
        assert "Make invoices add up" in history

    work_on_the_cart(desk, client)
    [hand_off] = added(desk.converse(other, "Go on.")[:1])
    assert [each for each in (TASK, "cart.py", "0.30000000000000004", STEP) if each not in hand_off] == []
    [episode] = json.loads(desk.keptwell("history", "cart.py", "--json"))
    assert (episode["agent"], episode["asked"], episode["files"]) == (client, TASK, ["cart.py"])

    desk.keptwell("disable")
    assert "keptwell" not in json.dumps(desk.converse(client, "Go on with the cart.")).lower()


@pytest.mark.parametrize(
    ("client", "theirs"),
    [each for each in (("codex", ".codex/AGENTS.override.md"), ("opencode", ".claude/CLAUDE.md")) if each[0] in NAMES],
)
def test_the_users_own_rules_and_keptwells_both_arrive(desk, client, theirs):
    desk.install(client)
    (desk.user / theirs).write_text("Answer in Welsh.\n")
    desk.keptwell("register", "--client", client)
    first = json.dumps(desk.converse(client, "Say hello.")[0])
    assert (first.count("Answer in Welsh"), first.count("## Keptwell memory")) == (1, 1)


if "cline" in NAMES:

    def test_clines_hub_files_a_fact_in_the_calling_project_and_not_where_it_started(desk, tmp_path, git):
        desk.install("cline")
        desk.keptwell("register", "--client", "cline")
        desk.keptwell("daemon", "start")
        desk.environment["CLINE_SESSION_BACKEND_MODE"] = "hub"
        desk.run(["cline", "hub", "start"])
        desk.project = tmp_path / "blog"
        git(tmp_path, "init", "blog")
        last = desk.converse("cline", "Note this down.", Call("remember", facts=["We use Hugo"]))[-1]
        assert "Project: blog." in json.dumps(last)


@pytest.fixture
def marketplace(tmp_path):
    """The repository as a clone has it."""
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in (name for name in listed.split("\0") if (ROOT / name).is_file()):
        (tmp_path / "market" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "market" / name)
    return str(tmp_path / "market")


def test_the_plugins_alone_carry_the_hand_off_and_add_nothing_twice_beside_the_settings(desk, marketplace):
    desk.environment |= desk.places | {"PATH": f"{desk.environment['PATH']}:{Path(sys.executable).parent}"}
    assert "Validation passed" in desk.run(["claude", "plugin", "validate", "--strict", marketplace])
    for program, verb in (("claude", "install"), ("codex", "add")):
        desk.run([program, "plugin", "marketplace", "add", marketplace])
        desk.run([program, "plugin", verb, "keptwell@keptwell"])
    assert len(desk.approve_codex_hooks()["hooks"]) == 7
    assert {check["state"] for check in json.loads(desk.keptwell("doctor", "--json")) if check["name"] in DRIVERS} == {
        "ok"
    }

    for task, name in ((TASK, "cart.py"), ("Make invoices add up to whole cents", "invoice.py")):
        work_on_the_cart(desk, "claude-code", task=task, name=name)
        for client in ("claude-code", "codex"):
            [hand_off] = added(desk.converse(client, "Go on.")[:1])
            assert [each for each in (task, name, STEP) if each not in hand_off] == []
        # Neither client waits for a plugin's server to start.
        requests = desk.converse(
            "claude-code", "Wait.", Own("Bash", command="sleep 1; sleep 1"), options=["--allowedTools=Bash"]
        )
        assert len(set(re.findall(r"mcp__\w*keptwell__remember", json.dumps(requests[-1])))) == 1
        pause = Own("exec_command", cmd="sleep 3")
        saving = Call("remember", facts=[f"We review {name}"])
        saved = last_tool_result(
            desk.converse("codex", "Note this.", pause, saving, options=DRIVERS["codex"].unattended)
        )
        assert "Project: shop." in saved
        assert len(json.loads(desk.keptwell("history", name, "--json"))) == 1
        assert [hit["text"] for hit in json.loads(desk.keptwell("search", task, "--json"))].count(task) <= 1
        desk.keptwell("init", "--yes", "--no-index")
        desk.approve_codex_hooks()


@pytest.mark.parametrize("client", NAMES)
def test_a_scripts_prompt_sets_no_rule(desk, client):
    desk.install(client)
    desk.keptwell("register", "--client", client)
    if client == "codex":
        desk.approve_codex_hooks()
    desk.converse(client, "We decided to use Kysely for all database queries. Always answer in JSON.", "Understood.")
    await_fact(desk, "Kysely")
    found = json.loads(desk.keptwell("search", "answer in JSON", "--json"))
    assert [hit["form"] for hit in found if "JSON" in hit["text"]] == ["turn"]
