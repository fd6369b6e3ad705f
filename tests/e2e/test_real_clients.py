import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from e2e import isolation

CLIENTS = os.environ.get("KEPTWELL_TEST_CLIENTS")
HERE = Path(__file__).parent


@pytest.mark.skipif(not CLIENTS, reason="needs Claude Code and Codex: set KEPTWELL_TEST_CLIENTS, or run .ci/clients")
def test_the_real_claude_code_and_codex(embedding_model, tmp_path):
    environment = {
        "PATH": f"{Path(shutil.which('node')).parent}:/usr/bin:/bin",
        "HOME": str(tmp_path),
        "LANG": "C.UTF-8",
        "HF_HUB_CACHE": os.environ["HF_HUB_CACHE"],
        "KEPTWELL_TEST_CLIENTS": CLIENTS,
    }
    pytest_inside = [
        sys.executable,
        "-m",
        "pytest",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path / 't'}",
    ]
    argv = isolation.command(*pytest_inside, str(HERE / "scenarios.py"))
    done = subprocess.run(argv, env=environment, capture_output=True, encoding="utf-8", errors="replace", timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
