"""Each way to install, from outside the checkout and into an empty home. They download the dependencies."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from keptwell.clients.doctor import call_over_stdio

ROOT = Path(__file__).parents[2]
CACHE = os.environ.get("KEPTWELL_TEST_INSTALLS")
pytestmark = pytest.mark.skipif(not CACHE, reason="needs uv, pipx and the package index: run .ci/installs")


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, encoding="utf-8", errors="replace", **options)
    assert done.returncode == 0, f"{argv}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture(autouse=True)
def installers(user_home, monkeypatch, embedding_model):
    places = {"UV_TOOL_DIR": "tools", "PIPX_HOME": "pipx", "UV_TOOL_BIN_DIR": "bin", "PIPX_BIN_DIR": "bin"}
    for name, folder in places.items():
        monkeypatch.setenv(name, str(user_home / folder))
    for name in ("UV_CACHE_DIR", "PIP_CACHE_DIR"):
        monkeypatch.setenv(name, str(Path(CACHE, name.lower())))
    monkeypatch.setenv("UV_PYTHON", sys._base_executable)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.delenv("KEPTWELL_NO_DAEMON")


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    return tmp_path / "clone"


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", [["uv", "tool", "install"], ["pipx", "install"]], ids=["uv", "pipx"])
def test_one_line_and_init_give_a_working_memory(installer, source, clone, repo, user_home):
    if source == "wheel":
        run("uv", "build", "--wheel", "--out-dir", clone.parent, clone)
    run(*installer, next(clone.parent.glob("*.whl")) if source == "wheel" else f"git+{clone.as_uri()}")
    (user_home / ".config/opencode").mkdir(parents=True)
    keptwell = shutil.which("keptwell", path=user_home / "bin")
    try:
        assert "Connected" in run(keptwell, "init", "--yes", cwd=repo)
        run(keptwell, "remember", "We install packages with pnpm", cwd=repo)
        assert "pnpm" in run(keptwell, "search", "which package manager?", cwd=repo)
        checks = {check["name"]: check for check in json.loads(run(keptwell, "doctor", "--deep", "--json", cwd=repo))}
        assert (checks["model"]["state"] != "fail", "start hook" in checks["opencode"]["detail"]) == (True, True)
    finally:
        run(keptwell, "disable")


@pytest.mark.skipif(os.name == "nt", reason="the plugins run a POSIX script")
def test_a_plugin_installs_its_own_copy_where_there_is_none(clone, home, monkeypatch, repo):
    (tools := clone.parent / "tools").mkdir()
    (tools / "uv").symlink_to(shutil.which("uv"))
    monkeypatch.setenv("PATH", f"{tools}:{Path(sys._base_executable).parent}:{os.defpath}")
    script = ["sh", str(clone / "packaging/plugin.sh"), "claude-code"]
    try:
        assert "called status" in call_over_stdio([*script, "mcp"])
        run(home / "plugin/bin/keptwell", "remember", "Always write commit messages in French.", cwd=repo)
        start = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo)})
        assert "in French" in run(*script, "hook", input=start)
        assert run("git", "status", "--porcelain", "--ignored", cwd=clone) == ""  # Codex's approval hashes the folder.
    finally:
        run(sys.executable, "-m", "keptwell", "daemon", "stop")


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_bundle_runs_as_its_manifest_says(clone, tmp_path):
    run("make", "bundle", cwd=clone)
    with zipfile.ZipFile(clone / "dist/keptwell.mcpb") as bundle:
        bundle.extractall(folder := tmp_path / "extension")
    server = json.loads((folder / "manifest.json").read_text())["server"]["mcp_config"]
    argv = [server["command"], *(each.replace("${__dirname}", str(folder)) for each in server["args"])]
    try:
        assert "called status" in call_over_stdio(argv)
    finally:
        run(sys.executable, "-m", "keptwell", "daemon", "stop")
