import json
import os
import shutil
import tomllib

import pytest
import yaml

from keptwell.clients import jsonc
from keptwell.clients.additions import ClientSetup, Rules
from keptwell.clients.registry import Registry
from keptwell.known_clients.paths import UserPaths
from keptwell.known_clients.table import CLIENTS, named

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and links")

APPLICATIONS = {"linux": ".config", "darwin": "Library/Application Support", "win32": "AppData/Roaming"}
SERVER_FILES = {
    "claude-code": ".claude.json",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
    "windsurf": ".codeium/windsurf/mcp_config.json",
    "cline": ".cline/data/settings/cline_mcp_settings.json",
    "continue": ".continue/mcpServers/keptwell.yaml",
    "kiro": ".kiro/settings/mcp.json",
    "claude-desktop": "APP/Claude/claude_desktop_config.json",
    "vscode": "APP/Code/User/mcp.json",
    "opencode": ".config/opencode/opencode.json",
    "copilot": ".copilot/mcp-config.json",
    "qwen": ".qwen/settings.json",
}
USERS_HOOK = {"hooks": [{"type": "command", "command": "say done && /bin/keptwell hook"}]}
USERS_FILES = {
    ".claude.json": json.dumps({"numStartups": 3, "mcpServers": {"other": {"command": "x"}}}, indent=2),
    ".claude/settings.json": json.dumps(
        {"hooks": {"Stop": [USERS_HOOK]}, "permissions": {"allow": ["Bash"]}}, indent=4
    ),
    ".codex/config.toml": '# mine\nmodel = "x" # why\n\n[mcp_servers.other]\ncommand = "x"\n\n# mine\n[tui]\na = 1\n',
    ".codex/AGENTS.md": "# Mine\n\nBe brief.\n",
    ".cursor/hooks.json": '{"version": 1, "hooks": {"sessionStart": [{"command": "mine"}]}}',
    ".gemini/settings.json": b'\xef\xbb\xbf{\r\n  // mine\r\n  "theme": "dark"\r\n}\r\n',
    ".continue/config.yaml": "name: Mine\n# mine\nmcpServers:\n  - name: other\n    command: x\n",
    ".config/Code/User/mcp.json": '{\n\t"servers": {\n\t\t"other": {}, // mine\n\t},\n}',
    ".config/opencode/opencode.jsonc": '{\n  // mine\n  "mcp": {"servers": {"other": {"type": "local"}}}\n}\n',
}


@pytest.fixture
def registry(home, user_home):
    return Registry(home, UserPaths(user_home, "linux", {}))


def register(registry, *names, **options):
    clients = named(names) if names else CLIENTS
    return [registry.register(client, ClientSetup(registry.launcher, **options)) for client in clients]


def entry_in(path):
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix == ".toml":
        return tomllib.loads(text)["mcp_servers"]["keptwell"]
    if path.suffix == ".yaml":
        return yaml.safe_load(text)["mcpServers"][0]
    document = jsonc.load(text)
    return next(document[key] for key in ("mcpServers", "servers", "mcp") if key in document)["keptwell"]


@pytest.mark.parametrize("platform", APPLICATIONS)
def test_every_client_on_every_system(platform, home, user_home, snapshot):
    registry = Registry(home, UserPaths(user_home, platform, {}))
    assert not any(outcome.problems for outcome in register(registry, tools="all"))
    for name in SERVER_FILES.values():
        entry = entry_in(user_home / name.replace("APP", APPLICATIONS[platform]))
        argv = [entry["command"], *entry["args"]] if "args" in entry else entry["command"]
        assert argv[-3:] == ["mcp", "--tools", "all"]
        assert argv[-4] == str(home / "bin" / ("keptwell.cmd" if platform == "win32" else "keptwell"))
    assert [client.name for client in registry.installed()] == list(SERVER_FILES)

    registry.disable()
    assert snapshot() == {}
    assert not registry.launcher.path.exists()


def test_registering_keeps_what_is_there_and_disabling_restores_every_byte(registry, write, snapshot, user_home):
    for name, content in USERS_FILES.items():
        write(name, content)
    before = snapshot()
    register(registry)
    after = snapshot()
    for name in USERS_FILES:
        assert after[name].count(b"keptwell") > before[name].count(b"keptwell")
        assert after[name].count(b"mine") == before[name].count(b"mine")
    assert after[".gemini/settings.json"].count(b"\n") == after[".gemini/settings.json"].count(b"\r\n")
    assert json.loads(after[".claude/settings.json"])["hooks"]["Stop"][0] == USERS_HOOK
    assert "keptwell" in jsonc.load(after[".config/opencode/opencode.jsonc"].decode())["mcp"]["servers"]
    assert {path.read_bytes() for path in registry.ledger.backups.rglob("*.bak")} == {
        before[name] for name in USERS_FILES
    }

    assert not any(outcome.changes for outcome in register(registry))
    register(registry, tools="all")
    Registry(registry.home, registry.machine).disable()
    assert snapshot() == before


