import os
import subprocess
from pathlib import Path

import pytest

# Models are shared with the machine's cache, so find it before any test moves HOME.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
MODEL_CACHE = os.environ.get("HF_HUB_CACHE") or str(Path(os.environ.get("HF_HOME") or _CACHE / "huggingface") / "hub")
CLEARED = ("KEPTWELL_", "CLAUDE", "CODEX", "ANTHROPIC", "OPENAI", "OLLAMA", "GEMINI", "CURSOR", "XDG_", "GIT_")

for name in list(os.environ):
    if name.startswith(CLEARED) and not name.startswith("KEPTWELL_TEST_"):
        del os.environ[name]
os.environ |= {
    "HF_HUB_CACHE": MODEL_CACHE,
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """Every test has its own HOME and KEPTWELL_HOME, starts there, and gets no daemon unless it asks."""
    folder = tmp_path_factory.mktemp("user")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("APPDATA", str(folder / "AppData" / "Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(folder / "AppData" / "Local"))
    monkeypatch.setenv("KEPTWELL_HOME", str(folder / ".keptwell"))
    monkeypatch.setenv("KEPTWELL_NO_DAEMON", "1")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def home(user_home):
    return user_home / ".keptwell"


@pytest.fixture
def git():
    def run(folder, *arguments):
        done = subprocess.run(["git", *map(str, arguments)], cwd=folder, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    return run


@pytest.fixture
def make_repo(tmp_path, git):
    def make(name):
        folder = tmp_path / name
        folder.mkdir(parents=True)
        git(folder, "init", "-q", "-b", "main")
        git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
        return folder

    return make


@pytest.fixture
def repo(make_repo):
    return make_repo("shop")


@pytest.fixture(scope="session")
def embedding_model(tmp_path_factory):
    """The real embedding model, downloaded if it is not in the cache."""
    from keptwell.models.shelf import Models
    from keptwell.settings import Settings

    return Models(Settings(home=tmp_path_factory.mktemp("models"))).fetch_embedder()


@pytest.fixture
def memory(home, repo, embedding_model):
    from keptwell import Memory

    with Memory.open(home, cwd=repo) as opened:
        yield opened
