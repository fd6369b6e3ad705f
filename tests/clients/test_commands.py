import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from scripted_model import ScriptedModel, Status
from typer.testing import CliRunner

from keptwell import Memory, cli
from keptwell.clients import doctor
from keptwell.clients.launcher import Launcher
from keptwell.errors import InvalidInput, KeptwellError
from keptwell.facts.write import append
from keptwell.known_clients.hooks import lacks_file_hook
from keptwell.known_clients.table import CLIENTS
from keptwell.models import hub
from keptwell.records import Draft
from keptwell.store import jobs

posix = pytest.mark.skipif(os.name == "nt", reason="runs the POSIX launcher")


def keptwell(*arguments, **options):
    return CliRunner().invoke(cli.build(), arguments, catch_exceptions=False, **options)


def findings(*arguments):
    done = keptwell("doctor", "--json", *arguments)
    checks = {check["name"]: check for check in json.loads(done.stdout)}
    assert done.exit_code == any(check["state"] == "fail" for check in checks.values())
    return checks


@pytest.fixture(autouse=True)
def model_is_cached(embedding_model):
    pass


@pytest.fixture
def no_round_trip(monkeypatch):
    """Starting the server takes a second or two, so only the tests that are about it do."""
    monkeypatch.setattr(doctor, "call_over_stdio", lambda argv: "was not started")


def test_init_without_a_terminal_proves_the_server_and_touches_no_client(write, snapshot, home):
    write(".cursor/mcp.json", "{}")
    before = snapshot()
    done = keptwell("init")
    assert (done.exit_code, snapshot()) == (0, before)
    assert "tools and called status" in done.stdout
    printed = json.loads(done.stdout[done.stdout.index("{") :])
    assert printed["mcpServers"]["keptwell"]["args"][-1] == "mcp"


@pytest.mark.parametrize(("answer", "connected"), [("y", True), ("n", False)])
def test_init_shows_its_plan_and_asks(write, monkeypatch, no_round_trip, answer, connected):
    path = write(".cursor/mcp.json", "{}")
    monkeypatch.setattr("keptwell.cli.commands.setup._has_terminal", lambda: True)
    done = keptwell("init", input=f"{answer}\n")
    assert done.stdout.index(str(path)) < done.stdout.index("Make these changes?")
    assert ("keptwell" in path.read_text()) is connected


def test_init_connects_what_is_installed_and_indexes_and_disable_undoes_it(
    write, snapshot, repo, monkeypatch, no_round_trip
):
    write(".codex/config.toml", "# mine\n")
    (repo / "README.md").write_text("The shop sells walrus tusks.\n")
    monkeypatch.chdir(repo)
    before = snapshot()
    assert "/hooks" in keptwell("init", "--yes").stdout
    assert set(snapshot()) - set(before) == {".codex/hooks.json", ".codex/AGENTS.md"}
    assert keptwell("disable").exit_code == 0
    assert snapshot() == before
    with Memory.open() as memory:
        assert "walrus" in memory.search("walrus")[0].text


def test_init_does_not_index_the_clone_that_it_runs_from(repo, monkeypatch, no_round_trip):
    (repo / "README.md").write_text("The shop sells walrus tusks.\n")
    monkeypatch.setattr("keptwell.link.__file__", str(repo / "src" / "keptwell" / "link.py"))
    monkeypatch.chdir(repo)
    assert "keptwell ingest ." in keptwell("init", "--yes").stdout
    with Memory.open() as memory:
        assert memory.search("walrus") == []


def test_doctor_does_not_ask_for_a_daemon_while_jobs_are_running(memory):
    append(memory.context, [Draft(text="We use pnpm", form="turn")])
    assert findings()["model"]["state"] == "warn"
    jobs.claim(memory.context.db, "elsewhere:1")
    assert findings()["model"]["state"] == "ok"


def test_init_names_a_damaged_file_and_connects_the_other_clients(write, no_round_trip):
    damaged, sound = write(".cursor/mcp.json", "{ not json"), write(".kiro/settings/mcp.json", "{}")
    done = keptwell("init", "--yes")
    assert (done.exit_code, damaged.read_text()) == (1, "{ not json")
    assert str(damaged) in done.stderr
    assert "keptwell" in sound.read_text()


def test_init_keeps_the_tools_that_a_client_was_given(user_home, no_round_trip):
    keptwell("register", "--client", "kiro", "--tools", "core, sigmap")
    assert "already connected" in keptwell("init", "--yes").stdout
    assert "core,sigmap" in (user_home / ".kiro/settings/mcp.json").read_text()


