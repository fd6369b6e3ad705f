"""The files that install Keptwell as a plugin, as a bundle, or from the MCP registry."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from keptwell import __version__
from keptwell.clients.registry import Registry
from keptwell.known_clients.table import BY_NAME

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(os.name == "nt", reason="runs a POSIX script")


def load(name):
    return json.loads((ROOT / name).read_text(encoding="utf-8"))


def test_every_manifest_has_the_packages_version():
    names = (".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "packaging/manifest.json", "server.json")
    assert {each["version"] for each in (*map(load, names), *load("server.json")["packages"])} == {__version__}
    assert f"mcp-name: {load('server.json')['name']} " in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_a_plugin_has_the_hooks_of_the_table(client):
    hooks = load(f"packaging/{client}-hooks.json")["hooks"]
    assert {name: (group.get("matcher", ""), group["hooks"][0]["timeout"]) for name, [group] in hooks.items()} == {
        name: (event.tools, event.seconds) for name, event in BY_NAME[client].events.items()
    }


def plugin(client, job, payload=""):
    command, bare = ["sh", ROOT / "packaging/plugin.sh", client, job], {"HOME": str(Path.home()), "PATH": os.defpath}
    return subprocess.run(command, env=bare, input=payload, capture_output=True, text=True, check=True).stdout.strip()


@posix
def test_a_plugin_stands_back_where_the_settings_do_the_work(home, write):
    registry = Registry(home)
    assert (
        "being installed" in json.loads(plugin("codex", "hook", '{"hook_event_name":"SessionStart"}'))["systemMessage"]
    )
    assert plugin("codex", "hook", '{"hook_event_name":"Stop"}') == ""

    write(".claude.json", json.dumps({"projects": {"/shop": {"mcpServers": {"keptwell": {}}}}}, indent=2))
    write(".local/bin/keptwell", '#!/bin/sh\necho "$@"').chmod(0o700)
    assert [plugin("claude-code", job) for job in ("hook", "mcp")] == ["hook --client claude-code", "mcp"]

    registry.register(BY_NAME["claude-code"], registry.setup_of(BY_NAME["claude-code"]))
    registry.launcher.remove()
    assert [plugin("claude-code", job) for job in ("hook", "mcp")] == ["", "mcp --tools none"]
    assert plugin("codex", "hook") == "hook --client codex"
