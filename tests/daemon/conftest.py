import os

import psutil
import pytest
from processes import eventually

from keptwell import link, settings
from keptwell.records import new_uid

# Python goes on after an error in sitecustomize, and a test would then run without its patch.
PATCH = """
import sys
if "keptwell.daemon" in sys.orig_argv and ("--detached" in sys.orig_argv or sys.platform == "win32"):
    try:
        exec({code!r}, {{}})
    except Exception as error:
        sys.exit(f"The patch failed: {{error!r}}")
"""


@pytest.fixture(autouse=True)
def daemon_allowed(home, monkeypatch):
    """These tests may start a daemon, and it is stopped afterwards. It needs no model unless a test says so."""
    monkeypatch.delenv("KEPTWELL_NO_DAEMON")
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
    monkeypatch.setenv("KEPTWELL_IDLE_MINUTES", "1")
    yield
    link.stop(str(home))


@pytest.fixture
def daemon(home):
    """The process of a daemon that is ready."""
    return psutil.Process(link.ask(str(home), "wake", start=True, timeout=60)["pid"])


@pytest.fixture(scope="session")
def lasting_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lasting") / ".keptwell"
    yield folder
    link.stop(str(folder))


@pytest.fixture
def warm_home(lasting_home, daemon_allowed, monkeypatch):
    """An empty workspace in a daemon that several tests share, so that only the first waits for the SDK to load."""
    monkeypatch.setenv("KEPTWELL_HOME", str(lasting_home))
    settings.change(lasting_home, "workspace", new_uid("test"))
    link.ask(str(lasting_home), "wake", start=True, timeout=60)
    return lasting_home


@pytest.fixture
def patch_daemon(tmp_path, monkeypatch):
    """Have the daemons that start from now on run this code first."""

    def patch(code):
        (folder := tmp_path / "patch").mkdir()
        (folder / "sitecustomize.py").write_text(PATCH.format(code=code))
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep if "PYTHONPATH" in os.environ else None)

    return patch


@pytest.fixture
def short_grace(patch_daemon):
    """The seconds that a leaving daemon gives an idle caller."""
    patch_daemon("from keptwell.daemon import server; server.GRACE_SECONDS = 0.3")
    return 0.3


@pytest.fixture
def gone():
    def has_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return lambda process: eventually(lambda: has_gone(process))