def test_init_goes_on_without_the_model_and_later_fills_in_the_vectors(tmp_path, monkeypatch, no_round_trip):
    def offline(*_, **__):
        raise OSError("Network is unreachable")

    with monkeypatch.context() as cut_off:
        cut_off.setenv("HF_HUB_CACHE", str(tmp_path))
        cut_off.setattr(hub, "download", offline)
        done = keptwell("init")
        assert done.exit_code == 0
        assert "keyword only" in done.stdout
        with Memory.open() as memory:
            memory.remember("We use pnpm")
            memory.wait()
        checks = findings()
        assert "keptwell init" in checks["model"]["remedy"]
        assert "Network is unreachable" in checks["queue"]["detail"]
    keptwell("init")
    assert {findings()[name]["state"] for name in ("model", "queue")} == {"ok"}


@pytest.mark.parametrize("arguments", [["--client", "emacs"], ["--client", "kiro", "--tools", "cor"]])
def test_a_wrong_name_changes_nothing(snapshot, arguments):
    with pytest.raises(InvalidInput, match="Use one of"):
        keptwell("register", *arguments)
    assert snapshot() == {}


def test_printing_writes_nothing_and_names_a_command_that_exists(user_home, home):
    entry = tomllib.loads(keptwell("register", "--print", "--client", "codex").stdout)["mcp_servers"]["keptwell"]
    assert (entry["command"], entry["env"]) == (sys.executable, {"KEPTWELL_HOME": str(home)})
    keptwell("disable")
    assert list(user_home.iterdir()) == []


def test_disabling_one_client_leaves_the_others(user_home, home):
    keptwell("register", "--client", "kiro", "--client", "cursor")
    keptwell("disable", "--client", "kiro")
    assert not (user_home / ".kiro").exists()
    assert findings()["cursor"]["state"] == "ok"


@posix
def test_every_command_starts_from_an_awkward_home_with_no_environment(tmp_path, repo, monkeypatch):
    user = tmp_path / "Test User (é) $HOME's `x`"
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("KEPTWELL_HOME", str(user / "memory"))
    keptwell("config", "set", "no_daemon", "true")
    keptwell("register", *(f"--client={client.name}" for client in CLIENTS))
    with Memory.open(cwd=repo) as memory:
        memory.remember("We deploy on Hetzner", vital=True)
    (repo / "json.py").write_text("raise SystemExit('the project shadowed a module')")

    [group] = json.loads((user / ".codex/hooks.json").read_text())["hooks"]["SessionStart"]
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo), "source": "startup"})
    bare = {"PATH": os.defpath, "HOME": str(tmp_path), "KEPTWELL_HOOK_SECONDS": "60"}
    done = subprocess.run(
        group["hooks"][0]["command"], shell=True, input=payload, cwd=repo, env=bare, capture_output=True, text=True
    )
    assert "We deploy on Hetzner" in done.stdout, done.stderr

    checks = findings("--deep")
    assert {name for name, check in checks.items() if check["state"] != "ok"} == {"codex"}
    assert all("called status" in checks[client.name]["detail"] for client in CLIENTS)
    assert [name for name, check in checks.items() if "start hook" in check["detail"]] == [
        "hook", "claude-code", "codex", "cursor", "gemini", "cline", "opencode", "copilot", "qwen",
    ]  # fmt: skip


@posix
def test_a_hook_that_exits_0_and_does_nothing_fails_its_probe(home):
    with pytest.raises(KeptwellError, match="no sign"):
        doctor.run_hook("true", "codex", home)


@posix
@pytest.mark.parametrize("python", ["gone", "/bin/false"], ids=["moved", "uninstalled"])
def test_doctor_repairs_a_launcher_that_leads_nowhere(home, monkeypatch, python):
    with monkeypatch.context() as moved:
        moved.setattr(sys, "executable", str(home / python))
        keptwell("register", "--client", "cursor")
    assert subprocess.run(Launcher(home).argv("status"), env={"PATH": os.defpath}, capture_output=True).returncode
    assert "repaired" in findings()["launcher"]["detail"]
    assert subprocess.run(Launcher(home).argv("status"), capture_output=True).returncode == 0


@posix
def test_a_launcher_whose_python_is_gone_runs_the_keptwell_on_the_path(home, monkeypatch, write):
    monkeypatch.setattr(sys, "executable", str(home / "gone"))
    keptwell("register", "--client", "cursor")
    bare = {"PATH": f"{home / 'bin'}:{os.defpath}", "HOME": str(home.parent)}
    done = subprocess.run(Launcher(home).argv("hook"), env=bare, capture_output=True, text=True)
    assert (done.returncode, "is gone" in done.stderr) == (0, True)
    write(".local/bin/keptwell", '#!/bin/sh\necho "$KEPTWELL_HOME $1"').chmod(0o700)
    assert subprocess.check_output(Launcher(home).argv("mcp"), env=bare, text=True) == f"{home} mcp\n"


def test_doctor_knows_a_plugin_and_a_misspelt_setting(write):
    write(".claude/settings.json", '{"enabledPlugins": {"keptwell@keptwell": true}}')
    write(".codex/config.toml", '[plugins."keptwell@keptwell"]\nenabled = false\n')
    write(".keptwell/config.toml", 'captur = "off"\n')
    checks = findings()
    assert [checks[name]["state"] for name in ("claude-code", "codex", "settings")] == ["ok", "warn", "warn"]


