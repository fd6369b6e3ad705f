import subprocess
import sys

import pytest

from keptwell import KeptwellError, settings
from keptwell.settings import Settings


def test_a_variable_overrides_the_file(home, monkeypatch):
    settings.change(home, "recall_mode", "lexical")
    settings.change(home, "allowed_hosts", "a.example, b.example")
    assert (Settings.load().recall_mode, Settings.load().allowed_hosts) == ("lexical", ("a.example", "b.example"))
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "vector")
    assert Settings.load().recall_mode == "vector"


def test_changing_a_key_keeps_comments_and_unknown_keys(home):
    home.mkdir()
    (home / "config.toml").write_text("# mine\nfrom_the_future = 1\nAUTO_EVAL = false\n")
    settings.change(home, "auto_eval", "yes")
    assert (home / "config.toml").read_text() == "# mine\nfrom_the_future = 1\nauto_eval = true\n"


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("recall_mode", "fuzzy", "lexical, vector, hybrid"),
        ("prime_tokens", "-1", "whole number"),
        ("recal_mode", "x", "recall_mode"),
    ],
)
def test_a_bad_setting_names_what_would_do(home, key, value, message):
    with pytest.raises(KeptwellError, match=message):
        settings.change(home, key, value)
    assert not (home / "config.toml").exists()


def test_a_broken_file_is_named(home):
    home.mkdir()
    (home / "config.toml").write_text("recall_mode = ")
    with pytest.raises(KeptwellError, match=r"config\.toml"):
        Settings.load()


def test_opening_the_api_loads_nothing_heavy():
    code = "import sys; from keptwell import Memory; Memory.open().prime(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "onnxruntime", "mcp", "pydantic", "typer"} & set(loaded)