def test_disabling_works_without_the_ledger(registry, write, snapshot):
    paths = [write(name, content) for name, content in USERS_FILES.items()]
    before = [path.read_bytes().split() for path in paths]
    register(registry)
    shutil.rmtree(registry.home / "clients")
    Registry(registry.home, registry.machine).disable()
    assert [path.read_bytes().split() for path in paths] == before
    assert not any(
        content and b"keptwell" in content.lower().replace(b"&& /bin/keptwell", b"") for content in snapshot().values()
    )


def test_disabling_keeps_what_the_user_added_later(registry, user_home):
    register(registry, "claude-code", "codex")
    settings, rules = user_home / ".claude/settings.json", user_home / ".codex/AGENTS.md"
    edited = json.loads(settings.read_text())
    edited["hooks"]["Stop"][0]["hooks"] += USERS_HOOK["hooks"]
    settings.write_text(json.dumps(edited))
    rules.write_text(rules.read_text() + "Be brief.\n")
    register(registry, "claude-code", "codex")
    assert settings.read_text().count("hook --client") == len(edited["hooks"])

    registry.disable()
    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [USERS_HOOK]}}
    assert rules.read_text() == "Be brief.\n"


def test_a_new_home_replaces_the_old_hooks_in_place(registry, user_home, tmp_path):
    register(registry, "codex")
    path = user_home / ".codex/hooks.json"
    edited = json.loads(path.read_text())
    edited["hooks"]["Stop"].append(USERS_HOOK)
    path.write_text(json.dumps(edited))
    register(Registry(tmp_path / "new home", registry.machine), "codex")
    ours, users = json.loads(path.read_text())["hooks"]["Stop"]
    assert "new home" in ours["hooks"][0]["command"]
    assert users == USERS_HOOK


def test_the_users_own_keys_in_our_entry_stay(registry, write):
    path = write(".cursor/mcp.json", '{"mcpServers": {"keptwell": {"url": "old", "env": {"A": "1"}}}}')
    register(registry, "cursor")
    assert entry_in(path) == {"command": str(registry.launcher.path), "args": ["mcp"], "env": {"A": "1"}}


@pytest.mark.parametrize(
    ("client", "name", "content"),
    [
        ("claude-code", ".claude/settings.json", '{"hooks": '),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": {"a": 1}}}'),
        ("claude-code", ".claude.json", '{"a": 1,}'),
        ("codex", ".codex/config.toml", "[open"),
        ("codex", ".codex/config.toml", "[a]\nb = 1\n[a.b]\n"),
        ("codex", ".codex/config.toml", "mcp_servers = 3"),
        ("codex", ".codex/AGENTS.md", "<!-- keptwell:begin -->\nMy own text"),
        ("cursor", ".cursor/mcp.json", "{}".encode("utf-16")),
        ("continue", ".continue/config.yaml", "a: ["),
    ],
)
def test_a_file_that_cannot_be_understood_is_named_and_its_client_left_alone(
    registry, write, snapshot, client, name, content
):
    path = write(name, content)
    before = snapshot()
    [outcome] = register(registry, client)
    assert str(path) in outcome.problems[0]
    registry.disable()
    assert snapshot() == before


@pytest.mark.parametrize(
    "text",
    ['mcp_servers = { other = { command = "x" } }\n', 'mcp_servers.other.command = "x"\n[tui]\na = 1\n', "a = 1"],
)
def test_other_spellings_of_toml(registry, write, text):
    path = write(".codex/config.toml", text)
    [outcome] = register(registry, "codex")
    assert outcome.problems == []
    assert entry_in(path)["args"] == ["mcp"]


def test_the_launcher_stays_while_a_damaged_file_may_call_it(registry, user_home):
    register(registry, "cursor")
    path = user_home / ".cursor/hooks.json"
    path.write_text(path.read_text()[:-5])
    [outcome] = registry.disable()
    assert str(path) in outcome.problems[0]
    assert registry.launcher.path.exists()