def test_the_windows_launcher_and_its_commands(tmp_path):
    launcher = Launcher(tmp_path / "O'Neil (100%)", "win32")
    assert b"O'Neil (100%%)\"\r\n" in launcher.script()
    assert b"chcp 65001 <nul" in Launcher(tmp_path / "José", "win32").script()
    assert launcher.argv("mcp") == ["cmd", "/d", "/c", "call", str(launcher.path), "mcp"]
    assert launcher.hook_command("gemini").startswith("& '")
    assert launcher.hook_command("gemini").endswith("O''Neil (100%)/bin/keptwell.cmd' hook --client gemini")


def test_a_server_that_does_not_speak_mcp():
    with pytest.raises(KeptwellError, match="no such store"):
        doctor.call_over_stdio([sys.executable, "-c", "raise SystemExit('no such store')"])


def test_doctor_finds_each_fault_of_a_client_and_its_remedy_works(user_home, write, home):
    write(".kiro/settings/mcp.json", "{}")
    keptwell("register", "--client=cursor", "--client=gemini", "--client=claude-code", "--tools=all")
    (user_home / ".cursor/hooks.json").unlink()
    write(".gemini/settings.json", "{")
    write(".claude.json", '{"mcpServers": {"keptwell": {"command": "/old/keptwell"}}}')
    checks = findings()
    assert [checks[name]["state"] for name in ("kiro", "cursor", "gemini", "claude-code")] == ["warn", *["fail"] * 3]

    write(".gemini/settings.json", "{}")
    for name in ("kiro", "cursor", "gemini", "claude-code"):
        keptwell(*checks[name]["remedy"].split("`")[1].split()[1:])
    assert {check["state"] for check in findings().values()} == {"ok"}

    shutil.rmtree(home / "bin")
    assert "repaired" in findings()["launcher"]["detail"]


@pytest.mark.parametrize(
    ("client", "name"),
    [("claude-code", ".claude/settings.json"), ("codex", ".codex/hooks.json"), ("gemini", ".gemini/settings.json")],
)
def test_an_installation_from_before_the_file_hook_is_noticed_and_keeps_its_hooks(user_home, home, client, name):
    assert not lacks_file_hook(home, client)
    keptwell("register", "--client", client)
    path = user_home / name
    settings = json.loads(path.read_text())
    if client == "gemini":
        settings["hooks"]["AfterTool"][0]["matcher"] = "run_shell_command|replace|write_file"
    else:
        settings["hooks"]["PreToolUse"] = [{"hooks": [{"type": "command", "command": "mine"}]}]
    path.write_text(json.dumps(settings))
    check = findings()[client]
    assert (lacks_file_hook(home, client), check["state"], "file hook" in check["detail"]) == (True, "warn", True)

    keptwell(*check["remedy"].split("`")[1].split()[1:])
    assert (lacks_file_hook(home, client), "file hook" in findings()[client]["detail"]) == (False, False)
    if client == "codex":  # It approves hooks by their position and content.
        hooks = json.loads(path.read_text())["hooks"]
        assert {event: groups[:1] for event, groups in hooks.items()} == settings["hooks"]


@pytest.mark.parametrize(
    ("sentence", "suggested"),
    [("Wir verwenden für die {} immer das neue System.", True), ("We always use the new system for the {}.", False)],
)
def test_doctor_suggests_a_multilingual_model_for_memories_in_another_language(sentence, suggested):
    with Memory.open() as memory:
        append(memory.context, [Draft(text=sentence.format(f"Region {number}"), form="turn") for number in range(5)])
    assert ("multilingual" in findings().get("languages", {"remedy": ""})["remedy"]) is suggested


def test_doctor_reports_a_damaged_store_and_goes_on(home):
    with Memory.open() as memory:
        store = memory.context.db.location
    with open(store, "r+b") as file:  # noqa: PTH123
        file.write(b"not a database")
    checks = findings()
    assert checks["store"]["state"] == "fail"
    assert "launcher" in checks


def test_a_deep_check_asks_the_language_model(monkeypatch, no_round_trip):
    with ScriptedModel(Status(401)) as model:
        monkeypatch.setenv("KEPTWELL_SMALL_MODEL", model.name)
        assert findings()["small_model"]["state"] == "ok"
        assert "openai_api_key" in findings("--deep")["small_model"]["detail"]


def test_registering_over_http(user_home, monkeypatch):
    monkeypatch.delenv("KEPTWELL_NO_DAEMON")
    try:
        keptwell("daemon", "start", "--http", "--port", "0")
        keptwell("register", "--client", "kiro", "--http")
        assert "called status" in findings("--deep")["kiro"]["detail"]
        keptwell("daemon", "stop")
        assert "Nothing serves" in findings()["kiro"]["detail"]
    finally:
        keptwell("disable")
