import contextlib
import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from databases import AS_OWNER, NO_SERVER, SERVER, Databases

# Models are shared with the machine's cache, so find it before any test moves HOME.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
MODEL_CACHE = os.environ.get("HF_HUB_CACHE") or str(Path(os.environ.get("HF_HOME") or _CACHE / "huggingface") / "hub")
CLEARED = ("KEPTWELL_", "CLAUDE", "CODEX", "ANTHROPIC", "OPENAI", "OLLAMA", "GEMINI", "CURSOR", "XDG_", "GIT_")
CLEARED += ("CLINE_", "CONTINUE_", "COPILOT_", "QWEN_", "OPENCODE_", "WORKSPACE_FOLDER_PATHS")

for name in list(os.environ):
    if name.startswith(CLEARED) and not name.startswith("KEPTWELL_TEST_"):
        del os.environ[name]
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # every process that a test starts would compile the package again
sys.dont_write_bytecode = False
gc.set_threshold(20_000)  # as in the command
os.environ |= {
    "HF_HUB_CACHE": MODEL_CACHE,
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "KEPTWELL_HOOK_SECONDS": "60",  # so that a busy machine changes no answer
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite_only: do not repeat this test on PostgreSQL")
    config.addinivalue_line("markers", "postgres: needs the server in KEPTWELL_TEST_POSTGRES (set by itself)")


def pytest_generate_tests(metafunc):
    if "store_env" in metafunc.fixturenames and not metafunc.definition.get_closest_marker("sqlite_only"):
        engines = ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)]
        metafunc.parametrize("store_env", engines, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "databases" in item.fixturenames:
            item.add_marker(pytest.mark.postgres)
        if not SERVER and item.get_closest_marker("postgres"):
            item.add_marker(pytest.mark.skip(reason=NO_SERVER))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not SERVER and item.get_closest_marker("postgres"):
        report.longrepr = (__file__, 1, NO_SERVER)  # one line of the summary for them all
        report.keywords.pop("skip", None)
    return report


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
def keywords_only(monkeypatch):
    """For tests in which nothing turns on meaning, where loading the model would take most of the time."""
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")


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
    from keptwell.models.registry import Models
    from keptwell.settings import Settings

    return Models(Settings(home=tmp_path_factory.mktemp("models"))).fetch_embedder()


@pytest.fixture(scope="session", autouse=True)
def pair_model_files():
    """Fetched before any test, so that none depends on whether another has run."""
    from keptwell.models import hub

    return hub.fetch(hub.PAIR_MODEL)


@pytest.fixture(scope="session")
def pair_model(tmp_path_factory):
    from keptwell.models.registry import Models
    from keptwell.settings import Settings

    return Models(Settings(home=tmp_path_factory.mktemp("models"))).pair_model()


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    with Databases(tmp_path_factory.mktemp("template")) as server:
        yield server


@pytest.fixture
def databases(postgres_server):
    """Makes PostgreSQL databases and roles that last for one test."""
    yield postgres_server
    postgres_server.clear()


@pytest.fixture
def store_env(request, monkeypatch):
    """Runs a test on each engine. Sets KEPTWELL_DATABASE_URL to a fresh store and returns it; on SQLite it is empty.

    On PostgreSQL the test is an ordinary member of a team, who has asked for turns to be kept as they are on SQLite.
    """
    if getattr(request, "param", "sqlite") == "sqlite":
        return ""
    databases = request.getfixturevalue("databases")
    url = databases.create() if AS_OWNER else databases.create_for_member()
    monkeypatch.setenv("KEPTWELL_CAPTURE", "all")
    monkeypatch.setenv("KEPTWELL_DATABASE_URL", url)
    return url


@pytest.fixture
def memory(store_env, home, repo, embedding_model):
    from keptwell import Memory

    with Memory.open(home, cwd=repo) as opened:
        yield opened


@pytest.fixture
def reopen(home, repo, embedding_model, monkeypatch):
    """Open the same store again, with other settings."""
    from keptwell import Memory

    with contextlib.ExitStack() as stack:

        def open_with(**settings):
            for key, value in settings.items():
                monkeypatch.setenv(f"KEPTWELL_{key.upper()}", value)
            return stack.enter_context(Memory.open(home, cwd=repo))

        yield open_with


@pytest.fixture
def log(tmp_path, repo):
    """The transcript of a session of Claude Code in `repo`."""
    from conversations import ClaudeLog

    return ClaudeLog(tmp_path / "transcripts", repo)


@pytest.fixture(params=["ClaudeLog", "CodexLog"])
def any_log(request, tmp_path, repo):
    import conversations

    return getattr(conversations, request.param)(tmp_path / "transcripts", repo)