@pytest.mark.parametrize(
    ("client", "variable", "expected"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("cline", "CLINE_DIR", "data/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_DATA_DIR", "settings/cline_mcp_settings.json"),
        ("continue", "CONTINUE_GLOBAL_DIR", "mcpServers/keptwell.yaml"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
        ("copilot", "COPILOT_HOME", "mcp-config.json"),
        ("qwen", "QWEN_HOME", "settings.json"),
    ],
)
def test_files_that_a_variable_moved_are_found_without_it(
    home, user_home, snapshot, monkeypatch, client, variable, expected
):
    moved = user_home / "moved [here]"
    monkeypatch.setenv(variable, str(moved))
    register(Registry(home), client)
    assert entry_in(moved / expected)
    monkeypatch.delenv(variable)
    Registry(home).disable()
    assert snapshot() == {}


def test_the_rules_follow_an_override_file_that_would_hide_them(registry, write, snapshot, user_home):
    register(registry, "codex")
    override = write(".codex/AGENTS.override.md", "Be brief.\n")
    register(registry, "codex")
    assert "Keptwell memory" in override.read_text()
    assert not (user_home / ".codex/AGENTS.md").exists()
    registry.disable()
    assert snapshot() == {".codex": False, ".codex/AGENTS.override.md": b"Be brief.\n"}


def test_opencode_is_left_no_agents_file_to_hide_the_users_claude_rules(registry, write, user_home):
    earlier = write(".config/opencode/AGENTS.md", Rules("rules", None, "Rules of an earlier release").add(""))
    register(registry, "opencode")
    assert not earlier.exists()
    [rules] = json.loads((user_home / ".config/opencode/opencode.json").read_text())["instructions"]
    assert "Keptwell memory" in (user_home / rules).read_text()


def test_continue_moves_to_the_file_that_its_command_line_reads(registry, write, user_home):
    register(registry, "continue")
    config = write(".continue/config.yaml", "name: Mine\n")
    register(registry, "continue")
    assert entry_in(config)["args"] == ["mcp"]
    assert not (user_home / ".continue/mcpServers/keptwell.yaml").exists()


def test_a_file_of_the_users_under_our_name_is_left_alone(registry, write):
    path = write(".gemini/policies/keptwell.toml", "# my own rules for keptwell\n")
    assert "did not write it" in register(registry, "gemini")[0].problems[0]
    registry.disable()
    assert path.read_text() == "# my own rules for keptwell\n"


def test_on_windows_a_quoted_hook_names_powershell(user_home):
    register(Registry(user_home / "My memory", UserPaths(user_home, "win32", {})), "claude-code")
    [group] = json.loads((user_home / ".claude/settings.json").read_text())["hooks"]["PostToolUseFailure"]
    assert "PowerShell" in group["matcher"].split("|")
    assert (group["hooks"][0]["shell"], group["hooks"][0]["command"][:3]) == ("powershell", "& '")


@posix
def test_links_and_permissions_survive(registry, write, user_home):
    target = write("dotfiles/mcp.json", "{}")
    target.chmod(0o640)
    (user_home / ".cursor").mkdir()
    (user_home / ".cursor/mcp.json").symlink_to(target)
    register(registry, "cursor")
    assert "keptwell" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o640


@posix
def test_a_read_only_file_is_left_alone(registry, write):
    write(".kiro/settings/mcp.json", "{}").chmod(0o444)
    assert "read-only" in register(registry, "kiro")[0].problems[0]


def test_a_failed_write_leaves_the_old_file(registry, write, monkeypatch):
    path = write(".kiro/settings/mcp.json", "{}")
    replace = type(path).replace

    def fail(draft, target):
        if target == path.resolve():
            raise OSError(28, "No space left on device")
        return replace(draft, target)

    monkeypatch.setattr(type(path), "replace", fail)
    assert "No space left" in register(registry, "kiro")[0].problems[0]
    assert [(each, each.read_text()) for each in path.parent.iterdir()] == [(path, "{}")]


@posix
def test_http_entries_carry_the_token_in_private_files(registry, write, user_home):
    write(".cursor/mcp.json", "{}").chmod(0o644)
    register(registry)
    register(registry, url="http://127.0.0.1:7777/mcp", token="test-token", tools="all")
    for client, name in SERVER_FILES.items():
        path = user_home / name.replace("APP", ".config")
        entry = entry_in(path)
        if client == "claude-desktop":
            assert "command" in entry
            continue
        url = entry[{"gemini": "httpUrl", "qwen": "httpUrl", "windsurf": "serverUrl"}.get(client, "url")]
        assert url == "http://127.0.0.1:7777/mcp?tools=all"
        assert "Bearer test-token" in str(entry)
        assert "command" not in entry
        assert path.stat().st_mode & 0o777 == 0o600
